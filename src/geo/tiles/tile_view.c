#include "geo/tiles/tile_view.h"

#include <string.h>

#include "image/resample.h"
#include "vision/segment/segmenter.h"

static const double wider_parts = 1.6;

static size_t seen_cells(const ws_tiling *tiling)
{
    return (size_t)tiling->x.cells.seen * (size_t)tiling->y.cells.seen;
}

ws_status ws_tile_view_init(ws_tile_view *v, const ws_tiling *tiling, const ws_model *model,
                            double weed_threshold, ws_error *err)
{
    const ws_tiling_axis x = tiling->x, y = tiling->y;
    *v = (ws_tile_view){.tiling = tiling};
    ws_region *memory = &v->memory;
    v->has_data = WS_TRY_ALLOC(ws_region_alloc(memory, seen_cells(tiling), 1), err);
    v->probabilities =
        WS_TRY_ALLOC(ws_region_alloc(memory, seen_cells(tiling), WS_CLASS_COUNT * sizeof(float)), err);
    v->drawn = WS_TRY_ALLOC(ws_region_alloc(memory, (size_t)x.pixels.seen, (size_t)y.pixels.seen), err);
    v->classes = WS_TRY_ALLOC(ws_region_alloc(memory, (size_t)x.pixels.own, (size_t)y.pixels.own), err);
    const ws_segmenter_setup setup = {.scale = 1, .in_one_piece = tiling->light};
    WS_TRY(ws_segmenter_create_on(model, &setup, &v->segmenter, err));
    WS_TRY(ws_tile_check_init(&v->check, tiling, model, 1, err));
    WS_TRY(ws_tile_check_init(&v->wider_check, tiling, model, wider_parts, err));
    const ws_picture_plants_options finding = {
        {NULL, x.cells.seen, y.cells.seen, (float)x.cells.seen, (float)y.cells.seen, tiling->cell_px},
        x.pixels.seen,
        y.pixels.seen,
        1e4 * tiling->cell_m2 * x.cells.own * y.cells.own / x.pixels.own / y.pixels.own,
        ws_weed_threshold(model, weed_threshold),
        .with_owners = true};
    WS_TRY(ws_picture_plants_init(&v->found, &finding, err));
    ws_classify_options drawing = ws_classify_options_for(&finding.grid, x.pixels.seen, y.pixels.seen);
    WS_TRY(ws_isa_choose(&drawing.isa, err));
    return ws_classifier_create(&drawing, &v->classifier, err);
}

void ws_tile_view_free(ws_tile_view *v)
{
    ws_segmenter_free(v->segmenter);
    ws_classifier_free(v->classifier);
    ws_tile_check_free(&v->check);
    ws_tile_check_free(&v->wider_check);
    ws_picture_plants_free(&v->found);
    ws_image_free(&v->resized);
    ws_region_free(&v->memory);
    *v = (ws_tile_view){0};
}

/* Returns how many cells have none. */
static size_t find_data(ws_tile_view *v, const ws_frame *seen)
{
    const ws_tiling_axis x = v->tiling->x, y = v->tiling->y;
    const size_t step = ((size_t)x.pixels.own << 16) / (size_t)x.cells.own;
    size_t with_data = 0;
    for (int row = 0; row < y.cells.seen; row++) {
        const uint8_t *alpha = seen->planes[0] + (size_t)ws_cell_middle(&y, row) * seen->strides[0] + 3;
        uint8_t *has_data = v->has_data + row * x.cells.seen;
        for (size_t column = 0, at = step / 2; column < (size_t)x.cells.seen; column++, at += step)
            with_data += has_data[column] = alpha[4 * (at >> 16)] != 0;
    }
    return seen_cells(v->tiling) - with_data;
}

static const float *soil_without_data(const ws_tile_view *v, const float *restrict probabilities)
{
    const size_t cells = seen_cells(v->tiling);
    const uint8_t *restrict has_data = v->has_data;
    for (size_t c = 0; c < WS_CLASS_COUNT; c++) {
        float *restrict plane = v->probabilities + c * cells;
        for (size_t i = 0; i < cells; i++)
            plane[i] = has_data[i] ? probabilities[c * cells + i] : (float)(c == WS_SOIL);
    }
    return v->probabilities;
}

/* Without branches, so that it vectorises. */
static void keep_row(const uint8_t *restrict drawn, const uint32_t *restrict pixels, int count,
                     uint8_t plants, uint8_t *restrict classes)
{
    for (int x = 0; x < count; x++) {
        const uint8_t missing = (uint8_t)(~pixels[x] >> 24), plant = (uint8_t) - (drawn[x] != WS_SOIL);
        classes[x] = (uint8_t)((missing & WS_CLASS_NO_DATA) | (~missing & (drawn[x] | (plant & plants))));
    }
}

static void keep_own_classes(const ws_tile_view *v, const ws_frame *seen)
{
    const ws_tile_span x = v->tiling->x.pixels, y = v->tiling->y.pixels;
    for (size_t row = (size_t)y.margin, own = 0; own < (size_t)y.own; row++, own++)
        keep_row(v->drawn + row * (size_t)x.seen + x.margin,
                 (const uint32_t *)(seen->planes[0] + row * seen->strides[0]) + x.margin, x.own,
                 v->unfamiliar ? WS_CLASS_UNSURE : 0, v->classes + own * (size_t)x.own);
}

ws_status ws_tile_view_look(ws_tile_view *v, const ws_frame *seen, ws_error *err)
{
    const ws_tiling_axis x = v->tiling->x, y = v->tiling->y;
    const size_t without_data = find_data(v, seen);
    v->any_data = without_data < seen_cells(v->tiling);
    v->unfamiliar = false;
    if (!v->any_data) {
        memset(v->classes, WS_CLASS_NO_DATA, (size_t)x.pixels.own * (size_t)y.pixels.own);
        return WS_OK;
    }
    const int width = x.cells.seen * v->tiling->cell_px, height = y.cells.seen * v->tiling->cell_px;
    const ws_frame *shown = seen;
    if (width != seen->width || height != seen->height) {
        WS_TRY(ws_image_resize(seen, width, height, &v->resized, err));
        shown = &v->resized.frame;
    }
    v->unfamiliar = !ws_tile_is_familiar(&v->check, shown, v->has_data) &&
                    !ws_tile_is_familiar(&v->wider_check, shown, v->has_data);
    ws_probabilities answer;
    WS_TRY(ws_segment_probabilities(v->segmenter, shown, &answer, err));
    const float *probabilities = without_data > 0 ? soil_without_data(v, answer.values) : answer.values;
    WS_TRY(ws_picture_plants_find(&v->found, probabilities, v->unfamiliar, err));
    ws_classifier_bind(v->classifier, probabilities, v->found.options.threshold > 0 ? v->found.marks : NULL);
    ws_classifier_rows(v->classifier, y.pixels.margin, y.pixels.margin + y.pixels.own, v->drawn, 0);
    keep_own_classes(v, seen);
    return WS_OK;
}
