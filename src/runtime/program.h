/* A graph after all the passes that a session's options call for. */
#ifndef WS_RUNTIME_PROGRAM_H
#define WS_RUNTIME_PROGRAM_H

#include "runtime/session_options.h"

typedef struct ws_program {
    ws_graph graph;    /* borrows the given graph's constants */
    int forward_nodes; /* the backward pass follows them */
    int given_inputs;  /* the loss's gradients follow them */
    int *gradients;    /* in training, per tensor of the given graph */
} ws_program;

/* The caller frees program->graph, on failure too. */
ws_status ws_program_make(const ws_graph *given, const ws_shape *input_shapes,
                          const ws_session_options *options, ws_program *program, ws_error *err);

/* For the CPU: replaces graph input 0 by a CONVERT without inputs, which stands for the pixel source. Where
 * the graph only turns RGB / 255 back into bytes, the source gives the bytes. */
ws_status ws_program_attach_pixels(ws_program *program, ws_error *err);

/* Chooses between the CPU's back ends and the GPU's. Fails if the GPU was asked for and cannot take it. */
ws_status ws_goes_to_gpu(const ws_program *program, const ws_session_options *options, bool *goes,
                         ws_error *err);

#endif
