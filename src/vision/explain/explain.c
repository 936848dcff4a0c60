#include "vision/explain/explain.h"

#include <string.h>
#include <strings.h>

#include "image/codec.h"
#include "vision/detect/detector.h"
#include "vision/detect/heads.h"
#include "vision/explain/grad_cam.h"
#include "vision/model/model.h"
#include "vision/model/tiler.h"
#include "vision/weigh/cutout.h"
#include "vision/weigh/rgbd_picture.h"

typedef struct explain_job {
    const ws_model *model;
    const ws_model_info *info;
    const ws_explain_options *options;
    ws_explanation *result;
    bool wanted[WS_MAX_SPECIES]; /* or classes */
    ws_heads heads;
    ws_rgbd_picture rgbd; /* only its colour, except to weigh */
    ws_patch patch;
    ws_patch_scratch scratch;
    ws_tiler tiler;
    ws_graph graph;
    ws_cam cam;
    int width, height; /* of the network's input */
    ws_box place;      /* of that input, in the picture */
    uint8_t *row;
    ws_region memory;
} explain_job;

static ws_status choose_targets(explain_job *run, ws_error *err)
{
    const ws_model_info *info = run->info;
    const bool segments = info->task == WS_TASK_SEGMENT;
    const char *name = run->options->target ? run->options->target : segments ? ws_class_name(WS_WEED) : NULL;
    if (run->options->box.right != 0 && info->task != WS_TASK_WEIGH)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "only a weight model takes a box");
    bool any = false;
    for (int i = 0; i < (segments ? WS_CLASS_COUNT : info->species_count); i++) {
        run->wanted[i] =
            !name || strcasecmp(name, segments ? ws_class_name((ws_class)i) : info->species[i].name) == 0 ||
            (!segments && strcasecmp(name, ws_role_name(info->species[i].role)) == 0);
        any |= run->wanted[i];
    }
    return any ? WS_OK
               : WS_FAIL(err, WS_ERR_ARGUMENT, "the model has no class '%.80s'; %s", name,
                         segments ? "it has soil, crop and weed" : "'weedsight info' lists its species");
}

/* The class branches of a list head: the convolutions behind its last Sigmoid that have a channel per
 * species. */
static ws_status keep_class_logits(ws_graph *graph, int species, ws_error *err)
{
    const ws_node *last[WS_CAM_LAYERS];
    int count = 0;
    for (int n = graph->node_count - 1; n >= 0 && count == 0; n--)
        if (graph->nodes[n].op == WS_OP_ACTIVATE && graph->nodes[n].attrs.activate.function == WS_SIGMOID)
            count = ws_last_convolutions(graph, graph->nodes[n].outputs[0], last);
    graph->output_count = 0;
    for (int i = 0; i < count; i++)
        if (graph->tensors[last[i]->outputs[0]].shape.dim[1] == species)
            ws_graph_add_output(graph, last[i]->outputs[0]);
    if (count < 0)
        return WS_FAIL_MEMORY(err);
    return graph->output_count > 0
               ? WS_OK
               : WS_FAIL(err, WS_ERR_UNSUPPORTED, "the model's class scores cannot be found");
}

/* Makes the scores, before any Softmax or Sigmoid, the only outputs. */
static ws_status open_network(explain_job *run, int channels, ws_error *err)
{
    ws_graph *graph = &run->graph;
    WS_TRY(ws_graph_copy(ws_model_member(run->model, 0), WS_BORROW_CONSTANTS, graph, err));
    WS_TRY(ws_graph_infer(graph, &(ws_shape){4, {1, channels, run->height, run->width}}, err));
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->op == WS_OP_DEQUANTIZE)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                           "an int8 model has no gradients; use the float one, NAME-float.onnx");
        if (node->op == WS_OP_SOFTMAX && node->outputs[0] == graph->outputs[0])
            graph->outputs[0] = node->inputs[0];
    }
    if (run->heads.kind == WS_HEAD_LIST)
        WS_TRY(keep_class_logits(graph, run->info->species_count, err));
    else if (run->heads.kind != WS_HEAD_ANCHORS)
        graph->output_count = 1;
    return ws_cam_create(graph, run->options->layer, run->options->pool, &run->cam, err);
}

static void take_pixels(void *context, int left, int top, ws_pixel_row_fn *row, void *rows)
{
    (void)left, (void)top;
    const explain_job *run = context;
    float *input = ws_session_input(run->cam.session, 0, 0);
    for (int y = 0; y < run->height; y++) {
        row(rows, y, run->row, 0);
        for (int c = 0; c < 3; c++)
            for (int x = 0; x < run->width; x++)
                input[((ptrdiff_t)c * run->height + y) * run->width + x] =
                    (float)run->row[4 * x + c] / UINT8_MAX;
    }
}

/* In one piece, since the channels' weights are sums over the whole picture. */
static ws_status run_on_picture(explain_job *run, const char *path, ws_error *err)
{
    const ws_frame *picture = &run->rgbd.colour.frame;
    ws_layout layout;
    WS_TRY(ws_image_read(path, 0, &run->rgbd.colour, err));
    WS_TRY(ws_layout_choose(run->info, picture->width, picture->height, run->options->mm_per_pixel, &layout,
                            err));
    layout.x.tile_count = layout.y.tile_count = 1;
    run->width = layout.x.padded;
    run->height = layout.y.padded;
    const float across = (float)picture->width / (float)layout.x.size,
                down = (float)picture->height / (float)layout.y.size;
    run->place =
        (ws_box){across * (float)-layout.x.start, down * (float)-layout.y.start,
                 across * (float)(run->width - layout.x.start), down * (float)(run->height - layout.y.start)};
    WS_TRY(open_network(run, 3, err));
    run->row = ws_region_alloc(&run->memory, (size_t)run->width + WS_IMAGE_SPARE_BYTES, 4);
    ws_isa isa = WS_ISA_C;
    WS_TRY(run->row ? ws_isa_choose(&isa, err) : WS_FAIL_MEMORY(err));
    WS_TRY(ws_tiler_create(&layout, picture, NULL, isa, &run->tiler, err));
    ws_tiler_run(&run->tiler, picture, take_pixels, run);
    ws_session_run(run->cam.session);
    return WS_OK;
}

/* Gives a gradient of 1 to the best of `classes` logits, `plane` apart, if that class is wanted and its score
 * is at least `least`. */
static bool mark_best(explain_job *run, const float *logits, float *gradient, size_t plane, int classes,
                      float least)
{
    size_t best = 0;
    for (size_t i = 1; i < (size_t)classes; i++)
        best = logits[i * plane] > logits[best * plane] ? i : best;
    if (!run->wanted[best] || !(ws_sigmoid(logits[best * plane]) >= least))
        return false;
    gradient[best * plane] = 1;
    run->result->cells++;
    return true;
}

static void mark_scores(explain_job *run, int output)
{
    const ws_shape shape = ws_session_output_shape(run->cam.session, output);
    const size_t plane = (size_t)shape.dim[2] * (size_t)shape.dim[3];
    const float *values = ws_session_output(run->cam.session, output, 0);
    float *gradient = ws_session_output_gradient(run->cam.session, output, 0);
    const float least = run->info->task == WS_TASK_DETECT ? (float)ws_min_score(run->info, 0) : 0;
    const int species = run->info->species_count;
    for (size_t cell = 0; cell < plane; cell++) {
        if (run->heads.kind != WS_HEAD_ANCHORS)
            mark_best(run, values + cell, gradient + cell, plane, shape.dim[1], least);
        for (int anchor = 0; run->heads.kind == WS_HEAD_ANCHORS && anchor < WS_LEVEL_ANCHORS; anchor++) {
            const size_t object =
                (size_t)(anchor * (WS_FIRST_SPECIES + species) + WS_OBJECTNESS) * plane + cell;
            gradient[object] = mark_best(run, values + object + plane, gradient + object + plane, plane,
                                         species, least / ws_sigmoid(values[object]));
        }
    }
}

static ws_status cut_plant(explain_job *run, const ws_weigh_spec *spec, const char *path, ws_error *err)
{
    WS_TRY(
        ws_rgbd_picture_read(&run->rgbd, path, spec->depth ? WS_DEPTH_REQUIRED : WS_DEPTH_IF_PRESENT, err));
    ws_weigh_input input = run->rgbd.input;
    input.depth = spec->depth ? input.depth : NULL;
    WS_TRY(ws_weigh_input_check(&input, err));
    const ws_box all = {0, 0, (float)input.colour->width, (float)input.colour->height};
    ws_weigh_outcome outcome = WS_WEIGHED;
    WS_TRY(ws_patch_cut(spec, &input, run->options->box.right != 0 ? run->options->box : all, 0,
                        &run->scratch, &run->patch, &outcome, err));
    if (outcome != WS_WEIGHED)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s: the plant cannot be weighed (%s); give the box of one whole plant", path,
                       ws_weigh_outcome_name(outcome));
    return input.depth ? ws_depth_require_plausible(spec, run->patch.ground_mm, input.depth->unit_mm, err)
                       : WS_OK;
}

static ws_status mark_grams(explain_job *run, const char *path, ws_error *err)
{
    ws_weigh_spec spec;
    WS_TRY(ws_weigh_spec_read(run->model, &spec, err));
    WS_TRY(ws_weigh_require_network(&spec, "explained", err));
    const int head = ws_weigh_head(run->info, &spec, run->options->target);
    if (head < 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "name one of the model's species, such as '%.80s', with --class",
                       run->info->species[0].name);
    WS_TRY(cut_plant(run, &spec, path, err));
    const ws_patch *patch = &run->patch;
    const int side = run->width = run->height = ws_canvas_side(&spec, patch);
    const ws_box window = ws_crop_window(patch, patch->box), source = patch->source;
    const float across = (source.right - source.left) / (float)patch->width,
                down = (source.bottom - source.top) / (float)patch->height;
    const float left = source.left + across * window.left, top = source.top + down * window.top;
    run->place = (ws_box){left, top, left + across * (float)side, top + down * (float)side};
    WS_TRY(open_network(run, ws_crop_planes(&spec), err));
    run->result->cells = side / spec.cell * (side / spec.cell);
    float *areas =
        WS_TRY_ALLOC(ws_region_alloc(&run->memory, (size_t)run->result->cells, sizeof *areas), err);
    ws_session *session = run->cam.session;
    const ws_view view = ws_view_plain(patch, 0);
    ws_view_render(&spec, patch, &view, side, ws_session_input(session, 0, 0), areas);
    ws_session_run(session);
    const ptrdiff_t first = (ptrdiff_t)head * run->result->cells;
    ws_mass_sum(&spec, ws_session_output(session, 0, 0) + first, areas, run->result->cells,
                ws_session_output_gradient(session, 0, 0) + first);
    return WS_OK;
}

/* The picture goes grey, under a ramp from blue through red to yellow that has no plant's green in it. */
static void tint(uint8_t *pixel, float heat)
{
    const int grey = (77 * pixel[0] + 153 * pixel[1] + 26 * pixel[2]) >> 8;
    memset(pixel, grey, 3);
    if (heat == 0)
        return;
    const float ramp[3] = {ws_minf(2 * heat, 1), ws_maxf(2 * heat - 1, 0), ws_maxf(1 - 2 * heat, 0)};
    const float cover = 0.6F * ws_minf(4 * heat, 1);
    for (int c = 0; c < 3; c++)
        pixel[c] = (uint8_t)((float)grey + cover * (UINT8_MAX * ramp[c] - (float)grey));
}

/* The input's pixel under pixel `at` of the picture, or WS_NONE. */
static int input_pixel(int at, float first, float end, int size)
{
    const float place = ((float)at + 0.5F - first) / (end - first) * (float)size;
    return place >= 0 && place < (float)size ? (int)place : WS_NONE;
}

static ws_status paint(explain_job *run, const float *heat, ws_error *err)
{
    ws_explanation *result = run->result;
    const int width = result->overlay.frame.width, height = result->overlay.frame.height;
    int *columns = WS_TRY_ALLOC(ws_region_alloc(&run->memory, (size_t)width, sizeof *columns), err);
    for (int x = 0; x < width; x++)
        columns[x] = input_pixel(x, run->place.left, run->place.right, run->width);
    float peak = 0;
    int heated = 0;
    for (int y = 0; y < height; y++) {
        const int row = input_pixel(y, run->place.top, run->place.bottom, run->height);
        const float *values = row == WS_NONE ? NULL : heat + (ptrdiff_t)row * run->width;
        uint8_t *pixel = ws_image_row(&result->overlay, y);
        for (int x = 0; x < width; x++, pixel += 4) {
            const float value = values && columns[x] != WS_NONE ? values[columns[x]] : 0;
            tint(pixel, value);
            heated += value >= 0.5F;
            if (value > peak) {
                peak = value;
                result->peak_x = x;
                result->peak_y = y;
            }
        }
    }
    result->has_heat = peak > 0;
    result->heated_share = heated / ((double)width * height);
    return WS_OK;
}

static ws_status explain(explain_job *run, const char *path, ws_error *err)
{
    if (ws_model_member_count(run->model) > 1)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "an ensemble cannot be explained; name one of its members");
    WS_TRY(ws_ground_scale_check(run->options->mm_per_pixel, err));
    WS_TRY(choose_targets(run, err));
    if (run->info->task == WS_TASK_DETECT)
        WS_TRY(ws_heads_read(ws_model_member(run->model, 0), run->info, &run->heads, err));
    const bool weighs = run->info->task == WS_TASK_WEIGH;
    WS_TRY(weighs ? mark_grams(run, path, err) : run_on_picture(run, path, err));
    for (int output = 0; !weighs && output < run->cam.scores; output++)
        mark_scores(run, output);
    float *heat = ws_region_alloc(&run->memory, (size_t)run->width * (size_t)run->height, sizeof *heat);
    WS_TRY(heat ? ws_cam_draw(&run->cam, weighs, run->width, run->height, heat, err) : WS_FAIL_MEMORY(err));
    run->result->overlay = run->rgbd.colour;
    run->rgbd.colour = (ws_image){0};
    return paint(run, heat, err);
}

ws_status ws_explain(const ws_model *model, const char *path, const ws_explain_options *options,
                     ws_explanation *explanation, ws_error *err)
{
    *explanation = (ws_explanation){0};
    explain_job run = {
        .model = model, .info = ws_model_describe(model), .options = options, .result = explanation};
    const ws_status status = explain(&run, path, err);
    ws_session_free(run.cam.session);
    ws_graph_free(&run.graph);
    ws_tiler_free(&run.tiler);
    ws_patch_free(&run.patch);
    ws_patch_scratch_free(&run.scratch);
    ws_rgbd_picture_free(&run.rgbd);
    ws_region_free(&run.memory);
    return status;
}
