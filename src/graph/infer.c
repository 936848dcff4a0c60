/* Checking a whole graph. Files are untrusted, and the runtime relies on whatever passes here. */
#include "graph/infer.h"

#include <stdio.h>
#include <stdlib.h>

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
        return WS_FAIL(err, WS_ERR_ARGUMENT, "input '%s' cannot be %s: that is open, empty or too large",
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

static ws_status infer_all(ws_graph *graph, const ws_shape *input_shapes, bool *ready, ws_error *err)
{
    /* Reading an empty constant is the error, not having one. */
    for (int t = 0; t < graph->tensor_count; t++)
        ready[t] = graph->tensors[t].data && ws_shape_valid(&graph->tensors[t].shape);
    for (int i = 0; i < graph->input_count; i++) {
        ws_tensor *input = &graph->tensors[graph->inputs[i]];
        WS_TRY(set_input_shape(input, input_shapes ? &input_shapes[i] : &input->shape, err));
        ready[graph->inputs[i]] = true;
    }
    for (int n = 0; n < graph->node_count; n++) {
        ws_node *node = &graph->nodes[n];
        const ws_status status = infer_node(graph, node, ready, err);
        if (status != WS_OK) {
            ws_error_prefix(err, "%s '%s'", ws_op_describe(node->op)->name,
                            label(&graph->tensors[node->outputs[0]]));
            return status;
        }
    }
    for (int i = 0; i < graph->output_count; i++)
        WS_REQUIRE(is_ready(graph, ready, graph->outputs[i]), err, "output %d is never computed", i);
    return WS_OK;
}

ws_status ws_graph_infer(ws_graph *graph, const ws_shape *input_shapes, ws_error *err)
{
    bool *ready = graph->out_of_memory ? NULL : calloc((size_t)graph->tensor_count + 1, sizeof *ready);
    if (!ready)
        return WS_FAIL_MEMORY(err);
    const ws_status status = infer_all(graph, input_shapes, ready, err);
    free(ready);
    return status;
}

int64_t ws_node_macs(const ws_graph *graph, const ws_node *node)
{
    /* Each value on one side of a convolution meets one entry of the weights' first axis. */
    int side = node->outputs[0], weights = 1;
    if (node->op == WS_OP_CONV_TRANSPOSE) {
        side = node->inputs[0];
    } else if (node->op == WS_OP_CONV_WEIGHT_GRAD) {
        side = node->inputs[1];
        weights = 2;
    } else if (node->op != WS_OP_CONV) {
        return 0;
    }
    const int *dim = ws_operand(graph, node, weights)->shape.dim;
    return (int64_t)ws_shape_count(&graph->tensors[side].shape) * dim[1] * dim[2] * dim[3];
}
