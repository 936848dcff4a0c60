#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "base/random.h"
#include "image/codec.h"
#include "image/listing.h"
#include "image/mask.h"
#include "support/png_file.h"
#include "support/scratch.h"

static const png_color black = {0, 0, 0}, green = {0, 255, 0}, red = {255, 0, 0}, white = {255, 255, 255};
static ws_image mask;

static ws_status read_four(png_file file)
{
    file.width = 4;
    png_file_write("m.png", file);
    return ws_mask_read("m.png", &mask, &test_error);
}

static void expect_classes(png_file file, const char *classes)
{
    assert_ok(read_four(file));
    assert_memory_equal(mask.pixels, classes, 4);
}

static png_file with_palette(png_file file, const png_color *palette, int size)
{
    file.palette = palette;
    file.palette_size = size;
    return file;
}

static void numbers_and_our_colours_read_alike(void **state)
{
    (void)state;
    const char *all = "\0\1\2\xFF";
    expect_classes(PNG_ROW(GRAY, 8, 0, 1, 2, 255), all);
    expect_classes(PNG_ROW(GRAY, 16, 0, 1, 2, 255), all);
    expect_classes(PNG_ROW(GRAY, 16, 0, 257, 514, 65535), all);
    expect_classes(PNG_ROW(GRAY_ALPHA, 8, 0, 255, 1, 255, 2, 255, 255, 255), all);
    expect_classes(PNG_ROW(RGB, 8, 0, 0, 0, 1, 1, 1, 2, 2, 2, 255, 255, 255), all);
    expect_classes(PNG_ROW(RGB, 8, 0, 0, 0, 0, 255, 0, 255, 0, 0, 255, 255, 255), all);
    expect_classes(PNG_ROW(RGB, 16, 0, 0, 0, 0, 65535, 0, 65535, 0, 0, 65535, 65535, 65535), all);
    expect_classes(PNG_ROW(RGBA, 8, 0, 0, 0, 0, 0, 255, 0, 255, 255, 0, 0, 255, 255, 255, 255, 255), all);
}

static void an_optimised_palette_goes_by_colour(void **state)
{
    (void)state;
    const png_color reordered[] = {red, white, black, green}, trimmed[] = {black, red};
    const png_color greys[] = {{2, 2, 2}, {0, 0, 0}, {1, 1, 1}};
    expect_classes(with_palette(PNG_ROW(PALETTE, 2, 2, 3, 0, 1), reordered, 4), "\0\1\2\xFF");
    expect_classes(with_palette(PNG_ROW(PALETTE, 1, 0, 1, 1, 0), trimmed, 2), "\0\2\2\0");
    expect_classes(with_palette(PNG_ROW(PALETTE, 2, 1, 2, 0, 0), greys, 3), "\0\1\2\2");
}

static void another_palette_goes_by_number(void **state)
{
    (void)state;
    const png_color viridis[] = {{68, 1, 84}, {33, 145, 140}, {253, 231, 37}},
                    unset[] = {black, black, black};
    expect_classes(with_palette(PNG_ROW(PALETTE, 8, 0, 1, 2, 0), viridis, 3), "\0\1\2\0");
    expect_classes(with_palette(PNG_ROW(PALETTE, 8, 0, 1, 2, 0), unset, 3), "\0\1\2\0");
}

static void a_palette_with_two_readings_is_refused(void **state)
{
    (void)state;
    const png_color swapped[] = {black, red, green}, foreign[] = {black, red, {0, 0, 255}};
    const png_color pascal[] = {black, {128, 0, 0}, {0, 128, 0}};
    assert_fails(read_four(with_palette(PNG_ROW(PALETTE, 8, 0, 1, 2, 0), pascal, 3)), "could be swapped");
    assert_fails(read_four(with_palette(PNG_ROW(PALETTE, 8, 0, 1, 2, 0), swapped, 3)), "could be swapped");
    assert_fails(read_four(with_palette(PNG_ROW(PALETTE, 8, 0, 1, 1, 0), foreign, 3)),
                 "index 1 has the colour of weed");
}

static void unknown_values_are_named(void **state)
{
    (void)state;
    const png_color four[] = {black, green, red, {0, 0, 255}};
    assert_fails(read_four(PNG_ROW(GRAY, 8, 0, 1, 128, 3)), "m.png: unknown value 128 at x=2, y=0");
    assert_fails(read_four(PNG_ROW(GRAY, 16, 0, 256, 1, 1)), "unknown value 256 at x=1");
    assert_fails(read_four(with_palette(PNG_ROW(PALETTE, 8, 0, 1, 2, 3), four, 4)), "unknown value 3 at x=3");
    assert_fails(read_four(PNG_ROW(RGB, 8, 0, 0, 0, 0, 254, 0, 0, 0, 0, 0, 0, 0)),
                 "unknown colour (0, 254, 0)");
    assert_fails(read_four(PNG_ROW(GRAY_ALPHA, 8, 0, 255, 2, 0, 0, 255, 0, 255)), "transparent label at x=1");
    copy_fixture("card.bmp", "m.png");
    assert_fails(ws_mask_read("m.png", &mask, &test_error), "masks must be PNG");
}

static void expect_round_trip(const uint8_t *classes, int width, int height)
{
    const size_t count = (size_t)width * (size_t)height;
    assert_ok(ws_mask_write("m.png", classes, width, height, &test_error));
    assert_ok(ws_mask_read("m.png", &mask, &test_error));
    assert_int_equal(mask.frame.width, width);
    assert_memory_equal(mask.pixels, classes, count);

    uint64_t counted[WS_MASK_CLASSES], expected[256] = {0};
    for (size_t i = 0; i < count; i++)
        expected[classes[i]]++;
    ws_mask_count(classes, count, counted);
    assert_memory_equal(counted, expected, sizeof counted);
}

static void runs_of_every_length_survive_writing(void **state)
{
    (void)state;
    enum { LONGEST = 600, WIDTH = 1001, HEIGHT = 181 };
    static const uint8_t values[] = {0, 1, 2, 255};
    static uint8_t classes[WIDTH * HEIGHT];
    for (size_t length = 1, at = 0; length <= LONGEST; at += length++)
        memset(classes + at, values[length % 4], length);
    expect_round_trip(classes, WIDTH, HEIGHT);
    expect_round_trip(classes, 1, 1);
    memset(classes, WS_MASK_WEED, sizeof classes);
    expect_round_trip(classes, WIDTH, HEIGHT);
    ws_random random = {1};
    for (size_t i = 0; i < sizeof classes; i++)
        classes[i] = values[ws_random_below(&random, 4)];
    for (int width = 1; width < 40; width++)
        expect_round_trip(classes, width, 7);
    expect_round_trip(classes, WIDTH, HEIGHT);
}

static void masks_and_overlays_have_our_colours(void **state)
{
    (void)state;
    const uint8_t classes[] = {0, 1, 2, 255}, grey = 100;
    const png_color colours[] = {black, green, red, white};
    const uint8_t tinted[][3] = {{100, 100, 100}, {50, 178, 50}, {178, 50, 50}, {50, 66, 178}};
    const ws_frame frame = ws_frame_packed(WS_PIXEL_GREY, 1, 1, &grey);
    ws_image seen = {0}, overlay = {0};
    assert_ok(ws_mask_write("m.png", classes, 2, 2, &test_error));
    assert_ok(ws_image_read("m.png", 0, &seen, &test_error));
    assert_ok(ws_mask_overlay(&frame, classes, 2, 2, &overlay, &test_error));
    for (size_t i = 0; i < 4; i++) {
        assert_memory_equal(seen.pixels + 4 * i, &colours[i], 3);
        assert_memory_equal(overlay.pixels + 4 * i, tinted[i], 3);
    }
    ws_image_free(&seen);
    ws_image_free(&overlay);
}

static void real_masks_read_and_write(void **state)
{
    (void)state;
    const char *data = need_real_data(), *sets[] = {"peanut", "soy", "bean"};
    ws_image real = {0};
    for (int i = 0; i < WS_COUNT(sets); i++) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s/%s/train/masks", data, sets[i]);
        ws_listing listing;
        assert_ok(ws_listing_read(folder, WS_MEDIA_IMAGE, &listing, &test_error));
        assert_true(listing.count > 0);
        for (int m = 0; m < listing.count; m += 40) {
            assert_ok(ws_mask_read(listing.paths[m], &real, &test_error));
            expect_round_trip(real.pixels, real.frame.width, real.frame.height);
        }
        ws_listing_free(&listing);
    }
    ws_image_free(&real);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(numbers_and_our_colours_read_alike),
        scratch_test(an_optimised_palette_goes_by_colour),
        scratch_test(another_palette_goes_by_number),
        scratch_test(a_palette_with_two_readings_is_refused),
        scratch_test(unknown_values_are_named),
        scratch_test(runs_of_every_length_survive_writing),
        scratch_test(masks_and_overlays_have_our_colours),
        scratch_test(real_masks_read_and_write),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ws_image_free(&mask);
    return failures;
}
