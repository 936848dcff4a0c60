#include "support/plant_set.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/random.h"
#include "data/formats/annotations.h"
#include "graph/onnx.h"
#include "image/codec.h"
#include "vision/detect/heads.h"
#include "vision/model/model.h"

enum { TAPS = WS_HEAD_STRIDE * WS_HEAD_STRIDE, WIDTH = 96, HEIGHT = 64, CORNERS = 24 };

/* `colours` has three weights for each channel, or is NULL. */
static void add_output(ws_graph *graph, const char *name, int channels, const float *colours,
                       const float *bias)
{
    float weights[4 * 3 * TAPS] = {0};
    for (int i = 0; colours && i < channels * 3 * TAPS; i++)
        weights[i] = colours[i / TAPS] / TAPS;
    const ws_shape shape = {4, {channels, 3, WS_HEAD_STRIDE, WS_HEAD_STRIDE}};
    const int inputs[] = {graph->inputs[0], ws_graph_add_constant(graph, "weights", WS_F32, shape, weights),
                          ws_graph_add_constant(graph, "bias", WS_F32, (ws_shape){1, {channels}}, bias)};
    const ws_attrs conv = {
        .window = {.stride = {WS_HEAD_STRIDE, WS_HEAD_STRIDE}, .dilation = {1, 1}, .groups = 1}};
    ws_graph_add_output(graph, ws_graph_add_op(graph, name, WS_OP_CONV, &conv, inputs, 3));
}

void cell_detector_build(ws_graph *graph)
{
    *graph = (ws_graph){0};
    ws_graph_add_input(graph, "image", WS_F32, (ws_shape){4, {WS_NONE, 3, WS_NONE, WS_NONE}});
    const float edge = logf(0.5F + WS_EDGE_SLACK);
    add_output(graph, "scores", 2, (const float[]){-12, 24, -12, 24, -12, -12}, (const float[]){-9, -9});
    add_output(graph, "boxes", 4, NULL, (const float[]){edge, edge, edge, edge});
    add_output(graph, "stems", 2, NULL, (const float[]){1 / 3.0F, 0});
    const ws_model_info info = {.task = WS_TASK_DETECT,
                                .working_size = 64,
                                .size_multiple = 32,
                                .mm_per_pixel = 1,
                                .stems = true,
                                .species_count = 2,
                                .species = {{"leek", WS_ROLE_CROP}, {"dock", WS_ROLE_WEED}}};
    assert_ok(ws_metadata_write(graph, &info, &test_error));
    ws_heads_write(graph, &(ws_heads){.kind = WS_HEAD_CELLS});
}

void cell_detector_write(const char *path)
{
    ws_graph graph;
    cell_detector_build(&graph);
    assert_ok(ws_onnx_write(&graph, path, &test_error));
    ws_graph_free(&graph);
}

static void paint_disc(ws_image *picture, double x, double y, double radius, const uint8_t colour[4])
{
    for (int row = 0; row < HEIGHT; row++)
        for (int column = 0; column < WIDTH; column++)
            if (hypot(column + 0.5 - x, row + 0.5 - y) <= radius)
                memcpy(ws_image_row(picture, row) + (size_t)column * 4, colour, 4);
}

static void add_disc(ws_annotations *all, ws_annotated_image *image, int category, ws_random *random,
                     ws_image *picture)
{
    static const uint8_t colours[3][4] = {{40, 200, 40}, {200, 40, 40}, {0, 0, 255}};
    const double radius = ws_random_uniform(random, 8, 12);
    const double x = ws_random_uniform(random, 15, 33) + 48.0 * category,
                 y = ws_random_uniform(random, 15, 49);
    const double angle = ws_random_uniform(random, 0, 7);
    ws_annotation *plant = NULL;
    assert_ok(ws_annotations_add_plant(all, image, &plant, &test_error));
    ws_polygon *polygon = ws_region_alloc(&all->memory, 1, sizeof *polygon);
    *polygon = (ws_polygon){ws_region_alloc(&all->memory, CORNERS, 2 * sizeof(double)), CORNERS};
    for (size_t i = 0; i < CORNERS; i++) {
        polygon->xy[2 * i] = x + radius * cos(2 * M_PI * (double)i / CORNERS);
        polygon->xy[2 * i + 1] = y + radius * sin(2 * M_PI * (double)i / CORNERS);
    }
    *plant = (ws_annotation){.category = category,
                             .x = x - radius,
                             .y = y - radius,
                             .width = 2 * radius,
                             .height = 2 * radius,
                             .outline = {.polygons = polygon, .polygon_count = 1},
                             .has_stem = true,
                             .stem_x = x + radius / 2 * cos(angle),
                             .stem_y = y + radius / 2 * sin(angle)};
    paint_disc(picture, x, y, radius, colours[category]);
    paint_disc(picture, plant->stem_x, plant->stem_y, 3, colours[2]);
}

void plant_part_write(const char *part, const char *crop, int count, int seed)
{
    assert_ok(ws_make_folder(ws_path_join(part, "images").text, &test_error));
    ws_annotations all = {0};
    int category = 0;
    assert_ok(ws_annotations_add_category(&all, crop, WS_MASK_CROP, &category, &test_error));
    assert_ok(ws_annotations_add_category(&all, "dock", WS_MASK_WEED, &category, &test_error));
    ws_random random = ws_random_stream((uint64_t)seed, 0);
    ws_image picture = {0};
    assert_ok(ws_image_reserve(&picture, WS_PIXEL_RGBX, WIDTH, HEIGHT, &test_error));
    for (int i = 0; i < count; i++) {
        const ws_path name = ws_path_of("images/%d.png", i);
        ws_annotated_image *image = NULL;
        assert_ok(ws_annotations_add_image(&all, name.text, WIDTH, HEIGHT, &image, &test_error));
        memset(picture.pixels, 100, (size_t)WIDTH * HEIGHT * 4);
        add_disc(&all, image, 0, &random, &picture);
        add_disc(&all, image, 1, &random, &picture);
        assert_ok(ws_png_write(ws_path_join(part, name.text).text, &picture.frame, &test_error));
    }
    assert_ok(ws_coco_write(ws_path_join(part, "annotations.json").text, &all, &test_error));
    ws_image_free(&picture);
    ws_annotations_free(&all);
}
