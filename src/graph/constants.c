/* The values of nodes whose inputs are known once the shapes are. Exporters work out sizes and grids in the
 * graph; inference does that here, once, so that a session never sees an integer tensor. */
#include <math.h>
#include <string.h>

#include "base/num.h"
#include "graph/infer.h"

static ws_tensor *result_of(ws_graph *graph, const ws_node *node)
{
    return &graph->tensors[node->outputs[0]];
}

static int count_of(const ws_tensor *tensor)
{
    return (int)ws_shape_count(&tensor->shape);
}

static double real_at(const ws_tensor *tensor, int i)
{
    return tensor->type == WS_F32 ? (double)((const float *)tensor->data)[i]
                                  : (double)ws_integer_at(tensor, (size_t)i);
}

static void set_integer(const ws_tensor *tensor, int i, int64_t value)
{
    const size_t size = ws_dtype_size(tensor->type);
    memcpy((char *)tensor->data + (size_t)i * size, &value, size); /* little-endian, like the files */
}

static ws_status set_real(const ws_tensor *tensor, int i, double value, ws_error *err)
{
    WS_REQUIRE(fabs(value) < (tensor->type == WS_F32 ? 0x1p127 : 0x1p63), err,
               "value %d is infinite or not a number", i);
    if (tensor->type == WS_F32)
        ((float *)tensor->data)[i] = (float)value;
    else
        set_integer(tensor, i, (int64_t)value);
    return WS_OK;
}

static void copy_walk(const ws_tensor *in, const ws_walk *walk, const ws_tensor *out)
{
    const size_t size = ws_dtype_size(out->type);
    for (int i = 0; i < count_of(out); i++)
        memcpy((char *)out->data + (size_t)i * size,
               (const char *)in->data + (size_t)ws_walk_source(walk, &out->shape, i) * size, size);
}

ws_status ws_evaluate_move(ws_graph *graph, const ws_node *node, ws_error *err)
{
    (void)err;
    copy_walk(ws_operand(graph, node, 0), &node->attrs.walk, result_of(graph, node));
    return WS_OK;
}

ws_status ws_evaluate_concat(ws_graph *graph, const ws_node *node, ws_error *err)
{
    (void)err;
    const ws_tensor *out = result_of(graph, node);
    const size_t blocks = ws_shape_count(
        &(ws_shape){node->attrs.axis, {out->shape.dim[0], out->shape.dim[1], out->shape.dim[2]}});
    char *to = out->data;
    for (size_t block = 0; block < blocks; block++) {
        for (int i = 0; i < node->input_count; i++) {
            const ws_tensor *in = ws_operand(graph, node, i);
            const size_t bytes = (size_t)count_of(in) / blocks * ws_dtype_size(in->type);
            memcpy(to, (const char *)in->data + block * bytes, bytes);
            to += bytes;
        }
    }
    return WS_OK;
}

/* Whole numbers below 2^53 are exact in doubles, and a quotient is cut towards 0 when it is stored. */
ws_status ws_evaluate_arithmetic(ws_graph *graph, const ws_node *node, ws_error *err)
{
    const ws_tensor *a = ws_operand(graph, node, 0), *b = ws_operand(graph, node, 1),
                    *out = result_of(graph, node);
    const ws_walk over_a = ws_walk_broadcast(&a->shape, out->shape.rank),
                  over_b = ws_walk_broadcast(&b->shape, out->shape.rank);
    const ws_op op = node->op;
    for (int i = 0; i < count_of(out); i++) {
        const double x = real_at(a, ws_walk_source(&over_a, &out->shape, i));
        const double y = real_at(b, ws_walk_source(&over_b, &out->shape, i));
        WS_REQUIRE(op != WS_OP_DIV || y != 0, err, "divides by 0");
        WS_TRY(set_real(out, i,
                        op == WS_OP_ADD   ? x + y
                        : op == WS_OP_SUB ? x - y
                        : op == WS_OP_MUL ? x * y
                                          : x / y,
                        err));
    }
    return WS_OK;
}

ws_status ws_infer_cast(ws_graph *graph, ws_node *node, ws_error *err)
{
    const ws_tensor *x = ws_operand(graph, node, 0);
    if (x->type == node->attrs.type) {
        node->op = WS_OP_IDENTITY;
        return ws_infer_identity(graph, node, err);
    }
    ws_set_result(graph, node, 0, node->attrs.type, x->shape);
    return ws_require_constants(graph, node, 0, err);
}

ws_status ws_evaluate_cast(ws_graph *graph, const ws_node *node, ws_error *err)
{
    const ws_tensor *x = ws_operand(graph, node, 0), *out = result_of(graph, node);
    for (int i = 0; i < count_of(out); i++)
        WS_TRY(set_real(out, i, real_at(x, i), err));
    return WS_OK;
}

static int clamp_axis(int axis, int rank)
{
    return ws_clamp(axis < 0 ? axis + rank : axis, 0, rank);
}

ws_status ws_infer_shape(ws_graph *graph, ws_node *node, ws_error *err)
{
    (void)err;
    const int rank = ws_operand(graph, node, 0)->shape.rank;
    node->attrs.axis = clamp_axis(node->attrs.axis, rank);
    ws_set_result(graph, node, 0, WS_I64,
                  (ws_shape){1, {clamp_axis(node->attrs.end_axis, rank) - node->attrs.axis}});
    return WS_OK;
}

ws_status ws_evaluate_shape(ws_graph *graph, const ws_node *node, ws_error *err)
{
    (void)err;
    const ws_tensor *out = result_of(graph, node);
    for (int i = 0; i < count_of(out); i++)
        set_integer(out, i, ws_operand(graph, node, 0)->shape.dim[node->attrs.axis + i]);
    return WS_OK;
}

ws_status ws_infer_fill(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape shape;
    WS_TRY(ws_read_shape(graph, node, 0, &shape, err));
    ws_set_result(graph, node, 0, node->input_count > 1 ? ws_operand(graph, node, 1)->type : WS_F32, shape);
    return ws_require_constants(graph, node, 0, err);
}

ws_status ws_evaluate_fill(ws_graph *graph, const ws_node *node, ws_error *err)
{
    (void)err;
    if (node->input_count > 1)
        copy_walk(ws_operand(graph, node, 1), &(ws_walk){0}, result_of(graph, node));
    return WS_OK;
}

static double scalar(const ws_graph *graph, const ws_node *node, int i)
{
    return real_at(ws_operand(graph, node, i), 0);
}

ws_status ws_infer_range(ws_graph *graph, ws_node *node, ws_error *err)
{
    WS_TRY(ws_require_constants(graph, node, 0, err));
    WS_REQUIRE(scalar(graph, node, 2) != 0, err, "the step is 0");
    const double count = ceil((scalar(graph, node, 1) - scalar(graph, node, 0)) / scalar(graph, node, 2));
    ws_set_result(graph, node, 0, ws_operand(graph, node, 0)->type,
                  (ws_shape){1, {(int)fmin(fmax(count, 0), INT_MAX)}});
    return WS_OK;
}

ws_status ws_evaluate_range(ws_graph *graph, const ws_node *node, ws_error *err)
{
    const ws_tensor *out = result_of(graph, node);
    for (int i = 0; i < count_of(out); i++)
        WS_TRY(set_real(out, i, scalar(graph, node, 0) + i * scalar(graph, node, 2), err));
    return WS_OK;
}
