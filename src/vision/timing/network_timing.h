/* Timing an ONNX file that need not be one of our models. */
#ifndef WS_VISION_TIMING_NETWORK_TIMING_H
#define WS_VISION_TIMING_NETWORK_TIMING_H

#include <weedsight/bench.h>

#include "runtime/session.h"

/* A graph without our metadata is timed as if the network's size were its working size. If it cannot segment
 * even so, `result->frame.runs` is 0 and `no_frame` says why. */
ws_status ws_bench_graph(const ws_graph *graph, const ws_bench_options *options, ws_backend backend,
                         ws_bench_result *result, ws_error *no_frame, ws_error *err);

#endif
