/* Timing one step by repeating it. */
#ifndef WS_VISION_TIMING_STEP_TIMING_H
#define WS_VISION_TIMING_STEP_TIMING_H

#include <weedsight/bench.h>

/* Repeats `step` for about `seconds`, after a warm-up. */
typedef ws_status ws_step_fn(void *context, ws_error *err);
ws_status ws_time_step(ws_step_fn *step, void *context, double seconds, ws_timing *timing, ws_error *err);

#endif
