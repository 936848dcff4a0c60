/* A convolution's weights by output channel, whichever of the first two axes that is. */
#ifndef WS_GRAPH_FILTERS_H
#define WS_GRAPH_FILTERS_H

#include "graph/graph.h"

typedef struct ws_filters {
    int axis, channels;
    size_t length; /* the weights of one channel, by input channel and then by tap */
    size_t taps;
} ws_filters;

/* False for a transposed convolution in groups, whose output channels lie along no one axis. */
static inline bool ws_has_filters(const ws_node *node)
{
    return node->op == WS_OP_CONV || (node->op == WS_OP_CONV_TRANSPOSE && node->attrs.window.groups == 1);
}

static inline ws_filters ws_filters_of(const ws_node *conv, const ws_shape *weights)
{
    const int axis = conv->op == WS_OP_CONV_TRANSPOSE;
    const size_t taps = (size_t)weights->dim[2] * (size_t)weights->dim[3];
    return (ws_filters){axis, weights->dim[axis], (size_t)weights->dim[!axis] * taps, taps};
}

/* Where in the tensor a channel's weight `i` is. */
static inline size_t ws_filter_index(const ws_filters *f, int channel, size_t i)
{
    return f->axis == 0 ? (size_t)channel * f->length + i
                        : (i / f->taps * (size_t)f->channels + (size_t)channel) * f->taps + i % f->taps;
}

#endif
