/* The public calls that bindings stand on. tests/python compares their answers with the program's. */
#include <weedsight/eval.h>
#include <weedsight/overlay.h>

#include "support/check.h"
#include "support/colour_model.h"
#include "support/domes.h"
#include "support/labelled.h"
#include "support/scratch.h"

static void known_plants_are_weighed_dosed_and_drawn(void **state)
{
    (void)state;
    dome_write_model("w.onnx", "round");
    write_text("p.ini", "[product]\nname = p\nlowest_l_per_ha = 1\nhighest_l_per_ha = 4\n[round]\n1 = 2\n");
    dome_view view = {0};
    dome_render((dome){0.5, 0.5, 20, 20}, 64, 800, &view);
    const ws_picture_weigher_options options = {(const char *[]){"w.onnx"}, 1, .product = "p.ini",
                                                .camera = &view.camera, .threads = 1};
    ws_picture_weigher *weigher = NULL;
    assert_ok(ws_picture_weigher_create(&options, &weigher, &test_error));

    const ws_known_plant plants[] = {{view.box, "round", WS_TREAT}, {{1, 1, 9, 9}, NULL, WS_SPARE}};
    const ws_known_plants known = {plants, .count = 2};
    ws_weighed_picture found;
    const ws_frame *colour = &view.colour.frame;
    assert_fails(ws_weigh_picture_frame(weigher, colour, NULL, &known, &found, &test_error), "depth");
    assert_ok(ws_weigh_picture_frame(weigher, colour, &view.depth, &known, &found, &test_error));
    assert_true(found.count == 2 && found.doses.weeds == 1 && found.plants[0].weight.outcome == WS_WEIGHED);
    assert_true(found.plants[0].dose.l_per_ha > 0 && found.plants[1].dose.l_per_ha == 0);

    ws_overlay *overlay = NULL;
    assert_ok(ws_overlay_of_frame(colour, &overlay, &test_error));
    assert_ok(ws_overlay_add_weighed(overlay, weigher, found.plants, found.count, &test_error));
    assert_int_equal(ws_overlay_frame(overlay)->width, 384);
    assert_fails(ws_overlay_add_classes(overlay, (uint8_t[]){0}, 1, 1, &test_error), "1x1");
    assert_ok(ws_overlay_shrink(overlay, 100, &test_error));
    assert_fails(ws_overlay_write(overlay, "o.gif", &test_error), ".png or .jpg");
    assert_ok(ws_overlay_write(overlay, "o.JPG", &test_error));
    ws_overlay_free(overlay);
    assert_ok(ws_overlay_of_file("o.JPG", &overlay, &test_error));
    assert_int_equal(ws_overlay_frame(overlay)->height, 100);
    ws_overlay_free(overlay);
    ws_picture_weigher_free(weigher);
    dome_view_free(&view);

    const ws_picture_weigher_options missing = {(const char *[]){"w.onnx", "none.onnx"}, .model_count = 2};
    assert_fails(ws_picture_weigher_create(&missing, &weigher, &test_error), "none.onnx");
    assert_null(weigher);
}

static void a_model_for_a_crop_is_as_one_loaded_for_it(void **state)
{
    (void)state;
    ws_model *whole = NULL, *shared = NULL, *loaded = NULL;
    assert_ok(ws_model_load(NULL, &whole, &test_error));
    assert_fails(ws_model_for_crop(whole, "tulip", &shared, &test_error), "soy");
    assert_ok(ws_model_for_crop(whole, "soy", &shared, &test_error));
    assert_ok(ws_model_load_for_crop(NULL, "soy", &loaded, &test_error));
    assert_true(ws_model_describe(shared)->weed_threshold == ws_model_describe(loaded)->weed_threshold);
    assert_true(ws_model_describe(shared)->weed_threshold != ws_model_describe(whole)->weed_threshold);
    ws_model_free(loaded);
    ws_model_free(shared);
    ws_model_free(whole);
}

static void scoring_stops_on_request(void **state)
{
    (void)state;
    labelled_part_write("set/val", 2);
    colour_model_write("m.onnx");
    ws_model *model = NULL;
    ws_stop *stop = NULL;
    assert_ok(ws_model_load("m.onnx", &model, &test_error));
    assert_ok(ws_stop_create(&stop, &test_error));
    const ws_eval_options options = {.threads = 1, .stop = stop};
    ws_scores scores;
    assert_ok(ws_evaluate_masks(model, "set", &options, &scores, &test_error));
    ws_stop_request(stop);
    assert_int_equal(ws_evaluate_masks(model, "set", &options, &scores, NULL), WS_ERR_INTERRUPTED);
    ws_stop_free(stop);
    ws_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(known_plants_are_weighed_dosed_and_drawn),
        cmocka_unit_test(a_model_for_a_crop_is_as_one_loaded_for_it),
        scratch_test(scoring_stops_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
