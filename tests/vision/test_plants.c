/* From probabilities to plants, their verdicts and the cover. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "support/check.h"
#include "vision/segment/classify.h"
#include "vision/segment/picture_plants.h"

enum { COLUMNS = 40, ROWS = 20, CELL = 4, WIDTH = COLUMNS * CELL, HEIGHT = ROWS * CELL };

static float planes[WS_CLASS_COUNT][ROWS][COLUMNS];
static uint8_t mask[HEIGHT][WIDTH];
static ws_picture_plants found;

static void paint(int left, int top, int columns, int rows, float crop, float weed)
{
    for (int y = top; y < top + rows; y++)
        for (int x = left; x < left + columns; x++) {
            planes[WS_SOIL][y][x] = 1 - crop - weed;
            planes[WS_CROP][y][x] = crop;
            planes[WS_WEED][y][x] = weed;
        }
}

static int bare_soil(void **state)
{
    (void)state;
    paint(0, 0, COLUMNS, ROWS, 0, 0);
    return 0;
}

static void find(double threshold, bool every_threshold)
{
    const ws_probabilities grid = {**planes, COLUMNS, ROWS, COLUMNS, ROWS, CELL};
    ws_picture_plants_free(&found);
    assert_ok(ws_picture_plants_init(
        &found, &(ws_picture_plants_options){grid, WIDTH, HEIGHT, 0.01, threshold, every_threshold, false},
        &test_error));
    assert_ok(ws_picture_plants_find(&found, grid.values, false, &test_error));
    const ws_classify_options options = ws_classify_options_for(&grid, WIDTH, HEIGHT);
    ws_classifier *classifier = NULL;
    assert_ok(ws_classifier_create(&options, &classifier, &test_error));
    ws_classifier_bind(classifier, grid.values, found.marks);
    ws_classifier_rows(classifier, 0, HEIGHT, *mask, 0);
    ws_classifier_free(classifier);
}

static int class_at(int column, int row)
{
    return mask[row * CELL + CELL / 2][column * CELL + CELL / 2];
}

static void each_verdict_has_its_class_and_cover_ignores_the_threshold(void **state)
{
    (void)state;
    paint(0, 0, 4, 4, 0.9F, 0.05F);
    paint(10, 1, 4, 4, 0.01F, 0.9F);
    paint(20, 2, 4, 4, 0.2F, 0.7F);
    paint(36, 16, 4, 4, 0.4F, 0.5F);
    find(0.9, false);
    assert_int_equal(found.count, 4);
    static const int verdicts[] = {WS_SPARE, WS_TREAT, WS_UNSURE, WS_UNSURE}, classes[] = {1, 2, 255, 255};
    for (int i = 0; i < 4; i++) {
        const ws_plant *plant = &found.plants[i];
        assert_int_equal(plant->verdict, verdicts[i]);
        assert_int_equal(mask[(int)plant->y][(int)plant->x], classes[i]);
        assert_true(plant->area_px == 256 && plant->box.right - plant->box.left == 16);
        assert_float_equal(plant->area_cm2, 2.56, 1e-4);
    }
    const ws_ground_cover cover = found.cover;
    assert_true(cover.soil == 92 && cover.crop == 2 && cover.weed == 4 && cover.unsure == 2);
    find(0.6, false);
    assert_int_equal(found.plants[2].verdict, WS_TREAT);
    assert_memory_equal(&found.cover, &cover, sizeof cover);
}

static void a_clear_weed_is_parted_from_the_doubtful_plant_that_it_touches(void **state)
{
    (void)state;
    paint(0, 0, 20, 6, 0, 0.4F);
    paint(0, 0, 6, 6, 0.005F, 0.95F);
    paint(14, 0, 6, 6, 0.24F, 0.75F);
    find(0.95, false);
    assert_int_equal(found.count, 2);
    assert_true(found.plants[0].verdict == WS_TREAT && found.plants[0].area_px == 36 * 16);
    assert_true(class_at(2, 2) == WS_WEED && class_at(16, 2) == WS_CLASS_UNSURE);
}

static void a_faint_weed_is_drawn_and_no_weed_is_treated_beside_crop(void **state)
{
    (void)state;
    paint(2, 2, 3, 3, 0, 0.3F);
    paint(10, 2, 3, 3, 0, 0.15F);
    paint(20, 2, 6, 6, 0, 0.99F);
    paint(26, 2, 6, 6, 0.99F, 0);
    paint(32, 2, 2, 6, 0, 0.99F);
    find(0.9, false);
    assert_true(class_at(3, 3) == WS_WEED && class_at(11, 3) == WS_SOIL);
    assert_true(class_at(22, 4) == WS_WEED && class_at(25, 4) == WS_CLASS_UNSURE);
    assert_int_equal(found.count, 4);
    assert_true(found.plants[1].verdict == WS_TREAT && found.plants[3].verdict == WS_UNSURE);
}

static void one_search_foretells_every_threshold(void **state)
{
    (void)state;
    ws_random random = {1};
    int treated = 0, overstated = 0, unsure = 0;
    for (int round = 0; round < 50; round++) {
        bare_soil(NULL);
        for (int i = 0; i < 60; i++) {
            const float weed = ws_random_uniform(&random, 0, 1), doubt = ws_random_uniform(&random, 0, 0.3F);
            paint(ws_random_below(&random, COLUMNS - 2), ws_random_below(&random, ROWS - 2), 3, 3,
                  (1 - weed) * doubt, weed);
        }
        static float below[ROWS * COLUMNS];
        find(1, true);
        memcpy(below, found.treated_below, sizeof below);
        const double threshold = 0.8 + round * 0.00397;
        find(threshold, false);
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            assert_true(found.marks[i] <= 0 || below[i] > threshold);
            overstated +=
                found.marks[i] <= 0 && below[i] > threshold; /* rims of plants that lie beside crop */
            treated += found.marks[i] > 0;
            unsure += found.marks[i] < 0;
        }
    }
    assert_true(treated > 1000 && unsure > 1000 && overstated < treated / 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_verdict_has_its_class_and_cover_ignores_the_threshold, bare_soil),
        cmocka_unit_test_setup(a_clear_weed_is_parted_from_the_doubtful_plant_that_it_touches, bare_soil),
        cmocka_unit_test_setup(a_faint_weed_is_drawn_and_no_weed_is_treated_beside_crop, bare_soil),
        cmocka_unit_test(one_search_foretells_every_threshold),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ws_picture_plants_free(&found);
    return failures;
}
