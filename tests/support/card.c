#include "support/card.h"

#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "image/resample.h"

const uint8_t *card_colour(int x, int y, int width, int height)
{
    static const uint8_t colours[2][2][3] = {{{200, 40, 40}, {40, 180, 60}},
                                             {{50, 60, 200}, {220, 210, 190}}};
    return colours[y >= height / 2][x >= width / 2];
}

void card_draw(int width, int height, ws_image *image)
{
    assert_ok(ws_image_reserve(image, WS_PIXEL_RGB, width, height, &test_error));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            memcpy(ws_image_row(image, y) + 3 * (size_t)x, card_colour(x, y, width, height), 3);
}

int card_error(const ws_frame *frame)
{
    const int width = frame->width, height = frame->height;
    ws_image rgbx = {0};
    assert_ok(ws_image_resize(frame, width, height, &rgbx, &test_error));
    int error = 0;
    for (int y = height / 4; y < height; y += height / 2)
        for (int x = width / 4; x < width; x += width / 2)
            for (int c = 0; c < 3; c++)
                error = ws_max(error,
                               abs(ws_image_row(&rgbx, y)[4 * x + c] - card_colour(x, y, width, height)[c]));
    ws_image_free(&rgbx);
    return error;
}
