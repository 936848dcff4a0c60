#include "support/labelled.h"

#include "base/file.h"
#include "image/codec.h"
#include "support/colour_model.h"

void labelled_mask_write(const char *path, int width, int height, int value)
{
    ws_image mask = {0};
    assert_ok(ws_image_reserve(&mask, WS_PIXEL_GREY, width, height, &test_error));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            ws_image_row(&mask, y)[x] = (uint8_t)(value < 0 ? colour_class_at(x, y, width, height) : value);
    assert_ok(ws_png_write(path, &mask.frame, &test_error));
    ws_image_free(&mask);
}

void labelled_example_write(const char *part, const char *stem, int width, int height)
{
    char path[256];
    for (int i = 0; i < 2; i++) {
        snprintf(path, sizeof path, "%s/%s", part, i ? "masks" : "images");
        assert_ok(ws_make_folder(path, &test_error));
    }
    snprintf(path, sizeof path, "%s/images/%s.png", part, stem);
    colour_picture_write(path, width, height);
    snprintf(path, sizeof path, "%s/masks/%s.png", part, stem);
    labelled_mask_write(path, width, height, -1);
}

void labelled_part_write(const char *part, int count)
{
    for (int i = 0; i < count; i++) {
        char stem[16];
        snprintf(stem, sizeof stem, "%d", i);
        labelled_example_write(part, stem, 96, 64);
    }
}

ws_sample plain_view(const ws_picture *picture, int crop_size)
{
    const float half = picture->detail * (float)crop_size / 2;
    return (ws_sample){.place = {picture, {half, half}, {picture->detail, 0}, {0, picture->detail}},
                       .colour = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
}
