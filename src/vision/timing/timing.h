/* Timing an ONNX file that need not be one of our models, and the way from pixels to weights. */
#ifndef WS_VISION_TIMING_TIMING_H
#define WS_VISION_TIMING_TIMING_H

#include <weedsight/bench.h>

#include "runtime/session.h"
#include "vision/dose/frame_doses.h"

/* A graph without our metadata is timed as if the network's size were its working size. If it cannot segment
 * even so, `result->frame.runs` is 0 and `no_frame` says why. */
ws_status ws_bench_graph(const ws_graph *graph, const ws_bench_options *options, ws_backend backend,
                         ws_bench_result *result, ws_error *no_frame, ws_error *err);

/* These two fill in what `result` says about the frame. */
ws_status ws_bench_doses(const ws_dose_setup *setup, const ws_weigh_input *input,
                         const ws_given_plants *given, ws_pool *pool, double seconds, ws_bench_result *result,
                         ws_error *err);
/* Weighs ten boxes in `frame`, each half the size of the largest in training, on flat ground with some holes.
 */
ws_status ws_bench_weights(const ws_model *model, const ws_frame *frame, ws_pool *pool, double seconds,
                           ws_bench_result *result, ws_error *err);

/* Repeats `step` for about `seconds`, after a warm-up. */
typedef ws_status ws_step_fn(void *context, ws_error *err);
ws_status ws_time_step(ws_step_fn *step, void *context, double seconds, ws_timing *timing, ws_error *err);

#endif
