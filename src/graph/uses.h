/* Who makes and who reads each tensor: what every pass needs to know. */
#ifndef WS_GRAPH_USES_H
#define WS_GRAPH_USES_H

#include "graph/graph.h"

/* Node indices, or WS_NONE. */
typedef struct ws_use {
    int producer;
    int readers;     /* being a graph output counts as one */
    int sole_reader; /* if exactly one node reads it, once, and it is not a graph output */
} ws_use;

/* One entry per tensor, for the caller to free. NULL if memory has run out. */
ws_use *ws_graph_uses(const ws_graph *graph);

#endif
