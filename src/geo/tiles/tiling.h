/* How a mosaic is cut into tiles. The network sees each tile with a margin of its neighbours, and all tiles
 * start on multiples of its stride, so its cells form one lattice over the whole mosaic. */
#ifndef WS_GEO_TILES_TILING_H
#define WS_GEO_TILES_TILING_H

#include <weedsight/model.h>

#include "geo/ground/mosaic.h"

enum { WS_MAX_TILES = 1000000, WS_OVERVIEW_SIDE = 1000 };

/* A length along one direction of a tile. */
typedef struct ws_tile_span {
    int own, margin, seen; /* `seen` is `own` with both margins */
} ws_tile_span;

typedef struct ws_tiling_axis {
    ws_tile_span pixels; /* of the mosaic; `own` is a multiple of 16, as TIFF's tiles must be */
    ws_tile_span cells;  /* of the network's answer */
    int count;
} ws_tiling_axis;

typedef struct ws_tiling {
    ws_tiling_axis x, y;
    int cell_px; /* a cell's side, in the network's pixels */
    double cell_m2;
    bool light;        /* the network needs so little memory that it takes a tile in one piece */
    int overview_step; /* of the mosaic's pixels to one of its small picture */
} ws_tiling;

ws_status ws_tiling_plan(const ws_mosaic *mosaic, const ws_model *model, ws_tiling *tiling, ws_error *err);

/* Tiles are numbered row by row. Those at the right and the bottom reach beyond the mosaic. */
ws_pixel_box ws_tile_own(const ws_tiling *tiling, int tile);
ws_pixel_box ws_tile_seen(const ws_tiling *tiling, int tile);

#endif
