#include "vision/segment/classify.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/num.h"
#include "kernels/kernels.h"

struct ws_classifier {
    ws_region region;
    const ws_kernels *kernels;
    ws_classify_options options;
    int cells_across, cells_down; /* those that the picture touches */
    ws_mask_chunk *chunks;
    int *upper_cells; /* for each row of the mask, the row of cells above it */
    float *shares;    /* and the weight of the one below */
    int32_t *scratch;
    size_t worker_cells;   /* whole cache lines */
    const float *no_marks; /* a row of zeros */
    const float *probabilities, *marks;
};

/* The centre of a pixel, counted from the centre of the first cell. Cells of padding never take part. */
static float cell_position(int pixel, int pixels, float covered)
{
    const double position = (pixel + 0.5) * covered / pixels - 0.5;
    return (float)fmin(fmax(position, 0), ceilf(covered) - 1);
}

static void plan_columns(ws_classifier *c)
{
    const int width = c->options.width;
    for (int left = 0; left < width; left += WS_CHUNK_PIXELS) {
        ws_mask_chunk *chunk = &c->chunks[left / WS_CHUNK_PIXELS];
        for (int i = 0; i < WS_CHUNK_PIXELS; i++)
            chunk->cells[i] = cell_position(ws_min(left + i, width - 1), width, c->options.covered_width);
        chunk->first_cell = (int)chunk->cells[0];
        chunk->last_cell = (int)ceilf(chunk->cells[WS_CHUNK_PIXELS - 1]);
    }
}

static void plan_rows(ws_classifier *c)
{
    for (int y = 0; y < c->options.height; y++) {
        const float position = cell_position(y, c->options.height, c->options.covered_height);
        c->upper_cells[y] = (int)position;
        c->shares[y] = position - floorf(position);
    }
}

static bool covers_part_of(float covered, int cells)
{
    return covered > 0 && covered <= (float)cells;
}

ws_status ws_classifier_create(const ws_classify_options *options, ws_classifier **classifier, ws_error *err)
{
    *classifier = NULL;
    WS_TRY(ws_size_check(options->width, options->height, err));
    if (!covers_part_of(options->covered_width, options->plane_width) ||
        !covers_part_of(options->covered_height, options->plane_height))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a picture cannot cover %g by %g of %d by %d cells",
                       options->covered_width, options->covered_height, options->plane_width,
                       options->plane_height);
    ws_classifier *c = WS_TRY_ALLOC(malloc(sizeof *c), err);
    *c = (ws_classifier){.kernels = ws_kernels_for(options->isa),
                         .options = *options,
                         .cells_across = (int)ceilf(options->covered_width),
                         .cells_down = (int)ceilf(options->covered_height),
                         .worker_cells = ws_align_up((size_t)options->plane_width, 16)};
    c->chunks =
        ws_region_alloc(&c->region, (size_t)ws_div_up(options->width, WS_CHUNK_PIXELS), sizeof *c->chunks);
    c->upper_cells = ws_region_alloc(&c->region, (size_t)options->height, sizeof *c->upper_cells);
    c->shares = ws_region_alloc(&c->region, (size_t)options->height, sizeof *c->shares);
    c->scratch = ws_region_alloc(&c->region, (size_t)ws_max(options->workers, 1) * c->worker_cells,
                                 sizeof *c->scratch);
    c->no_marks = ws_region_alloc(&c->region, c->worker_cells, sizeof *c->no_marks);
    if (!c->no_marks || !c->chunks || !c->upper_cells || !c->shares || !c->scratch) {
        ws_classifier_free(c);
        return WS_FAIL_MEMORY(err);
    }
    plan_columns(c);
    plan_rows(c);
    *classifier = c;
    return WS_OK;
}

void ws_classifier_free(ws_classifier *classifier)
{
    if (classifier)
        ws_region_free(&classifier->region);
    free(classifier);
}

void ws_classifier_bind(ws_classifier *classifier, const float *probabilities, const float *marks)
{
    classifier->probabilities = probabilities;
    classifier->marks = marks;
}

void ws_classifier_rows(ws_classifier *classifier, int first, int end, uint8_t *classes, int worker)
{
    const ws_classifier *c = classifier;
    const size_t stride = (size_t)c->options.plane_width;
    ws_mask_band band = {.plane = stride * (size_t)c->options.plane_height,
                         .least_mark = c->marks ? 0 : -1,
                         .cells = c->cells_across,
                         .chunks = c->chunks,
                         .width = c->options.width};
    for (int y = first; y < end; y += band.rows) {
        const int upper = c->upper_cells[y];
        const size_t down = upper + 1 < c->cells_down ? stride : 0;
        band.top = c->probabilities + (size_t)upper * stride;
        band.bottom = band.top + down;
        band.top_marks = c->marks ? c->marks + (size_t)upper * stride : c->no_marks;
        band.bottom_marks = c->marks ? band.top_marks + down : c->no_marks;
        band.shares = c->shares + y;
        band.rows = 1;
        while (y + band.rows < end && c->upper_cells[y + band.rows] == upper)
            band.rows++;
        c->kernels->classify_band(&band, c->scratch + (size_t)worker * c->worker_cells,
                                  classes + (size_t)y * (size_t)band.width);
    }
}

float ws_classifier_highest(const ws_classifier *classifier, const float *plane, int x, int y)
{
    const ws_classifier *c = classifier;
    const float position = c->chunks[x / WS_CHUNK_PIXELS].cells[x % WS_CHUNK_PIXELS];
    const int left = (int)position, right = left + (position > (float)left);
    const float *top = plane + (size_t)c->upper_cells[y] * (size_t)c->options.plane_width;
    const float *bottom = c->shares[y] > 0 ? top + c->options.plane_width : top;
    return ws_maxf(ws_maxf(top[left], top[right]), ws_maxf(bottom[left], bottom[right]));
}
