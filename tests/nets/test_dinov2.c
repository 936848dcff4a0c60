/* DINOv2 on small random weights, against its definition. tests/oracle has the published ones. */
#include "support/scratch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "graph/onnx.h"
#include "nets/dinov2.h"
#include "nets/safetensors.h"
#include "support/graphs.h"
#include "support/weights_file.h"

/* More tokens than one block of keys, and not a whole number of panels. */
enum { ROWS = 2, COLUMNS = 53, CELLS = ROWS * COLUMNS, TOKENS = 1 + CELLS, WIDTH = DINOV2_WIDTH, HEAD = 64 };
enum { PATCH = WS_DINOV2_PATCH, PATCH_VALUES = 3 * PATCH * PATCH, PIXELS = CELLS * PATCH * PATCH };

typedef double rows[TOKENS][PATCH_VALUES]; /* wide enough for every layer */

static ws_safetensors *file;
static char prefix[32];

/* It holds until the next call with the same slot. */
static const float *stored(int slot, const char *layer, const char *role)
{
    static float values[2][WIDTH * PATCH_VALUES];
    char name[96];
    ws_shape shape;
    snprintf(name, sizeof name, "%s%s.%s", prefix, layer, role);
    assert_ok(ws_safetensors_shape(file, name, &shape, &test_error));
    assert_ok(ws_safetensors_read(file, name, &shape, values[slot], &test_error));
    return values[slot];
}

static void linear(const char *layer, rows in, int inputs, rows out, int outputs)
{
    const float *weights = stored(0, layer, "weight"), *bias = stored(1, layer, "bias");
    for (int t = 0; t < TOKENS; t++) {
        for (int o = 0; o < outputs; o++) {
            out[t][o] = bias[o];
            for (int i = 0; i < inputs; i++)
                out[t][o] += weights[o * inputs + i] * in[t][i];
        }
    }
}

static void layer_norm(const char *layer, rows in, rows out)
{
    const float *scale = stored(0, layer, "weight"), *bias = stored(1, layer, "bias");
    for (int t = 0; t < TOKENS; t++) {
        double mean = 0, square = 0;
        for (int c = 0; c < WIDTH; c++) {
            mean += in[t][c] / WIDTH;
            square += in[t][c] * in[t][c] / WIDTH;
        }
        for (int c = 0; c < WIDTH; c++)
            out[t][c] = (in[t][c] - mean) / sqrt(square - mean * mean + 1e-6) * scale[c] + bias[c];
    }
}

static void attend(rows queries, rows keys, rows values, int t, int head, rows out)
{
    double total = 0, sums[HEAD] = {0};
    for (int other = 0; other < TOKENS; other++) {
        double score = 0;
        for (int c = head; c < head + HEAD; c++)
            score += queries[t][c] * keys[other][c] / sqrt(HEAD);
        const double weight = exp(score);
        total += weight;
        for (int c = 0; c < HEAD; c++)
            sums[c] += weight * values[other][head + c];
    }
    for (int c = 0; c < HEAD; c++)
        out[t][head + c] = sums[c] / total;
}

static void add_scaled(const char *layer, rows change, rows x)
{
    const float *scale = stored(0, layer, "lambda1");
    for (int i = 0; i < TOKENS * WIDTH; i++)
        x[i / WIDTH][i % WIDTH] += scale[i % WIDTH] * change[i / WIDTH][i % WIDTH];
}

static void block(rows x)
{
    static rows a, b, keys, values;
    layer_norm("norm1", x, a);
    linear("attention.attention.query", a, WIDTH, b, WIDTH);
    linear("attention.attention.key", a, WIDTH, keys, WIDTH);
    linear("attention.attention.value", a, WIDTH, values, WIDTH);
    for (int t = 0; t < TOKENS; t++)
        for (int head = 0; head < WIDTH; head += HEAD)
            attend(b, keys, values, t, head, a);
    linear("attention.output.dense", a, WIDTH, b, WIDTH);
    add_scaled("layer_scale1", b, x);
    layer_norm("norm2", x, a);
    linear("mlp.fc1", a, WIDTH, b, 4 * WIDTH);
    for (int t = 0; t < TOKENS; t++)
        for (int c = 0; c < 4 * WIDTH; c++)
            b[t][c] *= (1 + erf(b[t][c] / sqrt(2))) / 2;
    linear("mlp.fc2", b, 4 * WIDTH, a, WIDTH);
    add_scaled("layer_scale2", a, x);
}

/* How much a stored row or column gives to one of `size`, by Keys' cubic with a = -0.75 and repeated edges.
 */
static double cubic_share(int stored_at, int at, int size)
{
    double share = 0;
    for (int i = -2; i < DINOV2_GRID + 2; i++) {
        const double d = fabs((at + 0.5) * DINOV2_GRID / size - 0.5 - i);
        if (d < 2 && ws_clamp(i, 0, DINOV2_GRID - 1) == stored_at)
            share += d < 1 ? 1.25 * d * d * d - 2.25 * d * d + 1 : -0.75 * (d - 1) * (d - 2) * (d - 2);
    }
    return share;
}

static void embed(const float *image, rows x)
{
    static const double mean[3] = {0.485, 0.456, 0.406}, deviation[3] = {0.229, 0.224, 0.225};
    static rows patches;
    for (int i = 0; i < 3 * PIXELS; i++) {
        const int c = i / PIXELS, y = i % PIXELS / (COLUMNS * PATCH), across = i % (COLUMNS * PATCH);
        patches[1 + y / PATCH * COLUMNS + across / PATCH][(c * PATCH + y % PATCH) * PATCH + across % PATCH] =
            (image[i] - mean[c]) / deviation[c];
    }
    linear("embeddings.patch_embeddings.projection", patches, PATCH_VALUES, x, WIDTH);
    const float *token = stored(0, "embeddings", "cls_token");
    const float *positions = stored(1, "embeddings", "position_embeddings");
    for (int c = 0; c < WIDTH; c++)
        x[0][c] = token[c] + positions[c];
    for (int cell = 0; cell < CELLS; cell++) {
        for (int from = 0; from < DINOV2_GRID * DINOV2_GRID; from++) {
            const double share = cubic_share(from / DINOV2_GRID, cell / COLUMNS, ROWS) *
                                 cubic_share(from % DINOV2_GRID, cell % COLUMNS, COLUMNS);
            for (int c = 0; c < WIDTH; c++)
                x[1 + cell][c] += share * positions[(1 + from) * WIDTH + c];
        }
    }
}

static void define_features(const float *image, float *features)
{
    static rows x, normal;
    embed(image, x);
    for (int i = 0; i < DINOV2_BLOCKS; i++) {
        snprintf(prefix, sizeof prefix, "encoder.layer.%d.", i);
        block(x);
    }
    *prefix = 0;
    layer_norm("layernorm", x, normal);
    for (int i = 0; i < WIDTH * CELLS; i++)
        features[i] = (float)normal[1 + i % CELLS][i / CELLS];
}

/* Two random images, and the network after it has been through a file. */
static void begin(test_graph *t)
{
    assert_ok(ws_make_folder("small", &test_error));
    dinov2_file_write("small/model.safetensors", "{}");
    graph_begin(t, 1, 2, 3, ROWS * PATCH, COLUMNS * PATCH);
    ws_graph_free(&t->graph);
    assert_ok(ws_dinov2_build("small", NULL, &t->graph, &test_error));
    assert_ok(ws_onnx_write(&t->graph, "small.onnx", &test_error));
    ws_graph_free(&t->graph);
    assert_ok(ws_onnx_read("small.onnx", &t->graph, &test_error));
    t->graph.tensors[t->graph.inputs[0]].shape = t->shape;
}

static void every_level_gives_the_defined_features_on_any_threads(void **state)
{
    (void)state;
    test_graph t;
    begin(&t);
    static float wanted[2 * WIDTH * CELLS];
    assert_ok(ws_safetensors_open("small/model.safetensors", &file, &test_error));
    for (ptrdiff_t image = 0; image < 2; image++)
        define_features(t.input + image * 3 * PIXELS, wanted + image * WIDTH * CELLS);
    ws_safetensors_close(file);
    FOR_EACH_ISA (isa) {
        size_t count = 0;
        float *alone = graph_run(&t, isa, 1, &count), *shared = graph_run(&t, isa, 2, &count);
        assert_int_equal(count, WS_COUNT(wanted));
        assert_close(alone, wanted, count, 1e-4F);
        assert_memory_equal(alone, shared, count * sizeof *alone);
        ws_session *session = graph_session(&t, (ws_session_options){.isa = isa, .bf16 = true});
        ws_session_run(session);
        float *rough = session_result(session, &count);
        assert_close(rough, wanted, count, 0.03F);
        assert_int_equal(memcmp((void *)rough, (void *)alone, count * sizeof *alone) != 0,
                         ws_isa_has_bf16(isa));
        ws_session_free(session);
        free(alone), free(shared), free(rough);
    }
    graph_end(&t);
}

static void other_weights_are_refused_by_name(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"embeddings.position_embeddings\": null}", "d.safetensors: cannot be used as DINOv2"},
        {"{\"embeddings.position_embeddings\": {\"shape\": [1, 20, 64]}}", "another shape"},
        {"{\"embeddings.position_embeddings\": {\"shape\": [1, 40, 32]}}", "another shape"},
        {"{\"embeddings.position_embeddings\": {\"shape\": [1280]}}", "another shape"},
        {"{\"encoder.layer.1.mlp.fc2.bias\": null}", "no tensor called 'encoder.layer.1.mlp.fc2.bias'"},
        {"{\"encoder.layer.1.norm1.weight\": null}", "no tensor called 'encoder.layer.1.norm1.weight'"},
        {"{\"layernorm.bias\": {\"dtype\": \"BF16\"}}", "save the weights as F32"},
        {"{\"embeddings.register_tokens\": {\"dtype\": \"F32\", \"shape\": [1], \"data_offsets\": [0, 4]}}",
         "registers"},
    };
    ws_graph graph;
    for (int i = 0; i < WS_COUNT(cases); i++) {
        dinov2_file_write("d.safetensors", cases[i][0]);
        assert_fails(ws_dinov2_build("d.safetensors", NULL, &graph, &test_error), cases[i][1]);
    }
    assert_fails(ws_dinov2_build(".", NULL, &graph, &test_error), "./model.safetensors: cannot open");
}

/* A file may say anything, and the kernels rely on these sizes. */
static void operators_refuse_what_their_kernels_cannot_take(void **state)
{
    (void)state;
    static const struct {
        ws_op op;
        ws_shape x, second, third;
        const char *message;
    } cases[] = {
        {WS_OP_LINEAR, {4, {1, 8, 5, 2}}, {4, {8, 8, 1, 1}}, {1, {8}}, "one column of tokens"},
        {WS_OP_LINEAR, {4, {1, 6, 5, 1}}, {4, {8, 6, 1, 1}}, {1, {8}}, "multiple of 8 channels"},
        {WS_OP_LINEAR, {4, {1, 8, 5, 1}}, {4, {12, 8, 1, 1}}, {1, {12}}, "12 outputs"},
        {WS_OP_LINEAR, {4, {1, 16, 5, 1}}, {4, {8, 8, 1, 1}}, {1, {8}}, "input 1 is"},
        {WS_OP_LINEAR, {4, {1, 8, 5, 1}}, {4, {16, 8, 1, 1}}, {1, {8}}, "input 2 is"},
        {WS_OP_LAYER_NORM, {4, {1, 8, 5, 1}}, {1, {8}}, {1, {8}}, "epsilon 0"},
        {WS_OP_ATTENTION, {4, {1, 96, 5, 1}}, {0}, {0}, "multiple of 192"},
        {WS_OP_TOKENS, {4, {1, 8, 2, 2}}, {4, {1, 4, 3, 3}}, {1, {8}}, "input 1 is"},
        {WS_OP_PATCHES, {4, {1, 8, 4, 1}}, {4, {1, 8, 2, 2}}, {0}, "input 0 is"},
    };
    for (int i = 0; i < WS_COUNT(cases); i++) {
        ws_graph graph = {0};
        int inputs[3] = {ws_graph_add_input(&graph, "x", WS_F32, cases[i].x)};
        inputs[1] = ws_graph_add_constant(&graph, NULL, WS_F32, cases[i].second, NULL);
        inputs[2] = ws_graph_add_constant(&graph, NULL, WS_F32, cases[i].third, NULL);
        ws_graph_add_op(&graph, "y", cases[i].op, NULL, inputs, ws_op_describe(cases[i].op)->max_inputs);
        assert_fails(ws_graph_infer(&graph, NULL, &test_error), cases[i].message);
        ws_graph_free(&graph);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_level_gives_the_defined_features_on_any_threads),
        scratch_test(other_weights_are_refused_by_name),
        cmocka_unit_test(operators_refuse_what_their_kernels_cannot_take),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
