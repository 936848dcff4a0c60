#include "support/ground.h"

#include "base/file.h"
#include "base/path.h"
#include "image/codec.h"
#include "sim/field.h"
#include "support/labelled.h"

ws_frame ground_view(int top)
{
    static ws_field_scene strip;
    const ws_field_view view = {
        .seed = 5, .left_mm = -160, .mm_per_pixel = 2, .width = GROUND_WIDTH, .height = GROUND_LENGTH};
    if (!strip.picture.pixels)
        assert_ok(ws_field_render(&view, 0, &strip, &test_error));
    assert_in_range(top, 0, GROUND_LENGTH - GROUND_HEIGHT);
    return ws_frame_packed(WS_PIXEL_RGBX, GROUND_WIDTH, GROUND_HEIGHT, ws_image_row(&strip.picture, top));
}

void ground_example_write(const char *folder, const char *stem, ws_frame frame)
{
    assert_ok(ws_make_folder(ws_path_join(folder, "images").text, &test_error));
    assert_ok(ws_make_folder(ws_path_join(folder, "masks").text, &test_error));
    assert_ok(ws_jpeg_write(ws_path_of("%s/images/%s.jpg", folder, stem).text, &frame, 85, &test_error));
    labelled_mask_write(ws_path_of("%s/masks/%s.png", folder, stem).text, frame.width, frame.height,
                        WS_MASK_SOIL);
}
