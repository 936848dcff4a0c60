/* The sessions of a model's members, run and read as one. With one member it adds no work. */
#ifndef WS_VISION_MODEL_MEMBER_SESSIONS_H
#define WS_VISION_MODEL_MEMBER_SESSIONS_H

#include <weedsight/model.h>

#include "runtime/session.h"

typedef struct ws_member_sessions ws_member_sessions;

/* As ws_session_create, for one image. The caller frees `sessions`, on failure too. */
ws_status ws_member_sessions_create(const ws_model *model, const ws_shape *input,
                                    const ws_session_options *options, ws_member_sessions **sessions,
                                    ws_error *err);
void ws_member_sessions_free(ws_member_sessions *sessions);

ws_shape ws_member_sessions_output_shape(const ws_member_sessions *sessions);
/* The combined probabilities. The pointer holds until `sessions` is freed. */
const float *ws_member_sessions_output(const ws_member_sessions *sessions);

/* As ws_session_run_pixels. */
void ws_member_sessions_run(ws_member_sessions *sessions, ws_pixel_row_fn *row, void *context);

#endif
