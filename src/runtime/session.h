/* A graph made ready to run at one input size. Creating a session packs weights and plans all memory;
 * running it cannot fail and, but for layers that oneDNN takes, allocates nothing. One thread drives a
 * session at a time. */
#ifndef WS_RUNTIME_SESSION_H
#define WS_RUNTIME_SESSION_H

#include "runtime/session_options.h"

typedef struct ws_session ws_session;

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
