#include "vision/model/tiler.h"

#include <stdlib.h>
#include <string.h>

enum { RGBX_BYTES = 4, ROW_SLACK_BYTES = 64, LETTERBOX_GREY = 114 };

ws_status ws_tiler_create(const ws_layout *layout, const ws_frame *like, ws_pool *pool, ws_isa isa,
                          ws_tiler *tiler, ws_error *err)
{
    *tiler = (ws_tiler){.layout = *layout, .pool = pool};
    if (ws_layout_tiled(layout)) {
        tiler->band_stride = (size_t)layout->x.padded * RGBX_BYTES + ROW_SLACK_BYTES;
        tiler->band = calloc((size_t)layout->y.tile, tiler->band_stride);
        if (!tiler->band)
            return WS_FAIL_MEMORY(err);
    }
    const ws_resample_options resizing = {.width = layout->x.size,
                                          .height = layout->y.size,
                                          .padded_width = layout->on_grey ? 0 : layout->x.padded,
                                          .padded_height = layout->y.padded,
                                          .workers = ws_pool_threads(pool),
                                          .isa = isa};
    return ws_resampler_create(like, &resizing, &tiler->resampler, err);
}

void ws_tiler_free(ws_tiler *tiler)
{
    ws_resampler_free(tiler->resampler);
    free(tiler->band);
    *tiler = (ws_tiler){0};
}

void ws_rgbx_rows_copy(void *rows, int y, uint8_t *rgbx, int worker)
{
    (void)worker;
    const ws_rgbx_rows *from = rows;
    memcpy(rgbx, from->first + (size_t)y * from->stride, from->row_bytes);
}

static void resize_band_row(void *context, int row, int worker)
{
    const ws_tiler *tiler = context;
    ws_resampler_row(tiler->resampler, tiler->band_top + row, tiler->band + (size_t)row * tiler->band_stride,
                     worker);
}

static void row_on_grey(void *context, int y, uint8_t *rgbx, int worker)
{
    const ws_tiler *tiler = context;
    const ws_axis *across = &tiler->layout.x, *down = &tiler->layout.y;
    const bool inside = y >= down->start && y < down->start + down->size;
    const size_t first = (size_t)across->start * RGBX_BYTES,
                 end = first + (inside ? (size_t)across->size * RGBX_BYTES : 0);
    if (inside)
        ws_resampler_row(tiler->resampler, y - down->start, rgbx + first, worker);
    memset(rgbx, LETTERBOX_GREY, first);
    memset(rgbx + end, LETTERBOX_GREY, (size_t)across->padded * RGBX_BYTES - end);
}

void ws_tiler_run(ws_tiler *tiler, const ws_frame *frame, ws_tile_fn *tile, void *context)
{
    const ws_layout *layout = &tiler->layout;
    ws_resampler_bind(tiler->resampler, frame);
    if (layout->on_grey) {
        tile(context, 0, 0, row_on_grey, tiler);
        return;
    }
    if (!ws_layout_tiled(layout)) {
        tile(context, 0, 0, ws_resampler_row, tiler->resampler);
        return;
    }
    for (int down = 0; down < layout->y.tile_count; down++) {
        tiler->band_top = ws_tile_start(&layout->y, down);
        ws_pool_run(tiler->pool, layout->y.tile, resize_band_row, tiler);
        for (int across = 0; across < layout->x.tile_count; across++) {
            const int left = ws_tile_start(&layout->x, across);
            ws_rgbx_rows rows = {tiler->band + (size_t)left * RGBX_BYTES, tiler->band_stride,
                                 (size_t)layout->x.tile * RGBX_BYTES};
            tile(context, left, tiler->band_top, ws_rgbx_rows_copy, &rows);
        }
    }
}
