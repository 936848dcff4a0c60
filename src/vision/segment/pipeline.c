#include "vision/segment/pipeline.h"

#include <math.h>
#include <string.h>

#include "base/num.h"
#include "vision/model/known_fields.h"
#include "vision/model/member_sessions.h"
#include "vision/model/model.h"
#include "vision/model/tiler.h"
#include "vision/segment/classify.h"
#include "vision/segment/gaps.h"
#include "vision/segment/picture_plants.h"

_Static_assert((int)WS_SOIL == WS_MASK_SOIL && (int)WS_CROP == WS_MASK_CROP && (int)WS_WEED == WS_MASK_WEED &&
                   (int)WS_CLASS_COUNT == WS_MASK_CLASSES && (int)WS_CLASS_UNSURE == WS_MASK_UNLABELLED,
               "class maps are masks");

struct ws_pipeline {
    ws_region memory;
    ws_pool *pool;
    ws_pipeline_request request; /* without its frame */
    ws_layout layout;
    ws_tiler tiler;
    ws_member_sessions *members;
    ws_classifier *classifier;
    ws_picture_plants found;
    ws_recogniser recogniser;
    /* Only for a picture of much more ground than the model's own showed. */
    ws_recogniser part_recogniser;
    ws_pixel_box parts[WS_MOST_PARTS];
    int part_count;
    bool gaps;        /* in the next frame */
    bool most_likely; /* was asked for, so nothing is unsure */
    ws_probabilities probabilities;
    float *stitched; /* only with tiles: their answers put together */

    uint8_t *classes;
    uint64_t (*strip_pixels)[WS_CLASS_COUNT]; /* the mask is made in one strip per thread */
};

double ws_weed_threshold(const ws_model *model, double wanted)
{
    return wanted == 0 ? ws_model_describe(model)->weed_threshold : fmax(wanted, 0);
}

static ws_status plan_network(ws_pipeline *p, const ws_model *model, const ws_session_options *options,
                              ws_error *err)
{
    const ws_axis *x = &p->layout.x;
    const ws_axis *y = &p->layout.y;
    const ws_shape input = {4, {1, 3, y->tile, x->tile}};
    WS_TRY(ws_member_sessions_create(model, &input, options, &p->members, err));
    const ws_shape output = ws_member_sessions_output_shape(p->members);
    const int cell = x->tile / output.dim[3];
    if (cell * output.dim[3] != x->tile || cell * output.dim[2] != y->tile ||
        ws_model_describe(model)->size_multiple % cell != 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "the model's %dx%d output does not divide its %dx%d input evenly",
                       output.dim[3], output.dim[2], x->tile, y->tile);
    p->probabilities = (ws_probabilities){.values = ws_member_sessions_output(p->members),
                                          .columns = x->padded / cell,
                                          .rows = y->padded / cell,
                                          .covered_columns = (float)x->size / (float)cell,
                                          .covered_rows = (float)y->size / (float)cell,
                                          .cell_px = cell};
    return WS_OK;
}

static size_t value_count(const ws_probabilities *probabilities)
{
    return (size_t)WS_CLASS_COUNT * (size_t)probabilities->rows * (size_t)probabilities->columns;
}

static ws_status plan_buffers(ws_pipeline *p, ws_error *err)
{
    p->strip_pixels = WS_TRY_ALLOC(
        ws_region_alloc(&p->memory, (size_t)ws_pool_threads(p->pool), sizeof *p->strip_pixels), err);
    if (!ws_layout_tiled(&p->layout))
        return WS_OK;
    p->stitched = ws_region_alloc(&p->memory, value_count(&p->probabilities), sizeof(float));
    p->probabilities.values = p->stitched;
    return p->stitched ? WS_OK : WS_FAIL_MEMORY(err);
}

static ws_status plan_recognising(ws_pipeline *p, const ws_model *model, const ws_frame *frame, ws_error *err)
{
    const ws_graph *graph = ws_model_member(model, 0);
    WS_TRY(ws_recogniser_init(&p->recogniser, graph, frame, p->pool, err));
    const int side = (int)((int64_t)ws_model_describe(model)->working_size * frame->width / p->layout.x.size);
    if (side < 2 || 2 * side > ws_min(frame->width, frame->height))
        return WS_OK;
    p->part_count = ws_spread_parts((ws_pixel_box){0, 0, frame->width, frame->height}, side, p->parts);
    const ws_frame part = ws_frame_part(frame, p->parts[0]);
    return ws_recogniser_init(&p->part_recogniser, graph, &part, p->pool, err);
}

static bool is_familiar(const ws_pipeline *p, const ws_frame *frame)
{
    return ws_recognises(&p->recogniser, frame) ||
           (p->part_count > 0 && ws_recognises_parts(&p->part_recogniser, frame, p->parts, p->part_count));
}

static ws_status plan(ws_pipeline *p, const ws_model *model, const ws_segmenter_setup *setup,
                      const ws_frame *frame, ws_error *err)
{
    ws_session_options running = {.pool = p->pool, .backend = setup->backend, .pixels = true};
    WS_TRY(ws_isa_choose(&running.isa, err));
    const ws_model_info *info = ws_model_describe(model);
    const int width = p->request.full_width, height = p->request.full_height;
    const double mm_per_pixel = setup->mm_per_pixel > 0 ? setup->mm_per_pixel : p->request.mm_per_pixel;
    if (setup->scale > 0)
        ws_layout_at_scale(info, width, height, setup->scale, &p->layout);
    else
        WS_TRY(ws_layout_choose(info, width, height, mm_per_pixel, &p->layout, err));
    if (setup->in_one_piece)
        ws_layout_join_tiles(&p->layout);
    WS_TRY(plan_network(p, model, &running, err));
    WS_TRY(plan_buffers(p, err));
    WS_TRY(ws_tiler_create(&p->layout, frame, p->pool, running.isa, &p->tiler, err));
    if (p->request.mask_width == 0)
        return WS_OK;
    p->most_likely = setup->weed_threshold == WS_MOST_LIKELY;
    if (!setup->any_field)
        WS_TRY(plan_recognising(p, model, frame, err));
    const int columns = p->request.mask_width, rows = p->request.mask_height;
    const double frame_cm2 = mm_per_pixel * mm_per_pixel / 100 * width * height;
    const ws_picture_plants_options finding = {p->probabilities, columns, rows, frame_cm2 / columns / rows,
                                               .threshold = ws_weed_threshold(model, setup->weed_threshold)};
    WS_TRY(ws_picture_plants_init(&p->found, &finding, err));
    ws_classify_options drawing = ws_classify_options_for(&p->probabilities, columns, rows);
    drawing.workers = ws_pool_threads(p->pool);
    drawing.isa = running.isa;
    return ws_classifier_create(&drawing, &p->classifier, err);
}

ws_status ws_pipeline_create(const ws_model *model, const ws_segmenter_setup *setup,
                             const ws_pipeline_request *request, ws_pipeline **pipeline, ws_error *err)
{
    *pipeline = NULL;
    ws_region memory = {0};
    ws_pipeline *p = WS_TRY_ALLOC(ws_region_alloc(&memory, 1, sizeof *p), err);
    *p = (ws_pipeline){.memory = memory, .pool = setup->pool, .request = *request};
    p->request.frame = NULL;
    const ws_status status = plan(p, model, setup, request->frame, err);
    if (status == WS_OK)
        *pipeline = p;
    else
        ws_pipeline_free(p);
    return status;
}

void ws_pipeline_free(ws_pipeline *pipeline)
{
    if (!pipeline)
        return;
    ws_classifier_free(pipeline->classifier);
    ws_recogniser_free(&pipeline->recogniser);
    ws_recogniser_free(&pipeline->part_recogniser);
    ws_picture_plants_free(&pipeline->found);
    ws_member_sessions_free(pipeline->members);
    ws_tiler_free(&pipeline->tiler);
    ws_region memory = pipeline->memory;
    ws_region_free(&memory);
}

bool ws_pipeline_fits(const ws_pipeline *pipeline, const ws_pipeline_request *request)
{
    const ws_pipeline_request *planned = &pipeline->request;
    return planned->full_width == request->full_width && planned->full_height == request->full_height &&
           planned->mask_width == request->mask_width && planned->mask_height == request->mask_height &&
           planned->mm_per_pixel == request->mm_per_pixel &&
           ws_resampler_fits(pipeline->tiler.resampler, request->frame);
}

/* Leaves out the margins on the left and above. Those on the right and below are overwritten by the tiles
 * that follow. */
static void stitch_tile(const ws_pipeline *p, int left, int top)
{
    const ws_layout *layout = &p->layout;
    const int cell = p->probabilities.cell_px;
    const int columns = layout->x.tile / cell;
    const int rows = layout->y.tile / cell;
    const int first_column = left > 0 ? layout->x.margin / cell : 0;
    const int first_row = top > 0 ? layout->y.margin / cell : 0;
    const float *tile = ws_member_sessions_output(p->members);
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        for (int row = first_row; row < rows; row++) {
            const int from = (c * rows + row) * columns;
            const int to =
                (c * p->probabilities.rows + top / cell + row) * p->probabilities.columns + left / cell;
            memcpy(p->stitched + to + first_column, tile + from + first_column,
                   (size_t)(columns - first_column) * sizeof *tile);
        }
    }
}

static void run_tile(void *pipeline, int left, int top, ws_pixel_row_fn *row, void *rows)
{
    const ws_pipeline *p = pipeline;
    ws_member_sessions_run(p->members, row, rows);
    if (p->stitched)
        stitch_tile(p, left, top);
}

/* NaN fails both comparisons. Without branches, so that it vectorises. */
static bool are_probabilities(const float *values, size_t count)
{
    int valid = 1;
    for (size_t i = 0; i < count; i++)
        valid &= (values[i] >= 0) & (values[i] <= 1.001F);
    return valid;
}

static void classify_strip(void *pipeline, int strip, int worker)
{
    const ws_pipeline *p = pipeline;
    const size_t width = (size_t)p->request.mask_width;
    const int first = p->request.mask_height * strip / ws_pool_threads(p->pool);
    const int end = p->request.mask_height * (strip + 1) / ws_pool_threads(p->pool);
    ws_classifier_rows(p->classifier, first, end, p->classes, worker);
    uint8_t *classes = p->classes;
    for (size_t i = (size_t)first * width, last = p->found.all_unsure ? (size_t)end * width : 0; i < last;
         i++)
        classes[i] = classes[i] == WS_SOIL ? WS_SOIL : WS_CLASS_UNSURE;
    ws_mask_count(p->classes + (size_t)first * width, (size_t)(end - first) * width, p->strip_pixels[strip]);
}

static ws_status draw_plants(ws_pipeline *p, bool unfamiliar, ws_segmentation *result, ws_error *err)
{
    const bool doubting = p->found.options.threshold > 0;
    WS_TRY(ws_picture_plants_find(&p->found, p->probabilities.values, unfamiliar && !p->most_likely, err));
    ws_classifier_bind(p->classifier, p->probabilities.values,
                       doubting || p->found.all_unsure ? p->found.marks : NULL);
    ws_pool_run(p->pool, ws_pool_threads(p->pool), classify_strip, p);
    *result = (ws_segmentation){.classes = p->classes,
                                .width = p->request.mask_width,
                                .height = p->request.mask_height,
                                .probabilities = p->probabilities,
                                .cover = p->found.cover,
                                .plants = p->found.plants,
                                .plant_count = p->found.count,
                                .unfamiliar = unfamiliar};
    uint64_t *pixels = result->pixels;
    for (int strip = 0; strip < ws_pool_threads(p->pool); strip++)
        for (int c = 0; c < WS_CLASS_COUNT; c++)
            pixels[c] += p->strip_pixels[strip][c];
    const double percent = 100 / ((double)result->width * result->height);
    if (!doubting && !p->found.all_unsure)
        result->cover =
            (ws_ground_cover){percent * (double)pixels[WS_SOIL], percent * (double)pixels[WS_CROP],
                              percent * (double)pixels[WS_WEED], 0};
    return WS_OK;
}

void ws_pipeline_mind_gaps(ws_pipeline *pipeline, bool gaps)
{
    pipeline->gaps = gaps;
}

ws_status ws_pipeline_run(ws_pipeline *pipeline, const ws_frame *frame, uint8_t *classes,
                          ws_segmentation *result, ws_error *err)
{
    ws_tiler_run(&pipeline->tiler, frame, run_tile, pipeline);
    if (pipeline->gaps)
        ws_gaps_clear(frame, &pipeline->probabilities, (float *)pipeline->probabilities.values);
    pipeline->gaps = false;
    if (!are_probabilities(pipeline->probabilities.values, value_count(&pipeline->probabilities)))
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the model's output is not all numbers from 0 to 1; the model is damaged or does not end "
            "in Softmax");
    pipeline->classes = classes;
    if (classes)
        return draw_plants(pipeline, !is_familiar(pipeline, frame), result, err);
    result->probabilities = pipeline->probabilities;
    return WS_OK;
}
