/* What the operators' inference functions share. They may assume valid input shapes and an allowed number of
 * inputs; their output shapes are checked against the size limits afterwards. */
#ifndef WS_GRAPH_INFER_H
#define WS_GRAPH_INFER_H

#include <limits.h>

#include "graph/walk.h"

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

/* Of a constant of any integer type. */
int64_t ws_integer_at(const ws_tensor *tensor, size_t i);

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
/* Inputs from `first` on. */
ws_status ws_require_constants(const ws_graph *graph, const ws_node *node, int first, ws_error *err);
/* Input i is a constant of integers. */
ws_status ws_require_integers(const ws_graph *graph, const ws_node *node, int i, ws_error *err);
ws_status ws_refuse_rank(size_t rank, ws_error *err);
ws_status ws_resolve_axis(int *axis, int rank, ws_error *err);
ws_status ws_broadcast(const ws_shape *a, const ws_shape *b, ws_shape *both, ws_error *err);

typedef ws_status ws_infer_fn(ws_graph *graph, ws_node *node, ws_error *err);
typedef ws_status ws_evaluate_fn(ws_graph *graph, const ws_node *node, ws_error *err);

/* The operators that move values about, in ops_move.c. */
ws_infer_fn ws_infer_expand, ws_infer_gather, ws_infer_identity, ws_infer_reshape, ws_infer_slice,
    ws_infer_split, ws_infer_squeeze, ws_infer_strided_slice, ws_infer_transpose, ws_infer_unsqueeze;
/* The shape that input i spells out. */
ws_status ws_read_shape(const ws_graph *graph, const ws_node *node, int i, ws_shape *shape, ws_error *err);

/* In constants.c. */
ws_infer_fn ws_infer_cast, ws_infer_fill, ws_infer_range, ws_infer_shape;
ws_evaluate_fn ws_evaluate_arithmetic, ws_evaluate_cast, ws_evaluate_concat, ws_evaluate_fill,
    ws_evaluate_move, ws_evaluate_range, ws_evaluate_shape;

/* The operators that work across height and width, in ops_spatial.c. Pooling and Resize rescale. */
ws_infer_fn ws_infer_conv, ws_infer_conv_transpose, ws_infer_conv_weight_grad, ws_infer_rescale,
    ws_infer_rescale_grad;

/* In ops_transformer.c. */
ws_infer_fn ws_infer_attention, ws_infer_layer_norm, ws_infer_linear, ws_infer_patches, ws_infer_tokens;

#endif
