#include "support/labelled.h"

#include <math.h>
#include <string.h>

#include "eval/evaluate.h"
#include "support/colour_model.h"

/* Rows of '.', 'c', 'w' and '?', for unlabelled or unsure. */
static ws_tally tally_of(const char *labels, const char *answers, int width)
{
    uint8_t masks[2][64];
    const int count = (int)strlen(labels);
    for (int i = 0; i < 2 * count; i++) {
        const char mark = (i < count ? labels : answers)[i % count];
        masks[i / count][i % count] = mark == '?' ? 255 : mark == 'w' ? WS_WEED : mark == 'c';
    }
    ws_tally tally;
    assert_ok(ws_tally_image(masks[0], masks[1], width, count / width, NULL, &tally, &test_error));
    return tally;
}

static void scores_match_a_worked_example(void **state)
{
    (void)state;
    const ws_tally tallies[] = {tally_of("cccc"
                                         "ww.?",
                                         "cccw"
                                         "w.ww",
                                         4),
                                tally_of("....", "....", 2), tally_of("??", "cw", 2)};
    const ws_scores scores = ws_scores_of(tallies, 3);
    assert_int_equal(scores.images, 2);
    assert_float_equal(scores.iou[WS_SOIL], 100 * 4 / 6.0, 1e-4);
    assert_float_equal(scores.iou[WS_CROP], 75, 1e-4);
    assert_float_equal(scores.iou[WS_WEED], 25, 1e-4);
    assert_float_equal(scores.miou, (100 * 4 / 6.0 + 100) / 3, 1e-4);
    assert_float_equal(scores.weed_recall, 50, 1e-4);
    assert_float_equal(scores.weed_precision, 100 / 3.0, 1e-4);
    assert_float_equal(scores.crop_as_weed, 25, 1e-4);
    assert_float_equal(scores.dice_error, 100 - 100 * (0 + 6 / 7.0 + 2 / 5.0 + 3) / 6, 1e-4);
}

static void an_absent_class_has_no_score(void **state)
{
    (void)state;
    const ws_tally tally = tally_of("................"
                                    "..cc",
                                    "................"
                                    "...c",
                                    20);
    const ws_scores scores = ws_scores_of(&tally, 1);
    assert_true(isnan(scores.iou[WS_WEED]) && isnan(scores.weed_recall) && isnan(scores.weed_precision));
    assert_float_equal(scores.miou, (100 * 18 / 19.0 + 50) / 2, 1e-4);
    assert_string_equal(ws_percent_label(scores.weed_recall, 1).text, "-");
}

static void weeds_are_counted_as_regions(void **state)
{
    (void)state;
    /* Corners join; the end of a row and the start of the next do not. */
    const ws_tally tally = tally_of("w...w"
                                    "w...w"
                                    ".w..."
                                    "....w",
                                    "w...w"
                                    "....."
                                    "....."
                                    ".....",
                                    5);
    assert_int_equal(tally.weeds[0], 3);
    assert_int_equal(tally.found[0], 2);

    uint8_t labels[400];
    uint8_t answers[400];
    memset(labels, WS_WEED, sizeof labels);
    memset(answers, WS_WEED, sizeof answers);
    ws_tally large;
    assert_ok(ws_tally_image(labels, answers, 20, 20, NULL, &large, &test_error));
    const ws_scores scores = ws_scores_of(&large, 1);
    assert_int_equal(scores.weeds[2].found, 1);
    assert_string_equal(ws_weed_size_label(&scores, 2).text, "400-1599");
}

static void intervals_are_those_of_the_binomial(void **state)
{
    (void)state;
    ws_tally tallies[100];
    for (int i = 0; i < 100; i++)
        tallies[i] = tally_of("w", i % 2 ? "w" : ".", 1);
    ws_scores scores = ws_scores_of(tallies, 100);
    ws_scores_add_intervals(&scores, tallies, 100);
    assert_float_equal(scores.intervals.weed_recall.low, 40, 1.5);
    assert_float_equal(scores.intervals.weed_recall.high, 60, 1.5);
    assert_true(isnan(scores.intervals.crop_as_weed.low));
    scores = ws_scores_of(tallies, 1);
    ws_scores_add_intervals(&scores, tallies, 1);
    assert_true(isnan(scores.intervals.weed_recall.high));
}

static void crop_damage_ranks_an_image_worst(void **state)
{
    (void)state;
    const ws_tally tallies[] = {tally_of("cccc", "c...", 4), tally_of("cccc", "cccc", 4),
                                tally_of("cccc", "cccw", 4), tally_of("????", "wwww", 4),
                                tally_of("cccc", "ccc.", 4)};
    int indices[WS_WORST_IMAGES];
    assert_int_equal(ws_worst_choose(tallies, 5, indices), 3);
    assert_true(indices[0] == 2 && indices[1] == 0 && indices[2] == 4);
}

static void damage_in_few_images_needs_a_higher_level(void **state)
{
    (void)state;
    static ws_tradeoff even[20], lumped[20];
    for (int i = 0; i < 20; i++) {
        even[i].crops.labelled = lumped[i].crops.labelled = 1000;
        for (int level = 0; level < 40; level++) {
            even[i].crops.at_level[level] = (uint64_t)(40 - level);
            lumped[0].crops.at_level[level] += (uint64_t)(40 - level);
        }
    }
    int level = 0;
    assert_ok(ws_safe_level(even, 20, 1, &level, &test_error));
    assert_int_equal(level, 30);
    /* That image is drawn at most once in 74% of resamples, and at most twice in 92%. */
    assert_ok(ws_safe_level(lumped, 20, 1, &level, &test_error));
    assert_int_equal(level, 35);
    /* With no harm among 99 plants, a budget of 1% is not shown. */
    even[0] = (ws_tradeoff){.crops.labelled = 99};
    assert_ok(ws_safe_level(even, 1, 1, &level, &test_error));
    assert_float_equal(ws_level_threshold(level), 2.0 / 3, 0.01);
}

static void plants_are_hit_by_their_share_and_doubt_is_a_miss(void **state)
{
    (void)state;
    const ws_tally tallies[] = {
        tally_of("wwww.wwwww", "w???.w????", 10),
        tally_of("cccccccccccccccccccc.ccccccccccccccccccc", "wccccccccccccccccccc.wccccccccccccccccc.", 40)};
    ws_scores scores = ws_scores_of(tallies, 2);
    assert_true(scores.weeds_found == 50 && scores.crops_harmed == 50 && scores.unsure[WS_WEED] == 7);
    assert_float_equal(scores.weed_recall, 100 * 2 / 9.0, 1e-4);
    assert_float_equal(scores.plant_iou, 100 * 47 / 48.0, 1e-4);

    static uint8_t labels[100 * 100], answers[100 * 100];
    memset(labels, WS_CROP, 3);
    memset(labels + 10, WS_CROP, 2); /* under 0.03% of the picture */
    ws_tally spared[2];
    assert_ok(ws_tally_image(labels, answers, 100, 100, NULL, spared, &test_error));
    spared[1] = spared[0];
    scores = ws_scores_of(spared, 2);
    ws_scores_add_intervals(&scores, spared, 2);
    assert_int_equal(scores.true_plants[WS_CROP], 2);
    assert_float_equal(scores.intervals.crops_harmed.high, 65.76, 0.01); /* Wilson's, for none of two */
}

static void the_public_call_scores_val_on_any_threads(void **state)
{
    (void)state;
    labelled_part_write("set/train", 1);
    labelled_part_write("set/val", 40);
    colour_model_write("m.onnx");
    ws_model *model = NULL;
    assert_ok(ws_model_load("m.onnx", &model, &test_error));
    ws_scores one;
    ws_scores three;
    assert_ok(ws_evaluate(model, "set", &(ws_segment_options){.threads = 1}, &one, &test_error));
    assert_ok(ws_evaluate(model, "set/val", &(ws_segment_options){.threads = 3}, &three, &test_error));
    assert_true(one.images == 40 && one.miou > 80 && !one.synthetic);
    assert_memory_equal(one.confusion, three.confusion, sizeof one.confusion);
    labelled_mask_write("set/train/masks/0.png", 96, 64, WS_MASK_UNLABELLED);
    assert_fails(ws_evaluate(model, "set/train", NULL, &one, &test_error), "nothing to score");
    ws_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_match_a_worked_example),
        cmocka_unit_test(plants_are_hit_by_their_share_and_doubt_is_a_miss),
        cmocka_unit_test(an_absent_class_has_no_score),
        cmocka_unit_test(weeds_are_counted_as_regions),
        cmocka_unit_test(intervals_are_those_of_the_binomial),
        cmocka_unit_test(crop_damage_ranks_an_image_worst),
        cmocka_unit_test(damage_in_few_images_needs_a_higher_level),
        scratch_test(the_public_call_scores_val_on_any_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
