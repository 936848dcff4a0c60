/* The decision that spares the crop, and fine-tuning to int8, as a user meets them. */
#include "support/program.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "image/codec.h"
#include "support/colour_model.h"
#include "support/labelled.h"

#define CHOOSE "weedsight train segment --from colour.onnx --steps 0 --threads 2 --json "

enum { WIDTH = 192, HEIGHT = 48, SPACING = 32, GAP = 8 };

/* Six plants that redden from left to right, so that the colour model calls them weed ever more surely. The
 * labels say that the first `crops` are crop, and the rest weeds. */
static void write_ramps(const char *part, int count, int crops)
{
    labelled_part_write(part, count);
    ws_image picture = {0}, mask = {0};
    assert_ok(ws_image_reserve(&picture, WS_PIXEL_RGBX, WIDTH, HEIGHT, &test_error));
    assert_ok(ws_image_reserve(&mask, WS_PIXEL_GREY, WIDTH, HEIGHT, &test_error));
    for (size_t i = 0; i < (size_t)WIDTH * HEIGHT; i++) {
        const int x = (int)(i % WIDTH), plant = x / SPACING;
        const bool soil = x % SPACING < GAP;
        const uint8_t leaf[4] = {250, (uint8_t)(210 - 14 * plant)}, grey[4] = {100, 100, 100};
        memcpy(picture.pixels + 4 * i, soil ? grey : leaf, 4);
        mask.pixels[i] = soil ? WS_MASK_SOIL : plant < crops ? WS_MASK_CROP : WS_MASK_WEED;
    }
    for (int i = 0; i < 2 * count; i++) {
        char path[64];
        snprintf(path, sizeof path, "%s/%s/%d.png", part, i % 2 ? "masks" : "images", i / 2);
        assert_ok(ws_png_write(path, i % 2 ? &mask.frame : &picture.frame, &test_error));
    }
    ws_image_free(&picture);
    ws_image_free(&mask);
}

static double number_after(const char *command, const char *key)
{
    assert_int_equal(program_run("%s", command), 0);
    return program_number(key);
}

static void the_strictest_set_decides_and_every_command_follows(void **state)
{
    (void)state;
    colour_model_write("colour.onnx");
    write_ramps("easy", 6, 1);
    write_ramps("hard", 6, 3);
    const double easy = number_after(CHOOSE "easy --float -o easy.onnx", "weed_threshold");
    const double hard = number_after(CHOOSE "hard --float -o hard.onnx", "weed_threshold");
    assert_true(0 < easy && easy < hard && hard < 1);
    assert_true(number_after(CHOOSE "hard easy --float -o m.onnx", "weed_threshold") == hard);
    assert_int_equal(program_number("threshold_images"), 12);
    assert_contains(program.err, "10 of the 12 images");
    assert_true(number_after("weedsight info m.onnx --json", "crop_budget") == 1);
    assert_contains(program.out, "green things");

    assert_true(number_after("weedsight eval m.onnx hard --json", "crops_harmed") == 0);
    assert_in_range(program_number("weeds_found"), 30, 70); /* the margin for so few plants costs some */
    assert_true(number_after("weedsight eval m.onnx hard --json --most-likely", "crops_harmed") == 100);
    assert_true(number_after("weedsight eval m.onnx hard --json --threshold 1", "weeds_found") == 0);
    const double cover = number_after("weedsight segment hard -m m.onnx -o a --json", "weed_percent");
    assert_true(program_number("target_percent") < cover / 2);
    assert_float_equal(
        number_after("weedsight segment hard -m m.onnx -o b --json --most-likely", "weed_percent"), cover, 4);
    assert_int_equal(program_run("weedsight eval m.onnx hard --most-likely --threshold 0.5"), 2);

    assert_true(number_after(CHOOSE "hard --float --crop-budget 100 -o m.onnx", "weed_threshold") == 0.5);
}

static void only_other_images_can_confirm_a_budget(void **state)
{
    (void)state;
    colour_model_write("colour.onnx");
    write_ramps("set/train", 6, 3);
    write_ramps("few", 2, 3);
    write_ramps("many", 20, 3);
    write_ramps("worse", 2, 6);
    assert_int_equal(
        program_run(
            "weedsight train segment set --from colour.onnx --steps 0 --float --crop-budget 10 -o m.onnx"),
        0);
    assert_contains(program.out, "cannot show that it keeps its budget");
    assert_null(strstr(program.out, "within"));
    static const char *const words[][2] = {{"set/train", "cannot show"},
                                           {"few", "0 of 6 crop plants were harmed, which is too few"},
                                           {"many", "is within the budget of 10%"},
                                           {"worse", "OVER the budget"}};
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(program_run("weedsight eval m.onnx %s", words[i][0]), 0);
        assert_contains(program.out, words[i][1]);
    }
}

static void an_ensemble_and_its_student_inherit_a_threshold(void **state)
{
    (void)state;
    colour_model_write("colour.onnx");
    write_ramps("set", 6, 3);
    const double first = number_after(CHOOSE "set --float -o m.onnx", "weed_threshold");
    const double second = number_after(CHOOSE "set --float --crop-budget 50 -o n.onnx", "weed_threshold");
    assert_true(0 < second && second < first);
    assert_int_equal(program_run("weedsight ensemble set -n 2 --alpha 0.02 --size 48 --steps 1 -o e && "
                                 "cp m.onnx e/member-001.onnx && cp n.onnx e/member-002.onnx"),
                     0);
    assert_float_equal(number_after("weedsight eval e set --json", "weed_threshold"), (first + second) / 2,
                       1e-5);
    assert_float_equal(
        number_after("weedsight distill --teacher e --unlabelled set/images --alpha 0.1 --size 48 "
                     "--steps 1 -o s.onnx --json",
                     "weed_threshold"),
        (first + second) / 2, 1e-5);
    assert_contains(program.err, "unchecked");
}

static void an_image_that_decides_alone_is_named_and_can_be_left_out(void **state)
{
    (void)state;
    colour_model_write("colour.onnx");
    write_ramps("set", 8, 1);
    write_ramps("wrong", 1, 5);
    assert_int_equal(program_run("cp wrong/masks/0.png set/masks/3.png"), 0);
    const double misled = number_after(CHOOSE "set --float --set-aside 50 -o m.onnx", "weed_threshold");
    assert_contains(program.err, "set/masks/3.png");
    assert_true(number_after(CHOOSE "set --float --set-aside 50 --leave-out 0,3 -o m.onnx",
                             "weed_threshold") < misled);
    assert_null(strstr(program.err, "One image"));
    assert_int_equal(program_number("train_images"), 3);
    assert_int_equal(
        number_after("weedsight quantize m.onnx set --steps 0 -o q.onnx --json", "threshold_images"), 6);
    assert_int_equal(program_run(CHOOSE "set --leave-out 0,3.png -o m.onnx"), 2);
    assert_contains(program.err, "'3.png'");
}

static void the_curve_foretells_what_a_threshold_does(void **state)
{
    (void)state;
    colour_model_write("colour.onnx");
    write_ramps("set", 2, 3);
    assert_int_equal(program_run("weedsight eval colour.onnx set --json -o page.html"), 0);
    json_t *curve = json_incref(json_object_get(program.json, "tradeoff"));
    int between = 0;
    for (size_t i = 4; i < 22; i++) {
        static const char *const keys[] = {"weeds_found", "crops_harmed", "weed_recall", "crop_as_weed"};
        const json_t *point = json_array_get(curve, i);
        assert_int_equal(program_run("weedsight eval colour.onnx set --json --threshold %.9f",
                                     json_real_value(json_object_get(point, "threshold"))),
                         0);
        for (size_t k = 0; k < 4; k++)
            assert_float_equal(program_number(keys[k]), json_real_value(json_object_get(point, keys[k])),
                               k < 2 ? 1e-6 : 6);
        between += program_number("crops_harmed") > 1 && program_number("crops_harmed") < 99;
    }
    assert_true(between >= 2);
    json_decref(curve);
    char *page = read_text("page.html");
    assert_contains(page, "Weeds found against crop plants harmed");
    assert_contains(page, "src=\"data:image/jpeg;base64,/9j/");
    free(page);
}

static void quantize_keeps_the_budget_and_the_slice(void **state)
{
    (void)state;
    colour_model_write("colour.onnx");
    write_ramps("set", 6, 3);
    assert_int_equal(program_run(CHOOSE "set --float --crop-budget 40 --set-aside 50 -o m.onnx"), 0);
    assert_true(number_after("weedsight quantize m.onnx set --steps 0 -o q.onnx --json", "crop_budget") ==
                40);
    assert_int_equal(program_number("threshold_trained_images"), 3);
    assert_in_range(number_after("weedsight eval q.onnx set --json", "crops_harmed"), 1, 40);

    assert_int_equal(number_after(CHOOSE "set --float --set-aside 0 -o m.onnx", "threshold_trained_images"),
                     6);
    assert_contains(program.err, "were trained on");
}

static void trained_images_count_only_beside_a_small_slice(void **state)
{
    (void)state;
    colour_model_write("colour.onnx");
    write_ramps("set", 10, 1);
    const double easy = number_after(CHOOSE "set --float --set-aside 50 -o m.onnx", "weed_threshold");
    assert_int_equal(program_number("threshold_trained_images"), 0);
    assert_null(strstr(program.err, "too little crop"));
    /* One image is set aside, so in one of these runs the hard one is trained on. */
    write_ramps("hard", 1, 3);
    for (int i = 0; i < 2; i++) {
        write_ramps("set", 10, 1);
        assert_int_equal(program_run("cp hard/masks/0.png set/masks/%d.png", i), 0);
        assert_true(number_after(CHOOSE "set --float -o m.onnx", "weed_threshold") > easy);
    }
}

#define TUNE "weedsight train segment set --from start.onnx --crop-size 32 --batch 4 --steps 200 --threads 2 "

static void fine_tuning_gives_both_models_even_after_a_kill(void **state)
{
    (void)state;
    labelled_part_write("set", 6);
    assert_int_equal(
        program_run("weedsight train segment set --alpha 0.1 --size 48 --steps 20 -o start.onnx"), 0);
    assert_false(file_exists("start-float.onnx"));
    assert_int_equal(program_run(TUNE "-o whole.onnx"), 0);
    assert_int_equal(program_run("weedsight info whole.onnx --json"), 0);
    assert_contains(program.out, "\"precision\": \"int8\"");
    assert_true(program_number("crop_budget") == 1);
    assert_int_equal(program_run(TUNE "-o plain.onnx --float"), 0);
    assert_true(same_bytes("plain.onnx", "whole-float.onnx"));

    program_signal_at("exec " TUNE "-o m.onnx", "m-float.onnx", SIGKILL);
    assert_int_equal(program_run(TUNE "-o m.onnx"), 0);
    assert_true(same_bytes("m.onnx", "whole.onnx"));
    assert_false(file_exists("m.onnx.checkpoint"));

    assert_int_equal(program_run("weedsight train segment set --from m-float.onnx -o m.onnx"), 2);
    assert_contains(program.err, "overwrite the input");
    assert_int_equal(program_run("weedsight train segment set --steps 0 -o n.onnx"), 2);
    assert_contains(program.err, "needs --from");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_strictest_set_decides_and_every_command_follows),
        scratch_test(only_other_images_can_confirm_a_budget),
        scratch_test(an_ensemble_and_its_student_inherit_a_threshold),
        scratch_test(an_image_that_decides_alone_is_named_and_can_be_left_out),
        scratch_test(the_curve_foretells_what_a_threshold_does),
        scratch_test(quantize_keeps_the_budget_and_the_slice),
        scratch_test(trained_images_count_only_beside_a_small_slice),
        scratch_test(fine_tuning_gives_both_models_even_after_a_kill),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
