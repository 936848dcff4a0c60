#include "vision/weigh/weigh_model.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/ini.h"
#include "base/num.h"
#include "image/image.h"
#include "vision/model/model.h"

/* The nearest mistake of unit is a factor of 4, with a RealSense L515's quarter millimetres. Depth may stray
 * half way there from the range of training, and however wide that is, such a mistake must fall outside. */
static const double PLAUSIBLE_FACTOR = 2, MISTAKEN_FACTOR = 3.5;

/* Only a model for colour alone has this one. */
static const char SHORT_SIDE_KEY[] = "weedsight.weigh.short_side_px";
static const char CUTOUT_KEY[] = "weedsight.weigh.cutout_px";

typedef struct number {
    const char *key;
    size_t offset;
    double low, high;
} number;

/* Each list ends with an entry that has no key. */
static const number spec_numbers[] = {{"focal_px", offsetof(ws_weigh_spec, focal_px), 0, 1e6},
                                      {"scale", offsetof(ws_weigh_spec, scale), 1e-3, 16},
                                      {"near_mm", offsetof(ws_weigh_spec, near_mm), 0, 1e5},
                                      {"far_mm", offsetof(ws_weigh_spec, far_mm), 0, 1e5},
                                      {"unit_g", offsetof(ws_weigh_spec, unit_g), 1e-15, 1e6},
                                      {"boxes", offsetof(ws_weigh_spec, boxes), 0, 1},
                                      {"views", offsetof(ws_weigh_spec, views), 1, WS_VIEWS},
                                      {0}};
static const number interval_numbers[] = {
    {"interval_width", offsetof(ws_weight_interval, width), 0, 1e3},
    {"interval_slope", offsetof(ws_weight_interval, slope), -1, 1},
    {"lightest_g", offsetof(ws_weight_interval, lightest_g), 1e-15, 1e15},
    {"heaviest_g", offsetof(ws_weight_interval, heaviest_g), 1e-15, 1e15},
    {0}};
static const char PREFIX[] = "weedsight.weigh.", UNNAMED_PREFIX[] = "weedsight.weigh.unnamed.";

static ws_status read_numbers(const ws_graph *graph, const char *prefix, const number *list, void *to,
                              ws_error *err)
{
    for (const number *at = list; at->key; at++) {
        char key[64];
        snprintf(key, sizeof key, "%s%s", prefix, at->key);
        WS_TRY(ws_metadata_read_numbers(graph, key, at->low, at->high, (double *)((char *)to + at->offset), 1,
                                        err));
    }
    return WS_OK;
}

static void write_numbers(ws_graph *graph, const char *prefix, const number *list, const void *from)
{
    for (const number *at = list; at->key; at++) {
        char key[64];
        snprintf(key, sizeof key, "%s%s", prefix, at->key);
        ws_metadata_write_numbers(graph, key, (const double *)((const char *)from + at->offset), 1);
    }
}

/* Of a tensor's cells, in pixels of the input. */
typedef struct extent {
    int step, reach;
} extent;

static ws_status follow_node(const ws_node *node, extent *extents, ws_error *err)
{
    extent at = {1, 0};
    for (int i = 0; i < node->input_count; i++)
        at = (extent){ws_max(at.step, extents[node->inputs[i]].step),
                      ws_max(at.reach, extents[node->inputs[i]].reach)};
    const ws_window *window = &node->attrs.window;
    const bool slides =
        node->op == WS_OP_CONV || node->op == WS_OP_MAX_POOL || node->op == WS_OP_AVERAGE_POOL;
    if (node->op == WS_OP_RESIZE || node->op == WS_OP_CONV_TRANSPOSE || node->op == WS_OP_SOFTMAX ||
        (slides && (window->global || at.step * window->stride[1] > WS_MAX_CANVAS)))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "a weight model cannot have this %s layer",
                       ws_op_describe(node->op)->name);
    if (slides) {
        const int beyond = (window->kernel[1] - 1) * window->dilation[1] - window->pad_begin[1];
        at = (extent){at.step * window->stride[1], ws_clamp(at.reach + beyond * at.step, 0, WS_MAX_CANVAS)};
    }
    extents[node->outputs[0]] = at;
    return WS_OK;
}

static ws_status measure(ws_graph *graph, ws_weigh_spec *spec, ws_error *err)
{
    enum { SIDE = 256 };
    const ws_shape input = {4, {1, ws_crop_planes(spec), SIDE, SIDE}};
    WS_TRY(ws_graph_infer(graph, &input, err));
    extent *extents =
        WS_TRY_ALLOC(ws_region_alloc(&graph->memory, (size_t)graph->tensor_count, sizeof *extents), err);
    for (int n = 0; n < graph->node_count; n++)
        WS_TRY(follow_node(&graph->nodes[n], extents, err));
    spec->cell = ws_max(1, extents[graph->outputs[0]].step);
    spec->reach = extents[graph->outputs[0]].reach;
    spec->heads = graph->tensors[graph->outputs[0]].shape.dim[1];
    const ws_shape wanted = {4, {1, spec->heads, SIDE / spec->cell, SIDE / spec->cell}};
    if (spec->multiple % spec->cell != 0 ||
        !ws_shape_equal(&graph->tensors[graph->outputs[0]].shape, &wanted))
        return WS_FAIL(err, WS_ERR_FORMAT, "the output is not one mass for each cell of the input");
    return WS_OK;
}

ws_status ws_weigh_spec_of_network(const ws_graph *graph, ws_weigh_spec *spec, ws_error *err)
{
    const ws_shape *input = graph->input_count == 1 ? &graph->tensors[graph->inputs[0]].shape : NULL;
    if (!input || graph->output_count != 1 || input->rank != 4 ||
        (input->dim[1] != WS_CROP_PLANES && input->dim[1] != WS_CROP_COLOUR_PLANES))
        return WS_FAIL(err, WS_ERR_FORMAT, "weighing needs one input [N, %d or %d, H, W] and one output",
                       WS_CROP_COLOUR_PLANES, WS_CROP_PLANES);
    spec->depth = input->dim[1] == WS_CROP_PLANES;
    WS_SCOPED(ws_graph_free) ws_graph copy = {0};
    WS_TRY(ws_graph_copy(graph, WS_BORROW_CONSTANTS, &copy, err));
    return measure(&copy, spec, err);
}

static ws_status read_size_fit(const ws_graph *graph, ws_weigh_spec *spec, ws_error *err)
{
    const ws_node *layer = graph->node_count == 1 ? graph->nodes : NULL;
    const char *colours = ws_graph_property(graph, WS_LEAF_COLOURS_KEY);
    if (layer && layer->op == WS_OP_CONV && layer->input_count == 3 && strlen(colours) == WS_PATCH_COLOURS) {
        const ws_tensor *powers = &graph->tensors[layer->inputs[1]],
                        *offsets = &graph->tensors[layer->inputs[2]];
        spec->heads = (int)ws_shape_count(&offsets->shape);
        spec->depth = spec->far_mm > 0;
        spec->fit = (ws_size_fit){powers->data, offsets->data, colours};
        if (powers->data && offsets->data && powers->type == WS_F32 && offsets->type == WS_F32 &&
            ws_shape_equal(&powers->shape, &(ws_shape){4, {spec->heads, ws_size_count(spec), 1, 1}}) &&
            (!spec->depth || spec->focal_px > 0))
            return WS_OK;
    }
    return WS_FAIL(err, WS_ERR_FORMAT,
                   "the fit of weight to size is damaged; use the file as Weedsight wrote it");
}

ws_status ws_weigh_require_network(const ws_weigh_spec *spec, const char *purpose, ws_error *err)
{
    if (!spec->fit.powers)
        return WS_OK;
    return WS_FAIL(
        err, WS_ERR_UNSUPPORTED,
        "the model is a fit of weight to size, and only a network can be %s; train one with --method network",
        purpose);
}

ws_status ws_weigh_spec_read(const ws_model *model, ws_weigh_spec *spec, ws_error *err)
{
    WS_TRY(ws_model_require(model, WS_TASK_WEIGH, err));
    const ws_graph *graph = ws_model_member(model, 0);
    const ws_model_info *info = ws_model_describe(model);
    *spec = (ws_weigh_spec){.canvas = info->working_size, .multiple = info->size_multiple};
    WS_TRY(read_numbers(graph, PREFIX, spec_numbers, spec, err));
    WS_TRY(read_numbers(graph, PREFIX, interval_numbers, &spec->interval, err));
    if (ws_graph_property(graph, SHORT_SIDE_KEY))
        WS_TRY(ws_metadata_read_numbers(graph, SHORT_SIDE_KEY, 1, WS_MAX_SIDE, &spec->short_side_px, 1, err));
    if (ws_graph_property(graph, CUTOUT_KEY))
        WS_TRY(ws_metadata_read_numbers(graph, CUTOUT_KEY, 0, WS_MAX_SIDE, &spec->cutout_px, 1, err));
    WS_TRY(ws_graph_property(graph, WS_LEAF_COLOURS_KEY) ? read_size_fit(graph, spec, err)
                                                         : ws_weigh_spec_of_network(graph, spec, err));
    spec->unnamed_head = spec->heads > 1 && spec->heads == info->species_count + 1;
    if ((spec->heads != 1 && spec->heads != info->species_count + spec->unnamed_head) ||
        spec->canvas > WS_MAX_CANVAS || spec->canvas % spec->multiple != 0 ||
        (spec->depth && !(spec->near_mm > 0 && spec->near_mm <= spec->far_mm)))
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the species, the working size or the range of depth in the metadata is impossible; use the file "
            "as Weedsight wrote it");
    return spec->unnamed_head
               ? read_numbers(graph, UNNAMED_PREFIX, interval_numbers, &spec->unnamed_interval, err)
               : WS_OK;
}

void ws_weigh_spec_write(ws_graph *graph, const ws_weigh_spec *spec)
{
    write_numbers(graph, PREFIX, spec_numbers, spec);
    write_numbers(graph, PREFIX, interval_numbers, &spec->interval);
    if (spec->unnamed_head)
        write_numbers(graph, UNNAMED_PREFIX, interval_numbers, &spec->unnamed_interval);
    if (spec->cutout_px > 0 || ws_graph_property(graph, CUTOUT_KEY))
        ws_metadata_write_numbers(graph, CUTOUT_KEY, &spec->cutout_px, 1);
    if (spec->fit.powers)
        ws_graph_set_property(graph, WS_LEAF_COLOURS_KEY, spec->fit.leaf_colours);
    if (spec->short_side_px > 0)
        ws_metadata_write_numbers(graph, SHORT_SIDE_KEY, &spec->short_side_px, 1);
}

int ws_weigh_species_index(const ws_model_info *info, const char *name)
{
    for (int i = 0; i < info->species_count; i++)
        if (ws_same_name(info->species[i].name, name))
            return i;
    return -1;
}

int ws_weigh_head(const ws_model_info *info, const ws_weigh_spec *spec, const char *species)
{
    if (!species)
        return spec->heads == 1 || spec->unnamed_head ? spec->heads - 1 : -1;
    const int index = ws_weigh_species_index(info, species);
    return spec->heads == 1 && index >= 0 ? 0 : index;
}

bool ws_depth_plausible(const ws_weigh_spec *spec, double ground_mm)
{
    return ground_mm >= fmax(spec->near_mm / PLAUSIBLE_FACTOR, spec->far_mm / MISTAKEN_FACTOR) &&
           ground_mm <= fmin(spec->far_mm * PLAUSIBLE_FACTOR, spec->near_mm * MISTAKEN_FACTOR);
}

ws_status ws_depth_require_plausible(const ws_weigh_spec *spec, double ground_mm, double unit_mm,
                                     ws_error *err)
{
    if (ws_depth_plausible(spec, ground_mm))
        return WS_OK;
    const double factor = ground_mm / ((spec->near_mm + spec->far_mm) / 2);
    return WS_FAIL(err, WS_ERR_FORMAT,
                   "the depth is implausible for its unit of %g mm: the ground would be %.0f mm away, about "
                   "%.1f times as %s as the "
                   "%.0f to %.0f mm of training; check depth_unit_mm in camera.json, or train at this height",
                   unit_mm, ground_mm, factor > 1 ? factor : 1 / factor, factor > 1 ? "far" : "near",
                   spec->near_mm, spec->far_mm);
}

ws_weight_interval ws_weigh_interval(const ws_weigh_spec *spec, int head, double grams)
{
    static const double power_error = 0.25; /* a share of each power, which few plants leave this unsure */
    ws_weight_interval interval =
        spec->unnamed_head && head == spec->heads - 1 ? spec->unnamed_interval : spec->interval;
    const double beyond = log(fmax(grams / interval.heaviest_g, interval.lightest_g / grams));
    if (spec->fit.powers && beyond > 0)
        interval.width *=
            hypot(1, power_error * beyond / fmax(ws_interval_half_width(&interval, grams), 1e-6));
    return interval;
}

double ws_interval_half_width(const ws_weight_interval *interval, double grams)
{
    const double inside = fmin(fmax(grams, interval->lightest_g), interval->heaviest_g);
    return interval->width * pow(inside / interval->lightest_g, interval->slope);
}

ws_weight ws_weight_of(const ws_weight_interval *interval, double grams)
{
    const double factor = exp(ws_interval_half_width(interval, grams));
    return (ws_weight){
        .outcome = WS_WEIGHED, .grams = grams, .low_grams = grams / factor, .high_grams = grams * factor};
}

const char *ws_weigh_outcome_name(ws_weigh_outcome outcome)
{
    static const char *const names[WS_WEIGH_OUTCOMES] = {
        "weighed", "unknown_species", "no_depth", "implausible_depth", "bad_box", "cut_off", "unfamiliar"};
    return (unsigned)outcome < WS_WEIGH_OUTCOMES ? names[outcome] : "unknown";
}

ws_dose_plant ws_weight_to_dose(const ws_weight *weight, const char *species, ws_role role)
{
    return (ws_dose_plant){.weed = role == WS_ROLE_WEED,
                           .species = species,
                           .has_depth = weight->outcome != WS_WEIGH_NO_DEPTH &&
                                        weight->outcome != WS_WEIGH_IMPLAUSIBLE_DEPTH,
                           .grams = weight->grams,
                           .upper_grams = weight->high_grams,
                           .area_m2 = weight->box_m2};
}
