/* Seeded graphs of any shape that inference accepts: every operator that runs on images, with branches,
 * shared tensors and several outputs. A graph is a list of layers, each of which can also run alone. */
#ifndef WS_TESTS_RANDOM_GRAPH_H
#define WS_TESTS_RANDOM_GRAPH_H

#include "support/graphs.h"

typedef enum graph_kind { ANY_FLOATS, TRAINABLE, ALL_BYTES } graph_kind;

enum { MAX_LAYERS = 16, MAX_OPERANDS = 3 };

typedef struct layer {
    int raw, result; /* tensors, which differ where bytes lie between them */
    ws_shape shape;
    int operands[MAX_OPERANDS], operand_count; /* earlier layers */
    bool is_output;
} layer;

/* Layer 0 is the input. The graph's outputs are in the layers' order. */
typedef struct random_graph {
    test_graph t;
    graph_kind kind;
    layer layers[MAX_LAYERS];
    int count;
} random_graph;

/* Release it with graph_end(&g->t). */
void random_graph_make(random_graph *g, graph_kind kind, uint64_t seed);

/* One layer as a graph of its own, for the caller to free. It borrows the constants, and has an input for
 * each operand; of two that are the same, it reads the first. */
ws_graph random_graph_cut(const random_graph *g, int index);

#endif
