#include "geo/tiles/stripe.h"

#include <string.h>

#include "base/memory.h"
#include "base/num.h"
#include "image/image.h"

/* A file in strips is decoded across its whole width for each stripe, so its stripes are as wide as memory
 * allows. In a tiled file they need only keep the threads busy. */
enum { TILED_BYTES = 100 << 20, STRIPPED_BYTES = 256 << 20, TILES_A_THREAD = 2, TALLEST_BLOCK = 1024 };

static int block_rows(const ws_mosaic *mosaic)
{
    return mosaic->block_height <= TALLEST_BLOCK ? mosaic->block_height : 1;
}

int ws_stripe_tiles(const ws_mosaic *mosaic, const ws_tiling *tiling, int threads)
{
    const int64_t bytes = mosaic->block_width >= mosaic->width ? STRIPPED_BYTES : TILED_BYTES;
    const int64_t tile_bytes =
        4 * (int64_t)tiling->x.pixels.own * (tiling->y.pixels.seen + block_rows(mosaic));
    const int most = ws_max((int)(bytes / tile_bytes), TILES_A_THREAD * threads);
    const int even = ws_div_up(tiling->x.count, ws_div_up(tiling->x.count, most));
    return ws_min(ws_div_up(even, threads) * threads, tiling->x.count);
}

ws_status ws_stripe_move(ws_stripe *stripe, ws_mosaic *mosaic, ws_pixel_box box, ws_pool *pool, ws_error *err)
{
    const ws_pixel_box held = stripe->box;
    const int rows = block_rows(mosaic), held_end = held.top + held.height;
    const size_t stride = 4 * (size_t)box.width;
    const size_t bytes = stride * (size_t)(box.height + rows) + WS_IMAGE_SPARE_BYTES;
    const bool follows = box.left == held.left && box.width == held.width && box.top >= held.top;
    const int kept = follows && bytes <= stripe->capacity ? ws_max(held_end - box.top, 0) : 0;
    if (bytes > stripe->capacity) {
        ws_stripe_free(stripe);
        stripe->rgbx = WS_TRY_ALLOC(malloc(bytes), err);
        stripe->capacity = bytes;
    }
    if (kept > 0)
        memmove(stripe->rgbx, stripe->rgbx + stride * (size_t)(box.top - held.top), stride * (size_t)kept);
    box.height = ws_div_up(box.top + box.height, rows) * rows - box.top;
    stripe->box = (ws_pixel_box){0};
    if (box.height > kept)
        WS_TRY(ws_mosaic_read(mosaic, (ws_pixel_box){box.left, box.top + kept, box.width, box.height - kept},
                              pool, stripe->rgbx + stride * (size_t)kept, stride, err));
    stripe->box = box;
    return WS_OK;
}

ws_frame ws_stripe_part(const ws_stripe *stripe, ws_pixel_box box)
{
    const size_t stride = 4 * (size_t)stripe->box.width;
    const size_t start =
        stride * (size_t)(box.top - stripe->box.top) + 4 * (size_t)(box.left - stripe->box.left);
    return (ws_frame){WS_PIXEL_RGBX, box.width, box.height, {stripe->rgbx + start}, {stride}, false, false};
}

void ws_stripe_free(ws_stripe *stripe)
{
    free(stripe->rgbx);
    *stripe = (ws_stripe){0};
}
