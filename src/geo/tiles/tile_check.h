/* Whether the model knows the ground in a tile. Its record is of photos, so parts of the tile that are as
 * large as those vote. Only ground with data is shown. */
#ifndef WS_GEO_TILES_TILE_CHECK_H
#define WS_GEO_TILES_TILE_CHECK_H

#include "geo/tiles/tiling.h"
#include "image/image.h"
#include "vision/model/known_fields.h"

/* Start with {0}. */
typedef struct ws_tile_check {
    const ws_tiling *tiling;
    ws_recogniser recogniser;
    int side;          /* of a part, in cells */
    uint16_t *squares; /* for each cell, the side of the largest square of data that ends in it */
    ws_image patchwork;
} ws_tile_check;

/* A part's side is `photo_sides` times the working size. Borrows `tiling` and `model`. The caller frees
 * `check`, on failure too. */
ws_status ws_tile_check_init(ws_tile_check *check, const ws_tiling *tiling, const ws_model *model,
                             double photo_sides, ws_error *err);
void ws_tile_check_free(ws_tile_check *check);

/* `seen` is the tile with its margins at the network's scale, and `has_data` has a byte for each cell. */
bool ws_tile_is_familiar(ws_tile_check *check, const ws_frame *seen, const uint8_t *has_data);

#endif
