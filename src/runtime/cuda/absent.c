/* Stands in for the CUDA back end in a build without it. No net is ever made. */
#include "runtime/cuda.h"

ws_status ws_cuda_find(ws_error *err)
{
    return WS_FAIL(err, WS_ERR_UNSUPPORTED, "this build has no CUDA: build it with 'make cuda'");
}

ws_status ws_cuda_check(const ws_program *program, ws_error *err)
{
    (void)program;
    return ws_cuda_find(err);
}

ws_status ws_cuda_create(const ws_program *program, const ws_session_options *options, ws_cuda_net **net,
                         ws_error *err)
{
    (void)options;
    *net = NULL;
    return ws_cuda_check(program, err);
}

void ws_cuda_free(ws_cuda_net *net)
{
    (void)net;
}

float *ws_cuda_host_values(const ws_cuda_net *net, int tensor)
{
    (void)net, (void)tensor;
    return NULL;
}

void ws_cuda_run(ws_cuda_net *net, ws_pixel_row_fn *row, void *context)
{
    (void)net, (void)row, (void)context;
}
