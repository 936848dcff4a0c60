#include <math.h>
#include <string.h>

#include "base/num.h"
#include "sim/field.h"
#include "sim/terrain.h"

/* The field is painted in pieces, with enough around each to hold the whole of its plants. */
enum { MOST_PIXELS = 12 * 1000 * 1000, PIECE_PIXELS = 1500 * 1000, PLANT_REACH_MM = 120 };

static ws_status add_piece(ws_terrain *t, uint64_t seed, int first_row, int end_row, ws_field_scene *scene,
                           ws_error *err)
{
    const double scale = t->mm_per_pixel;
    const int extra = (int)(PLANT_REACH_MM / scale), top_row = end_row + extra - 1;
    /* The field's y runs down its pictures, against the machine's. */
    const ws_field_view view = {
        seed,     -t->width * scale / 2,          -(top_row + 1) * scale, (float)scale,
        t->width, end_row - first_row + 2 * extra};
    WS_TRY(ws_field_render(&view, 0, scene, err));
    for (int row = first_row; row < end_row; row++) {
        const int from = (top_row - row) * t->width, to = row * t->width;
        memcpy(t->colours + to, ws_image_row(&scene->picture, top_row - row), 4 * (size_t)t->width);
        memcpy(t->classes + to, scene->mask.pixels + from, (size_t)t->width);
        for (int x = 0; x < t->width; x++)
            t->heights_mm[to + x] =
                t->classes[to + x] ? (uint8_t)ws_clamp((int)scene->heights_mm[from + x], 1, 255) : 0;
    }
    for (int i = 0; i < view.width * view.height; i++) {
        const double stem_row = scene->owners[i] < 0 ? 0 : -scene->plants[scene->owners[i]].y_mm / scale;
        if ((stem_row < first_row && first_row > 0) || (stem_row >= end_row && end_row < t->rows))
            scene->owners[i] = -1;
    }
    const ws_terrain_piece piece = {view.width,    view.height,       0, top_row, scene->mask.pixels,
                                    scene->owners, scene->plant_count};
    return ws_terrain_add_plants(t, &piece, err);
}

/* A slanting view shows some of the ground under the leaves, which is borrowed from further along the row. */
static void lay_soil(const ws_terrain *t)
{
    enum { LEAP_ROWS = 61, TRIES = 32 };
    const int count = t->width * t->rows;
    for (int i = 0; i < count; i++) {
        int from = i;
        for (int try = 0; try < TRIES && t->classes[from] != WS_MASK_SOIL; try++)
            from = (from + LEAP_ROWS * t->width + LEAP_ROWS / 3) % count;
        t->soil[i] = t->colours[from];
    }
}

ws_status ws_terrain_generate(const ws_terrain_request *request, ws_terrain *t, ws_error *err)
{
    const double scale = request->mm_per_pixel, width = ceil(request->width_mm / scale);
    const double rows =
        fmax(fmin(request->length_mm / scale, MOST_PIXELS / width), WS_TERRAIN_SHORTEST_MM / scale);
    *t = (ws_terrain){.width = (int)width, .rows = (int)ceil(rows), .mm_per_pixel = scale, .synthetic = true};
    WS_TRY(ws_terrain_reserve(t, true, err));
    const int piece_rows = ws_max(PIECE_PIXELS / t->width, 256);
    WS_SCOPED(ws_field_scene_free) ws_field_scene scene = {0};
    for (int row = 0; row < t->rows; row += piece_rows)
        WS_TRY(add_piece(t, request->seed, row, ws_min(row + piece_rows, t->rows), &scene, err));
    lay_soil(t);
    ws_terrain_sort_plants(t);
    return WS_OK;
}
