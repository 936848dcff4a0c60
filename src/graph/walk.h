/* A way through a tensor's dense values, which is what reshaping, slicing, transposing and broadcasting all
 * are: entry (i, j, ...) of the result is value start + i * stride[0] + j * stride[1] + ... */
#ifndef WS_GRAPH_WALK_H
#define WS_GRAPH_WALK_H

#include "graph/graph.h"

static inline ws_walk ws_walk_dense(const ws_shape *shape)
{
    ws_walk walk = {0};
    for (int d = shape->rank - 1, stride = 1; d >= 0; stride *= shape->dim[d--])
        walk.stride[d] = stride;
    return walk;
}

/* Repeats `shape` along its axes of length 1, and along those that a result of `rank` has in front. */
static inline ws_walk ws_walk_broadcast(const ws_shape *shape, int rank)
{
    const ws_walk dense = ws_walk_dense(shape);
    ws_walk walk = {0};
    for (int d = 0; d < shape->rank; d++)
        walk.stride[rank - shape->rank + d] = shape->dim[d] > 1 ? dense.stride[d] : 0;
    return walk;
}

/* Where value `i` of the result, whose shape is given, comes from. */
static inline int ws_walk_source(const ws_walk *walk, const ws_shape *result, int i)
{
    int at = walk->start;
    for (int d = result->rank - 1; d >= 0; i /= result->dim[d--])
        at += i % result->dim[d] * walk->stride[d];
    return at;
}

#endif
