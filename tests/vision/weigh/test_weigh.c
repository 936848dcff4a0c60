/* Crops, their geometry, and what the weigher refuses. */
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "nets/two_stream.h"
#include "runtime/session.h"
#include "support/domes.h"
#include "support/scratch.h"
#include "vision/weigh/cutout.h"

enum { SIDE = 160, CELL = 8, CELLS = SIDE * SIDE / (CELL * CELL) };

static const dome PLANT = {0.45, 0.55, 30, 60};
static const ws_weigh_spec SPEC = {.focal_px = 320,
                                   .scale = 1,
                                   .near_mm = 800,
                                   .far_mm = 800,
                                   .unit_g = 1,
                                   .depth = true,
                                   .canvas = SIDE,
                                   .multiple = 16,
                                   .cell = CELL};

static float planes[WS_CROP_PLANES * SIDE * SIDE], areas[CELLS];

static void cut(const ws_weigh_input *input, ws_box box, ws_patch *patch)
{
    ws_patch_scratch scratch = {0};
    ws_weigh_outcome outcome;
    assert_ok(ws_patch_cut(&SPEC, input, box, 0, &scratch, patch, &outcome, &test_error));
    assert_int_equal(outcome, WS_WEIGHED);
    ws_patch_scratch_free(&scratch);
}

/* The volume above the ground, from nothing but what the network is given. */
static double rendered_grams(const ws_patch *patch, const ws_view *view)
{
    ws_view_render(&SPEC, patch, view, SIDE, planes, areas);
    double volume = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        const double height_mm = 100 * planes[4 * SIDE * SIDE + i];
        const double distance_mm = 800 * (1 + planes[5 * SIDE * SIDE + i] / 4) + patch->beyond_mm - height_mm;
        volume += height_mm * pow(distance_mm / SPEC.focal_px, 2) * patch->pixel_area;
    }
    return volume / 1000;
}

static void a_crop_keeps_the_true_size_from_any_height_and_camera(void **state)
{
    (void)state;
    dome_view seen = {0};
    ws_patch patch = {0};
    for (int side = 64; side <= 192; side += 64)
        for (int ground_mm = 600; ground_mm <= 1000; ground_mm += 200) {
            dome_render(PLANT, side, ground_mm, &seen);
            for (int i = 0; i < side * side; i += 7)
                seen.depth.values[i] = 0;
            cut(&seen.input, seen.box, &patch);
            assert_float_equal(patch.ground_mm, ground_mm, 1.5);
            for (int turn = 0; turn < WS_VIEWS; turn++) {
                const ws_view view = ws_view_plain(&patch, turn);
                assert_float_equal(rendered_grams(&patch, &view) / dome_grams(PLANT), 1, 0.05);
            }
            /* The network sees it as from the 800 mm of training. */
            assert_float_equal(planes[5 * SIDE * SIDE], 0, 0.01);
            assert_float_equal((patch.box.right - patch.box.left) * (800 - 30) / SPEC.focal_px, 60, 2.5);
        }
    ws_patch_free(&patch);
    dome_view_free(&seen);
}

static void moving_the_camera_keeps_the_true_area(void **state)
{
    (void)state;
    dome_view seen = {0};
    ws_patch patch = {0};
    dome_render(PLANT, 64, 800, &seen);
    cut(&seen.input, seen.box, &patch);
    ws_view view = ws_view_plain(&patch, 0);
    const double before = rendered_grams(&patch, &view);
    view.farther_mm = -50;
    view.zoom = 760.0F / 710;
    assert_float_equal(rendered_grams(&patch, &view) / before, 1, 0.01);
    ws_patch_free(&patch);
    dome_view_free(&seen);
}

static void every_pixel_format_gives_the_same_crop(void **state)
{
    (void)state;
    static const ws_pixel_format formats[] = {WS_PIXEL_GREY, WS_PIXEL_YUV420, WS_PIXEL_NV12, WS_PIXEL_YUYV};
    static uint8_t bytes[2 * 64 * 64];
    ws_weigh_spec spec = SPEC;
    spec.depth = false;
    ws_patch patch = {0};
    ws_patch_scratch scratch = {0};
    for (int f = 0; f < WS_COUNT(formats); f++) {
        memset(bytes, 128, sizeof bytes);
        for (int i = 0; i < 64 * 64; i++)
            bytes[formats[f] == WS_PIXEL_YUYV ? 2 * i : i] = (uint8_t)(i % 64 + 2 * (i / 64));
        ws_frame frame = ws_frame_packed(formats[f], 64, 64, bytes);
        frame.full_range = true;
        ws_weigh_outcome outcome;
        assert_ok(ws_patch_cut(&spec, &(ws_weigh_input){.colour = &frame}, (ws_box){22, 32, 41, 50}, 0,
                               &scratch, &patch, &outcome, &test_error));
        const ws_patch_pixel *corner = &patch.pixels[(int)patch.box.top * patch.width + (int)patch.box.left];
        assert_in_range(corner->r, 22 + 2 * 32 - 1, 22 + 2 * 32 + 1);
        assert_int_equal(corner->r, corner->b);
    }
    ws_patch_scratch_free(&scratch);
    ws_patch_free(&patch);
}

static double grams_on(const ws_graph *graph, const ws_weigh_spec *spec, const ws_patch *patch, int side)
{
    ws_session *session = NULL;
    ws_session_options options = {.backend = WS_BACKEND_NATIVE};
    assert_ok(ws_isa_choose(&options.isa, &test_error));
    assert_ok(ws_session_create(graph, &(ws_shape){4, {1, WS_CROP_PLANES, side, side}}, &options, &session,
                                &test_error));
    const ws_view view = ws_view_plain(patch, 0);
    ws_view_render(spec, patch, &view, side, ws_session_input(session, 0, 0), areas);
    ws_session_run(session);
    const double grams =
        ws_mass_sum(spec, ws_session_output(session, 0, 0), areas, side * side / (CELL * CELL), NULL);
    ws_session_free(session);
    return grams;
}

static void a_small_canvas_gives_just_what_that_of_training_does(void **state)
{
    (void)state;
    ws_graph graph;
    assert_ok(ws_two_stream_build(&(ws_two_stream_options){WS_BACKBONE_LIGHT, 0.5, true, 3, 1}, &graph,
                                  &test_error));
    /* With biases, an empty canvas is no longer the same as padding. */
    for (int t = 0; t < graph.tensor_count; t++)
        if (graph.tensors[t].data && strstr(graph.tensors[t].name, "bias"))
            for (int i = 0; i < graph.tensors[t].shape.dim[0]; i++)
                ((float *)graph.tensors[t].data)[i] = 0.5F;
    ws_weigh_spec spec = SPEC;
    assert_ok(ws_weigh_spec_of_network(&graph, &spec, &test_error));
    assert_int_equal(spec.cell, CELL);
    dome_view seen = {0};
    ws_patch patch = {0};
    for (int radius_mm = 12; radius_mm <= 48; radius_mm += 9) {
        dome_render((dome){0.5, 0.5, radius_mm, 40}, 64, 800, &seen);
        cut(&seen.input, seen.box, &patch);
        const int side = ws_canvas_side(&spec, &patch);
        const double trained = grams_on(&graph, &spec, &patch, SIDE);
        assert_true(side < SIDE);
        assert_true(fabs(grams_on(&graph, &spec, &patch, side) / trained - 1) < 1e-6);
        assert_true(fabs(grams_on(&graph, &spec, &patch, side - 4 * spec.multiple) / trained - 1) > 1e-5);
    }
    ws_patch_free(&patch);
    dome_view_free(&seen);
    ws_graph_free(&graph);
}

static void the_mass_has_its_gradient(void **state)
{
    (void)state;
    float outputs[] = {-30, -2, 0, 3, 5}, gradient[5];
    const float cell_areas[] = {1, 2, 3, 4, 0};
    const double grams = ws_mass_sum(&SPEC, outputs, cell_areas, 5, gradient);
    for (int i = 0; i < 5; i++) {
        outputs[i] += 0.002F;
        assert_float_equal((ws_mass_sum(&SPEC, outputs, cell_areas, 5, NULL) - grams) / 0.002, gradient[i],
                           0.02);
        outputs[i] -= 0.002F;
    }
    outputs[0] = -INFINITY;
    assert_true(isnan(ws_mass_sum(&SPEC, outputs, cell_areas, 5, NULL)));
}

static ws_weight weigh_one(ws_weigher *weigher, const dome_view *seen, ws_box box, const char *species)
{
    ws_weight weight;
    assert_ok(
        ws_weigh_plants(weigher, &seen->input, &(ws_weigh_target){box, species}, 1, &weight, &test_error));
    assert_true((weight.grams > 0) == (weight.outcome == WS_WEIGHED));
    return weight;
}

static void check_bad_depth(ws_weigher *weigher, dome_view *seen)
{
    static const double units_mm[] = {0.1, 0.25, 4, 10};
    assert_ok(ws_weigher_check_depth(weigher, &seen->depth, &test_error));
    for (int i = 0; i < WS_COUNT(units_mm); i++) {
        seen->depth.unit_mm = units_mm[i];
        const ws_weight weight = weigh_one(weigher, seen, seen->box, "dock");
        assert_int_equal(weight.outcome, WS_WEIGH_IMPLAUSIBLE_DEPTH);
        assert_false(ws_weight_to_dose(&weight, "dock", WS_ROLE_WEED).has_depth);
        assert_fails(ws_weigher_check_depth(weigher, &seen->depth, &test_error), "implausible for its unit");
    }
    seen->depth.unit_mm = 1;
    /* The ground alone is measured. */
    for (int i = 0; i < 64 * 64; i++)
        seen->depth.values[i] = seen->depth.values[i] < 770 ? 0 : seen->depth.values[i];
    assert_int_equal(weigh_one(weigher, seen, seen->box, "dock").outcome, WS_WEIGH_NO_DEPTH);
    memset(seen->depth.values, 0, sizeof(uint16_t) * 64 * 64);
    assert_fails(ws_weigher_check_depth(weigher, &seen->depth, &test_error), "empty");
    seen->depth.width = 32;
    assert_fails(ws_weigh_plants(weigher, &seen->input, NULL, 0, NULL, &test_error), "register");
    seen->input.depth = NULL;
    const ws_weight blind = weigh_one(weigher, seen, seen->box, "dock");
    assert_int_equal(blind.outcome, WS_WEIGH_NO_DEPTH);
    assert_float_equal(blind.box_m2, 0.0639 * 0.0639, 1e-4);
}

static void what_cannot_be_weighed_says_why(void **state)
{
    (void)state;
    ws_model *models[2];
    dome_write_model("dock.onnx", "dock");
    dome_write_model("thistle.onnx", "sow thistle");
    assert_ok(ws_model_load("dock.onnx", &models[0], &test_error));
    assert_ok(ws_model_load("thistle.onnx", &models[1], &test_error));
    ws_weigher *weigher = NULL;
    assert_fails(
        ws_weigher_create((const ws_model *[]){models[0], models[0]}, 2, NULL, &weigher, &test_error),
        "'dock'");
    assert_ok(ws_weigher_create((const ws_model *const *)models, 2, &(ws_weigh_options){.threads = 2},
                                &weigher, &test_error));
    dome_view seen = {0};
    dome_render(PLANT, 64, 800, &seen);

    const ws_weight weight = weigh_one(weigher, &seen, seen.box, "Sow_Thistle");
    assert_true(weight.low_grams < weight.grams && weight.grams < weight.high_grams);
    assert_float_equal(weight.box_m2, 0.0623 * 0.0623, 1e-4);
    assert_true(ws_weight_to_dose(&weight, "thistle", WS_ROLE_WEED).upper_grams == weight.high_grams);
    assert_int_equal(weigh_one(weigher, &seen, seen.box, "nettle").outcome, WS_WEIGH_UNKNOWN_SPECIES);
    assert_int_equal(weigh_one(weigher, &seen, seen.box, NULL).outcome, WS_WEIGH_UNKNOWN_SPECIES);
    assert_int_equal(weigh_one(weigher, &seen, (ws_box){0, 20, 30, 40}, "dock").outcome, WS_WEIGH_CUT_OFF);
    const ws_box bad[] = {{20, 20, 20, 30}, {70, 20, 90, 30}, {NAN, 20, 30, 30}, {-1e30F, -1e30F, -1, -1}};
    for (int i = 0; i < WS_COUNT(bad); i++)
        assert_int_equal(weigh_one(weigher, &seen, bad[i], "dock").outcome, WS_WEIGH_BAD_BOX);

    ws_weigh_target many[70];
    ws_weight weights[WS_COUNT(many)];
    for (int i = 0; i < WS_COUNT(many); i++)
        many[i] = (ws_weigh_target){seen.box, i % 3 ? "nettle" : "sow thistle"};
    assert_ok(ws_weigh_plants(weigher, &seen.input, many, WS_COUNT(many), weights, &test_error));
    for (int i = 0; i < WS_COUNT(many); i++)
        assert_true(weights[i].grams == (i % 3 ? 0 : weight.grams));

    check_bad_depth(weigher, &seen);
    dome_view_free(&seen);
    ws_weigher_free(weigher);
    ws_model_free(models[0]);
    ws_model_free(models[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crop_keeps_the_true_size_from_any_height_and_camera),
        cmocka_unit_test(moving_the_camera_keeps_the_true_area),
        cmocka_unit_test(every_pixel_format_gives_the_same_crop),
        cmocka_unit_test(a_small_canvas_gives_just_what_that_of_training_does),
        cmocka_unit_test(the_mass_has_its_gradient),
        scratch_test(what_cannot_be_weighed_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
