/* The choice between the CPU's back ends and the GPU's. */
#include <stdatomic.h>

#include <weedsight/processor.h>

#include "runtime/cuda.h"

/* Waking the driver takes about a second, which a smaller network would rarely win back. */
#define WORTH_A_GPU_MACS 2e9

static _Atomic ws_processor chosen;

ws_status ws_processor_choose(ws_processor processor, ws_error *err)
{
    if (processor == WS_PROCESSOR_CUDA)
        WS_TRY(ws_cuda_find(err));
    atomic_store(&chosen, processor);
    return WS_OK;
}

ws_status ws_goes_to_gpu(const ws_program *program, const ws_session_options *options, bool *goes,
                         ws_error *err)
{
    const ws_graph *graph = &program->graph;
    double macs = 0;
    bool rounds = false;
    for (int n = 0; n < graph->node_count; n++) {
        const ws_node *node = &graph->nodes[n];
        macs += (double)ws_node_macs(graph, node);
        rounds |= node->op == WS_OP_CONVERT || node->op == WS_OP_FAKE_QUANTIZE;
    }
    const ws_processor wanted = atomic_load(&chosen);
    const bool free_to =
        options->backend == WS_BACKEND_AUTO && !rounds && options->training == options->resident;
    *goes = options->backend == WS_BACKEND_CUDA || (free_to && wanted == WS_PROCESSOR_CUDA);
    if (*goes) {
        WS_TRY(ws_cuda_find(err));
        return ws_cuda_check(program, err);
    }
    *goes = free_to && wanted == WS_PROCESSOR_AUTO && (options->training || macs >= WORTH_A_GPU_MACS) &&
            ws_cuda_check(program, NULL) == WS_OK && ws_cuda_find(NULL) == WS_OK;
    return WS_OK;
}
