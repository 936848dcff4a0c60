/* A program as a list of GPU tasks. Kernels here wait on memory, not arithmetic, so a curve or an addition is
 * taken into the task before it wherever that saves a trip through memory. */
#ifndef WS_RUNTIME_CUDA_TASKS_H
#define WS_RUNTIME_CUDA_TASKS_H

#include "runtime/program.h"

typedef enum ws_job_kind {
    WS_JOB_NONE, /* taken into a later one */
    WS_JOB_IMPORT,
    WS_JOB_EXPORT,
    WS_JOB_POINTWISE,
    WS_JOB_SOFTMAX,
    WS_JOB_COPY,
    WS_JOB_NORM,
    WS_JOB_CONV,
    WS_JOB_DEPTHWISE,
    WS_JOB_POOL,
    WS_JOB_RESIZE
} ws_job_kind;

typedef struct ws_cuda_task {
    ws_job_kind kind;
    const ws_node *node;    /* NULL for an import or export */
    int in[2], addend, out; /* feature maps, or WS_NONE. A concatenation reads all of its node's inputs. */
    int bias;               /* a constant, or WS_NONE */
    ws_activate curve;
    bool relu;
    int lane;
    void *state; /* from preparing it */
} ws_cuda_task;

/* The imports of the graph's own inputs come first, then the forward pass with its exports, then the imports
 * of the loss's gradients and the backward pass. */
typedef struct ws_cuda_tasks {
    ws_cuda_task *items;
    int first_forward, first_backward, count;
} ws_cuda_tasks;

/* The list lives in `memory`. */
ws_status ws_cuda_list_tasks(const ws_program *program, ws_region *memory, ws_cuda_tasks *tasks,
                             ws_error *err);

/* The tensor that holds a convolution's weights, or their gradient's shape. */
static inline int ws_weights_of(const ws_node *node)
{
    return node->inputs[node->op == WS_OP_CONV_WEIGHT_GRAD ? 2 : 1];
}

#endif
