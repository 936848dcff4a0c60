#include "support/labelled.h"

#include "image/codec.h"
#include "image/resample.h"
#include "sim/field.h"

enum { SIZE = 48, CELLS = SIZE / WS_CELL_PIXELS };

static float planes[3][SIZE][SIZE];
static float areas[WS_MASK_CLASSES][CELLS][CELLS];

static ws_corpus load(const char *const *data, const double *weights, int count)
{
    ws_corpus corpus;
    const ws_corpus_options options = {.data = data, .weights = weights, .count = count, .working_size = 32};
    assert_ok(ws_corpus_load(&options, NULL, &corpus, &test_error));
    return corpus;
}

static void a_plain_view_is_what_the_segmenter_sees(void **state)
{
    (void)state;
    const ws_field_set set = {.seed = 3, .train_images = 1, .width = 96, .height = 64};
    assert_ok(ws_field_write_set("set", &set, NULL, &test_error));
    ws_corpus corpus = load((const char *[]){"set"}, NULL, 1);
    const ws_sample view = plain_view(corpus.sets->pictures, SIZE);
    ws_sample_render(&view, SIZE, &planes[0][0][0], &areas[0][0][0]);

    ws_image full = {0};
    ws_image small = {0};
    ws_image mask = {0};
    assert_ok(ws_image_read(corpus.sets->part.examples->image, 0, &full, &test_error));
    assert_ok(ws_image_resize(&full.frame, 48, 32, &small, &test_error));
    for (int c = 0; c < 3; c++)
        for (int y = 0; y < 32; y++)
            for (int x = 0; x < SIZE; x++)
                assert_float_equal(255 * planes[c][y][x], ws_image_row(&small, y)[4 * x + c], 1.01);

    /* A cell is 8x8 pixels of the mask, and rows from 8 on are padding. */
    float wanted[WS_MASK_CLASSES][CELLS][CELLS] = {0};
    assert_ok(ws_mask_read(corpus.sets->part.examples->mask, &mask, &test_error));
    for (int y = 0; y < 64; y++)
        for (int x = 0; x < 96; x++)
            wanted[ws_image_row(&mask, y)[x]][y / 8][x / 8] += 1.0F / 64;
    assert_memory_equal(areas, wanted, sizeof areas);
    ws_image_free(&full);
    ws_image_free(&small);
    ws_image_free(&mask);
    ws_corpus_free(&corpus);
}

static void check_colours_match_labels(int pure_cells[WS_MASK_CLASSES])
{
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++) {
            const float green_less_red = planes[1][y][x] - planes[0][y][x];
            const int seen = green_less_red > 0.15F    ? WS_MASK_CROP
                             : green_less_red < -0.15F ? WS_MASK_WEED
                                                       : WS_MASK_SOIL;
            assert_true(planes[2][y][x] >= 0 && planes[1][y][x] <= 1);
            for (int c = 0; c < WS_MASK_CLASSES; c++)
                if (areas[c][y / WS_CELL_PIXELS][x / WS_CELL_PIXELS] == 1) {
                    assert_int_equal(seen, c);
                    pure_cells[c]++;
                }
        }
}

static void labels_move_with_the_pixels(void **state)
{
    (void)state;
    labelled_part_write("set", 1);
    ws_corpus corpus = load((const char *[]){"set"}, NULL, 1);
    int pure_cells[WS_MASK_CLASSES] = {0};
    int mirrored = 0;
    for (int i = 0; i < 200; i++) {
        ws_random random = ws_random_stream(1, (uint64_t)i);
        ws_sample view = ws_sample_random(&corpus, SIZE, 0, 1, &random);
        /* These two hide a colour; pasted weeds do not. */
        view.shadow.depth = 0;
        view.blur[0] = view.blur[1] = 0;
        ws_sample_render(&view, SIZE, &planes[0][0][0], &areas[0][0][0]);
        check_colours_match_labels(pure_cells);
        mirrored += view.place.across[0] * view.place.down[1] < view.place.across[1] * view.place.down[0];
    }
    assert_in_range(mirrored, 70, 130);
    for (int c = 0; c < WS_MASK_CLASSES; c++)
        assert_true(pure_cells[c] > 1000);
    ws_corpus_free(&corpus);
}

static void sets_are_sampled_by_weight_not_size(void **state)
{
    (void)state;
    labelled_part_write("small", 1);
    labelled_part_write("large", 9);
    for (int weight = 1; weight <= 3; weight += 2) {
        ws_corpus corpus =
            load((const char *[]){"small", "large"}, weight > 1 ? (double[]){weight, 1} : NULL, 2);
        ws_random random = {0};
        int small = 0;
        for (int i = 0; i < 80; i++)
            small +=
                ws_sample_random(&corpus, SIZE, i % 8, 8, &random).place.picture == corpus.sets[0].pictures;
        assert_int_equal(small, 80 * weight / (weight + 1));
        ws_corpus_free(&corpus);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_plain_view_is_what_the_segmenter_sees),
        scratch_test(labels_move_with_the_pixels),
        scratch_test(sets_are_sampled_by_weight_not_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
