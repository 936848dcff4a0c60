/* Feeds frames of one format and size to a network: resized, padded and, if need be, tile by tile. */
#ifndef WS_VISION_MODEL_TILER_H
#define WS_VISION_MODEL_TILER_H

#include "base/memory.h"
#include "image/resample.h"
#include "runtime/session.h"
#include "vision/model/input_layout.h"

typedef struct ws_tiler {
    ws_layout layout;
    ws_pool *pool;
    ws_resampler *resampler;
    /* Only with tiles: the resized rows under one row of them. */
    uint8_t *band;
    size_t band_stride;
    int band_top;
} ws_tiler;

/* Plans for frames that are `like` this one. Borrows the pool. The caller frees `tiler`, on failure too. */
ws_status ws_tiler_create(const ws_layout *layout, const ws_frame *like, ws_pool *pool, ws_isa isa,
                          ws_tiler *tiler, ws_error *err);
void ws_tiler_free(ws_tiler *tiler);

/* Runs the network on the tile that starts at `left` and `top`, with ws_session_run_pixels(.., row, rows). */
typedef void ws_tile_fn(void *context, int left, int top, ws_pixel_row_fn *row, void *rows);
/* Goes over the tiles in reading order. Allocates nothing. */
void ws_tiler_run(ws_tiler *tiler, const ws_frame *frame, ws_tile_fn *tile, void *context);

/* A picture in memory as the source of ws_session_run_pixels. */
typedef struct ws_rgbx_rows {
    const uint8_t *first;
    size_t stride, row_bytes;
} ws_rgbx_rows;

/* A ws_pixel_row_fn whose context is a ws_rgbx_rows. */
void ws_rgbx_rows_copy(void *rows, int y, uint8_t *rgbx, int worker);

#endif
