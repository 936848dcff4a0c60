#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "image/codec.h"
#include "support/colour_model.h"
#include "support/domes.h"
#include "support/graphs.h"
#include "support/program.h"
#include "vision/explain/grad_cam.h"

enum { WIDTH = 150, HEIGHT = 100 };

static int peak(int axis)
{
    return (int)json_integer_value(json_array_get(json_object_get(program.json, "peak"), (size_t)axis));
}

/* With one linear layer after it, a channel's weight is that layer's, so the answer is known. */
static void the_heat_is_the_weighted_sum_of_the_channels(void **state)
{
    (void)state;
    enum { SIDE = 6, CELLS = SIDE * SIDE };
    test_graph t;
    graph_begin(&t, 4, 1, 2, SIDE, SIDE);
    const int rectified = graph_op(
        &t, WS_OP_RELU, NULL, graph_conv(&t, WS_OP_CONV, t.x, 2, 5, same_window(3, 1, 1), true), WS_NONE);
    t.graph.tensors[rectified].name = "features";
    const int normalised = graph_norm(&t, rectified, 5);
    ws_graph_add_output(&t.graph, rectified);
    size_t count = 0;
    float *features = graph_run(&t, WS_ISA_C, 1, &count);
    t.graph.outputs[0] = graph_conv(&t, WS_OP_CONV, normalised, 5, 1, same_window(1, 1, 1), true);
    const int *norm = t.graph.nodes[2].inputs;
    const float *scale = t.graph.tensors[norm[1]].data, *variance = t.graph.tensors[norm[4]].data;
    const float *head = t.graph.tensors[t.graph.nodes[3].inputs[1]].data;
    float wanted[CELLS] = {0}, heat[CELLS], most = 0;
    for (size_t i = 0; i < count; i++)
        wanted[i % CELLS] += features[i] * head[i / CELLS] * scale[i / CELLS] / sqrtf(variance[i / CELLS]);
    for (int i = 0; i < CELLS; i++)
        most = fmaxf(most, wanted[i]);
    assert_true(most > 0);
    for (int i = 0; i < CELLS; i++)
        wanted[i] = fmaxf(wanted[i], 0) / most;

    ws_cam cam;
    assert_ok(ws_graph_infer(&t.graph, NULL, &test_error));
    assert_ok(ws_cam_create(&t.graph, "features", NULL, &cam, &test_error));
    memcpy(ws_session_input(cam.session, 0, 0), t.input, sizeof(float) * 2 * CELLS);
    ws_session_run(cam.session);
    ws_session_output_gradient(cam.session, 0, 0)[7] = 1;
    assert_ok(ws_cam_draw(&cam, false, SIDE, SIDE, heat, &test_error));
    assert_close(heat, wanted, CELLS, 1e-4F);
    ws_session_free(cam.session);
    free(features);
    graph_end(&t);
}

static void the_heat_lies_on_the_class_that_is_asked_for(void **state)
{
    (void)state;
    colour_model_write("model.onnx");
    colour_picture_write("plot.png", WIDTH, HEIGHT);
    assert_int_equal(program_run("weedsight explain model.onnx plot.png -o out --json"), 0);
    assert_int_equal(colour_class_at(peak(0), peak(1), WIDTH, HEIGHT), 2);
    assert_float_equal(program_number("heated_share"), 1.0 / 8, 0.02);
    assert_int_equal(program_run("weedsight explain model.onnx plot.png -o out --class Crop --json"), 0);
    assert_int_equal(colour_class_at(peak(0), peak(1), WIDTH, HEIGHT), 1);
    assert_float_equal(program_number("heated_share"), 1.0 / 4, 0.02);
    ws_image drawn = {0};
    assert_ok(ws_image_read("out/plot-explained.jpg", 0, &drawn, &test_error));
    assert_true(drawn.frame.width == WIDTH && drawn.frame.height == HEIGHT);
    const uint8_t *hot = ws_image_row(&drawn, HEIGHT / 4), *cold = ws_image_row(&drawn, HEIGHT - 1);
    assert_true(hot[0] > hot[2] + 100 && abs(cold[0] - cold[2]) < 8);
    ws_image_free(&drawn);
}

static void a_weight_model_is_explained_around_its_box(void **state)
{
    (void)state;
    dome_write_part("part", 1, 1);
    dome_write_model("model.onnx", "round");
    assert_int_equal(program_run("weedsight explain model.onnx part/images/* -o out --box 4,4,20,20 --json"),
                     0);
    assert_in_range(peak(0), 1, 31);
    assert_true(program_number("heated_share") > 0);
    assert_int_equal(program_run("rm -r part/depth && weedsight explain model.onnx part/images/* -o out"), 1);
    assert_contains(program.err, "depth");
}

static void what_cannot_be_explained_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"$MODELS/field.onnx plot.png", "use the float one"},
                                           {"model.onnx plot.png --class maize", "no class 'maize'"},
                                           {"model.onnx plot.png --layer top", "no feature map called 'top'"},
                                           {"model.onnx plot.png --box 1,2,3", "left, top, width and height"},
                                           {"model.onnx plot.png --box 1,2,3,4", "only a weight model"},
                                           {"model.onnx absent.png", "absent.png"}};
    colour_model_write("model.onnx");
    colour_picture_write("plot.png", WIDTH, HEIGHT);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_not_equal(program_run("weedsight explain %s -o out", cases[i][0]), 0);
        assert_contains(program.err, cases[i][1]);
        assert_false(ws_is_folder("out"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_heat_is_the_weighted_sum_of_the_channels),
                                       scratch_test(the_heat_lies_on_the_class_that_is_asked_for),
                                       scratch_test(a_weight_model_is_explained_around_its_box),
                                       scratch_test(what_cannot_be_explained_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
