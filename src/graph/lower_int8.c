/* From QDQ form to nodes that compute on bytes.
 *
 * Every computed int8 tensor becomes WS_U8 with its `quant` set, and every QuantizeLinear and
 * DequantizeLinear left over becomes a CONVERT or a constant. A node between DequantizeLinear and
 * QuantizeLinear takes the bytes themselves where it can, and otherwise runs in float as written. A
 * convolution on bytes has four inputs: x, WS_I8 weights, a float bias, and the weights' scale per output
 * channel. */
#include <math.h>
#include <stdlib.h>

#include "graph/filters.h"
#include "graph/infer.h"
#include "graph/passes.h"

/* Keeps every sum, and every scaled sum, well inside 32 bits. */
static const double SUM_LIMIT = 0x1p30;

typedef struct lowering {
    ws_graph *graph; /* its nodes are added anew */
    ws_node *nodes;  /* as they were */
    const ws_use *uses;
} lowering;

/* The scale and zero point that a QuantizeLinear or DequantizeLinear applies to element i. */
static ws_quant quant_at(const ws_graph *graph, const ws_node *node, size_t i)
{
    const ws_tensor *scale = &graph->tensors[node->inputs[1]];
    const ws_shape *shape = &graph->tensors[node->inputs[0]].shape;
    const size_t count = ws_shape_count(&scale->shape);
    for (int d = shape->rank - 1; count > 1 && d > node->attrs.axis; d--)
        i /= (size_t)shape->dim[d];
    i %= count;
    return (ws_quant){((const float *)scale->data)[i],
                      node->input_count > 2 ? (int)ws_integer_at(&graph->tensors[node->inputs[2]], i) : 0};
}

static bool same_quant(ws_quant a, ws_quant b)
{
    return a.scale == b.scale && a.zero == b.zero;
}

static void fold_constant(ws_graph *graph, const ws_node *node)
{
    const ws_tensor *in = &graph->tensors[node->inputs[0]];
    ws_tensor *out = &graph->tensors[node->outputs[0]];
    const size_t count = ws_shape_count(&in->shape);
    const bool varies = ws_shape_count(&graph->tensors[node->inputs[1]].shape) > 1;
    const size_t run = !varies ? count : node->attrs.axis == 0 ? count / (size_t)in->shape.dim[0] : 1;
    out->data = ws_region_alloc(&graph->memory, count, ws_dtype_size(out->type));
    graph->out_of_memory |= !out->data;
    const float low = out->type == WS_I8 ? INT8_MIN : 0;
    for (size_t start = 0; out->data && start < count; start += run) {
        const ws_quant q = quant_at(graph, node, start);
        for (size_t i = start; i < start + run; i++) {
            if (node->op == WS_OP_DEQUANTIZE) {
                ((float *)out->data)[i] = (float)(ws_integer_at(in, i) - q.zero) * q.scale;
            } else {
                const float level = rintf(((const float *)in->data)[i] / q.scale) + (float)q.zero;
                ((uint8_t *)out->data)[i] = (uint8_t)(int)fminf(fmaxf(level, low), low + UINT8_MAX);
            }
        }
    }
}

static int add_bytes_like(ws_graph *graph, ws_op op, int tensor, ws_quant quant)
{
    const int made = ws_graph_add_op(graph, NULL, op, NULL, &tensor, 1);
    if (made == WS_NONE)
        return tensor;
    graph->tensors[made] = (ws_tensor){.type = WS_U8, .shape = graph->tensors[tensor].shape, .quant = quant};
    return made;
}

static ws_quant unsigned_quant(const ws_graph *graph, const ws_node *node, int integers)
{
    ws_quant quant = quant_at(graph, node, 0);
    quant.zero += graph->tensors[integers].type == WS_I8 ? 128 : 0;
    return quant;
}

static const ws_node *producer_of(const lowering *l, int tensor, ws_op op)
{
    const int n = l->uses[tensor].producer;
    return n != WS_NONE && l->nodes[n].op == op ? &l->nodes[n] : NULL;
}

/* The bytes that a float tensor was dequantised from, or WS_NONE. */
static int bytes_behind(const lowering *l, int tensor)
{
    const ws_node *dequantize = producer_of(l, tensor, WS_OP_DEQUANTIZE);
    return dequantize && !l->graph->tensors[tensor].data ? dequantize->inputs[0] : WS_NONE;
}

static bool reads_only_bytes(const lowering *l, const ws_node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        if (bytes_behind(l, node->inputs[i]) == WS_NONE)
            return false;
    }
    return true;
}

/* Fills the last three inputs of a convolution on bytes. False if the weights or the sums would not fit. */
static bool lower_weights(lowering *l, const ws_node *conv, int inputs[4], float out_scale)
{
    ws_graph *graph = l->graph;
    const ws_node *dequantize = producer_of(l, conv->inputs[1], WS_OP_DEQUANTIZE);
    const float *old_bias = conv->input_count > 2 ? graph->tensors[conv->inputs[2]].data : NULL;
    if (!dequantize || (conv->input_count > 2 && !old_bias) || !ws_has_filters(conv))
        return false;
    const ws_tensor old = graph->tensors[dequantize->inputs[0]];
    const ws_filters filters = ws_filters_of(conv, &old.shape);
    if (!old.data || old.type == WS_I32 ||
        (ws_shape_count(&graph->tensors[dequantize->inputs[1]].shape) > 1 &&
         dequantize->attrs.axis != filters.axis))
        return false;
    const int channels = filters.channels;
    inputs[1] = ws_graph_add_constant(graph, NULL, WS_I8, old.shape, NULL);
    inputs[2] = ws_graph_add_constant(graph, NULL, WS_F32, (ws_shape){1, {channels}}, old_bias);
    inputs[3] = ws_graph_add_constant(graph, NULL, WS_F32, (ws_shape){1, {channels}}, NULL);
    if (graph->out_of_memory)
        return false;
    for (int c = 0; c < channels; c++) {
        const ws_quant q = quant_at(graph, dequantize, ws_filter_index(&filters, c, 0));
        const double step = (double)graph->tensors[inputs[0]].quant.scale * q.scale;
        double largest_sum = old_bias ? fabs(old_bias[c] / step) : 0;
        for (size_t i = 0; i < filters.length; i++) {
            const size_t at = ws_filter_index(&filters, c, i);
            const int weight = (int)ws_integer_at(&old, at) - q.zero;
            if (weight < INT8_MIN || weight > INT8_MAX)
                return false;
            ((int8_t *)graph->tensors[inputs[1]].data)[at] = (int8_t)weight;
            largest_sum += abs(weight) * UINT8_MAX;
        }
        if (!(step > 0 && largest_sum < SUM_LIMIT && largest_sum * step / out_scale < SUM_LIMIT))
            return false;
        ((float *)graph->tensors[inputs[3]].data)[c] = q.scale;
    }
    return true;
}

static bool lower_convolution(lowering *l, ws_node node, int bytes_out)
{
    int inputs[4] = {bytes_behind(l, node.inputs[0])};
    if (inputs[0] == WS_NONE ||
        !lower_weights(l, &node, inputs, bytes_out == WS_NONE ? 1 : l->graph->tensors[bytes_out].quant.scale))
        return false;
    node.inputs = inputs;
    node.input_count = 4;
    if (bytes_out != WS_NONE)
        node.outputs[0] = bytes_out;
    ws_graph_add_node(l->graph, &node);
    return true;
}

/* Whether bytes of one scale can be turned into those of another within 16 bits. */
static bool scales_are_near(const lowering *l, const ws_node *node, int bytes_out)
{
    for (int i = 0; i < node->input_count; i++) {
        if (l->graph->tensors[bytes_behind(l, node->inputs[i])].quant.scale /
                l->graph->tensors[bytes_out].quant.scale >
            16)
            return false;
    }
    return true;
}

static bool lower_plain(lowering *l, ws_node node, int bytes_out)
{
    ws_graph *graph = l->graph;
    const ws_shape *shape = &graph->tensors[node.outputs[0]].shape;
    const bool moves = (node.op == WS_OP_CONCAT && node.attrs.axis == 1 && shape->rank == 4) ||
                       (node.op == WS_OP_RESIZE && !node.attrs.resize.linear) || node.op == WS_OP_MAX_POOL;
    const bool adds = node.op == WS_OP_ADD && ws_shape_equal(shape, &graph->tensors[node.inputs[0]].shape) &&
                      ws_shape_equal(shape, &graph->tensors[node.inputs[1]].shape);
    const bool converts = node.op == WS_OP_RELU || node.op == WS_OP_CONVERT;
    if (!(moves || adds || converts) || bytes_out == WS_NONE || !reads_only_bytes(l, &node) ||
        !scales_are_near(l, &node, bytes_out))
        return false;
    const ws_quant quant = graph->tensors[bytes_out].quant;
    for (int i = 0; i < node.input_count; i++) {
        node.inputs[i] = bytes_behind(l, node.inputs[i]);
        if (moves && !same_quant(graph->tensors[node.inputs[i]].quant, quant))
            node.inputs[i] = add_bytes_like(graph, WS_OP_CONVERT, node.inputs[i], quant);
    }
    if (converts) {
        node.attrs.relu = node.op == WS_OP_RELU;
        node.op = WS_OP_CONVERT;
    }
    node.outputs[0] = bytes_out;
    ws_graph_add_node(graph, &node);
    return true;
}

static void lower_conversion(lowering *l, ws_node *node)
{
    ws_graph *graph = l->graph;
    const ws_quant quant =
        node->op == WS_OP_DEQUANTIZE ? unsigned_quant(graph, node, node->inputs[0]) : (ws_quant){0};
    if (node->op == WS_OP_DEQUANTIZE && !same_quant(quant, graph->tensors[node->inputs[0]].quant))
        node->inputs[0] = add_bytes_like(graph, WS_OP_IDENTITY, node->inputs[0], quant);
    ws_node convert = *node;
    convert.op = WS_OP_CONVERT;
    convert.input_count = 1;
    if (node->op == WS_OP_DEQUANTIZE || !lower_plain(l, convert, node->outputs[0]))
        ws_graph_add_node(graph, &convert);
}

static bool is_conversion(const ws_node *node)
{
    return node->op == WS_OP_QUANTIZE || node->op == WS_OP_DEQUANTIZE;
}

static void lower_node(lowering *l, ws_node *node)
{
    if (node->output_count == 0 || l->graph->tensors[node->outputs[0]].data)
        return;
    if (is_conversion(node)) {
        lower_conversion(l, node);
        return;
    }
    const int reader = l->uses[node->outputs[0]].sole_reader;
    ws_node *quantize = reader != WS_NONE && l->nodes[reader].op == WS_OP_QUANTIZE ? &l->nodes[reader] : NULL;
    const int bytes_out = quantize ? quantize->outputs[0] : WS_NONE;
    if (!(ws_op_convolves(node->op) ? lower_convolution(l, *node, bytes_out)
                                    : lower_plain(l, *node, bytes_out)))
        ws_graph_add_node(l->graph, node);
    else if (quantize)
        quantize->output_count = 0;
}

static ws_status resolve_conversions(ws_graph *graph, ws_error *err)
{
    for (int n = 0; n < graph->node_count && !graph->out_of_memory; n++) {
        const ws_node *node = &graph->nodes[n];
        if (!is_conversion(node))
            continue;
        if (graph->tensors[node->inputs[0]].data) {
            fold_constant(graph, node);
            continue;
        }
        const float scale = quant_at(graph, node, 0).scale;
        if (!(isnormal(scale) && scale > 0))
            return WS_FAIL(err, WS_ERR_FORMAT, "%s has a scale of %g", ws_op_describe(node->op)->name, scale);
        if (node->op == WS_OP_QUANTIZE)
            graph->tensors[node->outputs[0]].quant = unsigned_quant(graph, node, node->outputs[0]);
    }
    return WS_OK;
}

ws_status ws_graph_lower_int8(ws_graph *graph, ws_error *err)
{
    WS_TRY(resolve_conversions(graph, err));
    WS_SCOPED_MEMORY ws_use *uses = WS_TRY_ALLOC(ws_graph_uses(graph), err);
    lowering l = {graph, graph->nodes, uses};
    const int count = graph->node_count;
    graph->nodes = NULL;
    graph->node_count = 0;
    for (int n = 0; n < count && !graph->out_of_memory; n++)
        lower_node(&l, &l.nodes[n]);
    for (int t = 0; t < graph->tensor_count; t++) {
        if (graph->tensors[t].quant.scale > 0)
            graph->tensors[t].type = WS_U8;
    }
    return ws_graph_prune(graph, err);
}
