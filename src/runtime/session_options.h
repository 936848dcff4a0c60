/* What a session is asked for, which its back ends read too. */
#ifndef WS_RUNTIME_SESSION_OPTIONS_H
#define WS_RUNTIME_SESSION_OPTIONS_H

#include "base/cpu.h"
#include "base/pool.h"
#include "graph/graph.h"

typedef struct ws_cuda_net ws_cuda_net;

typedef enum ws_backend {
    WS_BACKEND_AUTO, /* the GPU, as weedsight/processor.h says; else oneDNN where it is faster; else native */
    WS_BACKEND_NATIVE, /* our own kernels only */
    WS_BACKEND_DNNL,   /* oneDNN for every float convolution */
    WS_BACKEND_CUDA
} ws_backend;

typedef struct ws_session_options {
    ws_pool *pool; /* borrowed */
    ws_isa isa;    /* from ws_isa_choose */
    ws_backend backend;
    /* Input 0 is [1, 3, H, W] RGB / 255 and comes from ws_session_run_pixels. */
    bool pixels;
    /* Batch norm uses the batch's statistics and updates the graph's running ones, the graph's constants are
     * read afresh on every run, and ws_session_backward works. Outputs must come before any Softmax. */
    bool training;
    /* The training may go to a GPU, which then has its own weights and gradients: see ws_session_gpu. */
    bool resident;
    /* In training, a GPU keeps its maps in bf16, and dense convolutions multiply in it where the processor
     * can. So does a transformer, outside training too. */
    bool bf16;
} ws_session_options;

/* Writes row `y` of the network's input as W pixels of four bytes: R, G, B and one that is ignored. Called
 * from the pool's threads, in any order, and for a few rows twice. `rgbx` has 64 spare bytes at its end. */
typedef void ws_pixel_row_fn(void *context, int y, uint8_t *rgbx, int worker);

#endif
