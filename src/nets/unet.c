/* The stationary network of "A System for Weeds and Crops Identification" (Sensors, 2019): a U-Net whose
 * decoder stops at a quarter of the input. docs/internals/networks.md says how we read the paper. */
#include "nets/architectures.h"

enum { LEVELS = 5, OUTPUT_LEVEL = 2, FIRST_WIDTH = 64 };

static ws_features two_layers(ws_builder *net, ws_features x, int channels)
{
    return ws_layer_conv_norm_relu(net, ws_layer_conv_norm_relu(net, x, channels, 3, 1), channels, 3, 1);
}

ws_features ws_unet_up(ws_builder *net, ws_features x, ws_features skip, int channels)
{
    const ws_features up = ws_layer_relu(net, ws_layer_norm(net, ws_layer_conv_transpose(net, x, channels)));
    return two_layers(net, ws_layer_join(net, (ws_features[]){up, skip}, 2), channels);
}

ws_features ws_net_unet(ws_builder *net, const ws_net_options *options, ws_features image)
{
    ws_features skips[LEVELS];
    ws_features x = image;
    net->scope = "down";
    for (int level = 0; level < LEVELS; level++) {
        if (level > 0)
            x = ws_layer_max_pool(net, x, 2);
        x = skips[level] = two_layers(net, x, ws_net_width(options, FIRST_WIDTH << level));
    }
    net->scope = "up";
    for (int level = LEVELS - 2; level >= OUTPUT_LEVEL; level--)
        x = ws_unet_up(net, x, skips[level], skips[level].channels);
    return x;
}
