/* From a mosaic to a weed map and a prescription. */
#ifndef WS_GEO_MAP_H
#define WS_GEO_MAP_H

#include "geo/tiles/scan.h"

typedef struct ws_map_options {
    const char *mosaic, *plots; /* paths; `plots` may be NULL */
    int bands[3];               /* as for ws_mosaic_colours_choose */
    ws_spray_rule rule;
    double l_per_ha;     /* 0 for on and off */
    const char *product; /* its name, or NULL */
    ws_scan_options scan;
} ws_map_options;

/* Start with {0}. It must not move once it is open. */
typedef struct ws_field_map {
    ws_map_options options;
    ws_mosaic mosaic;
    ws_tiling tiling;
    ws_spray_grid grid;
    ws_plots plots;

    /* What making it leaves on the leader. */
    ws_ground_tally total;
    int64_t zone_cells[WS_ZONE_COUNT]; /* the ground that was seen in each, in the network's cells */
    int polygons;
    ws_image overview;
    uint8_t *overview_plants; /* for each of its pixels, a bit for each verdict of a plant there */
} ws_field_map;

/* Reads and checks all but the pixels. Borrows what `options` points to. The caller frees `map`, on failure
 * too. */
ws_status ws_map_open(const ws_map_options *options, ws_field_map *map, ws_error *err);
void ws_map_free(ws_field_map *map);

/* Every rank calls this. The leader writes all of a map's files but the report into `folder`. */
ws_status ws_map_make(ws_field_map *map, const char *folder, ws_error *err);

static inline double ws_map_ground_m2(const ws_field_map *map)
{
    return map->tiling.cell_m2 * (double)map->total.cells[WS_GROUND_SEEN];
}

/* Of the ground. That of WS_ZONE_CLEAN is the saving: what is left for doubt is not counted in it. */
static inline double ws_map_zone_percent(const ws_field_map *map, ws_zone zone)
{
    return 100 * (double)map->zone_cells[zone] / (double)map->total.cells[WS_GROUND_SEEN];
}

/* The width of the smallest weed that can be seen, and that of a seedling. */
double ws_map_least_weed_mm(const ws_field_map *map);
enum { WS_SEEDLING_MM = 15 };

#endif
