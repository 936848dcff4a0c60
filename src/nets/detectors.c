#include "nets/detectors.h"

#include <string.h>

#include <weedsight/segment.h>

#include "base/num.h"
#include "nets/architectures.h"
#include "vision/model/model.h"

static const ws_detector_arch architectures[] = {
    [WS_HEAD_CELLS] = {"field", WS_HEAD_CELLS, {32, 480}, 0.01, 30, true},
    [WS_HEAD_ANCHORS] = {"yolov4", WS_HEAD_ANCHORS, {32, 480}, 0.003, 75, false},
};

ws_status ws_detector_arch_named(const char *name, const ws_detector_arch **arch, ws_error *err)
{
    for (*arch = architectures; *arch < architectures + WS_COUNT(architectures); ++*arch)
        if (strcmp(name, (*arch)->name) == 0)
            return WS_OK;
    return WS_FAIL(err, WS_ERR_ARGUMENT, "there is no detector called '%s'; choose field or yolov4", name);
}

const ws_detector_arch *ws_detector_arch_with(ws_head_kind head)
{
    return &architectures[head];
}

/* The field network down to an eighth of the image's size, where one grid answers for plants of all sizes:
 * with few labels, a species is then learnt once and not once for each size. Species and shape have a layer
 * each. The three outputs are apart because their ranges differ. */
static void build_field(ws_builder *net, const ws_net_options *options, ws_features image)
{
    const ws_features x = ws_net_field_trunk(net, options, image, WS_HEAD_STRIDE);
    net->scope = "species";
    const ws_features species = ws_layer_separable(net, x, x.channels, 1);
    ws_layer_output(net, species, options->classes, "scores", (const float[]){WS_RARE_LOGIT}, 1);
    net->scope = "shape";
    const ws_features shape = ws_layer_separable(net, x, x.channels, 1);
    ws_layer_output(net, shape, 4, "boxes", (const float[]){1}, 1);
    ws_layer_output(net, shape, 2, "stems", (const float[]){0}, 1);
    net->scope = "cover";
    ws_layer_output(net, x, WS_CLASS_COUNT, "cover", (const float[]){0}, 1);
}

ws_status ws_detector_build(const ws_net_options *options, ws_graph *graph, ws_error *err)
{
    *graph = (ws_graph){0};
    const ws_detector_arch *arch = NULL;
    WS_TRY(ws_detector_arch_named(options->arch, &arch, err));
    ws_builder net;
    ws_features image;
    WS_TRY(ws_net_begin(options, graph, &net, &image, err));
    (arch->head == WS_HEAD_CELLS ? build_field : ws_net_yolov4)(&net, options, image);
    return ws_net_end(&net);
}

static const ws_tensor *namesake(const ws_graph *graph, const ws_tensor *tensor)
{
    for (const ws_tensor *other = graph->tensors; other < graph->tensors + graph->tensor_count; other++)
        if (other->data && other->type == WS_F32 && other->name && strcmp(other->name, tensor->name) == 0)
            return other;
    return NULL;
}

static int output_of(const ws_graph *graph, const ws_node *node)
{
    for (int i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] == node->outputs[0])
            return i;
    return WS_NONE;
}

/* The channels of an output come in groups, each with `fixed` channels and then one for each species. */
static void copy_species_rows(const ws_tensor *to, const ws_model_info *info, const ws_tensor *from,
                              const ws_model_info *source_info, int fixed)
{
    const size_t row_bytes = ws_shape_count(&to->shape) / (size_t)to->shape.dim[0] * sizeof(float);
    for (int row = 0; row < to->shape.dim[0]; row++) {
        const int group = row / (fixed + info->species_count), within = row % (fixed + info->species_count);
        const int known = within < fixed ? within - fixed
                                         : ws_species_find(source_info, info->species[within - fixed].name);
        const int source_row = group * (fixed + source_info->species_count) + fixed + known;
        if ((within < fixed || known >= 0) && source_row < from->shape.dim[0])
            memcpy((char *)to->data + (size_t)row * row_bytes,
                   (const char *)from->data + (size_t)source_row * row_bytes, row_bytes);
    }
}

ws_status ws_detector_inherit(ws_graph *graph, const ws_model_info *info, ws_head_kind head,
                              const ws_graph *source, const ws_model_info *source_info, ws_error *err)
{
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const int output = output_of(graph, node);
        const bool by_species = head == WS_HEAD_ANCHORS ? output != WS_NONE : output == WS_OUT_SCORES;
        for (int i = 0; i < node->input_count; i++) {
            const ws_tensor *to = &graph->tensors[node->inputs[i]];
            const ws_tensor *from = to->data ? namesake(source, to) : NULL;
            ws_shape wanted = to->shape;
            wanted.dim[0] = from && by_species ? from->shape.dim[0] : wanted.dim[0];
            if (from ? !ws_shape_equal(&from->shape, &wanted) : to->data && strncmp(to->name, "down", 4) == 0)
                return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                               "its layers are not this detector's; start from a float detector, or from a "
                               "segmentation model with --arch field and the same --alpha");
            if (from && by_species)
                copy_species_rows(to, info, from, source_info,
                                  head == WS_HEAD_ANCHORS ? WS_FIRST_SPECIES : 0);
            else if (from)
                memcpy(to->data, from->data, ws_shape_count(&to->shape) * sizeof(float));
        }
    }
    return WS_OK;
}
