/* Passes that merge a node into the one before it. */
#include <math.h>

#include "graph/filters.h"
#include "graph/passes.h"

/* Returns whether `first` now does the work of both. */
typedef bool merge_fn(ws_graph *graph, ws_node *first, const ws_node *second);

static ws_status merge_into_producers(ws_graph *graph, ws_op op, merge_fn *merge, ws_error *err)
{
    WS_SCOPED_MEMORY ws_use *uses = WS_TRY_ALLOC(ws_graph_uses(graph), err);
    for (int n = 0; n < graph->node_count; n++) {
        ws_node *second = &graph->nodes[n];
        if (second->op != op || second->input_count < 1)
            continue;
        const ws_use link = uses[second->inputs[0]];
        if (link.producer == WS_NONE || link.sole_reader != n ||
            !merge(graph, &graph->nodes[link.producer], second))
            continue;
        graph->nodes[link.producer].outputs[0] = second->outputs[0];
        uses[second->outputs[0]].producer = link.producer;
        second->output_count = 0;
    }
    return ws_graph_prune(graph, err);
}

/* NULL unless the tensor is a constant of `count` floats. */
static const float *floats_of(const ws_graph *graph, int tensor, size_t count)
{
    const ws_tensor *t = &graph->tensors[tensor];
    return t->type == WS_F32 && ws_shape_count(&t->shape) == count ? t->data : NULL;
}

static bool fold_norm(ws_graph *graph, ws_node *conv, const ws_node *norm)
{
    if (!ws_has_filters(conv) || conv->attrs.relu || conv->input_count < 2 || norm->input_count != 5)
        return false;
    const ws_tensor old = graph->tensors[conv->inputs[1]];
    if (!old.data || old.type != WS_F32 || old.shape.rank != 4)
        return false;
    const ws_filters filters = ws_filters_of(conv, &old.shape);
    const size_t channels = (size_t)filters.channels;
    const float *scale = floats_of(graph, norm->inputs[1], channels);
    const float *shift = floats_of(graph, norm->inputs[2], channels);
    const float *mean = floats_of(graph, norm->inputs[3], channels);
    const float *variance = floats_of(graph, norm->inputs[4], channels);
    const float *old_bias = conv->input_count > 2 ? floats_of(graph, conv->inputs[2], channels) : NULL;
    if (!scale || !shift || !mean || !variance || (conv->input_count > 2 && !old_bias))
        return false;

    const int weights = ws_graph_add_constant(graph, old.name, WS_F32, old.shape, old.data);
    const int bias = ws_graph_add_constant(graph, graph->tensors[norm->inputs[2]].name, WS_F32,
                                           (ws_shape){1, {(int)channels}}, NULL);
    int *inputs = ws_region_alloc(&graph->memory, 3, sizeof *inputs);
    graph->out_of_memory |= !inputs;
    if (graph->out_of_memory)
        return false;
    float *w = graph->tensors[weights].data;
    for (int c = 0; c < filters.channels; c++) {
        const float factor = scale[c] / sqrtf(variance[c] + norm->attrs.norm.epsilon);
        for (size_t i = 0; i < filters.length; i++)
            w[ws_filter_index(&filters, c, i)] *= factor;
        ((float *)graph->tensors[bias].data)[c] =
            ((old_bias ? old_bias[c] : 0) - mean[c]) * factor + shift[c];
    }
    graph->tensors[weights].trainable = graph->tensors[bias].trainable = old.trainable;
    inputs[0] = conv->inputs[0];
    inputs[1] = weights;
    inputs[2] = bias;
    conv->inputs = inputs;
    conv->input_count = 3;
    conv->attrs.relu = norm->attrs.relu;
    return true;
}

ws_status ws_graph_fold_batch_norm(ws_graph *graph, ws_error *err)
{
    return merge_into_producers(graph, WS_OP_BATCH_NORM, fold_norm, err);
}

static void norm_to_conv(ws_graph *graph, ws_node *norm)
{
    const int channels = (int)ws_shape_count(&graph->tensors[norm->inputs[1]].shape);
    const int ones = ws_graph_add_constant(graph, graph->tensors[norm->inputs[1]].name, WS_F32,
                                           (ws_shape){4, {channels, 1, 1, 1}}, NULL);
    for (int c = 0; ones != WS_NONE && c < channels; c++)
        ((float *)graph->tensors[ones].data)[c] = 1;
    ws_node conv = {.op = WS_OP_CONV,
                    .input_count = 2,
                    .output_count = 1,
                    .inputs = (int[]){norm->inputs[0], ones},
                    .outputs = {norm->outputs[0]},
                    .attrs.window = {.stride = {1, 1}, .dilation = {1, 1}, .groups = channels}};
    if (ones != WS_NONE && fold_norm(graph, &conv, norm))
        *norm = conv;
}

ws_status ws_graph_remove_batch_norm(ws_graph *graph, ws_error *err)
{
    WS_TRY(ws_graph_fold_batch_norm(graph, err));
    for (int n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].op == WS_OP_BATCH_NORM && graph->tensors[graph->nodes[n].inputs[1]].data)
            norm_to_conv(graph, &graph->nodes[n]);
    return graph->out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}

static bool fuse_relu(ws_graph *graph, ws_node *node, const ws_node *relu)
{
    (void)graph;
    (void)relu;
    const bool able = ws_op_convolves(node->op) || node->op == WS_OP_ADD || node->op == WS_OP_BATCH_NORM;
    node->attrs.relu |= able;
    return able;
}

ws_status ws_graph_fuse_relu(ws_graph *graph, ws_error *err)
{
    return merge_into_producers(graph, WS_OP_RELU, fuse_relu, err);
}
