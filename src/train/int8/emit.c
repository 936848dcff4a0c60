/* Rewrites the plan's graph with every stored tensor and every weight rounded: by QuantizeLinear and
 * DequantizeLinear for the file, and by FAKE_QUANTIZE for training. */
#include "train/int8/plan.h"

#include <stdio.h>

#include "graph/passes.h"

/* Each returns the tensor that stands for the rounded one. */
typedef struct style {
    int (*activation)(ws_graph *graph, int tensor, ws_quant quant);
    /* `scales` has one entry per output channel. */
    int (*weights)(ws_graph *graph, int tensor, const ws_filters *filters, const float *scales);
    int (*bias)(ws_graph *graph, int tensor, const float *scales, float input_scale);
} style;

typedef struct tensor_name {
    char text[96];
} tensor_name;

static tensor_name name_after(const ws_graph *graph, int tensor, const char *suffix)
{
    tensor_name result;
    const char *own = graph->tensors[tensor].name;
    snprintf(result.text, sizeof result.text, "%.70s.%s", own ? own : "tensor", suffix);
    return result;
}

static int add_scalar(ws_graph *graph, int tensor, const char *suffix, ws_dtype type, const void *value)
{
    return ws_graph_add_constant(graph, name_after(graph, tensor, suffix).text, type, (ws_shape){0}, value);
}

static int add_per_channel(ws_graph *graph, int tensor, const char *suffix, ws_dtype type, int channels,
                           const void *values)
{
    return ws_graph_add_constant(graph, name_after(graph, tensor, suffix).text, type,
                                 (ws_shape){1, {channels}}, values);
}

static int qdq_activation(ws_graph *graph, int tensor, ws_quant quant)
{
    int inputs[3] = {tensor};
    inputs[1] = add_scalar(graph, tensor, "scale", WS_F32, &quant.scale);
    inputs[2] = add_scalar(graph, tensor, "zero", WS_U8, &(uint8_t){(uint8_t)quant.zero});
    inputs[0] =
        ws_graph_add_op(graph, name_after(graph, tensor, "bytes").text, WS_OP_QUANTIZE, NULL, inputs, 3);
    return ws_graph_add_op(graph, name_after(graph, tensor, "rounded").text, WS_OP_DEQUANTIZE,
                           &(ws_attrs){.axis = 1}, inputs, 3);
}

static int qdq_constant(ws_graph *graph, int tensor, ws_dtype type, const ws_filters *filters,
                        const float *scales, float factor)
{
    const ws_tensor real = graph->tensors[tensor];
    int inputs[3] = {
        ws_graph_add_constant(graph, name_after(graph, tensor, "whole").text, type, real.shape, NULL)};
    inputs[1] = add_per_channel(graph, tensor, "scale", WS_F32, filters->channels, scales);
    inputs[2] = add_per_channel(graph, tensor, "zero", type, filters->channels, NULL);
    if (graph->out_of_memory)
        return WS_NONE;
    float *own_scales = graph->tensors[inputs[1]].data;
    for (int c = 0; c < filters->channels; c++) {
        own_scales[c] *= factor;
        for (size_t i = 0; i < filters->length; i++) {
            const size_t at = ws_filter_index(filters, c, i);
            const long whole = lroundf(((const float *)real.data)[at] / own_scales[c]);
            if (type == WS_I8)
                ((int8_t *)graph->tensors[inputs[0]].data)[at] = (int8_t)whole;
            else
                ((int32_t *)graph->tensors[inputs[0]].data)[at] = (int32_t)whole;
        }
    }
    return ws_graph_add_op(graph, name_after(graph, tensor, "rounded").text, WS_OP_DEQUANTIZE,
                           &(ws_attrs){.axis = filters->axis}, inputs, 3);
}

static int qdq_weights(ws_graph *graph, int tensor, const ws_filters *filters, const float *scales)
{
    return qdq_constant(graph, tensor, WS_I8, filters, scales, 1);
}

static int qdq_bias(ws_graph *graph, int tensor, const float *scales, float input_scale)
{
    const ws_filters each_alone = {.channels = graph->tensors[tensor].shape.dim[0], .length = 1};
    return qdq_constant(graph, tensor, WS_I32, &each_alone, scales, input_scale);
}

static int add_fake(ws_graph *graph, int tensor, int scale, int low, int high)
{
    return ws_graph_add_op(graph, name_after(graph, tensor, "rounded").text, WS_OP_FAKE_QUANTIZE,
                           &(ws_attrs){.fake = {low, high}}, (int[]){tensor, scale}, 2);
}

static int fake_activation(ws_graph *graph, int tensor, ws_quant quant)
{
    const int scale = ws_graph_add_constant(graph, NULL, WS_F32, (ws_shape){1, {1}}, &quant.scale);
    return add_fake(graph, tensor, scale, -quant.zero, UINT8_MAX - quant.zero);
}

static int fake_weights(ws_graph *graph, int tensor, const ws_filters *filters, const float *scales)
{
    if (filters->axis != 0) /* FAKE_QUANTIZE cannot: these are rounded once training ends */
        return tensor;
    return add_fake(graph, tensor, add_per_channel(graph, tensor, "scale", WS_F32, filters->channels, scales),
                    -INT8_MAX, INT8_MAX);
}

static void round_constants(const ws_int8_plan *plan, const style *how, int n, ws_graph *graph, int *rounded)
{
    const ws_node *node = &plan->graph.nodes[n];
    const ws_filters filters = ws_filters_in(&plan->graph, node);
    const float *scales = plan->weight_scales[n];
    rounded[node->inputs[1]] = how->weights(graph, node->inputs[1], &filters, scales);
    if (how->bias)
        rounded[node->inputs[2]] =
            how->bias(graph, node->inputs[2], scales, plan->quant[node->inputs[0]].scale);
}

static int round_if_stored(const ws_int8_plan *plan, const style *how, ws_graph *graph, int tensor)
{
    return plan->stored_as[tensor] == tensor && !plan->unrounded[tensor]
               ? how->activation(graph, tensor, plan->quant[tensor])
               : tensor;
}

/* `graph` is a copy of the plan's, and gets its nodes anew. Its outputs stay the tensors before rounding. */
static ws_status rewrite(const ws_int8_plan *plan, const style *how, ws_graph *graph, ws_error *err)
{
    int *rounded =
        WS_TRY_ALLOC(ws_region_alloc(&graph->memory, (size_t)plan->graph.tensor_count, sizeof *rounded), err);
    for (int t = 0; t < plan->graph.tensor_count; t++)
        rounded[t] = t;
    graph->node_count = 0;
    rounded[graph->inputs[0]] = round_if_stored(plan, how, graph, graph->inputs[0]);
    for (int n = 0; n < plan->graph.node_count; n++) {
        const ws_node *node = &plan->graph.nodes[n];
        if (plan->weight_scales[n])
            round_constants(plan, how, n, graph, rounded);
        ws_graph_add_node(graph, node);
        if (graph->out_of_memory)
            break;
        for (int i = 0; i < node->input_count; i++)
            graph->nodes[graph->node_count - 1].inputs[i] = rounded[node->inputs[i]];
        rounded[node->outputs[0]] = round_if_stored(plan, how, graph, node->outputs[0]);
    }
    return graph->out_of_memory ? WS_FAIL_MEMORY(err) : ws_graph_prune(graph, err);
}

ws_status ws_int8_emit(const ws_int8_plan *plan, ws_graph *model, ws_error *err)
{
    static const style qdq = {qdq_activation, qdq_weights, qdq_bias};
    WS_TRY(ws_graph_copy(&plan->graph, WS_COPY_CONSTANTS, model, err));
    model->tensors[model->inputs[0]].shape = plan->declared_input;
    return rewrite(plan, &qdq, model, err);
}

ws_status ws_int8_training_view(const ws_int8_plan *plan, ws_graph *view, ws_error *err)
{
    /* A bias is so fine that its rounding does not matter. */
    static const style fake = {fake_activation, fake_weights, NULL};
    WS_TRY(ws_training_view(&plan->graph, view, err));
    return rewrite(plan, &fake, view, err);
}
