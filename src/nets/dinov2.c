/* DINOv2 with the tensor names of the transformers library, and a segmentation network that stands on it. */
#include "nets/dinov2.h"

#include <stdio.h>

#include "base/file.h"
#include "kernels/transformer.h"
#include "nets/architectures.h"
#include "nets/pretrained.h"
#include "nets/safetensors.h"

enum { PATCH_VALUES = WS_DINOV2_PATCH * WS_DINOV2_PATCH, HIDDEN_RATIO = 4, MAX_WIDTH = 1024, MAX_GRID = 128 };

static const ws_pretrained dinov2_small = {
    "facebook/dinov2-small", "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1", 88249960};

typedef struct transformer {
    ws_builder *net;
    const ws_safetensors *file;
    int width, grid; /* channels, and the side of the stored position embeddings */
    char prefix[32]; /* of the present block's tensors */
} transformer;

typedef struct dinov2_name {
    char text[96];
} dinov2_name;

static dinov2_name name_of(const transformer *t, const char *layer, const char *role)
{
    dinov2_name name;
    snprintf(name.text, sizeof name.text, "%s%s.%s", t->prefix, layer, role);
    return name;
}

static bool is_sound(const transformer *t)
{
    return !t->net->graph->out_of_memory && t->net->status == WS_OK;
}

static float *values_of(const transformer *t, int tensor)
{
    return t->net->graph->tensors[tensor].data;
}

static int add_zeros(const transformer *t, const char *layer, const char *role, ws_shape shape)
{
    return is_sound(t)
               ? ws_graph_add_constant(t->net->graph, name_of(t, layer, role).text, WS_F32, shape, NULL)
               : WS_NONE;
}

/* Fills a constant, from value `first` on, with the file's tensor of that shape. */
static void fill(const transformer *t, int tensor, int first, const char *layer, const char *role,
                 ws_shape shape)
{
    if (is_sound(t))
        t->net->status = ws_safetensors_read(t->file, name_of(t, layer, role).text, &shape,
                                             values_of(t, tensor) + first, t->net->err);
}

static int load(const transformer *t, const char *layer, const char *role, ws_shape shape)
{
    const int tensor = add_zeros(t, layer, role, shape);
    fill(t, tensor, 0, layer, role, shape);
    return tensor;
}

static int add(const transformer *t, const char *layer, ws_op op, ws_attrs attrs, int x, int second,
               int third)
{
    return ws_graph_add_op(t->net->graph, name_of(t, layer, "output").text, op, &attrs,
                           (int[]){x, second, third}, ws_op_describe(op)->max_inputs);
}

static int layer_norm(const transformer *t, const char *layer, int x)
{
    const int scale = load(t, layer, "weight", (ws_shape){1, {t->width}});
    const int bias = load(t, layer, "bias", (ws_shape){1, {t->width}});
    return add(t, layer, WS_OP_LAYER_NORM, (ws_attrs){.norm.epsilon = 1e-6F}, x, scale, bias);
}

/* The file's `layers`, which end with NULL, side by side as one. Each has `outputs`. */
static int linear(const transformer *t, const char *const *layers, int x, int inputs, int outputs, bool gelu)
{
    int count = 0;
    while (layers[count])
        count++;
    const int weights = add_zeros(t, *layers, "weight", (ws_shape){4, {count * outputs, inputs, 1, 1}});
    const int bias = add_zeros(t, *layers, "bias", (ws_shape){1, {count * outputs}});
    for (int i = 0; i < count; i++) {
        fill(t, weights, i * outputs * inputs, layers[i], "weight", (ws_shape){2, {outputs, inputs}});
        fill(t, bias, i * outputs, layers[i], "bias", (ws_shape){1, {outputs}});
    }
    return add(t, *layers, WS_OP_LINEAR, (ws_attrs){.gelu = gelu}, x, weights, bias);
}

/* Adds a linear layer of `branch` to x. The LayerScale between them goes into the weights. */
static int add_branch(const transformer *t, const char *layer, const char *scaling, int x, int branch,
                      int inputs)
{
    const int change = linear(t, (const char *[]){layer, NULL}, branch, inputs, t->width, false);
    const int scales = load(t, scaling, "lambda1", (ws_shape){1, {t->width}});
    const ws_graph *graph = t->net->graph;
    for (int o = 0; is_sound(t) && o < t->width; o++) {
        const int *operands = graph->nodes[graph->node_count - 1].inputs;
        float *row = values_of(t, operands[1]) + o * inputs, scale = values_of(t, scales)[o];
        for (int i = 0; i < inputs; i++)
            row[i] *= scale;
        values_of(t, operands[2])[o] *= scale;
    }
    return add(t, scaling, WS_OP_ADD, (ws_attrs){0}, x, change, WS_NONE);
}

static int block(const transformer *t, int x)
{
    static const char *const thirds[] = {"attention.attention.query", "attention.attention.key",
                                         "attention.attention.value", NULL};
    const int hidden = HIDDEN_RATIO * t->width;
    int branch = linear(t, thirds, layer_norm(t, "norm1", x), t->width, t->width, false);
    branch = add(t, "attention", WS_OP_ATTENTION, (ws_attrs){0}, branch, WS_NONE, WS_NONE);
    x = add_branch(t, "attention.output.dense", "layer_scale1", x, branch, t->width);
    branch = linear(t, (const char *[]){"mlp.fc1", NULL}, layer_norm(t, "norm2", x), t->width, hidden, true);
    return add_branch(t, "mlp.fc2", "layer_scale2", x, branch, hidden);
}

/* There is no padding, so all of ImageNet's normalisation goes into the weights and the bias. */
static int embed_patches(const transformer *t, int image)
{
    static const char layer[] = "embeddings.patch_embeddings.projection";
    const int weights =
        load(t, layer, "weight", (ws_shape){4, {t->width, 3, WS_DINOV2_PATCH, WS_DINOV2_PATCH}});
    const int bias = load(t, layer, "bias", (ws_shape){1, {t->width}});
    for (int i = 0; is_sound(t) && i < t->width * 3 * PATCH_VALUES; i++) {
        float *weight = values_of(t, weights) + i;
        *weight /= ws_imagenet_deviation[i / PATCH_VALUES % 3];
        values_of(t, bias)[i / PATCH_VALUES / 3] -= *weight * ws_imagenet_mean[i / PATCH_VALUES % 3];
    }
    const ws_attrs attrs = {
        .window = {.stride = {WS_DINOV2_PATCH, WS_DINOV2_PATCH}, .dilation = {1, 1}, .groups = 1}};
    return add(t, layer, WS_OP_CONV, attrs, image, weights, bias);
}

/* The file has the positions token by token, the class token's first. */
static int make_tokens(const transformer *t, int patches)
{
    const int cells = t->grid * t->grid;
    const int token = add_zeros(t, "embeddings", "cls_token", (ws_shape){1, {t->width}});
    fill(t, token, 0, "embeddings", "cls_token", (ws_shape){3, {1, 1, t->width}});
    const int stored = load(t, "embeddings", "position_embeddings", (ws_shape){3, {1, 1 + cells, t->width}});
    const int positions =
        add_zeros(t, "embeddings", "positions", (ws_shape){4, {1, t->width, t->grid, t->grid}});
    for (int c = 0; is_sound(t) && c < t->width; c++) {
        values_of(t, token)[c] += values_of(t, stored)[c];
        for (int cell = 0; cell < cells; cell++)
            values_of(t, positions)[c * cells + cell] = values_of(t, stored)[(1 + cell) * t->width + c];
    }
    return add(t, "embeddings", WS_OP_TOKENS, (ws_attrs){0}, patches, positions, token);
}

static ws_status find_sizes(transformer *t, ws_error *err)
{
    ws_shape shape;
    /* Such a file has every other tensor, so it would load and give wrong features. */
    if (ws_safetensors_has(t->file, "embeddings.register_tokens"))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "this is the variant with registers");
    WS_TRY(ws_safetensors_shape(t->file, "embeddings.position_embeddings", &shape, err));
    t->width = shape.dim[2];
    t->grid = (int)lround(sqrt(shape.dim[1]));
    return shape.rank == 3 && t->width % WS_HEAD_CHANNELS == 0 && t->width <= MAX_WIDTH && t->grid <= MAX_GRID
               ? WS_OK
               : WS_FAIL(err, WS_ERR_FORMAT,
                         "the position embeddings have another shape than the network needs");
}

/* Moves on to the block's tensors, and says whether the file has any. The first must be there. */
static bool enter_block(transformer *t, int number)
{
    snprintf(t->prefix, sizeof t->prefix, "encoder.layer.%d.", number);
    return number == 0 || ws_safetensors_has(t->file, t->prefix);
}

static ws_features encode(ws_builder *net, const ws_net_options *options, ws_features image)
{
    ws_path path = {""};
    if (!options->encoder)
        net->status = ws_pretrained_fetch(&dinov2_small, options->progress, &path, net->err);
    else
        path = ws_is_folder(options->encoder) ? ws_path_join(options->encoder, WS_WEIGHTS_FILE)
                                              : ws_path_of("%s", options->encoder);
    ws_safetensors *file = NULL;
    if (net->status == WS_OK)
        net->status = ws_safetensors_open(path.text, &file, net->err);
    if (net->status != WS_OK)
        return image;
    transformer t = {.net = net, .file = file};
    net->status = find_sizes(&t, net->err);
    const int patches = embed_patches(&t, image.tensor);
    int x = make_tokens(&t, patches);
    for (int number = 0; is_sound(&t) && enter_block(&t, number); number++)
        x = block(&t, x);
    *t.prefix = 0;
    x = ws_graph_add_op(net->graph, "features", WS_OP_PATCHES, NULL,
                        (int[]){layer_norm(&t, "layernorm", x), patches}, 2);
    ws_safetensors_close(file);
    if (net->status == WS_OK)
        return (ws_features){x, t.width};
    ws_error_prefix(net->err, "%s: cannot be used as DINOv2", path.text);
    return image;
}

ws_status ws_dinov2_build(const char *weights, const ws_progress *progress, ws_graph *graph, ws_error *err)
{
    *graph = (ws_graph){0};
    const ws_net_options options = {.alpha = 1, .encoder = weights, .progress = progress};
    ws_builder net;
    ws_features image;
    WS_TRY(ws_net_begin(&options, graph, &net, &image, err));
    ws_graph_add_output(graph, encode(&net, &options, image).tensor);
    return ws_net_end(&net);
}

/* The image is shrunk so that a patch covers 16 of its pixels. That tells what a plant is, but is too coarse
 * for its outline, which a few light layers take from the image itself. */
ws_features ws_net_dinov2(ws_builder *net, const ws_net_options *options, ws_features image)
{
    const ws_attrs shrink = {
        .resize = {.scale = {WS_DINOV2_PATCH / 16.0F, WS_DINOV2_PATCH / 16.0F}, .linear = true}};
    const int shrunk = ws_graph_add_op(net->graph, "shrunk", WS_OP_RESIZE, &shrink, &image.tensor, 1);
    ws_features x = encode(net, options, (ws_features){shrunk, 3});
    net->scope = "outline";
    ws_features skips[2];
    skips[1] = ws_layer_conv_norm_relu(net, image, ws_net_width(options, 24), 4, 4);
    skips[1] = ws_layer_separable(net, skips[1], ws_net_width(options, 32), 1);
    skips[0] = ws_layer_separable(net, skips[1], ws_net_width(options, 64), 2);
    net->scope = "up";
    for (int i = 0; i < 2; i++) {
        x = ws_layer_upsample(net, ws_layer_conv_norm_relu(net, x, skips[i].channels, 1, 1));
        x = ws_layer_separable(net, ws_layer_add(net, x, skips[i]), x.channels, 1);
        x = ws_layer_separable(net, x, x.channels, 1);
    }
    return x;
}
