/* The pixels under a few neighbouring tiles of one row. It moves down the mosaic, and keeps what the next row
 * needs, so that each block of the file is decoded once. */
#ifndef WS_GEO_TILES_STRIPE_H
#define WS_GEO_TILES_STRIPE_H

#include "geo/tiles/tiling.h"

/* Start with {0}. */
typedef struct ws_stripe {
    ws_pixel_box box; /* what it holds */
    uint8_t *rgbx;
    size_t capacity;
} ws_stripe;

/* How many tiles wide a stripe should be. */
int ws_stripe_tiles(const ws_mosaic *mosaic, const ws_tiling *tiling, int threads);

/* Makes it hold `box`. */
ws_status ws_stripe_move(ws_stripe *stripe, ws_mosaic *mosaic, ws_pixel_box box, ws_pool *pool,
                         ws_error *err);
/* Borrows a part of that. */
ws_frame ws_stripe_part(const ws_stripe *stripe, ws_pixel_box box);
void ws_stripe_free(ws_stripe *stripe);

#endif
