/* A program on the card. The files of the back end share this, and training builds its step out of it. */
#ifndef WS_RUNTIME_CUDA_NET_H
#define WS_RUNTIME_CUDA_NET_H

#include "runtime/cuda.h"
#include "runtime/cuda/gpu.h"
#include "runtime/cuda/kernels.h"
#include "runtime/cuda/tasks.h"

typedef struct ws_cuda_tensor {
    ws_map map;   /* of a feature map */
    float *dense; /* on the device, in ONNX's order: a constant, a gradient, an input or an output */
    float *host;  /* of an input or output */
    void *packed; /* weights as their convolutions read them */
    int groups;   /* that they were packed for */
} ws_cuda_tensor;

typedef struct ws_run_list {
    ws_weight_run *runs;
    ws_cuda_packing job;
} ws_run_list;

struct ws_cuda_net {
    ws_gpu gpu;
    const ws_program *program;
    ws_session_options options;
    ws_cuda_tasks tasks;
    ws_cuda_tensor *tensors;
    /* In training, every float constant in the graph's order, and a gradient or zero for each value. */
    float *values, *gradients;
    size_t value_count;
    ws_run_list packing, unpacking;
    char *sums; /* all that starts each run at zero */
    size_t sum_bytes;
    struct ws_workspace {
        void *memory;
        size_t bytes;
    } workspaces[WS_LANES];
    int rgbx_pitch;       /* if the input comes as rows of pixels */
    cudaEvent_t imported; /* the next inputs may be uploaded */
    cudaGraphExec_t forward;
};

/* Uploads the inputs, beside whatever still runs, and queues their import. */
void ws_cuda_feed(ws_cuda_net *net);
/* These put a pass on the lanes, for ws_gpu_record. The first leaves each output in its `dense`, and the
 * second takes the loss's gradients from theirs. */
void ws_cuda_enqueue_forward(ws_cuda_net *net);
void ws_cuda_enqueue_backward(ws_cuda_net *net);
/* Queues the copying of the loss's gradients from the host. */
void ws_cuda_enqueue_loss_gradients(ws_cuda_net *net);

/* The steps of making one. Each leaves its failure in `gpu`. */
void ws_cuda_place_maps(ws_cuda_net *net);
void ws_cuda_place_constants(ws_cuda_net *net);
size_t ws_cuda_sum_bytes(const ws_cuda_net *net, const ws_cuda_task *task);
void ws_cuda_prepare(ws_cuda_net *net, ws_cuda_task *task);
void ws_cuda_enqueue(ws_cuda_net *net, const ws_cuda_task *task);

/* The weights of the task's convolution, packed, or room for their packed gradient. */
void *ws_cuda_packed_weights(ws_cuda_net *net, const ws_cuda_task *task);
size_t ws_cuda_packed_bytes(const ws_cuda_net *net, const ws_cuda_task *task);
void ws_cuda_unpack_later(ws_cuda_net *net, const ws_cuda_task *task, void *packed_gradient);

static inline size_t ws_value_bytes(bool bf16)
{
    return bf16 ? 2 : 4;
}

static inline size_t ws_map_bytes(const ws_map *map)
{
    return (size_t)map->images * map->height * map->width * map->pitch * ws_value_bytes(map->bf16);
}

#endif
