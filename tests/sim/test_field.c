#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "image/codec.h"
#include "sim/field.h"
#include "support/card.h"

enum { WIDTH = 320, HEIGHT = 240, PIXELS = WIDTH * HEIGHT };

static ws_field_scene scenes[2];

static void render(int slot, ws_field_view view)
{
    assert_ok(ws_field_render(&view, 0, &scenes[slot], &test_error));
}

static void the_seed_decides_the_field(void **state)
{
    (void)state;
    render(0, ws_field_typical_view(1, WIDTH, HEIGHT));
    render(1, ws_field_typical_view(2, WIDTH, HEIGHT));
    assert_memory_not_equal(scenes[0].mask.pixels, scenes[1].mask.pixels, PIXELS);
    render(1, ws_field_typical_view(1, WIDTH, HEIGHT));
    assert_memory_equal(scenes[0].mask.pixels, scenes[1].mask.pixels, PIXELS);
    assert_memory_equal(scenes[0].picture.pixels, scenes[1].picture.pixels, 4 * (size_t)PIXELS);
}

/* Stems and the soft edges of leaves are the exceptions. */
static void the_labels_lie_on_the_plants(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        render(0, ws_field_typical_view(seed, WIDTH, HEIGHT));
        uint64_t all[WS_MASK_CLASSES], green[WS_MASK_CLASSES] = {0};
        ws_mask_count(scenes[0].mask.pixels, PIXELS, all);
        assert_int_equal(all[WS_MASK_SOIL] + all[WS_MASK_CROP] + all[WS_MASK_WEED], PIXELS);
        assert_in_range(all[WS_MASK_CROP], PIXELS / 100, PIXELS / 2);
        assert_in_range(all[WS_MASK_WEED], PIXELS / 500, PIXELS / 4);
        for (size_t i = 0; i < PIXELS; i++) {
            const uint8_t *rgb = scenes[0].picture.pixels + 4 * i;
            green[scenes[0].mask.pixels[i]] += 2 * rgb[1] > 1.2 * (rgb[0] + rgb[2]);
        }
        assert_true(green[WS_MASK_SOIL] < all[WS_MASK_SOIL] * 3 / 100);
        assert_true(green[WS_MASK_CROP] > all[WS_MASK_CROP] * 95 / 100);
        assert_true(green[WS_MASK_WEED] > all[WS_MASK_WEED] * 75 / 100);
    }
}

static void overlapping_views_agree_far_along_the_row(void **state)
{
    (void)state;
    enum { RIGHT = 37, DOWN = 101 };
    for (uint64_t seed = 0; seed < 4; seed++) {
        ws_field_view view = {seed, -200, 5e7, 1.25F, WIDTH, HEIGHT};
        render(0, view);
        view.left_mm += RIGHT * view.mm_per_pixel;
        view.top_mm += DOWN * view.mm_per_pixel;
        render(1, view);
        int differences = 0;
        for (int y = DOWN; y < HEIGHT; y++)
            for (int x = RIGHT; x < WIDTH; x++) {
                const int first = ws_image_row(&scenes[0].picture, y)[4 * x + 1];
                differences +=
                    abs(first - ws_image_row(&scenes[1].picture, y - DOWN)[4 * (x - RIGHT) + 1]) > 2;
                differences +=
                    ws_image_row(&scenes[0].mask, y)[x] != ws_image_row(&scenes[1].mask, y - DOWN)[x - RIGHT];
            }
        assert_in_range(differences, 0, 5); /* rounding at an edge */
    }
}

static void impossible_views_are_refused(void **state)
{
    (void)state;
    const ws_field_view views[] = {{1, 0, 0, 0, 8, 8}, {1, NAN, 0, 1, 8, 8}, {1, 0, 0, 1e6F, 8, 8}};
    for (size_t i = 0; i < sizeof views / sizeof *views; i++)
        assert_fails(ws_field_render(&views[i], 0, &scenes[0], &test_error), "a view of the field");
    render(0, ws_field_typical_view(1, 1, 1));
}

static void a_set_is_the_same_on_any_threads(void **state)
{
    (void)state;
    const ws_field_set set = {.seed = 3, .train_images = 3, .val_images = 2, .width = 97, .height = 61};
    ws_pool *pool = NULL;
    assert_ok(ws_pool_create(2, &pool, &test_error));
    assert_ok(ws_field_write_set("a", &set, NULL, &test_error));
    assert_ok(ws_field_write_set("b/c", &set, pool, &test_error));
    assert_int_equal(count_entries("a/train/images"), 3);
    assert_int_equal(count_entries("a/val/masks"), 2);
    assert_true(
        same_bytes("a/train/images/synthetic-train-0002.jpg", "b/c/train/images/synthetic-train-0002.jpg"));
    assert_false(same_bytes("a/train/masks/synthetic-train-0000.png", "a/val/masks/synthetic-val-0000.png"));
    assert_ok(ws_image_read("a/val/images/synthetic-val-0001.jpg", 0, &scenes[0].picture, &test_error));
    assert_ok(ws_mask_read("a/val/masks/synthetic-val-0001.png", &scenes[0].mask, &test_error));
    assert_true(scenes[0].picture.frame.width == set.width && scenes[0].mask.frame.height == set.height);

    fill_disk(100);
    const ws_status status = ws_field_write_set("full", &set, pool, &test_error);
    free_disk();
    assert_fails(status, "cannot write");
    assert_int_equal(count_entries("full/train/masks"), 0);
    ws_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_seed_decides_the_field),
        cmocka_unit_test(the_labels_lie_on_the_plants),
        cmocka_unit_test(overlapping_views_agree_far_along_the_row),
        cmocka_unit_test(impossible_views_are_refused),
        scratch_test(a_set_is_the_same_on_any_threads),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (int slot = 0; slot < 2; slot++)
        ws_field_scene_free(&scenes[slot]);
    return failures;
}
