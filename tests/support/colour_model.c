#include "support/colour_model.h"

#include <string.h>

#include "graph/onnx.h"
#include "image/codec.h"
#include "image/mask.h"
#include "support/check.h"
#include "vision/model/model.h"

enum { KERNEL = 8, TAPS = KERNEL * KERNEL };

void colour_model_build(ws_graph *graph)
{
    static const float colours[3][3] = {{0, 0, 0}, {-4, 8, -4}, {8, -4, -4}};
    static const float bias[3] = {2, 0, 0};
    float weights[3 * 3 * TAPS];
    for (int i = 0; i < 3 * 3 * TAPS; i++)
        weights[i] = colours[i / TAPS / 3][i / TAPS % 3] / TAPS;

    *graph = (ws_graph){0};
    const int inputs[] = {
        ws_graph_add_input(graph, "image", WS_F32, (ws_shape){4, {WS_NONE, 3, WS_NONE, WS_NONE}}),
        ws_graph_add_constant(graph, "weights", WS_F32, (ws_shape){4, {3, 3, KERNEL, KERNEL}}, weights),
        ws_graph_add_constant(graph, "bias", WS_F32, (ws_shape){1, {3}}, bias)};
    const ws_attrs conv = {
        .window = {
            .stride = {4, 4}, .dilation = {1, 1}, .pad_begin = {2, 2}, .pad_end = {2, 2}, .groups = 1}};
    const int logits = ws_graph_add_op(graph, "logits", WS_OP_CONV, &conv, inputs, 3);
    ws_graph_add_output(
        graph, ws_graph_add_op(graph, "probabilities", WS_OP_SOFTMAX, &(ws_attrs){.axis = 1}, &logits, 1));
    const ws_model_info info = {.crops = "green things",
                                .working_size = COLOUR_WORKING_SIZE,
                                .size_multiple = 16,
                                .mm_per_pixel = COLOUR_MM_PER_PIXEL};
    assert_ok(ws_metadata_write(graph, &info, &test_error));
}

void colour_model_write(const char *path)
{
    ws_graph graph;
    colour_model_build(&graph);
    assert_ok(ws_onnx_write(&graph, path, &test_error));
    ws_graph_free(&graph);
}

int colour_class_at(int x, int y, int width, int height)
{
    if (x < width / 2 && y < height / 2)
        return WS_MASK_CROP;
    return x >= width - width / 4 && y >= height - height / 2 ? WS_MASK_WEED : WS_MASK_SOIL;
}

void colour_picture(int width, int height, ws_image *picture)
{
    static const uint8_t colours[3][4] = {{100, 100, 100}, {60, 190, 60}, {190, 60, 60}};
    assert_ok(ws_image_reserve(picture, WS_PIXEL_RGBX, width, height, &test_error));
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++)
            memcpy(ws_image_row(picture, y) + (size_t)x * 4, colours[colour_class_at(x, y, width, height)],
                   4);
    }
}

void colour_picture_write(const char *path, int width, int height)
{
    ws_image picture = {0};
    colour_picture(width, height, &picture);
    const char *extension = strrchr(path, '.');
    assert_ok(extension && strcmp(extension, ".jpg") == 0
                  ? ws_jpeg_write(path, &picture.frame, 95, &test_error)
                  : ws_png_write(path, &picture.frame, &test_error));
    ws_image_free(&picture);
}

double colour_agreement(const uint8_t *classes, int width, int height)
{
    double right = 0;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++)
            right += *classes++ == colour_class_at(x, y, width, height);
    }
    return right / width / height;
}

void grey_video_write(const char *path, int frames)
{
    FILE *stream = fopen(path, "wb");
    assert_non_null(stream);
    fputs("YUV4MPEG2 W96 H64 F10:1 C420jpeg\n", stream);
    for (int i = 0; i < frames; i++) {
        fputs("FRAME\n", stream);
        for (int byte = 0; byte < 96 * 64 * 3 / 2; byte++)
            fputc(byte < 96 * 64 ? 40 + i % 160 : 128, stream);
    }
    assert_int_equal(fclose(stream), 0);
}
