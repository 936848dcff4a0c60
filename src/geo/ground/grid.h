/* The cells that are sprayed or not. Their sides run north and east, as ISO 11783-10 requires, so every file
 * of a map has the same cells. A place in the grid counts cells from its south-west corner. */
#ifndef WS_GEO_GROUND_GRID_H
#define WS_GEO_GROUND_GRID_H

#include "geo/ground/mosaic.h"
#include "geo/ground/tally.h"

enum { WS_MAX_GRID_CELLS = 4000000 };

typedef struct ws_spray_rule {
    double cell_m, buffer_m;
    double least_cover_percent; /* a cell with less to treat is left */
    bool spray_unsure;          /* unsure plants count as weeds */
} ws_spray_rule;

typedef enum ws_zone {
    WS_ZONE_NO_DATA,
    WS_ZONE_CLEAN,  /* or with less than the least cover */
    WS_ZONE_UNSURE, /* not sprayed, though it has unsure plants */
    WS_ZONE_SPRAY,
    WS_ZONE_COUNT
} ws_zone;

/* "no data", "clean", "unsure" or "spray". */
const char *ws_zone_name(ws_zone zone);

/* Start with {0}. */
typedef struct ws_grid_cell {
    ws_ground_tally tally;
    /* How far what is to be sprayed reaches to the east, north, west and south, in 255ths of the cell from
     * its opposite side. Zeros if there is nothing. */
    uint8_t reach[4];
    ws_zone zone;
} ws_grid_cell;

/* Marks a place to be sprayed, in parts of the cell from its south-west corner. */
void ws_grid_cell_mark(ws_grid_cell *cell, double east, double north);
void ws_grid_cell_join(ws_grid_cell *cell, const ws_grid_cell *more);

typedef struct ws_spray_grid {
    ws_spray_rule rule;
    ws_geo_point south_west, step; /* in degrees */
    int columns, rows;
    ws_grid_cell *cells; /* row by row from the south; only after ws_grid_allocate */
} ws_spray_grid;

/* Lays the grid over the whole mosaic. */
ws_status ws_grid_plan(ws_mosaic *mosaic, const ws_spray_rule *rule, ws_spray_grid *grid, ws_error *err);
ws_status ws_grid_allocate(ws_spray_grid *grid, ws_error *err);
void ws_grid_free(ws_spray_grid *grid);

/* From a map that gives degrees, one that gives places in the grid. */
ws_geo_affine ws_grid_places(const ws_spray_grid *grid, const ws_geo_affine *to_degrees);
ws_geo_point ws_grid_degrees(const ws_spray_grid *grid, double column, double row);
/* The nearest to a place. */
ws_grid_cell *ws_grid_cell_at(const ws_spray_grid *grid, ws_geo_point place);

/* Gives each cell its zone, and adds up the ground that was seen in each. */
ws_status ws_grid_decide(ws_spray_grid *grid, int64_t seen[WS_ZONE_COUNT], ws_error *err);

#endif
