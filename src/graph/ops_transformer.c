/* Shapes of a vision transformer's operators. */
#include <math.h>

#include "graph/infer.h"
#include "graph/passes.h"
#include "kernels/transformer.h"

/* Input 0 is tokens, whose channels are a multiple of `multiple`. */
static ws_status take_tokens(const ws_graph *graph, const ws_node *node, int multiple, ws_shape *shape,
                             ws_error *err)
{
    WS_TRY(ws_require_images(graph, node, err));
    *shape = ws_operand(graph, node, 0)->shape;
    WS_REQUIRE(shape->dim[3] == 1 && shape->dim[1] % multiple == 0, err,
               "%s is not one column of tokens with a multiple of %d channels", ws_shape_format(shape).text,
               multiple);
    return WS_OK;
}

/* For the operators whose inputs 1 and 2 are constants, the second with a value for each output channel. */
static ws_status finish_with_weights(ws_graph *graph, ws_node *node, ws_shape weights, ws_shape result,
                                     ws_error *err)
{
    WS_TRY(ws_require_constants(graph, node, 1, err));
    WS_TRY(ws_require_shape(graph, node, 1, weights, err));
    ws_set_result(graph, node, 0, WS_F32, result);
    return ws_require_shape(graph, node, 2, (ws_shape){1, {result.dim[1]}}, err);
}

ws_status ws_infer_tokens(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_images(graph, node, err));
    const int *x = ws_operand(graph, node, 0)->shape.dim, *grid = ws_operand(graph, node, 1)->shape.dim;
    return finish_with_weights(graph, node, (ws_shape){4, {1, x[1], grid[2], grid[3]}},
                               (ws_shape){4, {x[0], x[1], x[2] * x[3] + 1, 1}}, err);
}

ws_status ws_infer_layer_norm(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape shape;
    WS_TRY(take_tokens(graph, node, 1, &shape, err));
    const float epsilon = node->attrs.norm.epsilon;
    WS_REQUIRE(isfinite(epsilon) && epsilon > 0, err, "epsilon %g is not above 0", (double)epsilon);
    return finish_with_weights(graph, node, (ws_shape){1, {shape.dim[1]}}, shape, err);
}

ws_status ws_infer_linear(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape shape;
    WS_TRY(take_tokens(graph, node, WS_LINEAR_MULTIPLE, &shape, err));
    const int inputs = shape.dim[1], outputs = shape.dim[1] = ws_operand(graph, node, 1)->shape.dim[0];
    WS_REQUIRE(outputs % WS_LINEAR_MULTIPLE == 0, err, "%d outputs are not a multiple of %d", outputs,
               WS_LINEAR_MULTIPLE);
    return finish_with_weights(graph, node, (ws_shape){4, {outputs, inputs, 1, 1}}, shape, err);
}

ws_status ws_infer_attention(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape shape;
    WS_TRY(take_tokens(graph, node, 3 * WS_HEAD_CHANNELS, &shape, err));
    shape.dim[1] /= 3;
    ws_set_result(graph, node, 0, WS_F32, shape);
    return WS_OK;
}

ws_status ws_infer_patches(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_floats(graph, node, err));
    const ws_shape like = ws_operand(graph, node, 1)->shape;
    WS_REQUIRE(like.rank == 4, err, "the patches have rank %d, not 4", like.rank);
    ws_set_result(graph, node, 0, WS_F32, like);
    return ws_require_shape(graph, node, 0,
                            (ws_shape){4, {like.dim[0], like.dim[1], like.dim[2] * like.dim[3] + 1, 1}}, err);
}

void ws_graph_freeze(ws_graph *graph)
{
    for (int n = graph->node_count - 1; n >= 0; n--) {
        const ws_node *node = &graph->nodes[n];
        const bool freezes = ws_op_takes_tokens(node->op) || graph->tensors[node->outputs[0]].frozen;
        for (int i = 0; freezes && i < node->input_count; i++)
            graph->tensors[node->inputs[i]].frozen = true;
    }
}
