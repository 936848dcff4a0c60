/* Counting and showing masks, and finding their plants. */
#include "image/mask.h"

#include <string.h>

#include "base/num.h"
#include "image/resample.h"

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

size_t ws_mask_take_plant(uint8_t *labels, int width, int height, int start, int *pixels)
{
    const uint8_t which = labels[start];
    size_t count = 0;
    pixels[count++] = start;
    labels[start] = WS_MASK_UNLABELLED;
    for (size_t next = 0; next < count; next++) {
        const int at_x = pixels[next] % width;
        const int at_y = pixels[next] / width;
        for (int y = ws_max(at_y - 1, 0); y <= ws_min(at_y + 1, height - 1); y++)
            for (int x = ws_max(at_x - 1, 0); x <= ws_min(at_x + 1, width - 1); x++)
                if (labels[y * width + x] == which) {
                    labels[y * width + x] = WS_MASK_UNLABELLED;
                    pixels[count++] = y * width + x;
                }
    }
    return count;
}

/* Mixes each plant pixel evenly with its class's colour, all channels at once in a little-endian word. */
void ws_mask_tint(const uint8_t *restrict classes, ws_image *picture)
{
    const size_t count = (size_t)picture->frame.width * (size_t)picture->frame.height;
    uint8_t *restrict rgbx = picture->pixels;
    for (size_t i = 0; i < count; i++) {
        uint32_t pixel;
        memcpy(&pixel, rgbx + 4 * i, 4);
        const uint32_t half = pixel >> 1 & 0x7F7F7FU;
        pixel = classes[i] == WS_MASK_CROP ? half + 0x008000U : pixel;
        pixel = classes[i] == WS_MASK_WEED ? half + 0x000080U : pixel;
        pixel = classes[i] == WS_MASK_UNLABELLED ? half + 0x801000U : pixel;
        memcpy(rgbx + 4 * i, &pixel, 4);
    }
}

ws_status ws_mask_overlay(const ws_frame *frame, const uint8_t *classes, int width, int height,
                          ws_image *overlay, ws_error *err)
{
    WS_TRY(ws_image_resize(frame, width, height, overlay, err));
    ws_mask_tint(classes, overlay);
    return WS_OK;
}
