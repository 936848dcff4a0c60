/* Timing the way from pixels to weights. Both calls fill in what `result` says about the frame. */
#ifndef WS_VISION_TIMING_WEIGH_TIMING_H
#define WS_VISION_TIMING_WEIGH_TIMING_H

#include <weedsight/bench.h>

#include "vision/dose/frame_doses.h"

ws_status ws_bench_doses(const ws_dose_setup *setup, const ws_weigh_input *input,
                         const ws_given_plants *given, ws_pool *pool, double seconds, ws_bench_result *result,
                         ws_error *err);
/* Weighs ten boxes in `frame`, each half the size of the largest in training, on flat ground with some holes.
 */
ws_status ws_bench_weights(const ws_model *model, const ws_frame *frame, ws_pool *pool, double seconds,
                           ws_bench_result *result, ws_error *err);

#endif
