/* The CUDA back end, as a session sees it. It takes a whole float graph, keeps it on the device, and replays
 * it as a CUDA graph. */
#ifndef WS_RUNTIME_CUDA_H
#define WS_RUNTIME_CUDA_H

#include "runtime/program.h"

/* WS_ERR_UNSUPPORTED, with the reason, if there is no card that we can use. */
ws_status ws_cuda_find(ws_error *err);
/* The same if the program has a node that the back end lacks. Needs no card. */
ws_status ws_cuda_check(const ws_program *program, ws_error *err);

/* `program` must outlive the net, which the caller frees, on failure too. */
ws_status ws_cuda_create(const ws_program *program, const ws_session_options *options, ws_cuda_net **net,
                         ws_error *err);
void ws_cuda_free(ws_cuda_net *net);

/* The host's copy of an input or output of the program's graph; NULL for any other tensor. */
float *ws_cuda_host_values(const ws_cuda_net *net, int tensor);

/* Returns when the outputs are on the host; if the card fails, they are not numbers. `row` may be NULL. */
void ws_cuda_run(ws_cuda_net *net, ws_pixel_row_fn *row, void *context);

#endif
