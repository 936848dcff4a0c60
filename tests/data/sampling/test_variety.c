/* Samples that mix data sets, scales and light. */
#include "support/labelled.h"

#include <weedsight/segment.h>

#include "data/sampling/leaf_tip.h"
#include "data/sampling/variety.h"

enum { SIZE = 32, SAMPLES = 600 };

static ws_corpus two_sets(ws_variety variety)
{
    labelled_part_write("fine", 2);
    labelled_part_write("coarse", 2);
    const ws_corpus_options options = {.data = (const char *[]){"fine", "coarse"},
                                       .mm_per_pixel = (const double[]){0.5, 2},
                                       .count = 2,
                                       .variety = variety,
                                       .working_size = 64};
    ws_corpus corpus;
    assert_ok(ws_corpus_load(&options, NULL, &corpus, &test_error));
    return corpus;
}

static ws_sample draw(const ws_corpus *corpus, int index, int *source)
{
    ws_random random = ws_random_stream(1, (uint64_t)index);
    return ws_sample_varied(corpus, SIZE, index, SAMPLES, &random, source);
}

static int set_of(const ws_corpus *corpus, const ws_placement *place)
{
    return place->picture == corpus->sets[1].pictures || place->picture == corpus->sets[1].pictures + 1;
}

static void sets_are_mixed_only_when_asked(void **state)
{
    (void)state;
    for (int mix = 0; mix < 2; mix++) {
        ws_corpus corpus = two_sets((ws_variety){.mix_sets = mix, .any_light = true});
        int other_soil = 0, other_plants = 0, source = 0;
        for (int i = 0; i < SAMPLES; i++) {
            const ws_sample sample = draw(&corpus, i, &source);
            assert_int_equal(source, i >= SAMPLES / 2);
            other_soil += set_of(&corpus, &sample.place) != source;
            for (const ws_inlay *inlay = sample.inlays; inlay < sample.inlays + sample.inlay_count; inlay++)
                if (set_of(&corpus, &inlay->place) != source) {
                    assert_int_equal(inlay->only_class, WS_WEED);
                    other_plants++;
                }
        }
        assert_in_range(other_soil, mix * SAMPLES / 6, mix * SAMPLES / 2);
        assert_in_range(other_plants, mix * SAMPLES / 8, mix * SAMPLES);
        ws_corpus_free(&corpus);
    }
}

static void every_set_is_seen_at_half_to_twice_the_models_scale(void **state)
{
    (void)state;
    ws_corpus corpus = two_sets((ws_variety){.mm_per_pixel = 1});
    float finest_of_coarse = INFINITY, coarsest_of_fine = 0;
    for (int i = 0, source = 0; i < SAMPLES; i++) {
        const ws_placement place = draw(&corpus, i, &source).place;
        const float mm = hypotf(place.across[0], place.across[1]) * (float)corpus.sets[source].mm_per_pixel;
        finest_of_coarse = source == 1 ? fminf(finest_of_coarse, mm) : finest_of_coarse;
        coarsest_of_fine = source == 0 ? fmaxf(coarsest_of_fine, mm) : coarsest_of_fine;
    }
    assert_float_equal(finest_of_coarse, 0.8, 0.01); /* no picture is enlarged further */
    assert_float_equal(coarsest_of_fine, 2, 0.15);
    ws_corpus_free(&corpus);
}

static ws_corpus soil_and_plants(void)
{
    labelled_example_write("soil", "a", 96, 64);
    labelled_mask_write("soil/masks/a.png", 96, 64, WS_MASK_SOIL);
    labelled_example_write("soil", "b", 96, 64);
    ws_corpus corpus;
    const ws_corpus_options options = {.data = (const char *[]){"soil"}, .count = 1, .working_size = SIZE};
    assert_ok(ws_corpus_load(&options, NULL, &corpus, &test_error));
    return corpus;
}

/* In these pictures the crop is green and the weed red. */
static void pasting_only_leaves_drops_what_is_not_green(void **state)
{
    (void)state;
    ws_corpus corpus = soil_and_plants();
    ws_sample sample = plain_view(corpus.sets->pictures, 48);
    static float planes[3][48][48], areas[WS_CLASS_COUNT][12][12];
    for (int leaves = 0; leaves < 2; leaves++) {
        sample.inlays[0] =
            (ws_inlay){plain_view(corpus.sets->pictures + 1, 48).place, 0, 0, 48, 48, WS_ALL_PLANTS, leaves};
        sample.inlay_count = 1;
        ws_sample_render(&sample, 48, &planes[0][0][0], &areas[0][0][0]);
        assert_float_equal(areas[WS_CROP][0][0], 1, 0);
        assert_float_equal(areas[WS_WEED][7][11], !leaves, 0);
    }
    ws_corpus_free(&corpus);
}

static void a_leaf_tip_shows_only_crop(void **state)
{
    (void)state;
    ws_corpus corpus = soil_and_plants();
    static float planes[3 * 48 * 48], areas[WS_CLASS_COUNT][12 * 12];
    int shown = 0;
    for (int i = 0; i < SAMPLES; i++) {
        ws_random random = ws_random_stream(1, (uint64_t)i);
        ws_sample sample = plain_view(corpus.sets->pictures, 48);
        ws_sample_add_leaf_tip(&sample, corpus.sets->pictures, 1, 48, &random);
        assert_int_equal(sample.inlay_count, 0);
        ws_sample_add_leaf_tip(&sample, corpus.sets->pictures + 1, 1, 48, &random);
        if (sample.inlay_count == 0)
            continue;
        ws_sample_render(&sample, 48, planes, *areas);
        float crop = 0;
        for (int cell = 0; cell < 12 * 12; cell++) {
            crop += areas[WS_CROP][cell] * WS_CELL_PIXELS * WS_CELL_PIXELS;
            assert_float_equal(areas[WS_WEED][cell], 0, 0);
        }
        const ws_inlay *tip = sample.inlays;
        assert_true(crop <= (tip->right - tip->left) * (tip->bottom - tip->top));
        shown += crop > 0;
    }
    assert_in_range(shown, SAMPLES / 4, SAMPLES);
    ws_corpus_free(&corpus);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(sets_are_mixed_only_when_asked),
        scratch_test(every_set_is_seen_at_half_to_twice_the_models_scale),
        scratch_test(pasting_only_leaves_drops_what_is_not_green),
        scratch_test(a_leaf_tip_shows_only_crop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
