#include "support/scratch.h"

#include <math.h>

#include <weedsight/bench.h>
#include <weedsight/segment.h>

#include "base/file.h"
#include "graph/onnx.h"
#include "support/colour_model.h"
#include "vision/model/model.h"

/* A member that gives the same probabilities everywhere. */
static void write_member(int member, const float answer[3], int working_size)
{
    ws_graph graph = {0};
    const float bias[3] = {logf(answer[0]), logf(answer[1]), logf(answer[2])};
    int inputs[3] = {
        ws_graph_add_input(&graph, "image", WS_F32, (ws_shape){4, {WS_NONE, 3, WS_NONE, WS_NONE}})};
    inputs[1] = ws_graph_add_constant(&graph, "w", WS_F32, (ws_shape){4, {3, 3, 1, 1}}, NULL);
    inputs[2] = ws_graph_add_constant(&graph, "b", WS_F32, (ws_shape){1, {3}}, bias);
    const ws_attrs attrs = {.window = {.kernel = {1, 1}, .stride = {4, 4}, .dilation = {1, 1}, .groups = 1}};
    const int logits = ws_graph_add_op(&graph, "conv", WS_OP_CONV, &attrs, inputs, 3);
    ws_graph_add_output(&graph,
                        ws_graph_add_op(&graph, "p", WS_OP_SOFTMAX, &(ws_attrs){.axis = 1}, &logits, 1));
    assert_ok(ws_metadata_write(&graph, &(ws_model_info){.working_size = working_size, .size_multiple = 4},
                                &test_error));
    assert_ok(ws_make_folder("e", &test_error));
    assert_ok(ws_onnx_write(&graph, ws_member_path("e", member).text, &test_error));
    ws_graph_free(&graph);
}

static void write_manifest(int members, ws_combine combine)
{
    const ws_manifest manifest = {members, combine, json_object()};
    assert_ok(ws_manifest_write("e", &manifest, &test_error));
    json_decref(manifest.recipe);
}

static void assert_answer(int members, ws_combine combine, const float wanted[3])
{
    write_manifest(members, combine);
    ws_model *model = NULL;
    assert_ok(ws_model_load("e", &model, &test_error));
    ws_segmenter *segmenter = NULL;
    assert_ok(ws_segmenter_create(model, &(ws_segment_options){.threads = 2}, &segmenter, &test_error));
    ws_image picture = {0};
    colour_picture(48, 32, &picture);
    ws_segmentation result;
    assert_ok(ws_segment_frame(segmenter, &picture.frame, &result, &test_error));
    const int cells = result.probabilities.rows * result.probabilities.columns;
    for (int i = 0; i < 3 * cells; i++)
        assert_float_equal(result.probabilities.values[i], wanted[i / cells], 1e-3);
    ws_image_free(&picture);
    ws_segmenter_free(segmenter);
    ws_model_free(model);
}

static void members_combine_by_mean_or_median(void **state)
{
    (void)state;
    static const float answers[4][3] = {
        {0.1F, 0.6F, 0.3F}, {0.05F, 0.05F, 0.9F}, {0.3F, 0.55F, 0.15F}, {0.2F, 0.4F, 0.4F}};
    for (int i = 0; i < 4; i++)
        write_member(i, answers[i], 32);
    assert_answer(1, WS_COMBINE_MEDIAN, answers[0]);
    assert_answer(3, WS_COMBINE_MEAN, (float[]){0.15F, 0.4F, 0.45F});
    assert_answer(3, WS_COMBINE_MEDIAN, (float[]){0.1F / 0.95F, 0.55F / 0.95F, 0.3F / 0.95F});
    assert_answer(4, WS_COMBINE_MEDIAN, (float[]){0.15F / 0.975F, 0.475F / 0.975F, 0.35F / 0.975F});
}

static void the_median_of_three_sure_opponents_is_doubt(void **state)
{
    (void)state;
    static const float answers[3][3] = {{1, 1e-12F, 1e-8F}, {1e-12F, 1, 1e-8F}, {1e-12F, 1e-12F, 1}};
    for (int i = 0; i < 3; i++)
        write_member(i, answers[i], 32);
    assert_answer(3, WS_COMBINE_MEDIAN, (float[]){1 / 3.0F, 1 / 3.0F, 1 / 3.0F});
}

static void a_folder_that_is_no_sound_ensemble_is_refused(void **state)
{
    (void)state;
    ws_model *model = NULL;
    write_member(0, (float[]){1, 1, 1}, 32);
    assert_fails(ws_model_load("e", &model, &test_error), "without ensemble.json");
    write_manifest(0, WS_COMBINE_MEAN);
    assert_fails(ws_model_load("e", &model, &test_error), "no member is finished");
    write_manifest(2, WS_COMBINE_MEAN);
    assert_fails(ws_model_load("e", &model, &test_error), "member-002.onnx");
    write_member(1, (float[]){1, 1, 1}, 64);
    assert_fails(ws_model_load("e", &model, &test_error), "differ from the first member's");
    write_member(1, (float[]){1, 1, 1}, 32);
    assert_ok(ws_model_load("e", &model, &test_error));
    assert_fails(ws_bench(model, NULL, &(ws_bench_result){0}, &test_error), "one of its members");
    ws_model_free(model);
    write_text("e/ensemble.json", "{\"format\": 2}");
    assert_fails(ws_model_load("e", &model, &test_error), "update Weedsight");
    write_text("e/ensemble.json", "{\"format\": 1, \"mem");
    assert_fails(ws_model_load("e", &model, &test_error), "ensemble.json: line 1 is not valid JSON");
    assert_null(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(members_combine_by_mean_or_median),
        scratch_test(the_median_of_three_sure_opponents_is_doubt),
        scratch_test(a_folder_that_is_no_sound_ensemble_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
