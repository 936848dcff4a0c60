#include "geo/ground/plots.h"

void ws_plots_free(ws_plots *plots)
{
    ws_region_free(&plots->memory);
    *plots = (ws_plots){0};
}

bool ws_plot_near(const ws_plot *plot, ws_pixel_box box)
{
    return plot->high.x > box.left && plot->low.x < box.left + box.width && plot->high.y > box.top &&
           plot->low.y < box.top + box.height;
}

/* Calls `cross` for each side that crosses the height `y`. */
static inline void each_crossing(const ws_plot *plot, double y, void (*cross)(void *context, double x),
                                 void *context)
{
    for (int ring = 0, first = 0; ring < plot->ring_count; first = plot->ring_ends[ring++])
        for (int i = first, before = plot->ring_ends[ring] - 1; i < plot->ring_ends[ring]; before = i++) {
            const ws_geo_point a = plot->corners[before], b = plot->corners[i];
            /* From the top, so that two plots with a side in common agree on it. */
            const ws_geo_point top = a.y < b.y ? a : b, bottom = a.y < b.y ? b : a;
            if (top.y <= y && y < bottom.y)
                cross(context, top.x + (y - top.y) / (bottom.y - top.y) * (bottom.x - top.x));
        }
}

typedef struct plot_probe {
    double x;
    bool inside;
} plot_probe;

static void pass_side(void *context, double x)
{
    plot_probe *probe = context;
    probe->inside ^= x <= probe->x;
}

bool ws_plot_holds(const ws_plot *plot, ws_geo_point place)
{
    plot_probe probe = {place.x, false};
    if (place.x >= plot->low.x && place.x <= plot->high.x && place.y >= plot->low.y &&
        place.y <= plot->high.y)
        each_crossing(plot, place.y, pass_side, &probe);
    return probe.inside;
}

static void list_crossing(void *next, double x)
{
    *(*(double **)next)++ = x;
}

static int compare_places(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int ws_plot_crossings(const ws_plot *plot, double y, double *xs)
{
    double *end = xs;
    each_crossing(plot, y, list_crossing, (void *)&end);
    qsort(xs, (size_t)(end - xs), sizeof *xs, compare_places);
    return (int)(end - xs);
}
