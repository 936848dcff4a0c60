/* Checking a whole graph. Files are untrusted, and the runtime relies on whatever passes here. */
#include "graph/infer.h"

#include <stdio.h>

#include "base/num.h"

enum { MAX_EVALUATED_MB = 256 };

ws_shape_text ws_shape_format(const ws_shape *shape)
{
    ws_shape_text out = {"["};
    size_t used = 1;
    for (int i = 0; i < shape->rank && i < WS_MAX_RANK; i++) {
        const char *format = shape->dim[i] == WS_NONE ? "%s?" : "%s%d";
        used +=
            (size_t)snprintf(out.text + used, sizeof out.text - used, format, i ? ", " : "", shape->dim[i]);
    }
    out.text[used] = ']';
    return out;
}

ws_status ws_require_floats(const ws_graph *graph, const ws_node *node, ws_error *err)
{
    for (int i = 0; i < node->input_count; i++)
        if (ws_operand(graph, node, i)->type != WS_F32)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "input %d is an integer tensor; only float is supported",
                           i);
    return WS_OK;
}

ws_status ws_require_images(const ws_graph *graph, const ws_node *node, ws_error *err)
{
    const int rank = ws_operand(graph, node, 0)->shape.rank;
    if (rank != 4)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "input of rank %d is not supported, only [N, C, H, W]", rank);
    return ws_require_floats(graph, node, err);
}

ws_status ws_require_shape(const ws_graph *graph, const ws_node *node, int i, ws_shape shape, ws_error *err)
{
    const ws_shape *actual = &ws_operand(graph, node, i)->shape;
    WS_REQUIRE(ws_shape_equal(actual, &shape), err, "input %d is %s but should be %s", i,
               ws_shape_format(actual).text, ws_shape_format(&shape).text);
    return WS_OK;
}

ws_status ws_resolve_axis(int *axis, int rank, ws_error *err)
{
    WS_REQUIRE(*axis >= -rank && *axis < rank, err, "axis %d is outside rank %d", *axis, rank);
    *axis += *axis < 0 ? rank : 0;
    return WS_OK;
}

ws_status ws_require_constants(const ws_graph *graph, const ws_node *node, int first, ws_error *err)
{
    for (int i = first; i < node->input_count; i++)
        if (!ws_operand(graph, node, i)->data)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "input %d is computed; only a constant is supported", i);
    return WS_OK;
}

ws_status ws_require_integers(const ws_graph *graph, const ws_node *node, int i, ws_error *err)
{
    const ws_tensor *given = ws_operand(graph, node, i);
    if (!given->data)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "input %d depends on the image; only a constant is supported",
                       i);
    WS_REQUIRE(given->type == WS_I64 || given->type == WS_I32, err, "input %d must be int64 or int32", i);
    return WS_OK;
}

int64_t ws_integer_at(const ws_tensor *tensor, size_t i)
{
    if (tensor->type == WS_I8)
        return ((const int8_t *)tensor->data)[i];
    if (tensor->type == WS_U8)
        return ((const uint8_t *)tensor->data)[i];
    return tensor->type == WS_I32 ? ((const int32_t *)tensor->data)[i] : ((const int64_t *)tensor->data)[i];
}

ws_status ws_refuse_rank(size_t rank, ws_error *err)
{
    return WS_FAIL(err, WS_ERR_UNSUPPORTED, "rank %zu is not supported, only up to [N, C, H, W]", rank);
}

ws_status ws_broadcast(const ws_shape *a, const ws_shape *b, ws_shape *both, ws_error *err)
{
    *both = (ws_shape){.rank = ws_max(a->rank, b->rank)};
    for (int back = 1; back <= both->rank; back++) {
        const int m = back <= a->rank ? a->dim[a->rank - back] : 1;
        const int n = back <= b->rank ? b->dim[b->rank - back] : 1;
        WS_REQUIRE(m == n || m == 1 || n == 1, err, "cannot combine %s and %s", ws_shape_format(a).text,
                   ws_shape_format(b).text);
        both->dim[both->rank - back] = ws_max(m, n);
    }
    return WS_OK;
}

static const char *label(const ws_tensor *tensor)
{
    return tensor->name ? tensor->name : "";
}

static ws_status set_input_shape(ws_tensor *input, const ws_shape *shape, ws_error *err)
{
    bool fits = shape->rank == input->shape.rank;
    for (int i = 0; fits && i < shape->rank; i++)
        fits = input->shape.dim[i] == WS_NONE || input->shape.dim[i] == shape->dim[i];
    if (!fits)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "input '%s' takes %s, not %s", label(input),
                       ws_shape_format(&input->shape).text, ws_shape_format(shape).text);
    if (!ws_shape_valid(shape))
        return WS_FAIL(
            err, WS_ERR_ARGUMENT,
            "input '%s' cannot be %s: that is open, empty or too large; lower the batch or the size",
            label(input), ws_shape_format(shape).text);
    input->shape = *shape;
    return WS_OK;
}

/* In what follows, ready[t] says that tensor t has a value by the time that the node runs. */
static bool is_ready(const ws_graph *graph, const bool *ready, int tensor)
{
    return tensor >= 0 && tensor < graph->tensor_count && ready[tensor];
}

static ws_status infer_node(ws_graph *graph, ws_node *node, bool *ready, ws_error *err)
{
    const ws_op_info *info = ws_op_describe(node->op);
    WS_REQUIRE(node->input_count >= info->min_inputs && node->input_count <= info->max_inputs, err,
               "cannot take %d inputs", node->input_count);
    WS_REQUIRE(node->output_count == info->outputs, err, "cannot give %d outputs", node->output_count);
    for (int i = 0; i < node->input_count; i++)
        WS_REQUIRE(is_ready(graph, ready, node->inputs[i]), err, "input %d is used before it is computed", i);
    for (int i = 0; i < node->output_count; i++) {
        WS_REQUIRE(!ready[node->outputs[i]], err, "output %d has a value already", i);
        ready[node->outputs[i]] = true;
    }
    WS_TRY(info->infer(graph, node, err));
    for (int i = 0; i < node->output_count; i++)
        WS_REQUIRE(ws_shape_valid(&graph->tensors[node->outputs[i]].shape), err,
                   "the output would be empty or too large");
    return WS_OK;
}

static bool can_evaluate(const ws_graph *graph, const ws_node *node)
{
    bool known = !node->attrs.relu;
    for (int i = 0; node->op != WS_OP_SHAPE && i < node->input_count; i++)
        known &= ws_operand(graph, node, i)->data && !ws_operand(graph, node, i)->trainable;
    return known;
}

/* `spent` counts the bytes of all such results. */
static ws_status evaluate_if_known(ws_graph *graph, const ws_node *node, uint64_t *spent, ws_error *err)
{
    const ws_op_info *info = ws_op_describe(node->op);
    ws_tensor *out = &graph->tensors[node->outputs[0]];
    if (!info->evaluate)
        return WS_OK;
    if (!can_evaluate(graph, node))
        return out->type == WS_F32 ? WS_OK : ws_require_floats(graph, node, err);
    *spent += (uint64_t)ws_shape_count(&out->shape) * ws_dtype_size(out->type);
    if (*spent > (uint64_t)MAX_EVALUATED_MB << 20)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "the model works out over %d MB of constants",
                       MAX_EVALUATED_MB);
    out->data = ws_region_alloc(&graph->memory, ws_shape_count(&out->shape), ws_dtype_size(out->type));
    return out->data ? info->evaluate(graph, node, err) : WS_FAIL_MEMORY(err);
}

static void drop_evaluated(ws_graph *graph)
{
    int kept = 0;
    for (int n = 0; n < graph->node_count; n++)
        if (!graph->tensors[graph->nodes[n].outputs[0]].data)
            graph->nodes[kept++] = graph->nodes[n];
    graph->node_count = kept;
}

ws_status ws_graph_infer(ws_graph *graph, const ws_shape *input_shapes, ws_error *err)
{
    if (graph->out_of_memory)
        return WS_FAIL_MEMORY(err);
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    bool *ready = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)graph->tensor_count, sizeof *ready), err);
    /* Reading an empty constant is the error, not having one. */
    for (int t = 0; t < graph->tensor_count; t++)
        ready[t] = graph->tensors[t].data && ws_shape_valid(&graph->tensors[t].shape);
    for (int i = 0; i < graph->input_count; i++) {
        ws_tensor *input = &graph->tensors[graph->inputs[i]];
        WS_TRY(set_input_shape(input, input_shapes ? &input_shapes[i] : &input->shape, err));
        ready[graph->inputs[i]] = true;
    }
    uint64_t spent = 0;
    for (int n = 0; n < graph->node_count; n++) {
        ws_node *node = &graph->nodes[n];
        ws_status status = infer_node(graph, node, ready, err);
        if (status == WS_OK)
            status = evaluate_if_known(graph, node, &spent, err);
        WS_TRY(WS_WITHIN(status, err, "%s '%s'", ws_op_describe(node->op)->name,
                         label(&graph->tensors[node->outputs[0]])));
    }
    for (int i = 0; i < graph->output_count; i++)
        WS_REQUIRE(is_ready(graph, ready, graph->outputs[i]), err, "output %d is never computed", i);
    drop_evaluated(graph);
    return WS_OK;
}

int64_t ws_node_macs(const ws_graph *graph, const ws_node *node)
{
    /* Each value on one side of a convolution meets one entry of the weights' first axis. */
    int side = node->outputs[0], weights = 1;
    if (node->op == WS_OP_ATTENTION) /* each value meets every token twice */
        return 2 * (int64_t)ws_shape_count(&graph->tensors[side].shape) * graph->tensors[side].shape.dim[2];
    if (node->op == WS_OP_CONV_TRANSPOSE) {
        side = node->inputs[0];
    } else if (node->op == WS_OP_CONV_WEIGHT_GRAD) {
        side = node->inputs[1];
        weights = 2;
    } else if (node->op != WS_OP_CONV && node->op != WS_OP_LINEAR) {
        return 0;
    }
    const int *dim = ws_operand(graph, node, weights)->shape.dim;
    return (int64_t)ws_shape_count(&graph->tensors[side].shape) * dim[1] * dim[2] * dim[3];
}
