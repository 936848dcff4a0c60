#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <weedsight/bench.h>

#include "base/num.h"
#include "base/random.h"
#include "support/allocations.h"
#include "support/colour_model.h"
#include "support/scratch.h"
#include "vision/model/model.h"
#include "vision/model/tiler.h"
#include "vision/segment/pipeline.h"

static ws_graph graph;
static ws_model *model;
static ws_segmenter *segmenter;
static ws_image picture;

static int set_up(void **state)
{
    colour_model_build(&graph);
    assert_ok(ws_model_from_graph(&graph, &model, &test_error));
    assert_ok(ws_segmenter_create(model, &(ws_segment_options){.threads = 3}, &segmenter, &test_error));
    return scratch_enter(state);
}

static int tear_down(void **state)
{
    ws_image_free(&picture);
    ws_segmenter_free(segmenter);
    ws_model_free(model);
    ws_graph_free(&graph);
    return scratch_leave(state);
}

static void use_ground_scale(double mm_per_pixel)
{
    ws_segmenter_free(segmenter);
    const ws_segment_options options = {.threads = 2, .mm_per_pixel = mm_per_pixel};
    assert_ok(ws_segmenter_create(model, &options, &segmenter, &test_error));
}

static ws_segmentation segment_colours(int width, int height)
{
    ws_segmentation found;
    colour_picture(width, height, &picture);
    assert_ok(ws_segment_frame(segmenter, &picture.frame, &found, &test_error));
    assert_int_equal(found.width, width);
    assert_int_equal(found.height, height);
    uint64_t pixels[WS_CLASS_COUNT] = {0};
    for (int i = 0; i < width * height; i++)
        pixels[found.classes[i]]++;
    assert_memory_equal(pixels, found.pixels, sizeof pixels);
    return found;
}

static void classes_land_where_the_colours_are(void **state)
{
    (void)state;
    /* More sizes than a segmenter keeps, twice over; 49x48 is a quarter padding. */
    static const int sizes[][2] = {{640, 480}, {49, 48}, {97, 331}, {1024, 540}, {32, 24}, {480, 480}};
    for (int i = 0; i < 2 * WS_COUNT(sizes); i++) {
        const int *size = sizes[i % WS_COUNT(sizes)];
        assert_true(colour_agreement(segment_colours(size[0], size[1]).classes, size[0], size[1]) > 0.96);
    }
}

static void a_class_map_can_have_any_size(void **state)
{
    (void)state;
    colour_picture(200, 100, &picture);
    ws_segmentation found;
    assert_ok(ws_segment_frame_to_size(segmenter, &picture.frame, 333, 500, &found, &test_error));
    assert_int_equal(found.width, 333);
    assert_true(colour_agreement(found.classes, 333, 500) > 0.96);
    assert_int_equal(found.probabilities.rows, COLOUR_WORKING_SIZE / 4);
    assert_int_equal(found.probabilities.columns, COLOUR_WORKING_SIZE / 2);
}

static void extreme_shapes_work(void **state)
{
    (void)state;
    assert_int_equal(segment_colours(1, 1).pixels[WS_SOIL], 1);
    assert_int_equal(segment_colours(1, 5000).pixels[WS_SOIL], 5000);
    assert_int_equal(segment_colours(65535, 1).pixels[WS_SOIL], 65535);
    assert_true(colour_agreement(segment_colours(20000, 50).classes, 20000, 50) > 0.96);
}

static void the_ground_scale_decides_the_size(void **state)
{
    (void)state;
    use_ground_scale(COLOUR_MM_PER_PIXEL / 2.0);
    assert_true(segment_colours(400, 200).probabilities.covered_columns == 200 / 4.0F);
    use_ground_scale(900);
    ws_segmentation found;
    assert_fails(ws_segment_frame(segmenter, &picture.frame, &found, &test_error), "check the ground scale");

    ws_layout layout;
    const ws_model_info without_scale = {.working_size = 100, .size_multiple = 16};
    assert_ok(ws_layout_choose(&without_scale, 400, 200, 900, &layout, &test_error));
    assert_int_equal(layout.y.size, 100);
}

static void tiles_are_bounded_and_leave_no_gap(void **state)
{
    (void)state;
    for (int multiple = 4; multiple <= 128; multiple += 4) {
        const ws_model_info info = {.working_size = 48, .size_multiple = multiple, .mm_per_pixel = 1};
        for (int width = 1025; width < 9000; width += 37) {
            ws_layout layout;
            assert_ok(ws_layout_choose(&info, width, 2000, 1, &layout, &test_error));
            const ws_axis *x = &layout.x;
            assert_true(x->tile <= 1024 && x->tile % multiple == 0);
            for (int i = 1; i < x->tile_count; i++) {
                assert_int_equal(ws_tile_start(x, i) % multiple, 0);
                assert_true(ws_tile_start(x, i) + x->margin <= ws_tile_start(x, i - 1) + x->tile - x->margin);
            }
            assert_int_equal(ws_tile_start(x, x->tile_count - 1) + x->tile, x->padded);
        }
    }
}

static void tiles_give_what_one_run_gives(void **state)
{
    (void)state;
    enum { WIDTH = 2000, HEIGHT = 1104, CELLS = WIDTH / 4 * (HEIGHT / 4) };
    assert_ok(ws_image_reserve(&picture, WS_PIXEL_RGBX, WIDTH, HEIGHT, &test_error));
    ws_random random = {1};
    for (int i = 0; i < WIDTH * HEIGHT * 4; i++)
        picture.pixels[i] = (uint8_t)ws_random_bits(&random);
    use_ground_scale(COLOUR_MM_PER_PIXEL);
    ws_segmentation found;
    assert_ok(ws_segment_frame(segmenter, &picture.frame, &found, &test_error));
    assert_int_equal(found.probabilities.columns * found.probabilities.rows, CELLS);

    ws_session_options options = {.pixels = true};
    assert_ok(ws_isa_choose(&options.isa, &test_error));
    ws_session *whole = NULL;
    assert_ok(
        ws_session_create(&graph, &(ws_shape){4, {1, 3, HEIGHT, WIDTH}}, &options, &whole, &test_error));
    ws_rgbx_rows rows = {picture.pixels, picture.frame.strides[0], picture.frame.strides[0]};
    ws_session_run_pixels(whole, ws_rgbx_rows_copy, &rows);
    assert_close(found.probabilities.values, ws_session_output(whole, 0, 0), (size_t)3 * CELLS, 1e-5F);
    ws_session_free(whole);
}

static void output_that_is_not_probabilities_gives_no_map(void **state)
{
    (void)state;
    ws_segmentation found;
    colour_picture(64, 48, &picture);
    const int softmax = graph.outputs[0];
    graph.outputs[0] = graph.nodes[0].outputs[0];
    assert_fails(ws_segment_frame(segmenter, &picture.frame, &found, &test_error), "does not end in Softmax");
    assert_null(found.classes);

    /* Finite weights whose sum overflows: the weed logit is infinite. */
    graph.outputs[0] = softmax;
    float *weights = graph.tensors[graph.nodes[0].inputs[1]].data;
    for (int i = 2 * 3 * 64; i < 3 * 3 * 64; i++)
        weights[i] = FLT_MAX;
    use_ground_scale(0);
    assert_fails(ws_segment_frame(segmenter, &picture.frame, &found, &test_error), "the model is damaged");
    assert_null(found.classes);
}

static void bad_arguments_are_refused(void **state)
{
    (void)state;
    ws_segmenter *other = NULL;
    assert_fails(ws_segmenter_create(NULL, NULL, &other, &test_error), "needs a model");
    assert_fails(ws_segmenter_create(model, &(ws_segment_options){.mm_per_pixel = NAN}, &other, &test_error),
                 "mm per pixel");
    ws_segmentation found;
    colour_picture(8, 8, &picture);
    assert_int_not_equal(ws_segment_frame(segmenter, &(ws_frame){0}, &found, NULL), WS_OK);
    assert_int_not_equal(ws_segment_frame_to_size(segmenter, &picture.frame, -1, 8, &found, NULL), WS_OK);
    assert_fails(ws_segment_file(segmenter, "absent.jpg", &found, &test_error), "absent.jpg");
}

static void a_file_gives_a_map_of_its_full_size(void **state)
{
    (void)state;
    colour_picture_write("large.jpg", 1001, 703);
    ws_segmentation found;
    assert_ok(ws_segment_file(segmenter, "large.jpg", &found, &test_error));
    assert_int_equal(found.width, 1001);
    assert_int_equal(found.height, 703);
    assert_true(colour_agreement(found.classes, 1001, 703) > 0.96);
}

static void bench_times_the_network_and_a_frame(void **state)
{
    (void)state;
    ws_bench_result result;
    const ws_bench_options options = {.threads = 1, .width = 33, .height = 17, .seconds = 0.01};
    assert_ok(ws_bench(model, &options, &result, &test_error));
    assert_int_equal(result.width, 48);
    assert_int_equal(result.frame_network_height, COLOUR_WORKING_SIZE);
    assert_true(result.network.p10_ms > 0 && result.network.p10_ms <= result.network.median_ms);
    assert_true(result.frame.median_ms > 0 && result.frame.median_ms <= result.frame.p90_ms);
    assert_fails(ws_bench(model, &(ws_bench_options){.width = -4, .height = 4}, &result, &test_error), "-4");
}

static void a_size_that_has_been_seen_allocates_nothing(void **state)
{
    (void)state;
    enum { SIDE = 1100 };
    colour_picture(SIDE, SIDE, &picture);
    const ws_frame frames[] = {ws_frame_packed(WS_PIXEL_YUV420, 640, 480, picture.pixels),
                               ws_frame_packed(WS_PIXEL_YUYV, 320, 240, picture.pixels), picture.frame};
    use_ground_scale(COLOUR_MM_PER_PIXEL); /* so that the last is tiled */
    for (int round = 0; round < 2; round++) {
        const long before = allocation_count();
        ws_segmentation found;
        for (int i = 0; i < WS_COUNT(frames); i++)
            assert_ok(ws_segment_frame(segmenter, &frames[i], &found, &test_error));
        assert_int_equal(allocation_count() > before, round == 0);
    }
}

#define segmenter_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        segmenter_test(classes_land_where_the_colours_are),
        segmenter_test(a_class_map_can_have_any_size),
        segmenter_test(extreme_shapes_work),
        segmenter_test(the_ground_scale_decides_the_size),
        cmocka_unit_test(tiles_are_bounded_and_leave_no_gap),
        segmenter_test(tiles_give_what_one_run_gives),
        segmenter_test(output_that_is_not_probabilities_gives_no_map),
        segmenter_test(bad_arguments_are_refused),
        segmenter_test(a_file_gives_a_map_of_its_full_size),
        segmenter_test(bench_times_the_network_and_a_frame),
        segmenter_test(a_size_that_has_been_seen_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
