#include "base/num.h"
#include "image/mask.h"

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
