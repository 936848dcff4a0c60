/* Writing, counting and showing masks. */
#include "image/mask.h"

#include <stdlib.h>
#include <string.h>

#include "image/formats.h"
#include "image/resample.h"

static const uint8_t palette[256][3] = {
    [WS_MASK_CROP] = {0, 255, 0}, [WS_MASK_WEED] = {255, 0, 0}, [WS_MASK_UNLABELLED] = {255, 255, 255}};

/* Four classes to a byte, the first in the highest bits. */
static void pack_row(const uint8_t *restrict classes, size_t width, uint8_t *restrict packed)
{
    const size_t whole = width / 4;
    for (size_t i = 0; i < whole; i++) {
        uint32_t four; /* little-endian */
        memcpy(&four, classes + 4 * i, 4);
        four = four << 2 | four >> 8;
        packed[i] = (uint8_t)(four << 4 | (four >> 16 & 15));
    }
    if (width % 4 != 0)
        packed[whole] = 0;
    for (size_t x = 4 * whole; x < width; x++)
        packed[whole] |= (uint8_t)(classes[x] << (6 - 2 * (x % 4)));
}

ws_status ws_mask_write(const char *path, const uint8_t *classes, int width, int height, ws_error *err)
{
    WS_TRY(ws_size_check(width, height, err));
    /* Two bits a pixel leave a quarter as much to compress. Index 255 needs all eight. */
    const bool wide = memchr(classes, WS_MASK_UNLABELLED, (size_t)width * (size_t)height) != NULL;
    const size_t row_bytes = wide ? (size_t)width : ((size_t)width + 3) / 4;
    uint8_t *rows = malloc((row_bytes + 1) * (size_t)height);
    if (!rows)
        return WS_FAIL_MEMORY(err);
    for (size_t y = 0; y < (size_t)height; y++) {
        uint8_t *row = rows + y * (row_bytes + 1);
        row[0] = WS_PNG_FILTER_NONE;
        if (wide)
            memcpy(row + 1, classes + y * (size_t)width, row_bytes);
        else
            pack_row(classes + y * (size_t)width, (size_t)width, row + 1);
    }
    const ws_png_rows png = {.rows = rows,
                             .row_bytes = row_bytes,
                             .width = width,
                             .height = height,
                             .bit_depth = wide ? 8 : 2,
                             .palette = (const uint8_t *)palette,
                             .palette_size = wide ? 256 : WS_MASK_CLASSES};
    const ws_status status = ws_png_write_rows(path, &png, err);
    free(rows);
    return status;
}

void ws_mask_count(const uint8_t *classes, size_t count, uint64_t pixels[WS_MASK_CLASSES])
{
    /* Byte-wide counters side by side vectorise well, and are emptied before they overflow. */
    enum { LANES = 32, ROUNDS = 255 };
    memset(pixels, 0, WS_MASK_CLASSES * sizeof *pixels);
    while (count >= LANES) {
        uint8_t counters[WS_MASK_CLASSES][LANES] = {{0}};
        for (int round = 0; round < ROUNDS && count >= LANES; round++, classes += LANES, count -= LANES)
            for (int lane = 0; lane < LANES; lane++)
                for (int c = 0; c < WS_MASK_CLASSES; c++)
                    counters[c][lane] += classes[lane] == c;
        for (int c = 0; c < WS_MASK_CLASSES; c++)
            for (int lane = 0; lane < LANES; lane++)
                pixels[c] += counters[c][lane];
    }
    for (size_t i = 0; i < count; i++)
        if (classes[i] < WS_MASK_CLASSES)
            pixels[classes[i]]++;
}

/* Mixes each plant pixel evenly with its class's colour, all channels at once in a little-endian word. */
static void tint(const uint8_t *restrict classes, size_t count, uint8_t *restrict rgbx)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t pixel;
        memcpy(&pixel, rgbx + 4 * i, 4);
        const uint32_t half = pixel >> 1 & 0x7F7F7FU;
        pixel = classes[i] == WS_MASK_CROP ? half + 0x008000U : pixel;
        pixel = classes[i] == WS_MASK_WEED ? half + 0x000080U : pixel;
        memcpy(rgbx + 4 * i, &pixel, 4);
    }
}

ws_status ws_mask_overlay(const ws_frame *frame, const uint8_t *classes, int width, int height,
                          ws_image *overlay, ws_error *err)
{
    WS_TRY(ws_image_resize(frame, width, height, overlay, err));
    tint(classes, (size_t)width * (size_t)height, overlay->pixels);
    return WS_OK;
}
