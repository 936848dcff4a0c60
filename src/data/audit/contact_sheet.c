/* Small views of a data set's images with their labels, side by side. */
#include "data/audit/audit.h"

#include <math.h>
#include <string.h>

#include "base/num.h"
#include "base/path.h"
#include "image/draw.h"

enum { COLUMNS = 6, MOST_TILES = 48, TILE_WIDTH = 320, TILE_HEIGHT = 240, GAP = 4, PAPER = 32 };

ws_status ws_contact_sheet_begin(const ws_dataset *dataset, ws_image *sheet, ws_error *err)
{
    const int tiles = ws_min(dataset->count, MOST_TILES);
    const int width = GAP + ws_min(tiles, COLUMNS) * (TILE_WIDTH + GAP);
    const int height = GAP + ws_div_up(tiles, COLUMNS) * (TILE_HEIGHT + GAP);
    WS_TRY(ws_image_reserve(sheet, WS_PIXEL_RGBX, width, height, err));
    memset(sheet->pixels, PAPER, 4 * (size_t)width * (size_t)height);
    return WS_OK;
}

static void draw_plants(ws_image *tile, const ws_dataset *dataset, const ws_annotated_image *image)
{
    const float scale = (float)tile->frame.width / (float)ws_max(image->width, 1);
    for (int n = 0; n < image->count; n++) {
        const ws_annotation *plant = &image->plants[n];
        ws_draw_box(
            tile, scale * (float)plant->x, scale * (float)plant->y, scale * (float)plant->width,
            scale * (float)plant->height,
            ws_ink_for(dataset->kinds.categories[plant->category].role == WS_MASK_CROP, plant->category));
    }
}

static ws_status draw_tile(const ws_dataset *dataset, const ws_item *item, const ws_image *picture,
                           const ws_image *mask, ws_image *tile, ws_error *err)
{
    WS_SCOPED(ws_image_free) ws_image classes = {0};
    const double scale =
        fmin((double)TILE_WIDTH / picture->full_width, (double)TILE_HEIGHT / picture->full_height);
    const int width = ws_clamp((int)lround(scale * picture->full_width), 1, TILE_WIDTH);
    const int height = ws_clamp((int)lround(scale * picture->full_height), 1, TILE_HEIGHT);
    WS_TRY(ws_image_reserve(&classes, WS_PIXEL_GREY, width, height, err));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            classes.pixels[y * width + x] =
                mask ? ws_image_row(mask, (2 * y + 1) * mask->frame.height /
                                              (2 * height))[(2 * x + 1) * mask->frame.width / (2 * width)]
                     : WS_MASK_SOIL;
    WS_TRY(ws_mask_overlay(&picture->frame, classes.pixels, width, height, tile, err));
    draw_plants(tile, dataset, item->plants);
    const ws_path caption = ws_path_of("%s %s", item->part->files.role, item->example->stem);
    ws_draw_label(tile, 0, (float)height, caption.text, (ws_ink){PAPER, PAPER, PAPER});
    return WS_OK;
}

ws_status ws_contact_sheet_add(ws_image *sheet, const ws_dataset *dataset, int index, const ws_image *picture,
                               const ws_image *mask, ws_error *err)
{
    const int64_t tiles = ws_min(dataset->count, MOST_TILES);
    const int place = (int)(index * tiles / dataset->count);
    if (index > 0 && (index - 1) * tiles / dataset->count == place)
        return WS_OK;
    WS_SCOPED(ws_image_free) ws_image tile = {0};
    WS_TRY(draw_tile(dataset, &dataset->items[index], picture, mask, &tile, err));
    const int left = GAP + place % COLUMNS * (TILE_WIDTH + GAP) + (TILE_WIDTH - tile.frame.width) / 2;
    const int top = GAP + place / COLUMNS * (TILE_HEIGHT + GAP) + (TILE_HEIGHT - tile.frame.height) / 2;
    for (int y = 0; y < tile.frame.height; y++)
        memcpy(ws_image_row(sheet, top + y) + 4 * left, ws_image_row(&tile, y), 4 * (size_t)tile.frame.width);
    return WS_OK;
}
