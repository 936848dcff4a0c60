/* Shapes of the operators that only move values about. Each comes down to a ws_walk over its input. */
#include "base/num.h"
#include "graph/infer.h"

typedef struct list {
    int count;
    int64_t at[WS_MAX_RANK];
} list;

/* Input i as a few integers; none if it is left out. */
static ws_status read_list(const ws_graph *graph, const ws_node *node, int i, list *out, ws_error *err)
{
    *out = (list){0};
    if (i >= node->input_count)
        return WS_OK;
    WS_TRY(ws_require_integers(graph, node, i, err));
    const ws_tensor *given = ws_operand(graph, node, i);
    const size_t count = ws_shape_count(&given->shape);
    if (count > WS_MAX_RANK)
        return ws_refuse_rank(count, err);
    for (; out->count < (int)count; out->count++)
        out->at[out->count] = ws_integer_at(given, (size_t)out->count);
    return WS_OK;
}

/* Makes each axis positive, and marks it. */
static ws_status resolve_axes(list *axes, int rank, bool marked[WS_MAX_RANK], ws_error *err)
{
    for (int i = 0; i < axes->count; i++) {
        WS_REQUIRE(axes->at[i] >= -rank && axes->at[i] < rank, err, "an axis is outside rank %d", rank);
        axes->at[i] += axes->at[i] < 0 ? rank : 0;
        WS_REQUIRE(!marked[axes->at[i]], err, "axis %d is given twice", (int)axes->at[i]);
        marked[axes->at[i]] = true;
    }
    return WS_OK;
}

static const ws_shape *input_shape(const ws_graph *graph, const ws_node *node)
{
    return &ws_operand(graph, node, 0)->shape;
}

static ws_status finish(ws_graph *graph, ws_node *node, ws_shape shape, ws_walk walk)
{
    node->attrs.walk = walk;
    ws_set_result(graph, node, 0, ws_operand(graph, node, 0)->type, shape);
    return WS_OK;
}

static ws_status keep_order(ws_graph *graph, ws_node *node, ws_shape shape, ws_error *err)
{
    const ws_shape *x = input_shape(graph, node);
    WS_REQUIRE(ws_shape_valid(&shape) && ws_shape_count(&shape) == ws_shape_count(x), err,
               "%s cannot become %s", ws_shape_format(x).text, ws_shape_format(&shape).text);
    return finish(graph, node, shape, ws_walk_dense(&shape));
}

ws_status ws_infer_identity(ws_graph *graph, ws_node *node, ws_error *err)
{
    return keep_order(graph, node, *input_shape(graph, node), err);
}

ws_status ws_infer_reshape(ws_graph *graph, ws_node *node, ws_error *err)
{
    const ws_shape *x = input_shape(graph, node);
    list sizes;
    WS_TRY(read_list(graph, node, 1, &sizes, err));
    ws_shape shape = {.rank = sizes.count};
    int open = WS_NONE;
    size_t left = ws_shape_count(x);
    for (int d = 0; d < shape.rank; d++) {
        if (sizes.at[d] == -1 && open == WS_NONE) {
            open = d;
            continue;
        }
        shape.dim[d] = sizes.at[d] == 0 && d < x->rank ? x->dim[d] : ws_to_dim(sizes.at[d]);
        left /= (size_t)ws_max(shape.dim[d], 1);
    }
    if (open != WS_NONE)
        shape.dim[open] = (int)left;
    return keep_order(graph, node, shape, err);
}

ws_status ws_infer_squeeze(ws_graph *graph, ws_node *node, ws_error *err)
{
    const ws_shape *x = input_shape(graph, node);
    list axes;
    bool dropped[WS_MAX_RANK] = {0};
    WS_TRY(read_list(graph, node, 1, &axes, err));
    WS_TRY(resolve_axes(&axes, x->rank, dropped, err));
    ws_shape shape = {0};
    for (int d = 0; d < x->rank; d++)
        if (axes.count > 0 ? !dropped[d] : x->dim[d] != 1)
            shape.dim[shape.rank++] = x->dim[d];
    return keep_order(graph, node, shape, err);
}

ws_status ws_infer_unsqueeze(ws_graph *graph, ws_node *node, ws_error *err)
{
    const ws_shape *x = input_shape(graph, node);
    list axes;
    bool added[WS_MAX_RANK] = {0};
    WS_TRY(read_list(graph, node, 1, &axes, err));
    ws_shape shape = {.rank = x->rank + axes.count};
    if (shape.rank > WS_MAX_RANK)
        return ws_refuse_rank((size_t)shape.rank, err);
    WS_TRY(resolve_axes(&axes, shape.rank, added, err));
    for (int d = 0, from = 0; d < shape.rank; d++)
        shape.dim[d] = added[d] ? 1 : x->dim[from++];
    return keep_order(graph, node, shape, err);
}

ws_status ws_infer_transpose(ws_graph *graph, ws_node *node, ws_error *err)
{
    const ws_shape *x = input_shape(graph, node);
    list order;
    WS_TRY(read_list(graph, node, 1, &order, err));
    for (; node->input_count == 1 && order.count < x->rank; order.count++)
        order.at[order.count] = x->rank - 1 - order.count;
    WS_REQUIRE(order.count == x->rank, err, "perm does not fit %s", ws_shape_format(x).text);
    WS_TRY(resolve_axes(&order, x->rank, (bool[WS_MAX_RANK]){0}, err));
    const ws_walk dense = ws_walk_dense(x);
    ws_shape shape = *x;
    ws_walk walk = {0};
    for (int d = 0; d < x->rank; d++) {
        shape.dim[d] = x->dim[order.at[d]];
        walk.stride[d] = dense.stride[order.at[d]];
    }
    return finish(graph, node, shape, walk);
}

ws_status ws_read_shape(const ws_graph *graph, const ws_node *node, int i, ws_shape *shape, ws_error *err)
{
    list sizes;
    WS_TRY(read_list(graph, node, i, &sizes, err));
    *shape = (ws_shape){.rank = sizes.count};
    for (int d = 0; d < sizes.count; d++)
        shape->dim[d] = ws_to_dim(sizes.at[d]);
    WS_REQUIRE(ws_shape_valid(shape), err, "the output would be empty or too large");
    return WS_OK;
}

ws_status ws_infer_expand(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape wanted, shape;
    WS_TRY(ws_read_shape(graph, node, 1, &wanted, err));
    WS_TRY(ws_broadcast(input_shape(graph, node), &wanted, &shape, err));
    return finish(graph, node, shape, ws_walk_broadcast(input_shape(graph, node), shape.rank));
}

ws_status ws_infer_gather(ws_graph *graph, ws_node *node, ws_error *err)
{
    const ws_shape *x = input_shape(graph, node), *indices = &ws_operand(graph, node, 1)->shape;
    WS_TRY(ws_resolve_axis(&node->attrs.axis, x->rank, err));
    WS_TRY(ws_require_integers(graph, node, 1, err));
    if (indices->rank > 1 || ws_shape_count(indices) != 1)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "only a single index is supported");
    const int axis = node->attrs.axis, size = x->dim[axis];
    const int64_t index = ws_integer_at(ws_operand(graph, node, 1), 0);
    WS_REQUIRE(index >= -size && index < size, err, "the index is outside %s", ws_shape_format(x).text);
    const ws_walk dense = ws_walk_dense(x);
    ws_walk walk = {.start = (int)(index < 0 ? index + size : index) * dense.stride[axis]};
    ws_shape shape = {0};
    for (int d = 0; d < x->rank; d++) {
        if (d == axis && indices->rank == 0)
            continue;
        walk.stride[shape.rank] = dense.stride[d];
        shape.dim[shape.rank++] = d == axis ? 1 : x->dim[d];
    }
    return finish(graph, node, shape, walk);
}

/* Keeps `count` entries of one axis, `step` apart. */
static void narrow(ws_shape *shape, ws_walk *walk, int axis, int first, int count, int step)
{
    walk->start += first * walk->stride[axis];
    walk->stride[axis] *= count > 1 ? step : 1;
    shape->dim[axis] = count;
}

ws_status ws_infer_slice(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape shape = *input_shape(graph, node);
    const int first = node->attrs.slice.first, count = node->attrs.slice.count;
    WS_REQUIRE(shape.rank >= 2 && first >= 0 && count > 0 && count <= shape.dim[1] - first, err,
               "%d entries from %d are outside %s", count, first, ws_shape_format(&shape).text);
    ws_walk walk = ws_walk_dense(&shape);
    narrow(&shape, &walk, 1, first, count, 1);
    return finish(graph, node, shape, walk);
}

/* A run of channels needs no copy, and has a gradient. */
static ws_status become_slice(ws_graph *graph, ws_node *node, int first, int count, ws_error *err)
{
    node->op = WS_OP_SLICE;
    node->input_count = 1;
    node->attrs = (ws_attrs){.slice = {first, count}};
    return ws_infer_slice(graph, node, err);
}

/* One of a Slice's bounds as a position, or one step outside the axis. */
static int bound(int64_t given, int size, int low, int high)
{
    given += given < 0 ? size : 0;
    return given < low ? low : given > high ? high : (int)given;
}

ws_status ws_infer_strided_slice(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape shape = *input_shape(graph, node);
    list starts, ends, axes, steps;
    WS_TRY(read_list(graph, node, 1, &starts, err));
    WS_TRY(read_list(graph, node, 2, &ends, err));
    WS_TRY(read_list(graph, node, 3, &axes, err));
    WS_TRY(read_list(graph, node, 4, &steps, err));
    for (; node->input_count <= 3 && axes.count < starts.count; axes.count++)
        axes.at[axes.count] = axes.count;
    for (; node->input_count <= 4 && steps.count < starts.count; steps.count++)
        steps.at[steps.count] = 1;
    WS_REQUIRE(ends.count == starts.count && axes.count == starts.count && steps.count == starts.count, err,
               "starts, ends, axes and steps differ in length");
    WS_TRY(resolve_axes(&axes, shape.rank, (bool[WS_MAX_RANK]){0}, err));
    ws_walk walk = ws_walk_dense(&shape);
    for (int i = 0; i < axes.count; i++) {
        const int axis = (int)axes.at[i], size = shape.dim[axis];
        const int step = steps.at[i] < -size ? -size : steps.at[i] > size ? size : (int)steps.at[i];
        WS_REQUIRE(step != 0, err, "a step is 0");
        const int last = step > 0 ? size : size - 1;
        const int first = bound(starts.at[i], size, 0, last),
                  end = bound(ends.at[i], size, step > 0 ? 0 : -1, last);
        const int count =
            step > 0 ? ws_div_up(ws_max(end - first, 0), step) : ws_div_up(ws_max(first - end, 0), -step);
        if (count == 0)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "an empty slice is not supported");
        if (axes.count == 1 && axis == 1 && step == 1)
            return become_slice(graph, node, first, count, err);
        narrow(&shape, &walk, axis, first, count, step);
    }
    return finish(graph, node, shape, walk);
}

/* Where the node's part lies, by the sizes in input 1. */
static ws_status locate_part(const ws_graph *graph, const ws_node *node, int size, int *first, int *count,
                             ws_error *err)
{
    WS_TRY(ws_require_integers(graph, node, 1, err));
    WS_TRY(ws_require_shape(graph, node, 1, (ws_shape){1, {node->attrs.parts}}, err));
    int64_t total = 0;
    for (int part = 0; part < node->attrs.parts; part++) {
        const int length = ws_to_dim(ws_integer_at(ws_operand(graph, node, 1), (size_t)part));
        if (part == node->attrs.part) {
            *first = ws_to_dim(total);
            *count = length;
        }
        total += length;
    }
    WS_REQUIRE(total == size, err, "the parts do not add up to %d", size);
    return WS_OK;
}

ws_status ws_infer_split(ws_graph *graph, ws_node *node, ws_error *err)
{
    ws_shape shape = *input_shape(graph, node);
    WS_TRY(ws_resolve_axis(&node->attrs.axis, shape.rank, err));
    const int axis = node->attrs.axis, size = shape.dim[axis], even = ws_div_up(size, node->attrs.parts);
    int first = node->attrs.part * even, count = ws_min(even, size - first);
    if (node->input_count > 1)
        WS_TRY(locate_part(graph, node, size, &first, &count, err));
    if (count < 1)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "an empty part is not supported");
    if (axis == 1)
        return become_slice(graph, node, first, count, err);
    ws_walk walk = ws_walk_dense(&shape);
    narrow(&shape, &walk, axis, first, count, 1);
    return finish(graph, node, shape, walk);
}
