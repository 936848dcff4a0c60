/* Painting outlines. COCO's rule for a polygon is to draw its edges on a grid five times as fine, and to note
 * where they pass the middle of each column of pixels. Scores are comparable only if the rounding is the
 * same. */
#include "data/formats/outline.h"

#include <math.h>
#include <stdlib.h>

#include "base/num.h"

enum { FINE = 5 };

typedef struct outline_canvas {
    int width, height; /* of the image */
    ws_cutout window;
    uint8_t value;
} outline_canvas;

/* A line on the fine grid, in whole steps along its longer axis. */
typedef struct edge {
    int x, y, steps;
    double slope;
    bool steep;
} edge;

static int fine(double coordinate)
{
    return (int)(FINE * fmax(-WS_MAX_COORDINATE, fmin(coordinate, WS_MAX_COORDINATE)) + 0.5);
}

static edge edge_of(const ws_polygon *polygon, int index)
{
    const double *a = polygon->xy + 2 * index, *b = polygon->xy + 2 * ((index + 1) % polygon->count);
    const int dx = fine(b[0]) - fine(a[0]), dy = fine(b[1]) - fine(a[1]);
    const bool steep = abs(dx) < abs(dy);
    const int along = steep ? dy : dx, across = steep ? dx : dy;
    const double *start = along < 0 ? b : a;
    return (edge){fine(start[0]), fine(start[1]), abs(along), along ? (double)across / along : 0, steep};
}

static int x_at(const edge *e, int step)
{
    return e->steep ? (int)(e->x + e->slope * step + 0.5) : e->x + step;
}

static int y_at(const edge *e, int step)
{
    return e->steep ? e->y + step : (int)(e->y + e->slope * step + 0.5);
}

/* The columns whose middles the edge passes: from *first up to *end. */
static void columns_passed(const edge *e, int width, int *first, int *end)
{
    const int a = x_at(e, 0), b = x_at(e, e->steps);
    *first = ws_clamp((ws_min(a, b) + FINE / 2) / FINE, 0, width);
    *end = ws_clamp((ws_max(a, b) + FINE / 2) / FINE, 0, width);
}

/* The first row below the edge in a column that it passes. */
static int row_passed(const edge *e, int column, int height)
{
    const int middle = FINE * column + FINE / 2;
    const bool starts_left = x_at(e, 0) <= middle;
    int before = 0, after = e->steps;
    while (after - before > 1) {
        const int step = (before + after) / 2;
        *((x_at(e, step) <= middle) == starts_left ? &before : &after) = step;
    }
    return ws_clamp((ws_min(y_at(e, before), y_at(e, after)) + FINE / 2) / FINE, 0, height);
}

static int compare_positions(const void *a, const void *b)
{
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static void paint_stretch(const outline_canvas *c, uint32_t start, uint32_t end)
{
    const ws_cutout w = c->window;
    const int length = (int)(end - start);
    /* `top` is where the stretch starts, counted from the top of column x. */
    for (int x = (int)(start / (uint32_t)c->height), top = (int)(start % (uint32_t)c->height);
         x < w.left + w.width && top + length > 0; x++, top -= c->height) {
        const int bottom = x < w.left ? 0 : ws_min(top + length, w.top + w.height);
        for (int y = ws_max(top, w.top); y < bottom; y++)
            w.pixels[(size_t)(y - w.top) * (size_t)w.width + (size_t)(x - w.left)] = c->value;
    }
}

static ws_status paint_polygon(const outline_canvas *c, const ws_polygon *polygon, ws_error *err)
{
    uint64_t total = 0;
    int first = 0, end = 0;
    for (int i = 0; i < polygon->count; i++) {
        const edge e = edge_of(polygon, i);
        columns_passed(&e, c->width, &first, &end);
        total += (uint64_t)(end - first);
    }
    uint32_t *crossings = total < WS_MAX_PIXELS ? malloc(((size_t)total + 1) * sizeof *crossings) : NULL;
    if (!crossings)
        return WS_FAIL_MEMORY(err);
    size_t count = 0;
    for (int i = 0; i < polygon->count; i++) {
        const edge e = edge_of(polygon, i);
        for (columns_passed(&e, c->width, &first, &end); first < end; first++)
            crossings[count++] = (uint32_t)(first * c->height + row_passed(&e, first, c->height));
    }
    qsort(crossings, count, sizeof *crossings, compare_positions);
    for (size_t i = 0; i + 1 < count; i += 2)
        paint_stretch(c, crossings[i], crossings[i + 1]);
    free(crossings);
    return WS_OK;
}

ws_status ws_outline_paint_cutout(const ws_outline *outline, int width, int height, uint8_t value,
                                  ws_cutout window, ws_error *err)
{
    WS_TRY(ws_size_check(width, height, err));
    const outline_canvas c = {width, height, window, value};
    for (int i = 0; i < outline->polygon_count; i++)
        WS_TRY(paint_polygon(&c, &outline->polygons[i], err));
    uint32_t position = 0;
    for (int i = 0; i < outline->run_count; position += outline->runs[i++])
        if (i % 2 == 1)
            paint_stretch(&c, position, position + outline->runs[i]);
    return WS_OK;
}

ws_status ws_outline_paint(const ws_outline *outline, int width, int height, uint8_t value, uint8_t *pixels,
                           ws_error *err)
{
    return ws_outline_paint_cutout(outline, width, height, value, (ws_cutout){pixels, 0, 0, width, height},
                                   err);
}

typedef struct bounds {
    double left, top, right, bottom;
} bounds;

static void include(bounds *b, double x, double y)
{
    *b = (bounds){fmin(b->left, x), fmin(b->top, y), fmax(b->right, x), fmax(b->bottom, y)};
}

static double measure_polygon(const ws_polygon *polygon, bounds *b)
{
    double twice = 0;
    for (int i = 0; i < polygon->count; i++) {
        const double *from = polygon->xy + 2 * i, *to = polygon->xy + 2 * ((i + 1) % polygon->count);
        include(b, from[0], from[1]);
        twice += from[0] * to[1] - to[0] * from[1];
    }
    return fabs(twice) / 2;
}

double ws_outline_measure(const ws_outline *outline, int height, ws_annotation *box)
{
    bounds b = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    double area = 0;
    for (int i = 0; i < outline->polygon_count; i++)
        area += measure_polygon(&outline->polygons[i], &b);
    int start = 0;
    for (int i = 0; i < outline->run_count; start += (int)outline->runs[i++]) {
        if (i % 2 == 0 || outline->runs[i] == 0)
            continue;
        const int last = start + (int)outline->runs[i] - 1, left = start / height, right = last / height;
        include(&b, left, left == right ? start % height : 0);
        include(&b, right + 1, left == right ? last % height + 1 : height);
        area += outline->runs[i];
    }
    if (b.left > b.right)
        b = (bounds){0};
    box->x = b.left;
    box->y = b.top;
    box->width = b.right - b.left;
    box->height = b.bottom - b.top;
    return area;
}

static bool add_run(ws_run_builder *builder, uint32_t end, ws_region *memory)
{
    const uint32_t length = end - builder->end;
    builder->end = end;
    return WS_APPEND(memory, builder->runs, builder->count, length);
}

bool ws_runs_add(ws_run_builder *builder, uint32_t start, uint32_t end, ws_region *memory)
{
    if (builder->count == 0 || start > builder->end)
        return add_run(builder, start, memory) && add_run(builder, end, memory);
    builder->runs[builder->count - 1] += end - builder->end;
    builder->end = end;
    return true;
}

bool ws_runs_finish(ws_run_builder *builder, uint32_t pixels, ws_region *memory, ws_outline *outline)
{
    if (builder->end < pixels && !add_run(builder, pixels, memory))
        return false;
    *outline = (ws_outline){.runs = builder->runs, .run_count = builder->count};
    return true;
}

ws_status ws_annotation_from_pixels(ws_annotation *plant, const uint8_t *pixels, int width, int height,
                                    uint8_t value, ws_region *memory, ws_error *err)
{
    WS_TRY(ws_size_check(width, height, err));
    ws_run_builder builder = {0};
    uint32_t position = 0;
    for (size_t x = 0; x < (size_t)width; x++)
        for (size_t y = 0; y < (size_t)height; y++, position++)
            if (pixels[y * (size_t)width + x] == value &&
                !ws_runs_add(&builder, position, position + 1, memory))
                return WS_FAIL_MEMORY(err);
    if (!ws_runs_finish(&builder, position, memory, &plant->outline))
        return WS_FAIL_MEMORY(err);
    plant->area = ws_outline_measure(&plant->outline, height, plant);
    return WS_OK;
}
