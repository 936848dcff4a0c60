#include "control/field_check.h"

#include "vision/model/model.h"

/* Most of the last few checks decide, so that one odd frame neither stops the tools nor frees them. */
enum { FRAMES_APART = 4, CHECKS = 5 };

ws_status ws_field_check_see(ws_field_check *check, const ws_frame *frame, ws_error *err)
{
    if (!check->model)
        return WS_OK;
    if (check->frames == 0 || check->format != frame->format) {
        check->frames = 0;
        check->format = frame->format;
        check->strange = ~0U; /* until frames show otherwise */
        ws_recogniser_free(&check->recogniser);
        WS_TRY(ws_recogniser_init(&check->recogniser, ws_model_member(check->model, 0), frame, check->pool,
                                  err));
    }
    if (check->recogniser.reader && (check->frames < CHECKS || check->frames % FRAMES_APART == 0)) {
        check->strange = check->strange << 1 | !ws_recognises(&check->recogniser, frame);
        check->unfamiliar = 2 * __builtin_popcount(check->strange % (1U << CHECKS)) > CHECKS;
    }
    check->frames++;
    return WS_OK;
}
