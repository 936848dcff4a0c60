/* A U-Net whose encoder is a ResNet-18 trained on ImageNet, with the tensor names of torchvision and timm. */
#include <stdio.h>

#include "nets/architectures.h"
#include "nets/safetensors.h"

enum { STAGES = 4, BLOCKS = 2, STEM_KERNEL = 7, MAX_STEM_WIDTH = 128 };

const float ws_imagenet_mean[3] = {0.485F, 0.456F, 0.406F};
const float ws_imagenet_deviation[3] = {0.229F, 0.224F, 0.225F};

typedef struct encoder {
    ws_builder *net;
    const ws_safetensors *file;
    char prefix[32]; /* of the present block's tensors */
} encoder;

/* Fills one input of the newest node, and returns its values; NULL once building has failed. */
static float *load(const encoder *from, int input, const char *layer, const char *role)
{
    ws_builder *net = from->net;
    if (net->graph->out_of_memory || net->status != WS_OK)
        return NULL;
    char name[96];
    snprintf(name, sizeof name, "%s%s.%s", from->prefix, layer, role);
    const ws_graph *graph = net->graph;
    const ws_tensor *tensor = &graph->tensors[graph->nodes[graph->node_count - 1].inputs[input]];
    net->status = ws_safetensors_read(from->file, name, &tensor->shape, tensor->data, net->err);
    return net->status == WS_OK ? tensor->data : NULL;
}

static ws_features norm(const encoder *from, const char *layer, ws_features x)
{
    static const char *const roles[] = {"weight", "bias", "running_mean", "running_var"};
    x = ws_layer_norm(from->net, x);
    for (int i = 0; i < 4; i++)
        load(from, 1 + i, layer, roles[i]);
    return x;
}

static ws_features conv(const encoder *from, const char *layer, ws_features x, int channels, int kernel,
                        int stride)
{
    x = ws_layer_conv(from->net, x, channels, kernel, stride);
    load(from, 1, layer, "weight");
    return x;
}

/* The division by the deviation goes into the weights. The mean cannot go into a bias, because the padding
 * must be zero after it is taken off, and not before. */
static ws_features stem(const encoder *from, ws_features image, int channels)
{
    const float shift[3] = {-ws_imagenet_mean[0], -ws_imagenet_mean[1], -ws_imagenet_mean[2]};
    const ws_features centred = {
        ws_graph_add_constant(from->net->graph, "minus_mean", WS_F32, (ws_shape){4, {1, 3, 1, 1}}, shift), 3};
    ws_features x = ws_layer_add(from->net, image, centred);
    x = ws_layer_conv(from->net, x, channels, STEM_KERNEL, 2);
    float *weights = load(from, 1, "conv1", "weight");
    const int taps = STEM_KERNEL * STEM_KERNEL;
    for (int i = 0; weights && i < channels * 3 * taps; i++)
        weights[i] /= ws_imagenet_deviation[i / taps % 3];
    return ws_layer_max_pool(from->net, ws_layer_relu(from->net, norm(from, "bn1", x)), 3);
}

static ws_features block(const encoder *from, ws_features x, int stride)
{
    const int channels = x.channels * stride;
    ws_features change =
        ws_layer_relu(from->net, norm(from, "bn1", conv(from, "conv1", x, channels, 3, stride)));
    change = norm(from, "bn2", conv(from, "conv2", change, channels, 3, 1));
    if (stride > 1)
        x = norm(from, "downsample.1", conv(from, "downsample.0", x, channels, 1, stride));
    return ws_layer_relu(from->net, ws_layer_add(from->net, change, x));
}

/* The file decides the first width, 64 in the published network, and the others follow from it. */
static ws_status find_stem_width(const ws_safetensors *file, int *width, ws_error *err)
{
    ws_shape shape;
    /* A ResNet-34 has every tensor of a ResNet-18, so it would load without its later blocks. */
    if (ws_safetensors_shape(file, "layer1.2.conv1.weight", &shape, NULL) == WS_OK)
        return WS_FAIL(err, WS_ERR_FORMAT, "this is a deeper ResNet");
    WS_TRY(ws_safetensors_shape(file, "conv1.weight", &shape, err));
    *width = shape.dim[0];
    return shape.rank == 4 && *width <= MAX_STEM_WIDTH
               ? WS_OK
               : WS_FAIL(err, WS_ERR_FORMAT, "'conv1.weight' has another shape than the network needs");
}

static void encode(encoder *from, ws_features image, ws_features stages[STAGES])
{
    ws_builder *net = from->net;
    int width = 0;
    net->status = find_stem_width(from->file, &width, net->err);
    if (net->status != WS_OK)
        return;
    net->scope = "stem";
    ws_features x = stem(from, image, width);
    static const char *const scopes[STAGES] = {"layer1", "layer2", "layer3", "layer4"};
    for (int stage = 0; stage < STAGES; stage++) {
        net->scope = scopes[stage];
        for (int i = 0; i < BLOCKS; i++) {
            snprintf(from->prefix, sizeof from->prefix, "%s.%d.", net->scope, i);
            x = stages[stage] = block(from, x, stage > 0 && i == 0 ? 2 : 1);
        }
    }
}

ws_features ws_net_resnet_unet(ws_builder *net, const ws_net_options *options, ws_features image)
{
    ws_safetensors *file = NULL;
    net->status = ws_safetensors_open(options->encoder, &file, net->err);
    if (net->status != WS_OK)
        return image;
    ws_features stages[STAGES] = {0};
    encode(&(encoder){.net = net, .file = file}, image, stages);
    ws_safetensors_close(file);
    if (net->status != WS_OK) {
        ws_error_prefix(net->err, "%s: cannot be used as a ResNet-18", options->encoder);
        return image;
    }
    static const int widths[STAGES - 1] = {48, 64, 128};
    net->scope = "up";
    ws_features x = stages[STAGES - 1];
    for (int stage = STAGES - 2; stage >= 0; stage--)
        x = ws_unet_up(net, x, stages[stage], ws_net_width(options, widths[stage]));
    return x;
}
