/* Turning an outline into one polygon, for the formats that have nothing else. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "data/formats/outline.h"

enum { INSIDE = 1, TOP_TRACED = 2 };

/* The part of the image that the outline's box covers. */
typedef struct tracer {
    uint8_t *pixels;
    int left, top, width, height;
    ws_polygon *polygon;
    ws_region *memory;
} tracer;

static bool inside(const tracer *t, int x, int y)
{
    return x >= 0 && y >= 0 && x < t->width && y < t->height && t->pixels[(size_t)y * t->width + x];
}

static bool add_point(const tracer *t, double x, double y)
{
    ws_polygon *polygon = t->polygon;
    polygon->xy = ws_region_extend(t->memory, polygon->xy, polygon->count, 2 * sizeof *polygon->xy);
    if (!polygon->xy)
        return false;
    polygon->xy[2 * polygon->count] = x;
    polygon->xy[2 * polygon->count++ + 1] = y;
    return true;
}

/* Walks along pixels' edges with the plant on the right, from the top left corner of a pixel that has none
 * above it, and back to there. */
static bool trace_ring(const tracer *t, int start_x, int start_y)
{
    int x = start_x, y = start_y, dx = 1, dy = 0;
    bool ok = add_point(t, t->left + x, t->top + y);
    do {
        if (dx == 1)
            t->pixels[(size_t)y * t->width + x] |= TOP_TRACED;
        x += dx;
        y += dy;
        const bool ahead_right = inside(t, x + (dx - dy - 1) / 2, y + (dy + dx - 1) / 2);
        const bool ahead_left = inside(t, x + (dx + dy - 1) / 2, y + (dy - dx - 1) / 2);
        if (ahead_right && !ahead_left)
            continue;
        const int turn = ahead_right ? -1 : 1, old_dx = dx;
        dx = -turn * dy;
        dy = turn * old_dx;
        ok = ok && add_point(t, t->left + x, t->top + y);
    } while (x != start_x || y != start_y || dx != 1);
    return ok;
}

/* A bridge that is walked there and back encloses nothing. Other tools draw it as a line, though, so each
 * ring hangs from the nearest point so far. */
static void hang_ring(ws_polygon *polygon, int first, double *spare)
{
    enum { MOST_SEARCHED = 4096 };
    double *xy = polygon->xy;
    int nearest = first - 1;
    for (int i = ws_max(first - MOST_SEARCHED, 0); i < first; i++)
        if (hypot(xy[2 * i] - xy[2 * first], xy[2 * i + 1] - xy[2 * first + 1]) <
            hypot(xy[2 * nearest] - xy[2 * first], xy[2 * nearest + 1] - xy[2 * first + 1]))
            nearest = i;
    /* The last point is room for the second copy of the nearest one. */
    const size_t point = 2 * sizeof *xy, ring = (size_t)(polygon->count - 1 - first);
    const size_t tail = (size_t)(first - nearest);
    memcpy(spare, xy + 2 * nearest, tail * point);
    memmove(xy + 2 * (nearest + 1), xy + 2 * first, ring * point);
    memcpy(xy + 2 * ((size_t)nearest + 1 + ring), spare, tail * point);
}

static bool trace_all(const tracer *t)
{
    for (int y = 0; y < t->height; y++) {
        for (int x = 0; x < t->width; x++) {
            if (t->pixels[(size_t)y * t->width + x] != INSIDE || inside(t, x, y - 1))
                continue;
            const int first = t->polygon->count;
            if (!trace_ring(t, x, y))
                return false;
            if (first == 0)
                continue;
            double *spare = malloc((size_t)first * 2 * sizeof *spare);
            const bool ok = spare && add_point(t, 0, 0);
            if (ok)
                hang_ring(t->polygon, first, spare);
            free(spare);
            if (!ok)
                return false;
        }
    }
    return true;
}

ws_status ws_outline_as_polygon(const ws_outline *outline, int width, int height, ws_region *memory,
                                ws_polygon *polygon, ws_error *err)
{
    *polygon = outline->polygon_count == 1 ? outline->polygons[0] : (ws_polygon){0};
    if (outline->polygon_count == 1)
        return WS_OK;
    ws_annotation box;
    ws_outline_measure(outline, height, &box);
    tracer t = {.left = ws_clamp((int)box.x - 1, 0, width),
                .top = ws_clamp((int)box.y - 1, 0, height),
                .polygon = polygon,
                .memory = memory};
    t.width = ws_clamp((int)(box.x + box.width) + 2, t.left, width) - t.left;
    t.height = ws_clamp((int)(box.y + box.height) + 2, t.top, height) - t.top;
    WS_SCOPED(ws_region_free) ws_region scratch = {0};
    t.pixels = WS_TRY_ALLOC(ws_region_alloc(&scratch, (size_t)t.width, (size_t)t.height), err);
    const ws_cutout window = {t.pixels, t.left, t.top, t.width, t.height};
    WS_TRY(ws_outline_paint_cutout(outline, width, height, INSIDE, window, err));
    bool traced = trace_all(&t);
    /* An outline that covers no pixel still has a place. */
    while (traced && polygon->count < 3)
        traced = add_point(&t, box.x, box.y);
    return traced ? WS_OK : WS_FAIL_MEMORY(err);
}
