#include <math.h>
#include <string.h>

#include "image/draw.h"
#include "image/resample.h"
#include "support/check.h"

enum { WIDTH = 120, HEIGHT = 40, BYTES = 4 * WIDTH * HEIGHT };

static ws_image images[2];
static const ws_ink yellow = {255, 200, 0};

static ws_image *blank(int slot)
{
    static const uint8_t black[WIDTH * HEIGHT];
    const ws_frame frame = ws_frame_packed(WS_PIXEL_GREY, WIDTH, HEIGHT, black);
    assert_ok(ws_image_resize(&frame, WIDTH, HEIGHT, &images[slot], &test_error));
    return &images[slot];
}

static int inked(const ws_image *image)
{
    int count = 0;
    for (int i = 0; i < BYTES; i += 4)
        count += image->pixels[i] == yellow.r;
    return count;
}

static void shapes_are_clipped_to_the_image(void **state)
{
    (void)state;
    ws_draw_box(blank(0), 10, 5, 20, 10, yellow);
    assert_int_equal(inked(images), 2 * 20 + 2 * 8);
    assert_true(ws_image_row(images, 14)[4 * 29] && !ws_image_row(images, 15)[4 * 30]);
    ws_draw_box(blank(0), -1e30F, 5, 2e30F, INFINITY, yellow);
    ws_draw_box(images, NAN, NAN, NAN, NAN, yellow);
    assert_int_equal(inked(images), WIDTH);
    ws_draw_mark(blank(0), 0.5F, 0.5F, yellow);
    assert_int_equal(inked(images), 9);
}

static bool look_alike(const char *a, const char *b)
{
    ws_draw_label(blank(0), 3, 20, a, yellow);
    ws_draw_label(blank(1), 3, 20, b, yellow);
    for (int i = 0; i < BYTES; i += 4)
        if (images[0].pixels[i] != images[1].pixels[i])
            return false;
    return true;
}

static void any_text_makes_a_label(void **state)
{
    (void)state;
    assert_false(look_alike("3.1 g", "3.7 g"));
    assert_true(look_alike("G\u00E4nsefu\u00DF \u017E", "Gansefus z"));
    assert_true(look_alike("Ga\u0308n", "Gan"));
    assert_true(look_alike("\u96D1\u8349 2", "\xFF\n 2"));
    ws_draw_label(blank(1), 1e9F, -50, "grass 0.4 g", yellow);
    ws_draw_label(blank(0), 3, 20, "grass 0.4 g", yellow);
    assert_int_equal(inked(&images[1]), inked(&images[0]));
    char endless[1000] = "";
    memset(endless, '-', sizeof endless - 1);
    ws_draw_label(blank(0), 50, 20, endless, yellow);
    assert_int_equal(inked(images), 11 * WIDTH - 3 * WIDTH / 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shapes_are_clipped_to_the_image),
                                       cmocka_unit_test(any_text_makes_a_label)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ws_image_free(&images[0]);
    ws_image_free(&images[1]);
    return failures;
}
