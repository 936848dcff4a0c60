#include "nets/architectures.h"

#include <string.h>

#include "base/num.h"

enum { MAX_ALPHA = 8, MAX_RESIDUALS = 32 };

const char *const ws_block_names[] = {"custom", "trivial", NULL};
const char *const ws_width_names[] = {"mod8", "plain", NULL};

static const struct architecture {
    const char *name;
    ws_features (*build)(ws_builder *net, const ws_net_options *options, ws_features image);
    ws_net_sizes sizes;
    ws_net_recipe recipe;
} architectures[] = {
    {"field", ws_net_field, {32, 480}, {1, 0.01, false, NULL}},
    {"mobile", ws_net_mobile, {16, 240}, {1, 0.01, false, NULL}},
    {"unet", ws_net_unet, {16, 240}, {0.3, 0.003, true, NULL}},
    {"resnet-unet", ws_net_resnet_unet, {32, 480}, {1, 0.001, false, NULL}},
    {"dinov2", ws_net_dinov2, {32, 480}, {1, 0.01, false, "DINOv2 by Meta AI, under Apache 2.0"}},
};

ws_net_options ws_net_defaults(void)
{
    return (ws_net_options){.arch = "field", .alpha = 1, .residuals = 2, .classes = 3, .seed = 1};
}

int ws_net_width(const ws_net_options *options, int channels)
{
    const double scaled = channels * options->alpha;
    return options->widths == WS_WIDTHS_PLAIN ? ws_max(1, (int)scaled)
                                              : ws_max(8, 8 * (int)lround(scaled / 8));
}

static ws_status find_architecture(const char *name, const struct architecture **found, ws_error *err)
{
    for (int i = 0; i < WS_COUNT(architectures); i++) {
        *found = &architectures[i];
        if (strcmp(name, architectures[i].name) == 0)
            return WS_OK;
    }
    return WS_FAIL(err, WS_ERR_ARGUMENT, "there is no architecture called '%s'; the default is '%s'", name,
                   ws_net_defaults().arch);
}

ws_status ws_net_sizes_of(const char *arch, ws_net_sizes *sizes, ws_error *err)
{
    const struct architecture *architecture = NULL;
    WS_TRY(find_architecture(arch, &architecture, err));
    *sizes = architecture->sizes;
    return WS_OK;
}

ws_status ws_net_recipe_of(const char *arch, ws_net_recipe *recipe, ws_error *err)
{
    const struct architecture *architecture = NULL;
    WS_TRY(find_architecture(arch, &architecture, err));
    *recipe = architecture->recipe;
    return WS_OK;
}

ws_status ws_net_begin(const ws_net_options *options, ws_graph *graph, ws_builder *net, ws_features *image,
                       ws_error *err)
{
    if (!(options->alpha > 0 && options->alpha <= MAX_ALPHA))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "alpha must be above 0 and at most %d", MAX_ALPHA);
    *net = (ws_builder){.graph = graph, .random = ws_random_stream(options->seed, 0), .err = err};
    const ws_shape any_size = {4, {WS_NONE, 3, WS_NONE, WS_NONE}};
    *image = (ws_features){ws_graph_add_input(graph, "image", WS_F32, any_size), 3};
    return WS_OK;
}

ws_status ws_net_end(ws_builder *net)
{
    if (!net->graph->out_of_memory && net->status == WS_OK)
        return WS_OK;
    ws_graph_free(net->graph);
    return net->status != WS_OK ? net->status : WS_FAIL_MEMORY(net->err);
}

ws_status ws_net_build(const ws_net_options *options, ws_graph *graph, ws_error *err)
{
    *graph = (ws_graph){0};
    const struct architecture *architecture = NULL;
    WS_TRY(find_architecture(options->arch, &architecture, err));
    const ws_net_options usual = ws_net_defaults();
    if (architecture->build != ws_net_mobile &&
        (options->block != usual.block || options->residuals != usual.residuals))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "blocks and residual layers can be chosen only with --arch mobile");
    if (options->residuals < 0 || options->residuals > MAX_RESIDUALS)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there can be 0 to %d residual layers", MAX_RESIDUALS);
    if (architecture->build != ws_net_dinov2 &&
        (architecture->build == ws_net_resnet_unet) != (options->encoder != NULL))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "--arch resnet-unet and --encoder go together: name a ResNet-18's safetensors file, "
                       "such as model.safetensors of timm/resnet18.a1_in1k on Hugging Face");

    ws_builder net;
    ws_features image;
    WS_TRY(ws_net_begin(options, graph, &net, &image, err));
    const ws_features features = architecture->build(&net, options, image);
    net.scope = "head";
    const int logits = ws_layer_head(&net, features, options->classes).tensor;
    ws_graph_add_output(
        graph, ws_graph_add_op(graph, "probabilities", WS_OP_SOFTMAX, &(ws_attrs){.axis = 1}, &logits, 1));
    return ws_net_end(&net);
}
