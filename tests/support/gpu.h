/* The CUDA back end against the native one. Without a card these say so, once, and check nothing. */
#ifndef WS_TESTS_GPU_H
#define WS_TESTS_GPU_H

#include "support/graphs.h"

bool gpu_present(void);

/* The outputs of inference. */
void assert_gpu_runs(const test_graph *t);
/* The outputs, gradients and running statistics of training, each within `tolerance` of its own length. */
void assert_gpu_trains(const test_graph *t, bool bf16, double tolerance);

#endif
