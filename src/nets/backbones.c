/* The colour streams. The published networks keep their convolutions and lose their classifiers. All learn
 * from random weights, so AlexNet and VGG19 get batch norms too. */
#include "base/num.h"
#include "nets/two_stream.h"

static int width(const ws_streams *streams, int channels)
{
    return ws_net_width(&streams->widths, channels);
}

static ws_features conv(ws_streams *streams, ws_features x, int channels, int kernel, int stride)
{
    return ws_layer_conv_norm_relu(streams->net, x, width(streams, channels), kernel, stride);
}

static ws_features conv_norm(ws_builder *net, ws_features x, int channels, int stride)
{
    return ws_layer_norm(net, ws_layer_conv(net, x, channels, 1, stride));
}

static ws_features separable(ws_streams *streams, ws_features x, int channels, int stride)
{
    return conv(streams, ws_layer_depthwise(streams->net, x, stride), channels, 1, 1);
}

/* Lets colour and the last depth features act on each other, which the linear head cannot. */
static ws_features mix(ws_streams *streams, ws_features x)
{
    return conv(streams, x, 256, 1, 1);
}

/* Ours. A cell sees about 130 pixels, which is enough to follow a leaf to its stem. */
ws_features ws_backbone_light(ws_streams *streams, ws_features colour)
{
    ws_features x = conv(streams, conv(streams, colour, 16, 3, 2), 24, 3, 2);
    x = separable(streams, ws_streams_fuse(streams, x, 4), 32, 1);
    x = separable(streams, separable(streams, x, 48, 2), 48, 1);
    x = separable(streams, ws_streams_fuse(streams, x, 8), 64, 1);
    for (int i = 0; i < 3; i++)
        x = ws_layer_residual(streams->net, x, x);
    return conv(streams, x, 64, 1, 1);
}

static ws_features norm_relu_conv(ws_builder *net, ws_features x, int channels, int kernel)
{
    return ws_layer_conv(net, ws_layer_relu(net, ws_layer_norm(net, x)), channels, kernel, 1);
}

static ws_features average_pairs(ws_builder *net, ws_features x)
{
    const ws_attrs attrs = {.window = {.kernel = {2, 2}, .stride = {2, 2}, .dilation = {1, 1}, .groups = 1}};
    return (ws_features){ws_graph_add_op(net->graph, "transition", WS_OP_AVERAGE_POOL, &attrs, &x.tensor, 1),
                         x.channels};
}

ws_features ws_backbone_densenet201(ws_streams *streams, ws_features colour)
{
    static const int layers[] = {6, 12, 48, 32};
    ws_builder *net = streams->net;
    const int growth = width(streams, 32);
    ws_features x = ws_layer_max_pool(net, conv(streams, colour, 64, 7, 2), 3);
    for (int block = 0; block < WS_COUNT(layers); block++) {
        if (block > 0)
            x = average_pairs(net, norm_relu_conv(net, x, x.channels / 2, 1));
        for (int layer = 0; layer < layers[block]; layer++) {
            const ws_features more = norm_relu_conv(net, norm_relu_conv(net, x, 4 * growth, 1), growth, 3);
            x = ws_layer_join(net, (ws_features[]){x, more}, 2);
        }
        x = ws_streams_fuse(streams, x, 4 << block);
    }
    return mix(streams, ws_layer_relu(net, ws_layer_norm(net, x)));
}

static ws_features bottleneck(ws_streams *streams, ws_features x, int channels, int stride, bool project)
{
    ws_builder *net = streams->net;
    const int wide = width(streams, 4 * channels);
    const ws_features inner = conv(streams, conv(streams, x, channels, 1, 1), channels, 3, stride);
    const ws_features change = conv_norm(net, inner, wide, 1);
    return ws_layer_relu(net, ws_layer_add(net, change, project ? conv_norm(net, x, wide, stride) : x));
}

ws_features ws_backbone_resnet101(ws_streams *streams, ws_features colour)
{
    static const int blocks[] = {3, 4, 23, 3};
    ws_features x = ws_layer_max_pool(streams->net, conv(streams, colour, 64, 7, 2), 3);
    for (int stage = 0; stage < WS_COUNT(blocks); stage++) {
        for (int block = 0; block < blocks[stage]; block++)
            x = bottleneck(streams, x, 64 << stage, stage > 0 && block == 0 ? 2 : 1, block == 0);
        x = ws_streams_fuse(streams, x, 4 << stage);
    }
    return mix(streams, x);
}

ws_features ws_backbone_vgg19(ws_streams *streams, ws_features colour)
{
    static const struct {
        int layers, channels;
    } stages[] = {{2, 64}, {2, 128}, {4, 256}, {4, 512}, {4, 512}};
    ws_features x = colour;
    for (int stage = 0; stage < WS_COUNT(stages); stage++) {
        for (int layer = 0; layer < stages[stage].layers; layer++)
            x = conv(streams, x, stages[stage].channels, 3, 1);
        x = ws_streams_fuse(streams, ws_layer_max_pool(streams->net, x, 2), 2 << stage);
    }
    return mix(streams, x);
}

ws_features ws_backbone_alexnet(ws_streams *streams, ws_features colour)
{
    ws_builder *net = streams->net;
    ws_features x = ws_streams_fuse(streams, conv(streams, colour, 96, 11, 4), 4);
    x = ws_streams_fuse(streams, conv(streams, ws_layer_max_pool(net, x, 3), 256, 5, 1), 8);
    x = conv(streams, ws_layer_max_pool(net, x, 3), 384, 3, 1);
    x = ws_streams_fuse(streams, conv(streams, conv(streams, x, 384, 3, 1), 256, 3, 1), 16);
    return mix(streams, ws_streams_fuse(streams, ws_layer_max_pool(net, x, 3), 32));
}

static ws_features relu_separable_norm(ws_streams *streams, ws_features x, int channels)
{
    ws_builder *net = streams->net;
    return conv_norm(net, ws_layer_depthwise(net, ws_layer_relu(net, x), 1), width(streams, channels), 1);
}

static ws_features xception_down(ws_streams *streams, ws_features x, int inner, int channels)
{
    ws_builder *net = streams->net;
    const ws_features y = relu_separable_norm(streams, relu_separable_norm(streams, x, inner), channels);
    const ws_features pooled = ws_layer_max_pool(net, y, 3);
    return ws_layer_add(net, pooled, conv_norm(net, x, y.channels, 2));
}

ws_features ws_backbone_xception(ws_streams *streams, ws_features colour)
{
    ws_features x = conv(streams, conv(streams, colour, 32, 3, 2), 64, 3, 1);
    x = ws_streams_fuse(streams, xception_down(streams, x, 128, 128), 4);
    x = ws_streams_fuse(streams, xception_down(streams, x, 256, 256), 8);
    x = xception_down(streams, x, 728, 728);
    for (int block = 0; block < 8; block++) {
        ws_features change = x;
        for (int layer = 0; layer < 3; layer++)
            change = relu_separable_norm(streams, change, 728);
        x = ws_layer_add(streams->net, change, x);
    }
    x = xception_down(streams, ws_streams_fuse(streams, x, 16), 728, 1024);
    return separable(streams, separable(streams, ws_streams_fuse(streams, x, 32), 1536, 1), 2048, 1);
}
