/* What is known of the ground under the machine, in square cells that lie still while it moves and turns. The
 * map is made of tiles, and the oldest tile is reused for new ground, so its memory is fixed. */
#ifndef WS_CONTROL_MAP_GROUND_MAP_H
#define WS_CONTROL_MAP_GROUND_MAP_H

#include "base/error.h"
#include "control/geometry/camera_model.h"

enum {
    WS_CELL_GUARDED = 1, /* crop may stand here: tools keep the margin from it */
    WS_CELL_DECIDED = 2, /* part of a plant that has been decided on */
    WS_CELL_TREATED = 4,
    WS_CELL_SPECK = 8 /* may be a seedling: treated, but too uncertain to be counted as a weed */
};

/* Zeros are ground that has not been seen. */
typedef struct ws_cell {
    uint8_t sightings;
    uint8_t crop, weed; /* probabilities, of 255: the highest for crop, and the mean for weed */
    uint8_t flags;
    uint16_t target; /* the weed to treat here, as its place in the roster; 0 for none */
} ws_cell;

typedef struct ws_ground_map ws_ground_map;

/* For a machine whose views and tools span `span_mm` at most, and need `area_mm2` remembered. */
ws_status ws_ground_map_create(double cell_mm, double span_mm, double area_mm2, ws_ground_map **map,
                               ws_error *err);
void ws_ground_map_free(ws_ground_map *map);
void ws_ground_map_clear(ws_ground_map *map);
double ws_ground_map_cell_mm(const ws_ground_map *map);

/* A cell's middle lies at its column and row times the size of a cell. */
typedef struct ws_cell_index {
    int64_t column, row;
} ws_cell_index;

ws_cell_index ws_ground_map_index(const ws_ground_map *map, ws_xy place);
/* NULL where the map has no tile. */
ws_cell *ws_ground_map_cell(const ws_ground_map *map, ws_cell_index index);

/* Visits, in runs, each cell whose middle lies in a box that is given in the frame of a pose:
 *     for (ws_map_walk w = ws_map_walk_over(...); ws_map_walk_next(&w);) */
typedef struct ws_map_walk {
    ws_cell *cells; /* NULL for a run without a tile */
    int count;
    ws_cell_index index; /* of the run's first cell */
    ws_xy at, step;      /* that cell's middle and the way to the next, in the pose's frame */

    ws_ground_map *map;
    ws_pose pose;
    ws_ground_box box;
    bool grow;
    int64_t last_row, last_column;
} ws_map_walk;

/* With `grow`, missing tiles are added. */
ws_map_walk ws_map_walk_over(ws_ground_map *map, ws_pose pose, ws_ground_box box, bool grow);
bool ws_map_walk_next(ws_map_walk *walk);

static inline ws_xy ws_map_walk_place(const ws_map_walk *walk, int i)
{
    return (ws_xy){walk->at.x + i * walk->step.x, walk->at.y + i * walk->step.y};
}

/* Sets `flags` on every cell in the box. */
void ws_ground_map_flag(ws_ground_map *map, ws_pose pose, ws_ground_box box, uint8_t flags);

#endif
