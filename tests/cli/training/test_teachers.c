/* The teachers' architectures, ensemble and distill, as a user runs them. */
#include "support/program.h"

#include <signal.h>

#include "base/num.h"
#include "graph/onnx.h"
#include "nets/dinov2.h"
#include "support/colour_model.h"
#include "support/labelled.h"
#include "support/weights_file.h"

#define SMALL " --size 48 --crop-size 32 --batch 4 --threads 1 --json "
#define TINY SMALL "--arch mobile --alpha 0.1 "
#define DISTILL "weedsight distill leek --teacher colour.onnx" TINY

static void write_set(void)
{
    labelled_part_write("leek/train", 6);
    labelled_part_write("leek/val", 2);
    colour_model_write("colour.onnx");
    assert_int_equal(program_run("mkdir u"), 0);
    colour_picture_write("u/a.png", 90, 64);
    colour_picture_write("u/b.jpg", 100, 72);
}

static double inner_number(const char *object, const char *key)
{
    const json_t *value = json_object_get(json_object_get(program.json, object), key);
    assert_true(json_is_number(value));
    return json_number_value(value);
}

static double val_miou(const char *model)
{
    assert_int_equal(program_run("weedsight eval %s leek --json", model), 0);
    return program_number("miou");
}

static void both_unets_learn_and_only_the_papers_skips_borders(void **state)
{
    (void)state;
    write_set();
    resnet_file_write("r.safetensors", "{}");
    assert_int_equal(program_run("weedsight train segment leek" SMALL
                                 "--arch unet --alpha 0.02 --steps 150 --lr 0.02 -o u.onnx"),
                     0);
    assert_true(val_miou("u.onnx") > 75);
    assert_int_equal(
        program_run("weedsight train segment leek" SMALL
                    "--arch resnet-unet --encoder r.safetensors --alpha 0.1 --steps 150 --lr 0.02 -o r.onnx"),
        0);
    assert_true(val_miou("r.onnx") > 75);

    static const char *const rules[] = {"usual", "skip", "learn"};
    for (int i = 0; i < WS_COUNT(rules); i++)
        assert_int_equal(program_run("weedsight train segment leek" SMALL
                                     "--arch unet --alpha 0.02 --steps 3 --borders %s -o %s",
                                     rules[i], rules[i]),
                         0);
    assert_true(same_bytes("usual", "skip"));
    assert_false(same_bytes("usual", "learn"));
}

#define DINOV2 "weedsight train segment leek" SMALL "--arch dinov2 --encoder d.safetensors --alpha 0.25 "

static const ws_tensor *first_patch_weights(const ws_graph *graph)
{
    const ws_node *node = graph->nodes;
    while (node->op != WS_OP_CONV)
        node++;
    return &graph->tensors[node->inputs[1]];
}

static void a_head_learns_on_frozen_dinov2_and_teaches(void **state)
{
    (void)state;
    write_set();
    dinov2_file_write("d.safetensors", "{}");
    assert_int_equal(program_run(DINOV2 "--steps 150 --lr 0.02 -o d.onnx"), 0);
    assert_true(val_miou("d.onnx") > 75);
    ws_graph before, after;
    assert_ok(ws_dinov2_build("d.safetensors", NULL, &before, &test_error));
    assert_ok(ws_onnx_read("d.onnx", &after, &test_error));
    assert_memory_equal(first_patch_weights(&before)->data, first_patch_weights(&after)->data,
                        ws_shape_count(&first_patch_weights(&before)->shape) * sizeof(float));
    ws_graph_free(&before);
    ws_graph_free(&after);
    assert_int_equal(program_run("weedsight info d.onnx"), 0);
    assert_contains(program.out, "DINOv2 by Meta AI");
    assert_int_equal(program_run("weedsight segment -m d.onnx u/a.png -o masks"), 0);
    assert_int_equal(program_run("weedsight distill leek --teacher d.onnx --unlabelled u" TINY
                                 "--steps 3 -o student.onnx"),
                     0);
    assert_int_not_equal(program_run(DINOV2 "--steps 3 --int8 -o int8.onnx"), 0);
    assert_contains(program.err, "needs --float");
    assert_false(file_exists("int8-float.onnx"));

    /* The checkpoint leaves the frozen weights out. */
    assert_int_equal(program_signal_at("exec " DINOV2 "--steps 99999 --checkpoint-seconds 0.01 -o long.onnx",
                                       "long.onnx.checkpoint", SIGINT),
                     1);
    assert_true(file_size("long.onnx.checkpoint") < file_size("d.safetensors") / 4);
}

#define ENSEMBLE "weedsight ensemble leek" TINY "--steps 100 --lr 0.02 "

static void an_ensemble_grows_and_is_a_model(void **state)
{
    (void)state;
    write_set();
    assert_int_equal(program_run(ENSEMBLE "-n 1 -o e --combine median"), 0);
    assert_null(json_object_get(program.json, "agreement"));
    assert_int_equal(program_run(ENSEMBLE "-n 3 -o e"), 0);
    assert_int_equal(program_number("trained"), 2);
    assert_string_equal(json_string_value(json_object_get(program.json, "combine")), "median");
    assert_in_range(inner_number("agreement", "miou"), 60, 99);
    const json_t *val = json_array_get(json_object_get(program.json, "results"), 1);
    const double miou = json_real_value(json_object_get(val, "miou"));
    assert_true(miou > 75);
    assert_float_equal(val_miou("e"), miou, 1e-4);
    assert_true(val_miou("e/member-001.onnx") != miou);
    assert_int_equal(program_run("weedsight segment u -m e -o masks && test -f masks/masks/a.png"), 0);
    assert_int_equal(
        program_run("weedsight train segment leek" TINY "--steps 100 --lr 0.02 --seed 3 -o third.onnx"), 0);
    assert_true(same_bytes("third.onnx", "e/member-003.onnx"));

    assert_int_equal(program_run(ENSEMBLE "-n 2 -o e"), 0);
    assert_int_equal(program_number("members"), 3);
    assert_int_equal(program_run(ENSEMBLE "-n 4 -o e --set-aside 30"), 2);
    assert_contains(program.err, "another --set-aside (10.0)");
    assert_int_equal(program_run("flock e " ENSEMBLE "-n 4 -o e"), 1);
    assert_contains(program.err, "another run");
    assert_int_equal(program_run("weedsight distill leek --teacher e --unlabelled u -o e/member-002.onnx"),
                     2);
    assert_contains(program.err, "overwrite");
    labelled_mask_write("leek/train/masks/0.png", 96, 64, 0);
    assert_int_equal(program_run(ENSEMBLE "-n 4 -o e"), 2);
    assert_contains(program.err, "other images or masks");
}

static void a_failed_start_does_not_bind_the_folder(void **state)
{
    (void)state;
    write_set();
    assert_int_equal(program_run("weedsight ensemble leek -n 1 -o e --steps 1 --crop-size 40"), 2);
    assert_int_equal(program_run("weedsight ensemble leek -n 1 -o e --steps 1" SMALL), 0);
    assert_int_equal(program_run("weedsight info e/member-001.onnx"), 0);
    assert_contains(program.out, "unet, alpha 0.3");
}

static void a_killed_ensemble_resumes_to_the_same_bytes(void **state)
{
    (void)state;
    write_set();
    assert_int_equal(program_run(ENSEMBLE "-n 2 -o whole"), 0);
    program_signal_at("exec " ENSEMBLE "-n 2 -o e --checkpoint-seconds 0", "e/member-002.onnx.checkpoint",
                      SIGKILL);
    assert_true(val_miou("e") == val_miou("whole/member-001.onnx"));
    assert_int_equal(program_run(ENSEMBLE "-n 2 -o e"), 0);
    assert_int_equal(program_number("trained"), 1);
    assert_contains(program.err, "Resuming");
    assert_true(same_bytes("e/member-002.onnx", "whole/member-002.onnx"));
}

static void a_student_learns_from_soft_labels_alone(void **state)
{
    (void)state;
    write_set();
    assert_int_equal(program_run("weedsight distill --teacher colour.onnx --unlabelled u" TINY
                                 "--steps 200 --lr 0.02 -o s.onnx"),
                     0);
    assert_true(val_miou("s.onnx") > 80);
    assert_int_equal(
        program_run("for m in s colour; do weedsight info $m.onnx | grep weedsight.crops; done | uniq"), 0);
    assert_int_equal(count_lines(program.out), 1);
}

static void assert_computes(const char *options, int frames, int computed)
{
    assert_int_equal(program_run(DISTILL "--steps 1 -o s.onnx --unlabelled u v.y4m %s", options), 0);
    assert_int_equal(inner_number("unlabelled", "frames"), frames);
    assert_int_equal(inner_number("unlabelled", "computed"), computed);
}

static void soft_labels_are_computed_once_until_something_changes(void **state)
{
    (void)state;
    write_set();
    grey_video_write("v.y4m", 6);
    assert_computes("--every 3", 4, 4);
    assert_computes("", 8, 4);
    assert_computes("--seed 2", 8, 0);
    colour_picture_write("u/a.png", 91, 64);
    assert_computes("", 8, 1);
    grey_video_write("v.y4m", 7);
    assert_computes("", 9, 7);
    assert_int_equal(program_run("cp s.onnx other.onnx"), 0);
    assert_computes("--teacher other.onnx", 9, 9);
    assert_int_equal(count_entries("s.soft"), 2 + 2 * 7);
}

static void scored_and_unreadable_inputs_are_left_out_aloud(void **state)
{
    (void)state;
    write_set();
    write_text("u/broken.jpg", "not a picture");
    grey_video_write("v.y4m", 4);
    assert_int_equal(program_run("truncate -s -9 v.y4m; cp leek/val/images/0.png u/copy.png"), 0);
    assert_int_equal(program_run(DISTILL "--steps 1 -o s.onnx --unlabelled u --unlabelled v.y4m"), 1);
    assert_true(file_exists("s.onnx"));
    assert_int_equal(inner_number("unlabelled", "frames"), 2 + 3);
    assert_int_equal(inner_number("unlabelled", "failed"), 2);
    assert_int_equal(inner_number("agreement", "images"), 1);
    assert_contains(program.err, "Left out 1 ");
    assert_contains(program.err, "u/broken.jpg");
    assert_int_equal(program_run(DISTILL "-o s.onnx --unlabelled leek/val"), 1);
    assert_contains(program.err, "no unlabelled frame");
    assert_int_equal(program_run(DISTILL "-o s.onnx --unlabelled u typo"), 1);
    assert_contains(program.err, "typo");
    assert_int_equal(program_run(DISTILL "-o s.onnx --unlabelled -"), 2);
    assert_int_equal(program_run(DISTILL "-o t.onnx --unlabelled u --crop-size 40"), 2);
    assert_false(file_exists("t.soft"));
}

static void no_output_replaces_an_input(void **state)
{
    (void)state;
    write_set();
    resnet_file_write("resnet.safetensors", "{}");
    assert_int_equal(program_run("cp colour.onnx t-float.onnx"), 0);
    static const char *const cases[] = {
        "-o colour.onnx", "-o u/a.png", "-o leek/train/masks/0.png",
        "--teacher t-float.onnx --int8 -o t.onnx",
        "--arch resnet-unet --encoder resnet.safetensors -o resnet.safetensors"};
    for (int i = 0; i < WS_COUNT(cases); i++) {
        assert_int_equal(program_run(DISTILL "--steps 1 --unlabelled u %s", cases[i]), 2);
        assert_contains(program.err, "would overwrite");
    }
    assert_true(same_bytes("colour.onnx", "t-float.onnx"));
}

#define NO_QUARANTINE "ASAN_OPTIONS=quarantine_size_mb=0 "
#define STREAMED DISTILL "--steps 100 --soft-labels soft --unlabelled v.y4m "

static void a_streamed_run_resumes_to_the_same_bytes_in_flat_memory(void **state)
{
    (void)state;
    write_set();
    grey_video_write("v.y4m", 1500);
    assert_int_equal(program_run(NO_QUARANTINE STREAMED "--every 5 -o whole.onnx"), 0);
    const long few_kb = program.peak_kb;
    program_signal_at("exec " STREAMED "--every 5 -o s.onnx --checkpoint-seconds 0", "s.onnx.checkpoint",
                      SIGKILL);
    assert_int_equal(program_run(STREAMED "--every 10 -o s.onnx"), 1);
    assert_contains(program.err, "other settings or data");
    assert_int_equal(program_run(STREAMED "--every 5 -o s.onnx"), 0);
    assert_in_range(program_number("resumed_at_step"), 1, 99);
    assert_true(same_bytes("s.onnx", "whole.onnx"));

    /* The 1,200 further pictures would take 28 MB. */
    assert_int_equal(program_run(NO_QUARANTINE STREAMED "-o many.onnx"), 0);
    assert_true(program.peak_kb < few_kb + 6000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(both_unets_learn_and_only_the_papers_skips_borders),
        scratch_test(a_head_learns_on_frozen_dinov2_and_teaches),
        scratch_test(an_ensemble_grows_and_is_a_model),
        scratch_test(a_failed_start_does_not_bind_the_folder),
        scratch_test(a_killed_ensemble_resumes_to_the_same_bytes),
        scratch_test(a_student_learns_from_soft_labels_alone),
        scratch_test(soft_labels_are_computed_once_until_something_changes),
        scratch_test(scored_and_unreadable_inputs_are_left_out_aloud),
        scratch_test(no_output_replaces_an_input),
        scratch_test(a_streamed_run_resumes_to_the_same_bytes_in_flat_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
