/* The parts of training a weight model that have exact answers. */
#include <string.h>

#include "base/num.h"
#include "data/sampling/weigh_augment.h"
#include "support/check.h"
#include "support/domes.h"
#include "train/weigh/weigh.h"
#include "train/weigh/weigh_heads.h"
#include "train/weigh/weigh_study.h"

static void scores_and_groups_match_sums_by_hand(void **state)
{
    (void)state;
    const ws_estimate estimates[] = {
        {10, 11, 0.2, 1, 0.95, 0}, {20, 16, 0.2, 0, 0.55, 0.5}, {30, 30, 0.2, 1, 1, -1}};
    const ws_weight_scores scores = ws_weight_scores_of(estimates, 3);
    assert_float_equal(scores.rmse_g, sqrt(17.0 / 3), 1e-6);
    assert_float_equal(scores.r2, 1 - 17.0 / 200, 1e-6);
    assert_float_equal(scores.mape, 10, 1e-5);
    assert_float_equal(scores.bias, -10.0 / 3, 1e-5);
    assert_float_equal(scores.coverage, 200.0 / 3, 1e-4);

    static const char *const labels[WS_BREAKDOWNS][2] = {{"dock", "thistle"},
                                                         {"10 to 10 g", "20 to 20 g"},
                                                         {"uncovered", "over 25% covered"},
                                                         {"90 to 100%", "50 to 60%"}};
    ws_region memory = {0};
    for (ws_breakdown by = 0; by < WS_BREAKDOWNS; by++) {
        ws_weight_groups found;
        assert_ok(ws_weight_groups_of(estimates, 3, by, (ws_species[]){{"dock", 0}, {"thistle", 0}}, &memory,
                                      &found, &test_error));
        assert_int_equal(found.count, by == WS_BY_SIZE ? 3 : 2);
        assert_string_equal(found.groups[0].label, labels[by][0]);
        assert_string_equal(found.groups[1].label, labels[by][1]);
        assert_float_equal(found.groups[by != WS_BY_SPECIES].scores.mape, 20, 1e-5);
    }
    ws_region_free(&memory);
}

static ws_estimate noisy_estimate(ws_random *random, float lightest, float heaviest)
{
    const double grams = expf(ws_random_uniform(random, logf(lightest), logf(heaviest)));
    return (ws_estimate){.grams = grams,
                         .true_grams = grams * exp(0.3 * pow(grams, -0.3) * ws_random_normal(random))};
}

static void intervals_hold_nine_in_ten_of_small_and_of_large_plants(void **state)
{
    (void)state;
    enum { COUNT = 3000 };
    static ws_estimate estimates[COUNT];
    ws_random random = ws_random_stream(1, 0);
    for (int i = 0; i < COUNT; i++)
        estimates[i] = noisy_estimate(&random, 1, 400);
    ws_weight_interval interval;
    assert_fails(ws_weight_interval_fit(estimates, 8, &interval, &test_error), "needs 9 plants");
    assert_ok(ws_weight_interval_fit(estimates, COUNT, &interval, &test_error));
    for (int large = 0; large < 2; large++) {
        for (int i = 0; i < COUNT; i++) {
            estimates[i] = noisy_estimate(&random, large ? 100 : 1, large ? 400 : 4);
            estimates[i].half_width = ws_interval_half_width(&interval, estimates[i].grams);
        }
        assert_float_equal(ws_weight_scores_of(estimates, COUNT).coverage, 90, 3);
    }
}

static void the_baseline_finds_a_quadratic(void **state)
{
    (void)state;
    ws_quadratic fit = {0}, flat = {0};
    for (int area = 100; area < 9000; area += 370) {
        ws_quadratic_add(&fit, area, 3 + 0.01 * area + 2e-5 * area * area);
        ws_quadratic_add(&flat, 50, area > 4400);
    }
    assert_float_equal(ws_quadratic_at(&fit, 5000), 553, 1e-3);
    assert_float_equal(ws_quadratic_at(&flat, 80), 13.0 / 25, 1e-6);
}

static void each_loss_has_its_slope(void **state)
{
    (void)state;
    for (ws_weigh_loss loss = 0; loss <= WS_LOSS_MIXED; loss++)
        for (int grams = 5; grams < 40; grams += 8) {
            double slope = 0, unused = 0;
            const double here = ws_weigh_loss_of(loss, grams, 20, 30, &slope);
            assert_float_equal((ws_weigh_loss_of(loss, grams + 1e-6, 20, 30, &unused) - here) / 1e-6, slope,
                               1e-5);
        }
    double slope = 0;
    assert_float_equal(ws_weigh_loss_of(WS_LOSS_RELATIVE, 3, 2, 30, &slope),
                       ws_weigh_loss_of(WS_LOSS_RELATIVE, 30, 20, 30, &slope), 1e-6);
}

static void folds_keep_groups_whole(void **state)
{
    (void)state;
    enum { COUNT = 60 };
    static ws_specimen plants[COUNT];
    const ws_specimen *list[COUNT];
    int fold_of[COUNT], sizes[4] = {0}, aside = 0;
    for (int i = 0; i < COUNT; i++) {
        plants[i].group = i % 20;
        list[i] = &plants[i];
    }
    assert_ok(ws_study_folds(list, COUNT, 4, 0, fold_of, &test_error));
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(fold_of[i], fold_of[i % 20]);
        sizes[fold_of[i]]++;
    }
    assert_memory_equal(sizes, ((int[]){15, 15, 15, 15}), sizeof sizes);
    assert_ok(ws_study_folds(list, COUNT, 1, 0.2, fold_of, &test_error));
    for (int i = 0; i < COUNT; i++)
        aside += fold_of[i] == 0;
    assert_int_equal(aside, 12);
}

static void whole_pictures_get_a_plane_for_each_species_if_none_is_rare(void **state)
{
    (void)state;
    enum { COUNT = 2 * WS_FEWEST_WEIGHED_PLANTS };
    static const ws_specimen kinds[] = {{.species = 0}, {.species = 1}};
    const ws_specimen *list[COUNT];
    for (int i = 0; i < COUNT; i++)
        list[i] = &kinds[i % 2];
    ws_weigh_spec spec = {0};
    ws_weigh_heads_plan(list, COUNT, 2, &spec);
    assert_true(spec.heads == 3 && spec.unnamed_head);
    ws_weigh_heads_plan(list, COUNT - 1, 2, &spec);
    assert_true(spec.heads == 1 && !spec.unnamed_head);
    spec.boxes = 1;
    ws_weigh_heads_plan(list, COUNT - 1, 2, &spec);
    assert_true(spec.heads == 2 && !spec.unnamed_head);
}

static void a_species_keeps_its_plane_and_a_new_one_starts_from_the_mean(void **state)
{
    (void)state;
    static const ws_model_info old = {.species_count = 2, .species = {{"dock", 0}, {"thistle", 0}}};
    static const ws_model_info new = {.species_count = 3,
                                      .species = {{"Thistle", 0}, {"nettle", 0}, {"dock", 0}}};
    ws_graph graph;
    assert_ok(ws_two_stream_build(&(ws_two_stream_options){WS_BACKBONE_LIGHT, 0.5, true, 1, 3}, &graph,
                                  &test_error));
    const ws_tensor *bias = &graph.tensors[graph.nodes[graph.node_count - 1].inputs[2]];
    memcpy(bias->data, (float[]){3, 6, 18}, sizeof(float[3]));
    ws_weigh_spec spec = {.heads = 4, .unnamed_head = true, .multiple = 16};
    assert_ok(ws_weigh_heads_adopt(&graph, &old, &(ws_weigh_spec){.heads = 3, .unnamed_head = true}, &new,
                                   &spec, &test_error));
    assert_memory_equal(bias->data, ((float[]){6, 9, 3, 18}), sizeof(float[4]));
    assert_ok(ws_weigh_spec_of_network(&graph, &spec, &test_error));
    assert_int_equal(spec.heads, 4);
    ws_graph_free(&graph);
}

static void a_pixel_of_mass_weighs_a_quarter_at_half_the_distance(void **state)
{
    (void)state;
    const ws_specimen plant = {.patch.ground_mm = 400};
    ws_weigh_spec spec = {.near_mm = 700, .far_mm = 900, .unit_g = 1};
    assert_ok(ws_study_depth((const ws_specimen *[]){&plant}, 1, &spec, &test_error));
    assert_float_equal(spec.unit_g, 0.25, 1e-6);
}

static const ws_weigh_spec SPEC = {.scale = 1, .depth = true, .canvas = 64};

static void cut_dome(dome plant, ws_patch *patch)
{
    dome_view seen = {0};
    ws_patch_scratch scratch = {0};
    ws_weigh_outcome outcome;
    dome_render(plant, 64, 800, &seen);
    assert_ok(
        ws_patch_cut(&SPEC, &seen.input, (ws_box){0, 0, 64, 64}, 0, &scratch, patch, &outcome, &test_error));
    ws_patch_scratch_free(&scratch);
    dome_view_free(&seen);
}

static void each_augmentation_can_be_switched(void **state)
{
    (void)state;
    static const char *const names[] = {"turns", "flips", "brightness", "depth", "jitter", "spin"};
    ws_patch patch = {0};
    cut_dome((dome){0.5, 0.5, 40, 80}, &patch);
    ws_random random = ws_random_stream(1, 0);
    unsigned parts = 0;
    for (int part = 0; part < WS_COUNT(names); part++) {
        assert_ok(ws_augment_parse(names[part], &parts, &test_error));
        unsigned seen = 0;
        for (int i = 0; i < 50; i++) {
            const ws_view view = ws_view_random(&SPEC, &patch, parts, &random);
            seen |= (view.turn >= 4 ? WS_AUGMENT_TURNS : 0) | (view.turn == 1 ? WS_AUGMENT_FLIPS : 0) |
                    (view.gain != 1 ? WS_AUGMENT_BRIGHTNESS : 0) | (view.zoom != 1 ? WS_AUGMENT_DEPTH : 0) |
                    (view.box.left != 0 ? WS_AUGMENT_JITTER : 0) | (view.angle != 0 ? WS_AUGMENT_SPIN : 0);
            assert_true(fabsf(view.gain - 1) <= 0.1001F && fabsf(view.farther_mm) <= 50);
            assert_float_equal(view.zoom, 755 / (755 + view.farther_mm), 0.001);
        }
        assert_int_equal(seen, parts);
    }
    assert_ok(ws_augment_parse("paper,-flips", &parts, &test_error));
    assert_int_equal(parts, WS_AUGMENT_TURNS | WS_AUGMENT_BRIGHTNESS | WS_AUGMENT_DEPTH);
    assert_fails(ws_augment_parse("turns,flip", &parts, &test_error), "'flip'");
    ws_patch_free(&patch);
}

static void a_red_plant_moves_to_other_ground_without_its_tag(void **state)
{
    (void)state;
    static ws_canopy canopy;
    static uint8_t masks[2][64 * 64];
    static ws_patch_pixel pixels[64 * 64];
    ws_patch patches[2] = {{0}};
    for (int p = 0; p < 2; p++) {
        cut_dome((dome){0.5, 0.5, p ? 60 : 30, 80}, &patches[p]);
        for (ws_patch_pixel *at = patches[p].pixels; at < patches[p].pixels + 64 * 64; at++)
            at->g = at->r == 60 ? 30 : at->g;
        patches[p].pixels[p] = (ws_patch_pixel){250, 120, (int16_t)p, 0};
        ws_canopy_learn(&canopy, &patches[p]);
    }
    for (int p = 0; p < 2; p++)
        ws_canopy_mask(&canopy, &patches[p], masks[p]);
    const double area = ws_canopy_area(&canopy, &patches[0]);
    assert_float_equal(area, M_PI * pow(30.0 * 320 / 760, 2), 10);
    const ws_patch moved = ws_canopy_transplant(&patches[0], masks[0], &patches[1], masks[1], pixels);
    assert_true(ws_canopy_area(&canopy, &moved) == area);
    assert_int_equal(pixels[0].r, 130);
    assert_int_equal(pixels[1].r, 250);
    ws_patch_free(&patches[0]);
    ws_patch_free(&patches[1]);
}

/* Millions of parameters without the classifier, as published; AlexNet is the one without groups. */
static void the_backbones_have_their_published_sizes(void **state)
{
    (void)state;
    static const double millions[] = {[WS_BACKBONE_DENSENET201] = 18.09,
                                      [WS_BACKBONE_RESNET101] = 42.50,
                                      [WS_BACKBONE_VGG19] = 20.02,
                                      [WS_BACKBONE_ALEXNET] = 3.75,
                                      [WS_BACKBONE_XCEPTION] = 20.81};
    for (ws_backbone backbone = WS_BACKBONE_DENSENET201; ws_backbone_names[backbone]; backbone++) {
        ws_graph graph;
        assert_ok(
            ws_two_stream_build(&(ws_two_stream_options){backbone, 1, false, 1, 1}, &graph, &test_error));
        double count = 0;
        const ws_tensor *last = NULL; /* the convolution before the head, which is ours */
        for (const ws_tensor *t = graph.tensors; t < graph.tensors + graph.tensor_count; t++) {
            count += t->trainable ? (double)ws_shape_count(&t->shape) : 0;
            last = t->trainable && t->shape.rank == 4 && t->shape.dim[0] > 1 ? t : last;
        }
        assert_non_null(last);
        count -= last && backbone != WS_BACKBONE_XCEPTION ? (double)ws_shape_count(&last->shape) : 0;
        assert_float_equal(count / 1e6, millions[backbone], 0.03);
        ws_graph_free(&graph);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_and_groups_match_sums_by_hand),
        cmocka_unit_test(intervals_hold_nine_in_ten_of_small_and_of_large_plants),
        cmocka_unit_test(the_baseline_finds_a_quadratic),
        cmocka_unit_test(each_loss_has_its_slope),
        cmocka_unit_test(folds_keep_groups_whole),
        cmocka_unit_test(whole_pictures_get_a_plane_for_each_species_if_none_is_rare),
        cmocka_unit_test(a_species_keeps_its_plane_and_a_new_one_starts_from_the_mean),
        cmocka_unit_test(a_pixel_of_mass_weighs_a_quarter_at_half_the_distance),
        cmocka_unit_test(each_augmentation_can_be_switched),
        cmocka_unit_test(a_red_plant_moves_to_other_ground_without_its_tag),
        cmocka_unit_test(the_backbones_have_their_published_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
