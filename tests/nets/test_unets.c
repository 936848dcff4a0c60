#include "support/scratch.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/num.h"
#include "nets/nets.h"
#include "runtime/session.h"
#include "support/weights_file.h"

static ws_status build(const char *arch, const char *encoder, ws_graph *graph)
{
    ws_net_options options = ws_net_defaults();
    options.arch = arch;
    options.encoder = encoder;
    options.alpha = 0.3;
    options.widths = WS_WIDTHS_PLAIN;
    return ws_net_build(&options, graph, &test_error);
}

static void the_unet_decodes_to_a_quarter_by_transposed_convolutions(void **state)
{
    (void)state;
    ws_graph graph;
    assert_ok(build("unet", NULL, &graph));
    assert_ok(ws_graph_infer(&graph, &(ws_shape){4, {1, 3, 240, 320}}, &test_error));
    assert_true(ws_shape_equal(&graph.tensors[graph.outputs[0]].shape, &(ws_shape){4, {1, 3, 60, 80}}));
    int counts[WS_OP_COUNT] = {0};
    for (int i = 0; i < graph.node_count; i++)
        counts[graph.nodes[i].op]++;
    assert_int_equal(counts[WS_OP_CONV_TRANSPOSE], 2);
    assert_int_equal(counts[WS_OP_MAX_POOL], 4);
    assert_int_equal(counts[WS_OP_RESIZE], 0);
    assert_int_equal(graph.tensors[graph.nodes[0].outputs[0]].shape.dim[1], 19);
    ws_graph_free(&graph);
}

enum { SIDE = 64 };

static uint8_t pixel_at(int x, int y, int channel)
{
    return (uint8_t)(x * 37 + y * 11 + channel * 90);
}

static void write_row(void *context, int y, uint8_t *rgbx, int worker)
{
    (void)context;
    (void)worker;
    for (int i = 0; i < 4 * SIDE; i++)
        rgbx[i] = pixel_at(i / 4, y, i % 4);
}

/* tests/oracle holds the float input against PyTorch. The segmenter feeds pixels instead. */
static void the_resnet_takes_pixels_as_it_takes_floats(void **state)
{
    (void)state;
    resnet_file_write("r.safetensors", "{\"__metadata__\": {\"format\": \"pt\"}}");
    ws_graph graph;
    assert_ok(build("resnet-unet", "r.safetensors", &graph));
    ws_session *sessions[2];
    for (int i = 0; i < 2; i++) {
        ws_session_options options = {.pixels = i == 1};
        assert_ok(ws_isa_choose(&options.isa, &test_error));
        assert_ok(ws_session_create(&graph, &(ws_shape){4, {1, 3, SIDE, SIDE}}, &options, &sessions[i],
                                    &test_error));
    }
    for (int i = 0; i < 3 * SIDE * SIDE; i++)
        ws_session_input(sessions[0], 0, 0)[i] =
            (float)pixel_at(i % SIDE, i / SIDE % SIDE, i / (SIDE * SIDE)) / 255;
    ws_session_run(sessions[0]);
    ws_session_run_pixels(sessions[1], write_row, NULL);
    assert_int_equal(ws_session_output_shape(sessions[0], 0).dim[3], SIDE / 4);
    assert_close(ws_session_output(sessions[1], 0, 0), ws_session_output(sessions[0], 0, 0),
                 3 * SIDE * SIDE / 16, 1e-5F);
    ws_session_free(sessions[0]);
    ws_session_free(sessions[1]);
    ws_graph_free(&graph);
}

static void a_wrong_header_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"layer4.1.bn2.running_var\": null}", "no tensor called 'layer4.1.bn2.running_var'"},
        {"{\"conv1.weight\": null}", "r.safetensors: cannot be used as a ResNet-18"},
        {"{\"bn1.bias\": {\"dtype\": \"F16\"}}", "save the weights as F32"},
        {"{\"bn1.bias\": {\"shape\": [2, 2]}}", "another shape"},
        {"{\"bn1.bias\": {\"shape\": [5]}}", "does not match its bytes"},
        {"{\"bn1.bias\": {\"shape\": [4294967300]}}", "does not match its bytes"},
        {"{\"bn1.bias\": {\"shape\": [-2, -2]}}", "does not match its bytes"},
        {"{\"bn1.bias\": {\"shape\": [1, 1, 1, 1, 4]}}", "does not match its bytes"},
        {"{\"bn1.bias\": {\"data_offsets\": [-16, 0]}}", "outside the file"},
        {"{\"bn1.bias\": {\"data_offsets\": [16, 0]}}", "outside the file"},
        {"{\"bn1.bias\": {\"data_offsets\": [4294967296, 4294967312]}}", "outside the file"},
        {"{\"bn1.bias\": {\"data_offsets\": [0]}}", "two offsets"},
        {"{\"layer1.2.conv1.weight\": {\"dtype\": \"F32\", \"shape\": [1], \"data_offsets\": [0, 4]}}",
         "deeper"},
    };
    for (int i = 0; i < WS_COUNT(cases); i++) {
        resnet_file_write("r.safetensors", cases[i][0]);
        ws_graph graph;
        assert_fails(build("resnet-unet", "r.safetensors", &graph), cases[i][1]);
    }
}

static void a_damaged_or_missing_file_is_named(void **state)
{
    (void)state;
    ws_graph graph;
    assert_fails(build("resnet-unet", NULL, &graph), "--encoder");
    assert_fails(build("unet", "r.safetensors", &graph), "--encoder");
    assert_fails(build("resnet-unet", "r.safetensors", &graph), "r.safetensors: cannot open");
    resnet_file_write("r.safetensors", "{}");
    struct stat info;
    assert_int_equal(stat("r.safetensors", &info), 0);
    const off_t sizes[] = {info.st_size - 4, 500, 7, 0};
    for (int i = 0; i < WS_COUNT(sizes); i++) {
        assert_int_equal(truncate("r.safetensors", sizes[i]), 0);
        assert_fails(build("resnet-unet", "r.safetensors", &graph),
                     i == 0 ? "cut short" : "not a safetensors file");
        if (i > 0)
            continue;
        FILE *stream = fopen("r.safetensors", "ab");
        assert_non_null(stream);
        fputs("\xFF\xFF\xFF\xFF", stream);
        fclose(stream);
        assert_fails(build("resnet-unet", "r.safetensors", &graph), "not all finite");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_unet_decodes_to_a_quarter_by_transposed_convolutions),
        scratch_test(the_resnet_takes_pixels_as_it_takes_floats),
        scratch_test(a_wrong_header_is_named),
        scratch_test(a_damaged_or_missing_file_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
