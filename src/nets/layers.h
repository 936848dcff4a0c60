/* The layers that architectures are built from. Like the graph's own building calls, they do nothing once
 * memory has run out. */
#ifndef WS_NETS_LAYERS_H
#define WS_NETS_LAYERS_H

#include "base/random.h"
#include "graph/graph.h"

enum { WS_MAX_JOIN = 8 };

typedef struct ws_builder {
    ws_graph *graph;
    ws_random random;  /* draws the initial weights */
    const char *scope; /* starts the names of new tensors */
    ws_status status;  /* of an architecture that reads a file, with its message in `err` */
    ws_error *err;
} ws_builder;

/* A tensor of feature maps. Shapes are not inferred while building, so it carries its own width. */
typedef struct ws_features {
    int tensor, channels;
} ws_features;

/* Convolutions are padded to keep the size, but for the stride. */
ws_features ws_layer_conv(ws_builder *net, ws_features x, int channels, int kernel, int stride);
ws_features ws_layer_depthwise(ws_builder *net, ws_features x, int stride);
/* Doubles the size, with a 2x2 kernel. */
ws_features ws_layer_conv_transpose(ws_builder *net, ws_features x, int channels);
/* Halves the size. */
ws_features ws_layer_max_pool(ws_builder *net, ws_features x, int kernel);
/* The largest value in a window around each cell, at the same size. */
ws_features ws_layer_max_filter(ws_builder *net, ws_features x, int kernel);
/* A 1x1 convolution with a bias. */
ws_features ws_layer_head(ws_builder *net, ws_features x, int channels);
/* The same as an output of the graph. It starts close to its biases, which repeat after `period` channels.
 * `title` is not copied. */
void ws_layer_output(ws_builder *net, ws_features x, int channels, const char *title, const float *biases,
                     int period);
ws_features ws_layer_activate(ws_builder *net, ws_features x, ws_activate activation);
ws_features ws_layer_norm(ws_builder *net, ws_features x);
ws_features ws_layer_relu(ws_builder *net, ws_features x);
ws_features ws_layer_conv_norm_relu(ws_builder *net, ws_features x, int channels, int kernel, int stride);
/* Depthwise, then 1x1 with batch norm and Relu. */
ws_features ws_layer_separable(ws_builder *net, ws_features x, int channels, int stride);
ws_features ws_layer_add(ws_builder *net, ws_features a, ws_features b);
/* A separable convolution of x, added to the shortcut. */
ws_features ws_layer_residual(ws_builder *net, ws_features x, ws_features shortcut);
/* 1 to WS_MAX_JOIN parts, side by side. */
ws_features ws_layer_join(ws_builder *net, const ws_features *parts, int count);
/* Repeats each cell 2x2. */
ws_features ws_layer_upsample(ws_builder *net, ws_features x);

#endif
