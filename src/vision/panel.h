/* The sessions of a model's members, run and read as one. With one member it adds no work. */
#ifndef WS_VISION_PANEL_H
#define WS_VISION_PANEL_H

#include <weedsight/model.h>

#include "runtime/session.h"

typedef struct ws_panel ws_panel;

/* As ws_session_create, for one image. The caller frees `panel`, on failure too. */
ws_status ws_panel_create(const ws_model *model, const ws_shape *input, const ws_session_options *options,
                          ws_panel **panel, ws_error *err);
void ws_panel_free(ws_panel *panel);

ws_shape ws_panel_output_shape(const ws_panel *panel);
/* The combined probabilities. The pointer holds for the panel's life. */
const float *ws_panel_output(const ws_panel *panel);

/* As ws_session_run_pixels. */
void ws_panel_run(ws_panel *panel, ws_pixel_row_fn *row, void *context);

#endif
