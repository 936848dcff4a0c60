/* Constants and their gradients on the card, and the lists by which one kernel packs every convolution's
 * weights and another unpacks their gradients. cuDNN reads [rows, taps, columns], both filled up, with groups
 * as blocks along the diagonal; the depthwise kernels read floats [taps, channels]. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "runtime/cuda/net.h"

/* In training the trainer finds each constant by counting, so those that no node reads stay in. */
static bool *find_wanted(ws_cuda_net *net)
{
    const ws_graph *graph = &net->program->graph;
    bool *wanted = ws_gpu_list(&net->gpu, (size_t)graph->tensor_count, sizeof *wanted);
    for (int n = 0; wanted && n < graph->node_count; n++)
        for (int i = 0; i < graph->nodes[n].input_count; i++)
            wanted[graph->nodes[n].inputs[i]] = true;
    for (int t = 0; wanted && t < graph->tensor_count; t++) {
        wanted[t] = (wanted[t] || net->options.training) && graph->tensors[t].data &&
                    graph->tensors[t].type == WS_F32;
        net->value_count += wanted[t] ? ws_shape_count(&graph->tensors[t].shape) : 0;
    }
    return wanted;
}

void ws_cuda_place_constants(ws_cuda_net *net)
{
    const ws_graph *graph = &net->program->graph;
    const bool *wanted = find_wanted(net);
    const size_t bytes = net->value_count * sizeof(float);
    net->values = ws_gpu_alloc(&net->gpu, bytes);
    net->gradients = net->options.training ? ws_gpu_zeros(&net->gpu, bytes) : NULL;
    size_t offset = 0;
    for (int t = 0; net->gpu.failure.status == WS_OK && t < graph->tensor_count; t++) {
        if (!wanted[t])
            continue;
        const size_t count = ws_shape_count(&graph->tensors[t].shape);
        net->tensors[t].dense = net->values + offset;
        ws_gpu_note(&net->gpu, cudaMemcpyAsync(net->values + offset, graph->tensors[t].data,
                                               count * sizeof(float), cudaMemcpyDefault, net->gpu.lanes[0]));
        if (net->gradients && graph->tensors[t].trainable && net->program->gradients[t] != WS_NONE)
            net->tensors[net->program->gradients[t]].dense = net->gradients + offset;
        offset += count;
    }
}

/* For weights or a gradient that are one whole tensor. */
static ws_weight_run run_for(const ws_cuda_net *net, const ws_cuda_task *task, void *packed)
{
    const int *dim = net->program->graph.tensors[ws_weights_of(task->node)].shape.dim;
    const int groups = task->node->attrs.window.groups, taps = dim[2] * dim[3],
              width = ws_filled(dim[1] * groups);
    const bool dense = task->kind == WS_JOB_CONV;
    return (ws_weight_run){.packed = packed,
                           .rows = dim[0],
                           .columns = dim[1],
                           .taps = taps,
                           .plain_columns = dim[1],
                           .row_stride = dense ? taps * width : 0,
                           .tap_stride = width,
                           .group_rows = dim[0] / groups,
                           .bf16 = dense && net->options.bf16};
}

size_t ws_cuda_packed_bytes(const ws_cuda_net *net, const ws_cuda_task *task)
{
    const ws_weight_run run = run_for(net, task, NULL);
    return (size_t)(run.row_stride ? ws_filled(run.rows) : 1) * run.taps * run.tap_stride *
           ws_value_bytes(run.bf16);
}

static void append(ws_run_list *list, ws_weight_run run)
{
    run.first_block = list->job.blocks;
    list->job.blocks += ws_div_up(run.rows * run.columns * run.taps, WS_WEIGHTS_PER_BLOCK);
    list->runs[list->job.count++] = run;
}

static const ws_node *maker_of(const ws_graph *graph, int tensor)
{
    for (int n = 0; !graph->tensors[tensor].data && n < graph->node_count; n++)
        if (graph->nodes[n].outputs[0] == tensor)
            return &graph->nodes[n];
    return NULL;
}

/* The backward pass undoes several convolutions at once, with slices of their weights one below the other. */
static void pack_later(ws_cuda_net *net, int weights, ws_weight_run run)
{
    const ws_graph *graph = &net->program->graph;
    const ws_node *join = maker_of(graph, weights);
    const bool joined = join && join->op == WS_OP_CONCAT;
    for (int i = 0; i < (joined ? join->input_count : 1); i++) {
        const int part = joined ? join->inputs[i] : weights;
        const ws_node *slice = maker_of(graph, part);
        const int whole = slice ? slice->inputs[0] : part;
        run.rows = graph->tensors[part].shape.dim[0];
        run.plain = net->tensors[whole].dense + (slice ? (size_t)slice->attrs.slice.first * run.taps : 0);
        run.plain_columns = graph->tensors[whole].shape.dim[1];
        append(&net->packing, run);
        run.packed = (char *)run.packed + (size_t)run.rows * run.row_stride * ws_value_bytes(run.bf16);
    }
}

void *ws_cuda_packed_weights(ws_cuda_net *net, const ws_cuda_task *task)
{
    const int weights = ws_weights_of(task->node), groups = task->node->attrs.window.groups;
    ws_cuda_tensor *tensor = &net->tensors[weights];
    if (tensor->groups != groups) {
        tensor->groups = groups;
        tensor->packed = ws_gpu_zeros(&net->gpu, ws_cuda_packed_bytes(net, task));
        if (tensor->packed)
            pack_later(net, weights, run_for(net, task, tensor->packed));
    }
    return tensor->packed;
}

void ws_cuda_unpack_later(ws_cuda_net *net, const ws_cuda_task *task, void *packed_gradient)
{
    ws_weight_run run = run_for(net, task, packed_gradient);
    run.plain = net->tensors[task->node->outputs[0]].dense;
    append(&net->unpacking, run);
}
