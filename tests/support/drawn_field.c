#include "support/drawn_field.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/random.h"
#include "graph/onnx.h"
#include "image/codec.h"
#include "support/check.h"
#include "support/colour_model.h"
#include "support/weights_file.h"
#include "vision/model/metadata.h"

enum { CROP_RADIUS = 9, WEED_RADIUS = 7, APART = 27 };

static int nearest(const drawn_field *field, int count, float x, float y, float *distance)
{
    int best = 0;
    *distance = INFINITY;
    for (int i = 0; i < count; i++) {
        const float own = hypotf(field->plants[i].x - x, field->plants[i].y - y);
        best = own < *distance ? i : best;
        *distance = fminf(own, *distance);
    }
    return best;
}

drawn_field drawn_field_of(int seed, double angle_deg)
{
    drawn_field field;
    ws_random random = ws_random_stream(7, (uint64_t)seed);
    const float dx = (float)cos(angle_deg * M_PI / 180), dy = (float)sin(angle_deg * M_PI / 180);
    int count = 0;
    for (; angle_deg >= 0 && count <= DRAWN_CROPS; count++) {
        const float along = APART * (float)((count + seed) % (DRAWN_CROPS + 1) - 3);
        field.plants[count] =
            (drawn_plant){DRAWN_WIDTH / 2.0F + along * dx, DRAWN_HEIGHT / 2.0F + along * dy};
    }
    while (count < DRAWN_PLANTS) {
        const float x = ws_random_uniform(&random, 18, DRAWN_WIDTH - 18);
        const float y = ws_random_uniform(&random, 18, DRAWN_HEIGHT - 18);
        float distance = 0;
        nearest(&field, count, x, y, &distance);
        if (distance >= APART)
            field.plants[count++] = (drawn_plant){x, y};
    }
    return field;
}

ws_answer drawn_field_answer(const drawn_field *field, float x, float y)
{
    float distance = 0;
    return nearest(field, DRAWN_PLANTS, x, y, &distance) < DRAWN_CROPS ? WS_ANSWER_CROP : WS_ANSWER_WEED;
}

void drawn_field_write(const char *folder, int seed, double angle_deg)
{
    static const uint8_t colours[WS_CLASS_COUNT][3] = {{110, 110, 110}, {130, 210, 10}, {10, 210, 130}};
    static uint8_t rgb[DRAWN_HEIGHT][DRAWN_WIDTH][3], classes[DRAWN_HEIGHT][DRAWN_WIDTH];
    const drawn_field field = drawn_field_of(seed, angle_deg);
    for (int y = 0; y < DRAWN_HEIGHT; y++)
        for (int x = 0; x < DRAWN_WIDTH; x++) {
            float distance = 0;
            const bool crop = nearest(&field, DRAWN_PLANTS, (float)x, (float)y, &distance) < DRAWN_CROPS;
            classes[y][x] = distance > (crop ? CROP_RADIUS : WEED_RADIUS) ? WS_SOIL
                            : crop                                        ? WS_CROP
                                                                          : WS_WEED;
            memcpy(rgb[y][x], colours[classes[y][x]], 3);
        }
    const ws_frame frames[] = {ws_frame_packed(WS_PIXEL_RGB, DRAWN_WIDTH, DRAWN_HEIGHT, rgb[0][0]),
                               ws_frame_packed(WS_PIXEL_GREY, DRAWN_WIDTH, DRAWN_HEIGHT, classes[0])};
    for (int i = 0; i < 2; i++) {
        const ws_path inner = ws_path_join(folder, i ? "masks" : "images");
        assert_ok(ws_make_folder(inner.text, &test_error));
        assert_ok(ws_png_write(ws_path_of("%s/%d.png", inner.text, seed).text, &frames[i], &test_error));
    }
}

void drawn_field_write_models(void)
{
    ws_graph graph;
    ws_model_info info;
    colour_model_build(&graph);
    const ws_tensor *weights = &graph.tensors[graph.nodes[0].inputs[1]];
    const size_t each = ws_shape_count(&weights->shape) / WS_CLASS_COUNT;
    memcpy((float *)weights->data + WS_WEED * each, (float *)weights->data + WS_CROP * each,
           each * sizeof(float));
    assert_ok(ws_metadata_read(&graph, &info, &test_error));
    info.working_size = DRAWN_HEIGHT;
    assert_ok(ws_metadata_write(&graph, &info, &test_error));
    assert_ok(ws_onnx_write(&graph, "start.onnx", &test_error));
    ws_graph_free(&graph);
    dinov2_colour_file_write("teacher.safetensors");
}
