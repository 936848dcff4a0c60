/* int8 inference: the same at every instruction-set level, and within a step of the float definition. */
#include "support/check.h"

#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "graph/passes.h"
#include "kernels/int8_limits.h"
#include "support/conv_cases.h"
#include "support/graphs.h"

static int add_qdq(test_graph *t, int x, ws_quant quant, ws_dtype type)
{
    const uint8_t zero = (uint8_t)(quant.zero - (type == WS_I8 ? 128 : 0));
    int inputs[3] = {x, ws_graph_add_constant(&t->graph, NULL, WS_F32, (ws_shape){0}, &quant.scale)};
    inputs[2] = ws_graph_add_constant(&t->graph, NULL, type, (ws_shape){0}, &zero);
    inputs[0] = ws_graph_add_op(&t->graph, NULL, WS_OP_QUANTIZE, NULL, inputs, 3);
    return ws_graph_add_op(&t->graph, NULL, WS_OP_DEQUANTIZE, NULL, inputs, 3);
}

static float rounded(float value, ws_quant quant)
{
    return (float)(ws_clamp((int)lrintf(value / quant.scale) + quant.zero, 0, UINT8_MAX) - quant.zero) *
           quant.scale;
}

/* Weights of at most `largest` steps, or all of that size if it is negative. `real` gets their values. */
static int add_byte_weights(test_graph *t, ws_shape shape, int axis, int largest, float scale, float *real)
{
    const int weights = ws_graph_add_constant(&t->graph, NULL, WS_I8, shape, NULL);
    const int scales = ws_graph_add_constant(&t->graph, NULL, WS_F32, (ws_shape){1, {shape.dim[axis]}}, NULL);
    float *each = t->graph.tensors[scales].data;
    for (int c = 0; c < shape.dim[axis]; c++)
        each[c] = scale * (float)(1 + c % 2);
    for (int i = 0; i < (int)ws_shape_count(&shape); i++) {
        const int value = largest < 0 ? largest : ws_random_below(&t->random, 2 * largest + 1) - largest;
        ((int8_t *)t->graph.tensors[weights].data)[i] = (int8_t)value;
        if (real)
            real[i] =
                (float)value *
                each[i / shape.dim[3] / shape.dim[2] / (axis == 0 ? shape.dim[1] : 1) % shape.dim[axis]];
    }
    return graph_op(t, WS_OP_DEQUANTIZE, &(ws_attrs){.axis = axis}, weights, scales);
}

/* Returns the result, which the caller frees. */
static float *check_levels_are_identical(const test_graph *t, size_t *count)
{
    float *plain = graph_run(t, WS_ISA_C, 1, count);
    FOR_EACH_ISA (isa) {
        float *got = graph_run(t, isa, 2, count);
        assert_memory_equal(got, plain, *count * sizeof(float));
        free(got);
    }
    return plain;
}

static int count_float_work(const test_graph *t)
{
    ws_graph lowered;
    assert_ok(ws_graph_copy(&t->graph, WS_BORROW_CONSTANTS, &lowered, &test_error));
    assert_ok(ws_graph_infer(&lowered, NULL, &test_error));
    assert_ok(ws_graph_fuse_relu(&lowered, &test_error));
    assert_ok(ws_graph_lower_int8(&lowered, &test_error));
    int count = 0;
    for (int n = 0; n < lowered.node_count; n++)
        count += lowered.nodes[n].op != WS_OP_CONVERT &&
                 lowered.tensors[lowered.nodes[n].inputs[0]].type == WS_F32;
    ws_graph_free(&lowered);
    return count;
}

static void check_conv(int index, conv_case c, int largest)
{
    test_graph t;
    graph_begin(&t, (uint64_t)index, c.images, c.in, c.height, c.width);
    const ws_dtype type = ws_random_below(&t.random, 2) ? WS_U8 : WS_I8;
    const ws_quant in = {1.0F / 128, ws_random_below(&t.random, 256)};
    const ws_quant out = {1.0F / 32, ws_random_below(&t.random, 256)};
    const int axis = c.op == WS_OP_CONV_TRANSPOSE;
    const ws_shape shape = {4,
                            {axis ? c.in : c.out, (axis ? c.out : c.in) / c.window.groups, c.window.kernel[0],
                             c.window.kernel[1]}};
    const int multiplier = 1 + 3000 / abs(largest);
    const float scale = (float)multiplier * out.scale / in.scale / WS_MULTIPLIER_ONE;
    float *weights = calloc(ws_shape_count(&shape), sizeof(float));
    int inputs[3] = {add_qdq(&t, t.x, in, type)};
    inputs[1] = add_byte_weights(&t, shape, axis, largest, scale, weights);
    inputs[2] = graph_weights(&t, (ws_shape){1, {c.out}}, -0.3F, 0.3F);
    const int sum = ws_graph_add_op(&t.graph, NULL, c.op, &(ws_attrs){.window = c.window}, inputs, 3);
    const bool relu = ws_random_below(&t.random, 2);
    const bool stays_float = ws_random_below(&t.random, 6) == 0;
    const int y = relu ? graph_op(&t, WS_OP_RELU, NULL, sum, WS_NONE) : sum;
    ws_graph_add_output(&t.graph, stays_float ? y : add_qdq(&t, y, out, type));
    assert_int_equal(count_float_work(&t), 0);

    size_t count = 0;
    float *got = check_levels_are_identical(&t, &count);
    float *want = calloc(count, sizeof(float));
    assert_ok(ws_graph_infer(&t.graph, NULL, &test_error));
    for (size_t i = 0; i < ws_shape_count(&t.shape); i++)
        t.input[i] = rounded(t.input[i], in);
    naive_conv(c.op, &c.window, &t.shape, t.input, weights, t.graph.tensors[inputs[2]].data,
               &t.graph.tensors[sum].shape, want);
    const float low = relu ? 0 : stays_float ? -INFINITY : rounded(-100, out);
    const float high = stays_float ? INFINITY : rounded(100, out);
    /* Half a step of the output, and half a step of the bias. */
    const float tolerance = (stays_float ? 0 : out.scale / 2) + in.scale * scale + 1e-5F;
    for (size_t i = 0; i < count; i++)
        assert_true(fabsf(got[i] - fminf(fmaxf(want[i], low), high)) <= tolerance);
    free(got);
    free(want);
    free(weights);
    graph_end(&t);
}

static void convolutions_are_exact_for_any_weights(void **state)
{
    (void)state;
    /* Within the 16-bit limits, at them, partly past them, far past them, and the worst there is. */
    static const int sizes[] = {12, -WS_LANE_LIMIT / (2 * WS_CHAIN), 40, 127, -128};
    for (int i = 0; i < CONV_CASES; i++) {
        const conv_case c = conv_case_at(i);
        if (c.op == WS_OP_CONV || c.window.groups == 1) {
            check_conv(i, c, sizes[0]);
            check_conv(i, c, sizes[1 + i / 6 % 4]);
        }
    }
}

/* With `opaque`, a float operation that changes nothing follows each dequantisation, so all runs as written.
 */
static int requantise(test_graph *t, int x, ws_quant quant, bool opaque)
{
    x = add_qdq(t, x, quant, WS_U8);
    return opaque ? graph_op(t, WS_OP_ADD, NULL, x,
                             ws_graph_add_constant(&t->graph, NULL, WS_F32, (ws_shape){0}, NULL))
                  : x;
}

static void build_mover(test_graph *t, int width, bool opaque)
{
    graph_begin(t, (uint64_t)width, 2, 1 + width / 2 % 9, 6, width);
    /* A ratio of 3 keeps every sum well away from a tie, so both forms must round alike. */
    const ws_quant fine = {1.0F / 128, 100};
    const ws_quant coarse = {3.0F / 128, 37};
    const int x = requantise(t, t->x, fine, opaque);
    const int pooled =
        requantise(t, graph_op(t, WS_OP_MAX_POOL, &(ws_attrs){.window = same_window(3, 2, 1)}, x, WS_NONE),
                   fine, opaque);
    const int up = requantise(t, graph_double(t, pooled), coarse, opaque);
    const int sum = requantise(t, graph_op(t, WS_OP_ADD, NULL, up, x), coarse, opaque);
    const int positive = requantise(t, graph_op(t, WS_OP_RELU, NULL, x, WS_NONE), coarse, opaque);
    const int joined =
        ws_graph_add_op(&t->graph, NULL, WS_OP_CONCAT, &(ws_attrs){.axis = 1}, (int[]){sum, x, positive}, 3);
    ws_graph_add_output(&t->graph, add_qdq(t, joined, coarse, WS_U8));
}

static void other_operators_match_their_float_form(void **state)
{
    (void)state;
    for (int width = 2; width <= 40; width += 2) {
        test_graph bytes;
        test_graph floats;
        build_mover(&bytes, width, false);
        build_mover(&floats, width, true);
        assert_int_equal(count_float_work(&bytes), 0);
        assert_true(count_float_work(&floats) >= 5);
        size_t count = 0;
        float *got = check_levels_are_identical(&bytes, &count);
        float *want = graph_run(&floats, WS_ISA_C, 1, &count);
        assert_close(got, want, count, 0);
        free(got);
        free(want);
        graph_end(&bytes);
        graph_end(&floats);
    }
}

static void give_row(void *context, int y, uint8_t *rgbx, int worker)
{
    (void)worker;
    const test_graph *t = context;
    const int width = t->shape.dim[3];
    memset(rgbx, 0xA5, (size_t)width * 4 + 64);
    for (int i = 0; i < 3 * width; i++)
        rgbx[i / 3 * 4 + i % 3] =
            (uint8_t)lrintf(t->input[(i % 3 * t->shape.dim[2] + y) * width + i / 3] * UINT8_MAX);
}

static void pixels_give_what_a_float_input_gives(void **state)
{
    (void)state;
    ws_pool *pool = NULL;
    assert_ok(ws_pool_create(3, &pool, &test_error));
    for (int i = 0; i < 54; i++) {
        test_graph t;
        graph_begin(&t, (uint64_t)i, 1, 3, 1 + i * 7 % 40, 1 + 3 * i);
        for (size_t p = 0; p < ws_shape_count(&t.shape); p++)
            t.input[p] = (float)ws_random_below(&t.random, 256) * (1.0F / UINT8_MAX);
        /* Floats, the camera's own bytes, or bytes of another scale; into three kinds of first layer. */
        const int x = i % 3 == 0 ? t.x : add_qdq(&t, t.x, (ws_quant){(float)(i % 3) / UINT8_MAX, 0}, WS_U8);
        const int kernel = 1 + i / 3 % 3 * 2;
        const int weights = add_byte_weights(&t, (ws_shape){4, {5, 3, kernel, kernel}}, 0, 30, 0.01F, NULL);
        ws_graph_add_output(&t.graph, graph_op(&t, WS_OP_CONV,
                                               &(ws_attrs){.window = same_window(kernel, 1 + i / 9 % 2, 1)},
                                               x, weights));
        FOR_EACH_ISA (isa) {
            size_t count = 0;
            float *want = graph_run(&t, isa, 1, &count);
            ws_session *session =
                graph_session(&t, (ws_session_options){.pool = pool, .isa = isa, .pixels = true});
            ws_session_run_pixels(session, give_row, &t);
            assert_close(ws_session_output(session, 0, 0), want, count, 0);
            ws_session_free(session);
            free(want);
        }
        graph_end(&t);
    }
    ws_pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(convolutions_are_exact_for_any_weights),
                                       cmocka_unit_test(other_operators_match_their_float_form),
                                       cmocka_unit_test(pixels_give_what_a_float_input_gives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
