/* Any graph, ours or not, given shapes for one picture size: its work, weights and precision. */
#ifndef WS_VISION_MODEL_NETWORK_H
#define WS_VISION_MODEL_NETWORK_H

#include "graph/graph.h"

typedef struct ws_network {
    ws_graph graph;    /* a copy with shapes, which borrows the original's constants */
    int width, height; /* of the first input after padding, or 0 if that is not a picture */
    int size_multiple;
    int64_t macs, parameters;
    const char *precision; /* of the convolutions' weights: "float32", "int8" or "mixed" */
} ws_network;

/* The size is padded as the graph needs. 0 x 0 stands for the size that the file fixes, or else for a 4:3
 * picture at the working size. The caller frees `network` after success. */
ws_status ws_network_create(const ws_graph *graph, int width, int height, ws_network *network, ws_error *err);
void ws_network_free(ws_network *network);

/* Whether the only input is a float [N, 3, H, W]. */
bool ws_network_takes_pixels(const ws_graph *graph);

typedef struct ws_network_layer_info {
    const char *name, *operation; /* the name may be empty */
    ws_shape output;
    int64_t macs, parameters;
    bool int8; /* its weights are */
} ws_network_layer_info;

/* Describes a node. False for one that only converts or passes on numbers. */
bool ws_network_layer(const ws_network *network, int node, ws_network_layer_info *layer);

#endif
