/* What the operators' inference functions share. They may assume valid input shapes and an allowed number of
 * inputs; their output shapes are checked against the size limits afterwards. */
#ifndef WS_GRAPH_INFER_H
#define WS_GRAPH_INFER_H

#include <limits.h>

#include "graph/graph.h"

#define WS_REQUIRE(condition, err, ...)                                                                      \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            return WS_FAIL((err), WS_ERR_FORMAT, __VA_ARGS__);                                               \
    } while (0)

static inline const ws_tensor *ws_operand(const ws_graph *graph, const ws_node *node, int i)
{
    return &graph->tensors[node->inputs[i]];
}

static inline void ws_set_result(ws_graph *graph, const ws_node *node, int i, ws_dtype type, ws_shape shape)
{
    graph->tensors[node->outputs[i]].type = type;
    graph->tensors[node->outputs[i]].shape = shape;
}

/* A computed size as a dimension. One that does not fit gives a shape that is not valid. */
static inline int ws_to_dim(int64_t size)
{
    return size < 0 || size > INT_MAX ? INT_MAX : (int)size;
}

typedef struct ws_shape_text {
    char text[64];
} ws_shape_text;

/* Such as "[1, 3, ?, ?]". */
ws_shape_text ws_shape_format(const ws_shape *shape);

ws_status ws_require_floats(const ws_graph *graph, const ws_node *node, ws_error *err);
/* All inputs are float, and the first is [N, C, H, W]. */
ws_status ws_require_images(const ws_graph *graph, const ws_node *node, ws_error *err);
ws_status ws_require_shape(const ws_graph *graph, const ws_node *node, int i, ws_shape shape, ws_error *err);

/* The operators that work across height and width, in ops_spatial.c. */
ws_status ws_infer_average_pool(ws_graph *graph, ws_node *node, ws_error *err);
ws_status ws_infer_average_pool_grad(ws_graph *graph, ws_node *node, ws_error *err);
ws_status ws_infer_conv(ws_graph *graph, ws_node *node, ws_error *err);
ws_status ws_infer_conv_transpose(ws_graph *graph, ws_node *node, ws_error *err);
ws_status ws_infer_conv_weight_grad(ws_graph *graph, ws_node *node, ws_error *err);
ws_status ws_infer_max_pool(ws_graph *graph, ws_node *node, ws_error *err);
ws_status ws_infer_max_pool_grad(ws_graph *graph, ws_node *node, ws_error *err);
ws_status ws_infer_resize(ws_graph *graph, ws_node *node, ws_error *err);
ws_status ws_infer_resize_grad(ws_graph *graph, ws_node *node, ws_error *err);

#endif
