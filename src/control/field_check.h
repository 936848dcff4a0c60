/* Whether a camera's recent frames show a field that the model knows. */
#ifndef WS_CONTROL_FIELD_CHECK_H
#define WS_CONTROL_FIELD_CHECK_H

#include <weedsight/model.h>

#include "vision/model/known_fields.h"

/* Set the first two, and start the rest as zeros. */
typedef struct ws_field_check {
    const ws_model *model; /* that decides what is treated; NULL where any field will do */
    ws_pool *pool;
    ws_recogniser recogniser;
    ws_pixel_format format; /* that it was made for */
    uint64_t frames;
    unsigned strange; /* a bit for each recent frame that was checked, the newest lowest */
    bool unfamiliar;
} ws_field_check;

/* Takes each usable frame, and updates `unfamiliar`. */
ws_status ws_field_check_see(ws_field_check *check, const ws_frame *frame, ws_error *err);

#endif
