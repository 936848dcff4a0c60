/* Rewrites of a graph. None changes a constant in place, so all are safe on a borrowing copy. */
#ifndef WS_GRAPH_PASSES_H
#define WS_GRAPH_PASSES_H

#include "graph/graph.h"

/* Drops identities, and nodes that no output depends on. */
ws_status ws_graph_prune(ws_graph *graph, ws_error *err);

/* Between SiLU or Mish as one node, and as the pieces that opset 17 has. Neither needs shapes. */
ws_status ws_graph_join_activations(ws_graph *graph, ws_error *err);
ws_status ws_graph_split_activations(ws_graph *graph, ws_error *err);

/* Merges each batch norm into the convolution before it. Needs no shapes; the result can be stored. */
ws_status ws_graph_fold_batch_norm(ws_graph *graph, ws_error *err);

/* The same, and makes a convolution of its own of each that is left. */
ws_status ws_graph_remove_batch_norm(ws_graph *graph, ws_error *err);

/* Merges each Relu into the node before it, where that node can apply it. */
ws_status ws_graph_fuse_relu(ws_graph *graph, ws_error *err);

/* Turns a QDQ graph, with shapes, into one whose nodes read and write WS_U8 tensors. See lower_int8.c. */
ws_status ws_graph_lower_int8(ws_graph *graph, ws_error *err);

/* Marks as `frozen` all that a transformer reads, and all that this is made from: no gradient gets there. */
void ws_graph_freeze(ws_graph *graph);

/* Puts the batch norms of a graph with shapes into training, and appends the backward pass. Each output gets
 * one more graph input, for the loss's gradient with respect to it. gradients[t], for each tensor t that the
 * graph had, becomes the tensor that holds the gradient of a trainable constant, or WS_NONE. */
ws_status ws_graph_differentiate(ws_graph *graph, int *gradients, ws_error *err);

/* Who makes and who reads a tensor, which every pass needs to know: node indices, or WS_NONE. */
typedef struct ws_use {
    int producer;
    int readers;     /* being a graph output counts as one */
    int sole_reader; /* if exactly one node reads it, once, and it is not a graph output */
} ws_use;

/* One entry per tensor, for the caller to free. NULL if memory has run out. */
ws_use *ws_graph_uses(const ws_graph *graph);

#endif
