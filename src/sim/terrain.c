#include "sim/terrain.h"

#include <stdlib.h>

#include "base/num.h"

ws_status ws_terrain_reserve(ws_terrain *t, bool with_heights, ws_error *err)
{
    if ((double)t->width * t->rows > WS_MAX_PIXELS)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "at %g mm a pixel, the ground under this machine is too large a picture",
                       t->mm_per_pixel);
    const size_t count = (size_t)t->width * (size_t)t->rows;
    t->colours = ws_region_alloc(&t->memory, count, sizeof *t->colours);
    t->classes = ws_region_alloc(&t->memory, count, 1);
    if (with_heights) {
        t->soil = ws_region_alloc(&t->memory, count, sizeof *t->soil);
        t->heights_mm = ws_region_alloc(&t->memory, count, 1);
    }
    return t->colours && t->classes && (!with_heights || (t->soil && t->heights_mm)) ? WS_OK
                                                                                     : WS_FAIL_MEMORY(err);
}

void ws_terrain_free(ws_terrain *terrain)
{

    ws_region_free(&terrain->memory);
    *terrain = (ws_terrain){0};
}

/* One sweep of a chamfer distance, in thirds of a pixel. `way` is 1 or -1. */
static void sweep(int *depths, int width, int height, int way)
{
    const int last = width * (height - 1) - 2, back = -way, above = -way * width;
    for (int i = width + 1; i <= last; i++) {
        int *at = depths + (way > 0 ? i : last + width + 1 - i);
        *at = ws_min(*at, ws_min(ws_min(at[back], at[above]) + 3, ws_min(at[above - 1], at[above + 1]) + 4));
    }
}

static ws_status measure(const ws_terrain *t, ws_true_plant *p, ws_error *err)
{
    p->left = t->width;
    p->first_row = t->rows;
    for (int i = 0; i < p->count; i++) {
        const int x = p->pixels[i] % t->width, row = p->pixels[i] / t->width;
        p->left = ws_min(p->left, x);
        p->right = ws_max(p->right, x + 1);
        p->first_row = ws_min(p->first_row, row);
        p->end_row = ws_max(p->end_row, row + 1);
    }
    const int width = p->right - p->left + 2, height = p->end_row - p->first_row + 2;
    int *depths = WS_TRY_ALLOC(calloc((size_t)width * (size_t)height, sizeof *depths), err);
    for (int i = 0; i < p->count; i++)
        depths[(p->pixels[i] / t->width - p->first_row + 1) * width + p->pixels[i] % t->width - p->left + 1] =
            1 << 28;
    sweep(depths, width, height, 1);
    sweep(depths, width, height, -1);
    int deepest = 0;
    for (int i = 0; i < width * height; i++)
        deepest = depths[i] > depths[deepest] ? i : deepest;
    free(depths);
    p->centre = (deepest / width - 1 + p->first_row) * t->width + deepest % width - 1 + p->left;
    return WS_OK;
}

ws_status ws_terrain_add_plants(ws_terrain *t, const ws_terrain_piece *piece, ws_error *err)
{
    const int first = ws_max(piece->top_row - t->rows + 1, 0) * piece->width;
    const int end = ws_min(piece->top_row + 1, piece->height) * piece->width;
    /* A counting sort of the pixels by their plant. */
    int *starts =
        WS_TRY_ALLOC(ws_region_alloc(&t->memory, (size_t)piece->owner_count + 2, sizeof *starts), err);
    uint8_t *classes = WS_TRY_ALLOC(ws_region_alloc(&t->memory, (size_t)piece->owner_count + 1, 1), err);
    for (int i = first; i < end; i++)
        if (piece->owners[i] >= 0) {
            starts[piece->owners[i] + 2]++;
            classes[piece->owners[i]] = piece->classes[i];
        }
    for (int owner = 0; owner < piece->owner_count; owner++)
        starts[owner + 2] += starts[owner + 1];
    int *pixels = WS_TRY_ALLOC(
        ws_region_alloc(&t->memory, (size_t)starts[piece->owner_count + 1] + 1, sizeof *pixels), err);
    for (int i = first; i < end; i++)
        if (piece->owners[i] >= 0)
            pixels[starts[piece->owners[i] + 1]++] =
                (piece->top_row - i / piece->width) * t->width + piece->left + i % piece->width;
    for (int owner = 0; owner < piece->owner_count; owner++) {
        ws_true_plant plant = {.class = classes[owner],
                               .pixels = pixels + starts[owner],
                               .count = starts[owner + 1] - starts[owner]};
        if (plant.count == 0)
            continue;
        WS_TRY(measure(t, &plant, err));
        if (!WS_APPEND(&t->memory, t->plants, t->plant_count, plant))
            return WS_FAIL_MEMORY(err);
    }
    return WS_OK;
}

static int by_end(const void *a, const void *b)
{
    const ws_true_plant *p = a, *q = b;
    return p->end_row != q->end_row ? p->end_row - q->end_row : p->centre - q->centre;
}

void ws_terrain_sort_plants(ws_terrain *terrain)
{
    if (terrain->plant_count > 0)
        qsort(terrain->plants, (size_t)terrain->plant_count, sizeof *terrain->plants, by_end);
}
