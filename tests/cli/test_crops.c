/* Models with a head for each crop, their ground scale, and training that streams, as a user meets them. */
#include "support/program.h"

#include <signal.h>

#include "graph/onnx.h"
#include "support/colour_model.h"
#include "support/labelled.h"
#include "vision/model/crop_heads.h"
#include "vision/model/input_layout.h"

#define TRAIN                                                                                                \
    "weedsight train segment --arch mobile --alpha 0.1 --size 48 --crop-size 32 --batch 4 --threads 2 "

/* The head for leeks has the threshold 0.75, and the one for beetroot sees no weed. */
static void write_model_with_heads(void)
{
    ws_graph graph;
    colour_model_build(&graph);
    assert_ok(ws_crop_head_add(&graph, "leek", "leeks", &test_error));
    assert_ok(ws_crop_head_add(&graph, "beetroot", "beets", &test_error));
    assert_fails(ws_crop_head_add(&graph, "Leek", "more", &test_error), "each crop once");
    ws_crop_head_set_threshold(&graph, 1, 0.75);
    float *bias = graph.tensors[graph.nodes[graph.node_count - 2].inputs[2]].data;
    bias[WS_MASK_WEED] = -100;
    ws_graph_set_property(&graph, "weedsight.crops", "leek, beetroot");
    assert_ok(ws_onnx_write(&graph, "heads.onnx", &test_error));
    ws_graph_free(&graph);
}

static void the_named_crop_chooses_the_head_and_its_threshold(void **state)
{
    (void)state;
    write_model_with_heads();
    labelled_part_write("set", 1);
    assert_int_equal(program_run("weedsight segment -m heads.onnx set/images -o any --json"), 0);
    assert_int_equal(program_number("weeds"), 1);
    assert_float_equal(program_number("weed_threshold"), 0, 0);
    assert_int_equal(program_run("weedsight segment -m heads.onnx set/images --crop LEEK -o leek --json"), 0);
    assert_int_equal(program_number("weeds"), 1);
    assert_float_equal(program_number("weed_threshold"), 0.75, 0);
    assert_int_equal(program_run("weedsight eval heads.onnx set --crop beetroot --json"), 0);
    assert_float_equal(program_number("weeds_found"), 0, 0);

    static const char *const commands[] = {"segment set/images -m heads.onnx", "eval heads.onnx set",
                                           "simulate --metres 1 -m heads.onnx"};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        assert_int_not_equal(program_run("weedsight %s --crop rice", commands[i]), 0);
        assert_contains(program.err,
                        "heads.onnx: it does not know the crop \"rice\"; its crops are: leek, beetroot");
    }
}

/* Here both heads take all that is green for weed, but the one for beetroot is never sure enough. */
static void a_machine_uses_the_head_of_its_crop(void **state)
{
    (void)state;
    ws_graph graph;
    colour_model_build(&graph);
    float *weights = graph.tensors[graph.nodes[0].inputs[1]].data;
    const size_t row = ws_shape_count(&graph.tensors[graph.nodes[0].inputs[1]].shape) / 3;
    for (size_t i = 0; i < row; i++) {
        weights[WS_MASK_WEED * row + i] = 8 * weights[WS_MASK_CROP * row + i];
        weights[WS_MASK_CROP * row + i] = 0;
    }
    assert_ok(ws_crop_head_add(&graph, "leek", "leeks", &test_error));
    assert_ok(ws_crop_head_add(&graph, "beetroot", "beets", &test_error));
    ws_crop_head_set_threshold(&graph, 2, 1);
    ws_graph_set_property(&graph, "weedsight.crops", "leek, beetroot");
    assert_ok(ws_onnx_write(&graph, "heads.onnx", &test_error));
    ws_graph_free(&graph);
    assert_int_equal(program_run("weedsight simulate -m heads.onnx --metres 2 --crop leek --json"), 0);
    assert_true(program_number("pulses") > 0);
    assert_int_equal(program_run("weedsight simulate -m heads.onnx --metres 2 --crop beetroot --json"), 0);
    assert_int_equal(program_number("pulses"), 0);
}

static void other_heads_cost_nothing(void **state)
{
    (void)state;
    write_model_with_heads();
    colour_model_write("plain.onnx");
    assert_int_equal(program_run("weedsight info plain.onnx --json"), 0);
    const double macs = program_number("macs");
    assert_int_equal(program_run("weedsight info heads.onnx --json"), 0);
    assert_float_equal(program_number("macs"), macs, 0);
    assert_float_equal(program_number("mm_per_pixel"), COLOUR_MM_PER_PIXEL, 0);
}

static void heads_are_trained_quantised_and_left_behind_by_tuning(void **state)
{
    (void)state;
    labelled_part_write("leeks", 6);
    labelled_part_write("kale", 6);
    assert_int_equal(
        program_run(TRAIN "leeks kale --heads leek,kale --mix-sets --small-plants 3 --mm-per-pixel 1,2 "
                          "--model-scale 2 --steps 200 --lr 0.02 --int8 -o m.onnx"),
        0);
    assert_contains(program.err, "The head for kale needs a threshold");
    assert_int_equal(program_run("weedsight train segment kale --from m-float.onnx --steps 0 "
                                 "--thresholds-on-all --float -o all.onnx"),
                     0);
    assert_contains(program.err, "by 6 images trained on or set aside");
    assert_int_equal(program_run("weedsight eval m.onnx kale --crop kale --json"), 0);
    assert_true(program_number("miou") > 80);
    assert_int_equal(
        program_run("weedsight quantize m-float.onnx leeks --tolerance -100 --steps 2 -o q.onnx"), 0);
    assert_contains(program.err, "The head for kale keeps its threshold");
    assert_int_equal(program_run("weedsight eval q.onnx leeks --crop leek --json"), 0);
    assert_true(program_number("miou") > 80);

    assert_int_equal(
        program_run("weedsight train segment kale --from m-float.onnx --crop-size 32 --steps 2 -o own.onnx"),
        0);
    assert_int_equal(program_run("weedsight info own.onnx | grep -c 'weedsight.crop\\.'"), 1);
    assert_int_not_equal(program_run("weedsight eval own.onnx leeks --crop leek"), 0);

    assert_int_not_equal(program_run(TRAIN "leeks --heads leek,kale -o bad.onnx"), 0);
    assert_contains(program.err, "more crops than there are DATA");
    assert_int_not_equal(program_run(TRAIN "leeks kale --mm-per-pixel 1,2 -o bad.onnx"), 0);
    assert_contains(program.err, "--model-scale");
}

static void under_one_crops_name_anothers_field_is_unfamiliar(void **state)
{
    (void)state;
    labelled_part_write("leeks", 6);
    assert_int_equal(program_run("weedsight generate --train 6 --val 0 --size 96x64 -o field && " TRAIN
                                 "leeks field --heads leek,kale --steps 50 -o m.onnx"),
                     0);
    assert_int_equal(program_run("weedsight segment -m m.onnx leeks/images --crop leek --json"), 0);
    assert_int_equal(program_number("unfamiliar"), 0);
    assert_int_equal(program_run("weedsight segment -m m.onnx leeks/images --crop kale --json"), 0);
    assert_int_equal(program_number("unfamiliar"), 6);
}

static int height_at(double tolerance, int height, double mm_per_pixel)
{
    const ws_model_info info = {
        .working_size = 480, .size_multiple = 32, .mm_per_pixel = 1, .scale_tolerance = tolerance};
    ws_layout layout;
    assert_ok(ws_layout_choose(&info, height, height, mm_per_pixel, &layout, &test_error));
    return layout.y.size;
}

static void a_picture_is_resized_only_as_far_as_the_tolerance_needs(void **state)
{
    (void)state;
    assert_int_equal(height_at(2, 480, 0.5), 480);
    assert_int_equal(height_at(2, 480, 2), 480);
    assert_int_equal(height_at(2, 480, 0.25), 240);
    assert_int_equal(height_at(2, 480, 3), 720);
    assert_int_equal(height_at(2, 3000, 0.1), 480);
    assert_int_equal(height_at(2, 3000, 0.5), 1500);
    assert_int_equal(height_at(0, 480, 0.5), 240);
    assert_int_equal(height_at(0, 480, 2), 960);
}

static void a_large_picture_is_not_shrunk_in_silence(void **state)
{
    (void)state;
    colour_model_write("m.onnx");
    colour_picture_write("small.png", 96, 64);
    colour_picture_write("large.png", 300, 200);
    assert_int_equal(program_run("weedsight segment -m m.onnx small.png large.png -o a --json"), 0);
    assert_int_equal(program_number("shrunk"), 1);
    assert_contains(program.err, "--mm-per-pixel");
    assert_int_equal(program_run("weedsight segment -m m.onnx large.png --mm-per-pixel 2 -o b --json"), 0);
    assert_int_equal(program_number("shrunk"), 0);
    assert_string_equal(program.err, "");
}

static void check_resumes(const char *command)
{
    char line[400];
    assert_int_equal(program_run("%s --memory 0.1 -o whole.onnx", command), 0);
    assert_contains(program.err, "read as they are needed");
    snprintf(line, sizeof line, "exec %s --memory 0.1 -o broken.onnx --checkpoint-seconds 0", command);
    assert_int_not_equal(program_signal_at(line, "broken.onnx.checkpoint", SIGTERM), 0);
    assert_int_equal(program_run("%s --memory 0.1 -o broken.onnx --json", command), 0);
    assert_true(program_number("resumed_at_step") > 0);
    assert_true(same_bytes("whole.onnx", "broken.onnx"));
}

static void a_streamed_run_resumes_to_the_same_model(void **state)
{
    (void)state;
    assert_int_equal(program_run("weedsight generate --train 24 --val 0 --size 96x64 -o field"), 0);
    check_resumes(TRAIN "field --steps 300 --int8");
    check_resumes("weedsight train detect field --alpha 0.1 --size 64 --crop-size 32 --batch 4 --threads 2 "
                  "--steps 300");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_named_crop_chooses_the_head_and_its_threshold),
        scratch_test(a_machine_uses_the_head_of_its_crop),
        scratch_test(other_heads_cost_nothing),
        scratch_test(heads_are_trained_quantised_and_left_behind_by_tuning),
        scratch_test(under_one_crops_name_anothers_field_is_unfamiliar),
        cmocka_unit_test(a_picture_is_resized_only_as_far_as_the_tolerance_needs),
        scratch_test(a_large_picture_is_not_shrunk_in_silence),
        scratch_test(a_streamed_run_resumes_to_the_same_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
