#include <math.h>
#include <stdlib.h>

#include "base/num.h"
#include "graph/onnx.h"
#include "support/colour_model.h"
#include "support/scratch.h"
#include "vision/model/model.h"
#include "vision/model/network.h"

static ws_status try_graph(ws_graph *graph)
{
    ws_model *model = NULL;
    const ws_status status = ws_model_from_graph(graph, &model, &test_error);
    assert_true((model != NULL) == (status == WS_OK));
    ws_model_free(model);
    ws_graph_free(graph);
    return status;
}

static void metadata_survives_a_file_and_memory(void **state)
{
    (void)state;
    const ws_model_info info = {.crops = "pois, fève",
                                .architecture = "tiny",
                                .credits = "made in a test",
                                .licence = "MIT",
                                .left_out = "a,b",
                                .working_size = 96,
                                .size_multiple = 32,
                                .mm_per_pixel = 1.25,
                                .weed_threshold = 0.875,
                                .crop_budget = 0.5,
                                .set_aside = 10};
    ws_graph graph;
    colour_model_build(&graph);
    assert_ok(ws_metadata_write(&graph, &info, &test_error));
    assert_ok(ws_onnx_write(&graph, "model.onnx", &test_error));
    uint8_t *bytes = NULL;
    size_t size = 0;
    assert_ok(ws_onnx_serialize(&graph, &bytes, &size, &test_error));
    ws_graph_free(&graph);

    ws_model *models[2];
    assert_ok(ws_model_load("model.onnx", &models[0], &test_error));
    assert_ok(ws_model_parse(bytes, size, &models[1], &test_error));
    free(bytes);
    for (int i = 0; i < 2; i++) {
        const ws_model_info *got = ws_model_describe(models[i]);
        assert_string_equal(got->crops, info.crops);
        assert_string_equal(got->architecture, info.architecture);
        assert_string_equal(got->credits, info.credits);
        assert_string_equal(got->licence, info.licence);
        assert_int_equal(got->working_size, 96);
        assert_int_equal(got->size_multiple, 32);
        assert_true(got->mm_per_pixel == 1.25);
        assert_string_equal(got->left_out, info.left_out);
        assert_true(got->weed_threshold == 0.875 && got->crop_budget == 0.5 && got->set_aside == 10);
        ws_model_free(models[i]);
    }
}

static void writing_replaces_an_inherited_scale_and_checks_its_values(void **state)
{
    (void)state;
    ws_graph graph;
    colour_model_build(&graph);
    ws_model_info info = {.working_size = 64, .size_multiple = 16};
    assert_ok(ws_metadata_write(&graph, &info, &test_error));
    assert_ok(ws_metadata_read(&graph, &info, &test_error));
    assert_true(info.mm_per_pixel == 0);
    assert_string_equal(info.crops, "");
    info.working_size = 0;
    assert_fails(ws_metadata_write(&graph, &info, &test_error), "working_size");
    ws_graph_free(&graph);
}

static void other_conventions_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"weedsight.format", "3", "update Weedsight"},
        {"weedsight.format", "one", "not a number"},
        {"weedsight.task", "count", "'count'"},
        {"weedsight.task", "detect", "lacks weedsight.species"},
        {"weedsight.classes", "soil,weed,crop", "'soil,crop,weed'"},
        {"weedsight.input", "BGR/255,NCHW", "'RGB/255,NCHW'"},
        {"weedsight.working_size", "240.5", "not a whole number"},
        {"weedsight.working_size", "99999999999", "not a number from"},
        {"weedsight.size_multiple", "0", "not a number from"},
        {"weedsight.mm_per_pixel", "nan", "not a number from"},
        {"weedsight.mm_per_pixel", "1,5", "not a number from"},
    };
    for (int i = 0; i < WS_COUNT(cases); i++) {
        ws_graph graph;
        colour_model_build(&graph);
        ws_graph_set_property(&graph, cases[i][0], cases[i][1]);
        assert_fails(try_graph(&graph), cases[i][2]);
    }
}

static void missing_metadata_is_never_guessed(void **state)
{
    (void)state;
    static const char *const messages[] = {"without Weedsight's metadata", "lacks weedsight.task",
                                           "lacks weedsight.classes", "lacks weedsight.input"};
    for (int kept = 0; kept < WS_COUNT(messages); kept++) {
        ws_graph graph;
        colour_model_build(&graph);
        graph.property_count = kept;
        assert_fails(try_graph(&graph), messages[kept]);
    }
}

static void a_graph_that_belies_its_metadata_is_refused(void **state)
{
    (void)state;
    ws_graph graph;
    colour_model_build(&graph);
    ((float *)graph.tensors[graph.nodes[0].inputs[1]].data)[7] = NAN;
    assert_fails(try_graph(&graph), "'weights' are not all finite");

    colour_model_build(&graph);
    graph.tensors[graph.nodes[0].inputs[1]].shape.dim[0] = 2;
    graph.tensors[graph.nodes[0].inputs[2]].shape.dim[0] = 2;
    assert_fails(try_graph(&graph), "the output is not [N, 3, H, W]");

    colour_model_build(&graph);
    graph.tensors[graph.inputs[0]].shape.dim[2] = 48;
    assert_fails(try_graph(&graph), "size is fixed");
}

static void a_network_is_padded_and_counted(void **state)
{
    (void)state;
    ws_graph graph;
    colour_model_build(&graph);
    ws_network network;
    assert_ok(ws_network_create(&graph, 50, 20, &network, &test_error));
    assert_int_equal(network.width, 64);
    assert_int_equal(network.height, 32);
    assert_int_equal(network.parameters, 3 * 3 * 64 + 3);
    assert_int_equal(network.macs, 16 * 8 * 3 * 3 * 64);
    assert_string_equal(network.precision, "float32");
    ws_network_free(&network);

    graph.tensors[graph.inputs[0]].shape = (ws_shape){4, {1, 3, 32, 80}};
    assert_ok(ws_network_create(&graph, 0, 0, &network, &test_error));
    assert_int_equal(network.width, 80);
    ws_network_free(&network);
    assert_fails(ws_network_create(&graph, 96, 32, &network, &test_error), "fixes its input at 80x32");
    ws_graph_free(&graph);
}

static void weights_behind_a_dequantiser_count_as_int8(void **state)
{
    (void)state;
    ws_graph graph = {0};
    const int stored[] = {ws_graph_add_constant(&graph, "bytes", WS_I8, (ws_shape){4, {5, 3, 1, 1}}, NULL),
                          ws_graph_add_constant(&graph, "scale", WS_F32, (ws_shape){0}, &(float){1})};
    const int inputs[] = {ws_graph_add_input(&graph, "image", WS_F32, (ws_shape){4, {1, 3, 8, 8}}),
                          ws_graph_add_op(&graph, "weights", WS_OP_DEQUANTIZE, NULL, stored, 2)};
    const ws_attrs conv = {.window = {.stride = {1, 1}, .dilation = {1, 1}, .groups = 1}};
    ws_graph_add_output(&graph, ws_graph_add_op(&graph, "y", WS_OP_CONV, &conv, inputs, 2));
    ws_network network;
    assert_ok(ws_network_create(&graph, 0, 0, &network, &test_error));
    assert_string_equal(network.precision, "int8");
    assert_int_equal(network.parameters, 15);
    ws_network_free(&network);
    ws_graph_free(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(metadata_survives_a_file_and_memory),
        cmocka_unit_test(writing_replaces_an_inherited_scale_and_checks_its_values),
        cmocka_unit_test(other_conventions_are_refused),
        cmocka_unit_test(missing_metadata_is_never_guessed),
        cmocka_unit_test(a_graph_that_belies_its_metadata_is_refused),
        cmocka_unit_test(a_network_is_padded_and_counted),
        cmocka_unit_test(weights_behind_a_dequantiser_count_as_int8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
