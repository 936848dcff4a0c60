/* YOLOv4 (Bochkovskiy, Wang and Liao, 2020): CSPDarknet53 with Mish, then SPP, PANet and three heads with
 * leaky ReLU. */
#include "nets/architectures.h"

#include "base/num.h"
#include "vision/detect/heads.h"

typedef struct yolo {
    ws_builder *net;
    const ws_net_options *options;
    ws_activate activation;
} yolo;

/* `channels` is at full width. */
static ws_features conv(const yolo *y, ws_features x, int channels, int kernel, int stride)
{
    x = ws_layer_conv(y->net, x, ws_net_width(y->options, channels), kernel, stride);
    return ws_layer_activate(y->net, ws_layer_norm(y->net, x), y->activation);
}

/* Halves the size. Half of the channels then pass the residual blocks by, but in the first stage. */
static ws_features cross_stage(const yolo *y, ws_features x, int channels, int blocks)
{
    const int half = channels / 2, part = blocks == 1 ? channels : half;
    x = conv(y, x, channels, 3, 2);
    const ws_features bypass = conv(y, x, part, 1, 1);
    x = conv(y, x, part, 1, 1);
    for (int i = 0; i < blocks; i++)
        x = ws_layer_add(y->net, x, conv(y, conv(y, x, half, 1, 1), part, 3, 1));
    x = conv(y, x, part, 1, 1);
    return conv(y, ws_layer_join(y->net, (ws_features[]){x, bypass}, 2), channels, 1, 1);
}

/* An odd number of layers, which narrow and widen in turn. */
static ws_features mix(const yolo *y, ws_features x, int channels, int layers)
{
    for (int i = 0; i < layers; i++)
        x = i % 2 ? conv(y, x, 2 * channels, 3, 1) : conv(y, x, channels, 1, 1);
    return x;
}

/* Windows of 5, 9 and 13, each made from the one before. */
static ws_features pyramid_pool(const yolo *y, ws_features x)
{
    ws_features parts[4] = {[3] = x};
    for (int i = 2; i >= 0; i--)
        parts[i] = ws_layer_max_filter(y->net, parts[i + 1], 5);
    return ws_layer_join(y->net, parts, WS_COUNT(parts));
}

static void head(const yolo *y, ws_features x, int channels, const char *name)
{
    float biases[WS_FIRST_SPECIES + WS_MAX_SPECIES] = {[WS_OBJECTNESS] = WS_RARE_LOGIT};
    const int per_anchor = WS_FIRST_SPECIES + y->options->classes;
    ws_layer_output(y->net, conv(y, x, 2 * channels, 3, 1), WS_LEVEL_ANCHORS * per_anchor, name, biases,
                    per_anchor);
}

void ws_net_yolov4(ws_builder *net, const ws_net_options *options, ws_features image)
{
    static const struct stage {
        const char *name;
        int blocks;
    } stages[] = {{"down2", 1}, {"down4", 2}, {"down8", 8}, {"down16", 8}, {"down32", 4}};
    static const char *const outputs[WS_HEAD_OUTPUTS] = {"small", "medium", "large"};
    yolo y = {net, options, {.function = WS_MISH}};
    net->scope = "stem";
    ws_features x = conv(&y, image, 32, 3, 1);
    ws_features features[WS_COUNT(stages)];
    for (int i = 0; i < WS_COUNT(stages); i++) {
        net->scope = stages[i].name;
        x = features[i] = cross_stage(&y, x, 64 << i, stages[i].blocks);
    }

    y.activation = (ws_activate){WS_LEAKY_RELU, 0.1F};
    ws_features *levels = features + WS_COUNT(stages) - WS_HEAD_OUTPUTS;
    net->scope = "spp";
    x = levels[2] = mix(&y, pyramid_pool(&y, mix(&y, x, 512, 3)), 512, 3);
    net->scope = "top-down";
    for (int i = 1; i >= 0; i--) {
        const ws_features above = ws_layer_upsample(net, conv(&y, x, 128 << i, 1, 1));
        const ws_features beside = conv(&y, levels[i], 128 << i, 1, 1);
        x = levels[i] = mix(&y, ws_layer_join(net, (ws_features[]){beside, above}, 2), 128 << i, 5);
    }
    net->scope = "bottom-up";
    for (int i = 0; i < WS_HEAD_OUTPUTS; i++) {
        if (i > 0) {
            const ws_features below = conv(&y, x, 128 << i, 3, 2);
            x = mix(&y, ws_layer_join(net, (ws_features[]){below, levels[i]}, 2), 128 << i, 5);
        }
        head(&y, x, 128 << i, outputs[i]);
    }
}
