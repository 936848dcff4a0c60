/* A graph made ready to run at one input size. Creating a session packs weights and plans all memory;
 * running it cannot fail and, but for layers that oneDNN takes, allocates nothing. One thread drives a
 * session at a time. */
#ifndef WS_RUNTIME_SESSION_H
#define WS_RUNTIME_SESSION_H

#include "base/cpu.h"
#include "base/pool.h"
#include "graph/graph.h"

typedef struct ws_session ws_session;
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
    /* In training, a GPU keeps its maps in bf16, and oneDNN multiplies in it where the processor can. */
    bool bf16;
} ws_session_options;

/* `graph` must outlive the session. One shape per graph input, or NULL where the graph fixes them. Inputs and
 * outputs are float. */
ws_status ws_session_create(const ws_graph *graph, const ws_shape *input_shapes,
                            const ws_session_options *options, ws_session **session, ws_error *err);
void ws_session_free(ws_session *session);

/* Dense [C, H, W] values of one image of the batch, or with `image` 0 the whole of a tensor whose rank is not
 * 4. The pointers hold for the session's life, and inputs keep their values across runs. */
float *ws_session_input(ws_session *session, int input, int image);
const float *ws_session_output(const ws_session *session, int output, int image);
ws_shape ws_session_output_shape(const ws_session *session, int output);

void ws_session_run(ws_session *session);

/* Writes row `y` of the network's input as W pixels of four bytes: R, G, B and one that is ignored. Called
 * from the pool's threads, in any order, and for a few rows twice. `rgbx` has 64 spare bytes at its end. */
typedef void ws_pixel_row_fn(void *context, int y, uint8_t *rgbx, int worker);
/* The first layer pulls rows as it needs them, so the resized frame is never stored whole. */
void ws_session_run_pixels(ws_session *session, ws_pixel_row_fn *row, void *context);

/* Training: run, write the loss's gradient for every output and image, call backward, read the gradients. */
float *ws_session_output_gradient(ws_session *session, int output, int image);
void ws_session_backward(ws_session *session);
/* For a trainable constant of the graph, in its layout; NULL if no output depends on it. */
const float *ws_session_gradient(const ws_session *session, int tensor);

/* NULL on the CPU. On a GPU, the backward pass and the gradients are reached through this alone. */
ws_cuda_net *ws_session_gpu(const ws_session *session);

#endif
