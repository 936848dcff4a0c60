#include "support/domes.h"

#include "base/file.h"
#include "base/path.h"
#include "graph/onnx.h"
#include "image/codec.h"
#include "nets/two_stream.h"
#include "support/check.h"
#include "vision/model/model.h"
#include "vision/weigh/weigh_model.h"

void dome_render(dome plant, int side, double ground_mm, dome_view *view)
{
    const double focal = 5.0 * side, radius = plant.radius_mm * focal / (ground_mm - plant.height_mm / 2);
    const double centre_x = plant.x * side, centre_y = plant.y * side;
    assert_ok(ws_image_reserve(&view->colour, WS_PIXEL_RGBX, side, side, &test_error));
    assert_ok(ws_depth_reserve(&view->depth, side, side, 1, &test_error));
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) {
            const double across = hypot(x + 0.5 - centre_x, y + 0.5 - centre_y) / radius;
            const double height_mm = across < 1 ? plant.height_mm * (1 - across * across) : 0;
            uint8_t *pixel = ws_image_row(&view->colour, y) + 4 * x;
            pixel[0] = across < 1 ? 60 : 130;
            pixel[1] = across < 1 ? 140 : 100;
            pixel[2] = pixel[3] = 70;
            view->depth.values[y * side + x] =
                (uint16_t)lround(ground_mm + 8 * (x + 0.5 - centre_x) / side - height_mm);
        }
    view->camera = (ws_rgbd_camera){
        .colour = {side, side, focal, focal, (side - 1) / 2.0, (side - 1) / 2.0, {0}}, .depth_unit_mm = 1};
    view->input = (ws_weigh_input){&view->colour.frame, &view->depth, &view->camera.colour};
    view->box = (ws_box){(float)(centre_x - radius), (float)(centre_y - radius), (float)(centre_x + radius),
                         (float)(centre_y + radius)};
}

void dome_view_free(dome_view *view)
{
    ws_image_free(&view->colour);
    ws_depth_free(&view->depth);
}

double dome_grams(dome plant)
{
    return M_PI * plant.radius_mm * plant.radius_mm * plant.height_mm / 2 / 1000;
}

void dome_write_part(const char *folder, int count, uint64_t seed)
{
    ws_random random = ws_random_stream(seed, 0);
    assert_ok(ws_make_folder(ws_path_join(folder, "images").text, &test_error));
    assert_ok(ws_make_folder(ws_path_join(folder, "depth").text, &test_error));
    FILE *table = fopen(ws_path_join(folder, "weights.csv").text, "w");
    assert_non_null(table);
    fputs("image,species,grams\n", table);
    dome_view view = {0};
    for (int i = 0; i < count; i++) {
        dome plant = {.x = ws_random_uniform(&random, 0.45F, 0.55F), .y = 0.5};
        plant.radius_mm = ws_random_uniform(&random, 25, 50);
        plant.height_mm = ws_random_uniform(&random, 20, 120);
        dome_render(plant, 32, 800, &view);
        assert_ok(
            ws_png_write(ws_path_of("%s/images/%03d.png", folder, i).text, &view.colour.frame, &test_error));
        assert_ok(ws_depth_write(ws_path_of("%s/depth/%03d.png", folder, i).text, &view.depth, &test_error));
        fprintf(table, "%03d.png,%s,%.2f\n", i, plant.height_mm > 70 ? "tall" : "round", dome_grams(plant));
    }
    assert_int_equal(fclose(table), 0);
    assert_ok(ws_rgbd_camera_write(ws_path_join(folder, "camera.json").text, &view.camera, &test_error));
    dome_view_free(&view);
}

void dome_write_model(const char *path, const char *species)
{
    ws_graph graph;
    assert_ok(ws_two_stream_build(&(ws_two_stream_options){WS_BACKBONE_LIGHT, 0.5, true, 1, 1}, &graph,
                                  &test_error));
    const ws_model_info info = {.task = WS_TASK_WEIGH,
                                .working_size = 128,
                                .size_multiple = 16,
                                .species_count = 1,
                                .species = {{species, WS_ROLE_WEED}}};
    const ws_weigh_spec spec = {.focal_px = 320,
                                .scale = 1,
                                .near_mm = 780,
                                .far_mm = 820,
                                .unit_g = 0.01,
                                .views = 1,
                                .interval = {0.2, 0, 1, 1}};
    ws_weigh_spec_write(&graph, &spec);
    assert_ok(ws_metadata_write(&graph, &info, &test_error));
    assert_ok(ws_onnx_write(&graph, path, &test_error));
    ws_graph_free(&graph);
}
