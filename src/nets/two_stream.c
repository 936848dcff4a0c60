#include "nets/two_stream.h"

#include <stdio.h>

#include "vision/weigh/cutout.h"

const char *const ws_backbone_names[] = {"light",   "densenet201", "resnet101", "vgg19",
                                         "alexnet", "xception",    NULL};

static const struct backbone {
    ws_features (*build)(ws_streams *streams, ws_features colour);
    int multiple, units, growth;
    double rate;
} backbones[] = {
    [WS_BACKBONE_LIGHT] = {ws_backbone_light, 16, 2, 8, 0.01},
    [WS_BACKBONE_DENSENET201] = {ws_backbone_densenet201, 32, 4, 32, 0.002},
    [WS_BACKBONE_RESNET101] = {ws_backbone_resnet101, 32, 4, 32, 0.002},
    [WS_BACKBONE_VGG19] = {ws_backbone_vgg19, 32, 4, 32, 0.002},
    [WS_BACKBONE_ALEXNET] = {ws_backbone_alexnet, 32, 4, 32, 0.002},
    [WS_BACKBONE_XCEPTION] = {ws_backbone_xception, 32, 4, 32, 0.002},
};

int ws_backbone_multiple(ws_backbone backbone)
{
    return backbones[backbone].multiple;
}

double ws_backbone_rate(ws_backbone backbone)
{
    return backbones[backbone].rate;
}

static void enter_scope(ws_streams *streams, const char *name)
{
    snprintf(streams->scope, sizeof streams->scope, "%s%d", name, streams->stage);
    streams->net->scope = streams->scope;
}

/* A small perceptron slid over the picture. */
static ws_features nin_unit(ws_builder *net, ws_features x, int channels)
{
    x = ws_layer_conv_norm_relu(net, x, channels, 3, 1);
    return ws_layer_conv_norm_relu(net, ws_layer_conv_norm_relu(net, x, channels, 1, 1), channels, 1, 1);
}

/* Each unit, and the transition at the end, reads the block's input and all the units before it. */
static ws_features dense_nin_block(ws_streams *streams, ws_features x, int step)
{
    ws_builder *net = streams->net;
    const int growth = ws_net_width(&streams->widths, streams->growth);
    ws_features parts[WS_MAX_JOIN] = {ws_layer_conv_norm_relu(net, x, growth, step > 2 ? step : 3, step)};
    for (int unit = 1; unit <= streams->units; unit++)
        parts[unit] = nin_unit(net, ws_layer_join(net, parts, unit), growth);
    return ws_layer_conv_norm_relu(net, ws_layer_join(net, parts, streams->units + 1), 2 * growth, 1, 1);
}

ws_features ws_streams_fuse(ws_streams *streams, ws_features x, int stride)
{
    if (streams->has_depth) {
        enter_scope(streams, WS_NIN_SCOPE);
        streams->depth = dense_nin_block(streams, streams->depth, stride / streams->stride);
        streams->stride = stride;
        enter_scope(streams, "fuse");
        x = ws_layer_join(streams->net, (ws_features[]){x, streams->depth}, 2);
    }
    streams->stage++;
    enter_scope(streams, "stage");
    return x;
}

static ws_features planes_of(ws_graph *graph, int input, const char *name, int first, int count)
{
    const ws_attrs attrs = {.slice = {.first = first, .count = count}};
    return (ws_features){ws_graph_add_op(graph, name, WS_OP_SLICE, &attrs, &input, 1), count};
}

/* Starting near zero, every cell weighs the same, and the first estimates are near the mean. */
static int mass_head(ws_builder *net, ws_features x, int heads)
{
    net->scope = "head";
    const int mass = ws_layer_head(net, x, heads).tensor;
    if (mass == WS_NONE)
        return mass;
    ws_graph *graph = net->graph;
    float *weights = graph->tensors[graph->nodes[graph->node_count - 1].inputs[1]].data;
    for (int i = 0; i < heads * x.channels; i++)
        weights[i] *= 0.25F;
    graph->tensors[mass].name = "mass";
    return mass;
}

ws_status ws_two_stream_build(const ws_two_stream_options *options, ws_graph *graph, ws_error *err)
{
    *graph = (ws_graph){0};
    const struct backbone *backbone = &backbones[options->backbone];
    ws_builder net = {.graph = graph, .random = ws_random_stream(options->seed, 0), .err = err};
    ws_streams streams = {.net = &net,
                          .widths = {.alpha = options->alpha},
                          .has_depth = options->depth,
                          .stride = 1,
                          .stage = 1,
                          .units = backbone->units,
                          .growth = backbone->growth};
    const int planes = options->depth ? WS_CROP_PLANES : WS_CROP_COLOUR_PLANES;
    const int input =
        ws_graph_add_input(graph, "crop", WS_F32, (ws_shape){4, {WS_NONE, planes, WS_NONE, WS_NONE}});
    ws_features colour = {input, planes};
    if (options->depth) {
        colour = planes_of(graph, input, "colour", 0, WS_CROP_COLOUR_PLANES);
        streams.depth =
            planes_of(graph, input, "depth", WS_CROP_COLOUR_PLANES, planes - WS_CROP_COLOUR_PLANES);
    }
    enter_scope(&streams, "stage");
    ws_graph_add_output(graph, mass_head(&net, backbone->build(&streams, colour), options->heads));
    if (!graph->out_of_memory)
        return WS_OK;
    ws_graph_free(graph);
    return WS_FAIL_MEMORY(err);
}
