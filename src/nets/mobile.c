/* The mobile network of "A System for Weeds and Crops Identification": a U-Net of
 * DenseNet-Mobile blocks. docs/internals/networks.md says how we read the paper. */
#include "nets/architectures.h"

enum { BLOCK_LAYERS = 3 };

/* Each layer filters everything before it again, and only the last can stride. */
static ws_features trivial_block(ws_builder *net, const ws_features *inputs, int count, int growth,
                                 int stride)
{
    ws_features seen[WS_MAX_JOIN];
    for (int i = 0; i < count; i++)
        seen[i] = inputs[i];
    for (int layer = 1; layer <= BLOCK_LAYERS; layer++) {
        const ws_features joined = ws_layer_join(net, seen, count);
        const ws_features filtered = ws_layer_depthwise(net, joined, layer == BLOCK_LAYERS ? stride : 1);
        seen[count++] = ws_layer_conv_norm_relu(net, filtered, growth, 1, 1);
    }
    return seen[count - 1];
}

/* Layers share the filtered maps, so each is filtered once and the whole block runs after the stride. */
static ws_features custom_block(ws_builder *net, const ws_features *inputs, int count, int growth, int stride)
{
    ws_features filtered[WS_MAX_JOIN];
    for (int i = 0; i < count; i++)
        filtered[i] = ws_layer_depthwise(net, inputs[i], stride);
    for (int layer = 1;; layer++) {
        const ws_features x = ws_layer_conv_norm_relu(net, ws_layer_join(net, filtered, count), growth, 1, 1);
        if (layer == BLOCK_LAYERS)
            return x;
        filtered[count++] = ws_layer_depthwise(net, x, 1);
    }
}

ws_features ws_net_mobile(ws_builder *net, const ws_net_options *options, ws_features image)
{
    const int a = ws_net_width(options, 16);
    const int b = ws_net_width(options, 32);
    const int c = ws_net_width(options, 64);
    ws_features (*const block)(ws_builder *, const ws_features *, int, int, int) =
        options->block == WS_BLOCK_TRIVIAL ? trivial_block : custom_block;

    net->scope = "stem";
    const ws_features half = ws_layer_conv_norm_relu(net, image, a, 3, 2);
    net->scope = "down4";
    const ws_features quarter = block(net, &half, 1, b, 2);
    net->scope = "down8";
    const ws_features eighth = block(net, &quarter, 1, c, 2);
    net->scope = "down16";
    ws_features x = block(net, &eighth, 1, c, 2);
    net->scope = "bottom";
    x = block(net, &x, 1, c, 1);
    net->scope = "up8";
    x = block(net, (ws_features[]){ws_layer_upsample(net, x), eighth}, 2, c, 1);
    net->scope = "up4";
    x = block(net, (ws_features[]){ws_layer_upsample(net, x), quarter}, 2, b, 1);
    net->scope = "residual";
    for (int i = 0; i < options->residuals; i++)
        x = ws_layer_residual(net, x, x);
    return x;
}
