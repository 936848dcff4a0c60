/* What a lesson makes of a mosaic, before it studies anything. */
#include <string.h>

#include "support/mosaic.h"
#include "support/program.h"
#include "train/teach/lesson.h"

static void pieces_are_spread_over_the_data_and_taps_move_with_them(void **state)
{
    (void)state;
#ifndef WS_HAVE_GDAL
    skip();
#endif
    /* At 4 mm a pixel, the built-in model's pieces of 640x480 are 320x240 of these. */
    WS_SCOPED(ws_image_free) ws_image field = {0};
    mosaic_begin(1700, 1000, &field);
    mosaic_paint_box(&field, (ws_pixel_box){0, 0, 500, 1000}, PAINT_NO_DATA);
    mosaic_paint_box(&field, (ws_pixel_box){1640, 970, 20, 20}, PAINT_WEED);
    mosaic_write("field.tif", &field, 4);
    write_text("taps.csv", "image,x,y,label\nfield.tif,1650,980,weed\n");
    ws_lesson *lesson = NULL;
    assert_ok(ws_lesson_open(&(ws_teach_options){.taps = "taps.csv", .max_pictures = 6, .threads = 1},
                             &lesson, &test_error));
    assert_ok(ws_lesson_add(lesson, "field.tif", NULL, &test_error));

    assert_int_equal(lesson->source_count, 1 + 6);
    const ws_plant_tap *tap = lesson->taps.taps;
    const ws_frame *tapped = &lesson->sources[0].frame;
    assert_string_equal(tap->image, "field.tif@5_4");
    assert_string_equal(lesson->sources[0].path, tap->image);
    assert_true(tap->x == 100 && tap->y == 40);
    assert_memory_equal(tapped->planes[0] + 40 * tapped->strides[0] + 400, ((uint8_t[]){190, 60, 60}), 3);
    unsigned rows = 0;
    for (const ws_lesson_source *piece = lesson->sources + 1; piece < lesson->sources + 7; piece++) {
        assert_float_equal(piece->facts.mm_per_pixel, 2, 0.01);
        assert_in_range(piece->path[strlen("field.tif@")], '2', '4');
        rows |= 1U << (piece->path[strlen("field.tif@2_")] - '0');
    }
    assert_true(__builtin_popcount(rows) >= 3);
    ws_lesson_free(lesson);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(pieces_are_spread_over_the_data_and_taps_move_with_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
