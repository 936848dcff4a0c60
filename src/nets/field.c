/* Our own network. It takes the camera's pixels unshrunk, so that thin leaves and texture reach it, and
 * spends half its work at a sixteenth and a thirty-second of that size, where a layer sees whole plants and
 * rows. */
#include "nets/architectures.h"

#include "base/num.h"

enum { DEEPEST_CHANNELS = 160 };

/* Two layers to a shortcut, because in int8 an addition costs as much as a depthwise layer. */
static ws_features residual_pairs(ws_builder *net, ws_features x, int pairs)
{
    for (int i = 0; i < pairs; i++)
        x = ws_layer_residual(net, ws_layer_separable(net, x, x.channels, 1), x);
    return x;
}

ws_features ws_net_field_trunk(ws_builder *net, const ws_net_options *options, ws_features image, int stride)
{
    static const struct level {
        const char *down, *up;
        int channels, pairs_down, layers_up;
    } levels[] = {{"down4", "up4", 32, 0, 1},
                  {"down8", "up8", 48, 1, 2},
                  {"down16", "up16", 96, 2, 2},
                  {"down32", NULL, DEEPEST_CHANNELS, 3, 0}};
    ws_features skips[WS_COUNT(levels)];
    net->scope = "stem";
    ws_features x = ws_layer_conv_norm_relu(net, image, ws_net_width(options, 24), 4, 4);
    for (int i = 0; i < WS_COUNT(levels); i++) {
        net->scope = levels[i].down;
        x = ws_layer_separable(net, x, ws_net_width(options, levels[i].channels), i == 0 ? 1 : 2);
        x = skips[i] = residual_pairs(net, x, levels[i].pairs_down);
    }
    for (int i = WS_COUNT(levels) - 2; i >= 0 && 4 << i >= stride; i--) {
        net->scope = levels[i].up;
        x = ws_layer_upsample(net, ws_layer_conv_norm_relu(net, x, skips[i].channels, 1, 1));
        x = ws_layer_add(net, x, skips[i]);
        for (int layer = 0; layer < levels[i].layers_up; layer++)
            x = ws_layer_separable(net, x, x.channels, 1);
    }
    return x;
}

double ws_net_field_alpha(const ws_graph *graph)
{
    int widest = 0;
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->op == WS_OP_CONV)
            widest = ws_max(widest, graph->tensors[node->inputs[1]].shape.dim[0]);
    return (double)widest / DEEPEST_CHANNELS;
}

ws_features ws_net_field(ws_builder *net, const ws_net_options *options, ws_features image)
{
    return ws_net_field_trunk(net, options, image, 4);
}
