#include "nets/layers.h"

#include <stdio.h>

#include "base/num.h"

typedef struct name {
    char text[64];
} name;

static name next_name(const ws_builder *net, const char *role)
{
    name result;
    snprintf(result.text, sizeof result.text, "%s.%d.%s", net->scope, net->graph->node_count, role);
    return result;
}

/* Each value is uniform within `spread` of `centre`. */
static int add_values(ws_builder *net, const char *role, ws_shape shape, float centre, float spread)
{
    const int index = ws_graph_add_constant(net->graph, next_name(net, role).text, WS_F32, shape, NULL);
    const size_t count = index == WS_NONE ? 0 : ws_shape_count(&shape);
    for (size_t i = 0; i < count; i++)
        ((float *)net->graph->tensors[index].data)[i] =
            centre + ws_random_uniform(&net->random, -spread, spread);
    return index;
}

static int add_parameter(ws_builder *net, const char *role, ws_shape shape, float centre, float spread)
{
    const int index = add_values(net, role, shape, centre, spread);
    if (index != WS_NONE)
        net->graph->tensors[index].trainable = true;
    return index;
}

static ws_features add_op(ws_builder *net, const char *role, ws_op op, const ws_attrs *attrs,
                          const int *inputs, int input_count, int channels)
{
    return (ws_features){
        ws_graph_add_op(net->graph, next_name(net, role).text, op, attrs, inputs, input_count), channels};
}

static ws_attrs window(int kernel, int stride, int groups)
{
    const int pad = (kernel - stride + 1) / 2;
    return (ws_attrs){.window = {.kernel = {kernel, kernel},
                                 .stride = {stride, stride},
                                 .dilation = {1, 1},
                                 .pad_begin = {pad, pad},
                                 .pad_end = {pad, pad},
                                 .groups = groups}};
}

static ws_features convolve(ws_builder *net, ws_features x, int channels, int kernel, int stride, int groups,
                            bool bias)
{
    const ws_shape shape = {4, {channels, x.channels / groups, kernel, kernel}};
    /* A variance of 1 / fan-in keeps the signal's size through layers that no batch norm follows. */
    const float spread = sqrtf(3.0F / (float)(shape.dim[1] * kernel * kernel));
    int inputs[3] = {x.tensor, add_parameter(net, "weight", shape, 0, spread)};
    if (bias)
        inputs[2] = add_parameter(net, "bias", (ws_shape){1, {channels}}, 0, 0);
    const ws_attrs attrs = window(kernel, stride, groups);
    return add_op(net, groups > 1 ? "depthwise" : "conv", WS_OP_CONV, &attrs, inputs, bias ? 3 : 2, channels);
}

ws_features ws_layer_conv(ws_builder *net, ws_features x, int channels, int kernel, int stride)
{
    return convolve(net, x, channels, kernel, stride, 1, false);
}

ws_features ws_layer_depthwise(ws_builder *net, ws_features x, int stride)
{
    return convolve(net, x, x.channels, 3, stride, x.channels, false);
}

ws_features ws_layer_conv_transpose(ws_builder *net, ws_features x, int channels)
{
    const ws_shape shape = {4, {x.channels, channels, 2, 2}};
    const int inputs[2] = {x.tensor, add_parameter(net, "weight", shape, 0, sqrtf(3.0F / (float)x.channels))};
    const ws_attrs attrs = window(2, 2, 1);
    return add_op(net, "transposed", WS_OP_CONV_TRANSPOSE, &attrs, inputs, 2, channels);
}

ws_features ws_layer_max_pool(ws_builder *net, ws_features x, int kernel)
{
    const ws_attrs attrs = window(kernel, 2, 1);
    return add_op(net, "pool", WS_OP_MAX_POOL, &attrs, &x.tensor, 1, x.channels);
}

ws_features ws_layer_max_filter(ws_builder *net, ws_features x, int kernel)
{
    const ws_attrs attrs = window(kernel, 1, 1);
    return add_op(net, "pool", WS_OP_MAX_POOL, &attrs, &x.tensor, 1, x.channels);
}

ws_features ws_layer_head(ws_builder *net, ws_features x, int channels)
{
    return convolve(net, x, channels, 1, 1, 1, true);
}

void ws_layer_output(ws_builder *net, ws_features x, int channels, const char *title, const float *biases,
                     int period)
{
    ws_graph *graph = net->graph;
    const int output = ws_layer_head(net, x, channels).tensor;
    if (graph->out_of_memory)
        return;
    const int *inputs = graph->nodes[graph->node_count - 1].inputs;
    float *weights = graph->tensors[inputs[1]].data, *bias = graph->tensors[inputs[2]].data;
    for (int i = 0; i < channels * x.channels; i++)
        weights[i] *= 0.1F;
    for (int i = 0; i < channels; i++)
        bias[i] = biases[i % period];
    graph->tensors[output].name = title;
    ws_graph_add_output(graph, output);
}

ws_features ws_layer_activate(ws_builder *net, ws_features x, ws_activate activation)
{
    return add_op(net, "activate", WS_OP_ACTIVATE, &(ws_attrs){.activate = activation}, &x.tensor, 1,
                  x.channels);
}

ws_features ws_layer_norm(ws_builder *net, ws_features x)
{
    const ws_shape shape = {1, {x.channels}};
    int inputs[5] = {x.tensor};
    inputs[1] = add_parameter(net, "scale", shape, 1, 0);
    inputs[2] = add_parameter(net, "bias", shape, 0, 0);
    inputs[3] = add_values(net, "mean", shape, 0, 0);
    inputs[4] = add_values(net, "variance", shape, 1, 0);
    const ws_attrs attrs = {.norm = {.epsilon = 1e-5F, .momentum = 0.9F}};
    return add_op(net, "norm", WS_OP_BATCH_NORM, &attrs, inputs, WS_COUNT(inputs), x.channels);
}

ws_features ws_layer_relu(ws_builder *net, ws_features x)
{
    return add_op(net, "relu", WS_OP_RELU, NULL, &x.tensor, 1, x.channels);
}

ws_features ws_layer_conv_norm_relu(ws_builder *net, ws_features x, int channels, int kernel, int stride)
{
    return ws_layer_relu(net, ws_layer_norm(net, ws_layer_conv(net, x, channels, kernel, stride)));
}

ws_features ws_layer_separable(ws_builder *net, ws_features x, int channels, int stride)
{
    return ws_layer_conv_norm_relu(net, ws_layer_depthwise(net, x, stride), channels, 1, 1);
}

ws_features ws_layer_add(ws_builder *net, ws_features a, ws_features b)
{
    return add_op(net, "add", WS_OP_ADD, NULL, (int[]){a.tensor, b.tensor}, 2, a.channels);
}

ws_features ws_layer_join(ws_builder *net, const ws_features *parts, int count)
{
    if (count == 1)
        return parts[0];
    int inputs[WS_MAX_JOIN] = {0};
    int channels = 0;
    for (int i = 0; i < count; i++) {
        inputs[i] = parts[i].tensor;
        channels += parts[i].channels;
    }
    return add_op(net, "join", WS_OP_CONCAT, &(ws_attrs){.axis = 1}, inputs, count, channels);
}

ws_features ws_layer_upsample(ws_builder *net, ws_features x)
{
    const ws_attrs attrs = {
        .resize = {.scale = {2, 2}, .coordinates = WS_ASYMMETRIC, .rounding = WS_ROUND_DOWN}};
    return add_op(net, "upsample", WS_OP_RESIZE, &attrs, &x.tensor, 1, x.channels);
}

ws_features ws_layer_residual(ws_builder *net, ws_features x, ws_features shortcut)
{
    const ws_features change = ws_layer_conv(net, ws_layer_depthwise(net, x, 1), shortcut.channels, 1, 1);
    return ws_layer_relu(net, ws_layer_add(net, ws_layer_norm(net, change), shortcut));
}
