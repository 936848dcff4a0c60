/* train segment, eval and quantize, as a user runs them. */
#include "support/program.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/colour_model.h"
#include "support/labelled.h"

#define TRAIN                                                                                                \
    "weedsight train segment --arch mobile --alpha 0.1 --size 48 --crop-size 32 --batch 4 --threads 2 "

static void write_set(void)
{
    labelled_part_write("leek/train", 6);
    labelled_part_write("leek/val", 2);
}

static void a_model_is_trained_scored_tuned_and_quantised(void **state)
{
    (void)state;
    write_set();
    assert_int_equal(program_run(TRAIN "leek --steps 200 --lr 0.02 --credit '<b>A & B' --licence MIT "
                                       "--mm-per-pixel 3 -o out/m.onnx --json"),
                     0);
    assert_true(program_number("images_per_second") > 0);
    assert_int_equal(program_number("set_aside_images"), 1);
    const json_t *val = json_array_get(json_object_get(program.json, "results"), 1);
    const double miou = json_real_value(json_object_get(val, "miou"));
    assert_true(miou > 85);
    assert_int_equal(count_entries("out"), 2);
    assert_file_contains("out/m.html", "<polyline");
    assert_file_contains("out/m.html", "&#60;b&#62;A &#38; B");
    assert_int_equal(program_run("weedsight eval out/m.onnx leek --json"), 0);
    assert_float_equal(program_number("miou"), miou, 1e-4);

    assert_int_equal(
        program_run("weedsight train segment leek/train --from out/m.onnx --crop-size 32 --steps 2 "
                    "--lr 1e-5 --credit C --mm-per-pixel 3 -o tuned.onnx --json"),
        0);
    assert_true(program_number("set_aside_miou") > 80);
    assert_int_equal(program_run("weedsight info tuned.onnx | tr -s ' '"), 0);
    assert_contains(program.out, "<b>A & B; C");
    assert_contains(program.out, "MIT");
    assert_contains(program.out, "mm_per_pixel 4");

    assert_int_equal(
        program_run("weedsight quantize out/m.onnx leek --tolerance -100 --steps 3 -o q.onnx --json"), 0);
    assert_true(program_number("int8_miou") >= program_number("calibrated_miou"));
    assert_float_equal(program_number("tuned_miou"), program_number("float_miou"), 2);
    assert_int_equal(program_run("weedsight eval q.onnx leek --json"), 0);
    assert_float_equal(program_number("miou"), miou, 2);
    assert_int_equal(program_run("weedsight quantize q.onnx leek -o again.onnx"), 1);
    assert_contains(program.err, "q.onnx: this model is int8 already");
}

static void the_seed_decides_the_file_and_val_does_not(void **state)
{
    (void)state;
    write_set();
    assert_int_equal(program_run(TRAIN "leek --steps 30 -o a.onnx"), 0);
    labelled_mask_write("leek/val/masks/0.png", 96, 64, WS_MASK_WEED);
    assert_int_equal(program_run(TRAIN "leek --steps 30 -o b.onnx"), 0);
    assert_int_equal(program_run(TRAIN "leek --steps 30 -o c.onnx --seed 2"), 0);
    assert_true(same_bytes("a.onnx", "b.onnx"));
    assert_false(same_bytes("a.onnx", "c.onnx"));
}

#define LONG_RUN TRAIN "leek --steps 300 "

/* Signals a run once it has written a checkpoint. */
static int signal_run(int signal_number)
{
    return program_signal_at("exec " LONG_RUN "--checkpoint-seconds 0 -o m.onnx", "m.onnx.checkpoint",
                             signal_number);
}

static void a_stopped_or_killed_run_resumes_to_the_same_bytes(void **state)
{
    (void)state;
    write_set();
    assert_int_equal(program_run(LONG_RUN "-o whole.onnx"), 0);
    static const int signals[] = {SIGINT, SIGKILL};
    for (int i = 0; i < 2; i++) {
        assert_int_equal(signal_run(signals[i]), signals[i] == SIGINT ? 1 : 128 + SIGKILL);
        if (signals[i] == SIGINT)
            assert_contains(program.err, "run the same command again");
        assert_false(file_exists("m.onnx"));
        assert_int_equal(program_run(LONG_RUN "-o m.onnx --lr 0.001"), 1);
        assert_contains(program.err, "other settings or data");
        assert_int_equal(program_run(LONG_RUN "-o m.onnx --json"), 0);
        assert_in_range(program_number("resumed_at_step"), 1, 299);
        assert_true(same_bytes("m.onnx", "whole.onnx"));
        assert_false(file_exists("m.onnx.checkpoint"));
        remove("m.onnx");
    }
}

static void mistakes_are_found_before_training(void **state)
{
    (void)state;
    write_set();
    colour_model_write("colour.onnx");
    static const struct {
        const char *arguments, *message;
        int status;
    } cases[] = {
        {"-o colour.onnx/m.onnx", "colour.onnx: cannot create the folder", 1},
        {"-o leek", "name a file", 2},
        {"-o m.onnx --weights 1,2", "--weights", 2},
        {"-o m.onnx --crop-size 40", "multiple of 32", 2},
        {"-o m.onnx --block trivial", "--arch mobile", 2},
        {"-o m.onnx --arch vgg", "'vgg'", 2},
        {"-o m.onnx --from colour.onnx --arch unet", "--from keeps", 2},
        {"-o m.onnx --from colour.onnx --alpha 2", "only a field network can be widened", 1},
        {"-o ./colour.onnx --from colour.onnx", "overwrite the input", 2},
        {"-o m.onnx --from leek", "name one ONNX file", 1},
        {"-o m.onnx nowhere", "nowhere: no such folder", 1},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(
            program_run("timeout 20 weedsight train segment leek --minutes 60 %s", cases[i].arguments),
            cases[i].status);
        assert_contains(program.err, cases[i].message);
    }
    assert_false(file_exists("m.onnx") || file_exists("m.onnx.checkpoint"));
}

static void a_folder_without_labelled_crop_names_no_crop(void **state)
{
    (void)state;
    labelled_part_write("leek/train", 1);
    labelled_part_write("kale/train", 1);
    labelled_mask_write("kale/train/masks/0.png", 96, 64, WS_MASK_WEED);
    assert_int_equal(program_run(TRAIN "kale leek --steps 1 -o m.onnx"), 0);
    assert_contains(program.err, "No crop is labelled in kale");
    assert_int_equal(program_run("weedsight info m.onnx --json"), 0);
    assert_true(strstr(program.out, "leek") && !strstr(program.out, "kale"));
    assert_int_equal(program_run(TRAIN "kale --crops kale --steps 1 -o k.onnx"), 2);
    assert_contains(program.err, "cannot know kale");
    assert_int_equal(program_run(TRAIN "kale leek --heads kale --steps 1 -o k.onnx"), 2);
    assert_contains(program.err, "can have no head");
}

static void one_image_is_enough_and_a_bad_val_loses_no_model(void **state)
{
    (void)state;
    labelled_part_write("leek/train", 1);
    labelled_part_write("leek/val", 1);
    labelled_mask_write("leek/val/masks/0.png", 5, 5, 0);
    assert_int_equal(program_run(TRAIN "leek --minutes 0.001 -o m.onnx"), 1);
    assert_contains(program.err, "m.onnx is saved, but");
    assert_true(file_exists("m.onnx"));
    labelled_part_write("leek/val", 1);
    assert_int_equal(program_run(TRAIN "leek --minutes 0.001 -o m.onnx --json"), 0);
    assert_int_equal(program_number("resumed_at_step"), program_number("steps"));
    assert_true(json_is_null(json_object_get(program.json, "set_aside_miou")));
    assert_null(strstr(program.err, "is a val part"));
    assert_int_equal(program_run(TRAIN "leek/* --steps 1 -o both.onnx"), 0);
    assert_contains(program.err, "leek/val is a val part");
}

static void eval_scores_the_masks_that_segment_writes(void **state)
{
    (void)state;
    colour_model_write("m.onnx");
    labelled_example_write("set", "synthetic1", 301, 203);
    assert_int_equal(program_run("weedsight eval m.onnx set -o page.html"), 0);
    assert_contains(program.out, "(synthetic");
    assert_file_contains("page.html", "<mark>synthetic</mark>");
    assert_int_equal(program_run("weedsight eval m.onnx set --json"), 0);
    assert_true(program_number("miou") > 80 && program_number("miou") < 100);
    assert_true(json_is_true(json_object_get(program.json, "synthetic")));

    assert_int_equal(program_run("weedsight segment set/images -m m.onnx -o out && cp out/masks/* set/masks"),
                     0);
    assert_int_equal(program_run("weedsight eval m.onnx set --json -o reports"), 0);
    assert_true(program_number("miou") == 100 && program_number("dice_error") == 0);
    assert_true(file_exists("reports/report.html"));
}

static void real_plants_are_learnt_and_survive_int8(void **state)
{
    (void)state;
    need_real_data();
    assert_int_equal(
        program_run("weedsight train segment \"$WEEDSIGHT_DATA/peanut/train\" --alpha 0.25 --size 120 "
                    "--crop-size 64 --steps 400 -o m.onnx --json"),
        0);
    assert_true(program_number("set_aside_miou") > 55); /* calling everything soil cannot pass 34 */
    assert_int_equal(
        program_run("weedsight quantize m.onnx \"$WEEDSIGHT_DATA/peanut\" --steps 0 -o q.onnx --json"), 0);
    assert_float_equal(program_number("int8_miou"), program_number("float_miou"), 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_model_is_trained_scored_tuned_and_quantised),
        scratch_test(the_seed_decides_the_file_and_val_does_not),
        scratch_test(a_stopped_or_killed_run_resumes_to_the_same_bytes),
        scratch_test(mistakes_are_found_before_training),
        scratch_test(a_folder_without_labelled_crop_names_no_crop),
        scratch_test(one_image_is_enough_and_a_bad_val_loses_no_model),
        scratch_test(eval_scores_the_masks_that_segment_writes),
        scratch_test(real_plants_are_learnt_and_survive_int8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
