/* Gradients against finite differences, and every instruction-set level against plain C. */
#include "support/check.h"

#include "base/num.h"
#include "support/conv_cases.h"
#include "support/gpu.h"

/* The loss is a fixed random mix of the outputs. Also leaves its gradient in place. */
static double run_loss(const test_graph *t, ws_session *session)
{
    ws_session_run(session);
    ws_random random = {7};
    double loss = 0;
    for (int output = 0; output < t->graph.output_count; output++) {
        const ws_shape shape = ws_session_output_shape(session, output);
        for (int image = 0; image < shape.dim[0]; image++) {
            const float *out = ws_session_output(session, output, image);
            float *gradient = ws_session_output_gradient(session, output, image);
            for (size_t i = 0; i < ws_shape_count(&shape) / (size_t)shape.dim[0]; i++) {
                gradient[i] = ws_random_uniform(&random, -1, 1);
                loss += (double)gradient[i] * out[i];
            }
        }
    }
    return loss;
}

static ws_session *run_both_ways(const test_graph *t, ws_isa isa, bool bf16, ws_pool *pool)
{
    ws_session *session =
        graph_session(t, (ws_session_options){.pool = pool, .isa = isa, .training = true, .bf16 = bf16});
    for (int twice = 0; twice < 2; twice++) { /* nothing may carry over from one step to the next */
        run_loss(t, session);
        ws_session_backward(session);
    }
    return session;
}

static void check_by_differences(test_graph *t, ws_session *session, int tensor, float step, float tolerance)
{
    const size_t count = ws_shape_count(&t->graph.tensors[tensor].shape);
    const float *gradient = ws_session_gradient(session, tensor);
    float largest = 1;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(gradient[i]));
    for (int trial = 0; trial < 2; trial++) {
        const int i = ws_random_below(&t->random, (int)count);
        float *value = (float *)t->graph.tensors[tensor].data + i;
        const float before = *value;
        *value = before + step;
        const double above = run_loss(t, session);
        *value = before - step;
        const float want = (float)((above - run_loss(t, session)) / (2 * step)) / largest;
        *value = before;
        const float got = gradient[i] / largest;
        assert_close(&got, &want, 1, tolerance);
    }
}

/* Rounding errors grow with the terms of a sum, and not with its result. */
static void check_in_bf16(const test_graph *t, const ws_session *plain, ws_pool *pool)
{
    ws_session *session = run_both_ways(t, WS_ISA_AVX512, true, pool);
    for (int tensor = 0; tensor < t->graph.tensor_count; tensor++) {
        if (!t->graph.tensors[tensor].trainable)
            continue;
        const float *got = ws_session_gradient(session, tensor), *want = ws_session_gradient(plain, tensor);
        double error = 0, size = 1;
        for (size_t i = 0; i < ws_shape_count(&t->graph.tensors[tensor].shape); i++) {
            error += (got[i] - want[i]) * (got[i] - want[i]);
            size += want[i] * want[i];
        }
        assert_float_equal(sqrt(error / size), 0, 0.03);
    }
    ws_session_free(session);
}

static void check_gradients(test_graph *t, float step, float tolerance)
{
    assert_gpu_trains(t, false, 1e-3);
    if (step > 2e-4F) /* a graph without corners, which rounding would cross */
        assert_gpu_trains(t, true, 5e-2);
    ws_pool *pool = NULL;
    assert_ok(ws_pool_create(2, &pool, &test_error));
    ws_session *plain = run_both_ways(t, WS_ISA_C, false, NULL);
    FOR_EACH_ISA (isa) {
        ws_session *session = run_both_ways(t, isa, false, pool);
        for (int i = 0; i < t->graph.tensor_count; i++) {
            if (t->graph.tensors[i].trainable)
                assert_close(ws_session_gradient(session, i), ws_session_gradient(plain, i),
                             ws_shape_count(&t->graph.tensors[i].shape), 5e-4F);
        }
        ws_session_free(session);
    }
    if (step > 0.1F && ws_isa_has_bf16(WS_ISA_AVX512) && ws_isa_available(WS_ISA_AVX512))
        check_in_bf16(t, plain, pool);
    for (int i = 0; i < t->graph.tensor_count; i++) {
        if (t->graph.tensors[i].trainable)
            check_by_differences(t, plain, i, step, tolerance);
    }
    ws_session_free(plain);
    ws_pool_free(pool);
    graph_end(t);
}

/* A layer in front, so that its weights' gradient checks the input gradient of what follows. */
static int add_front(test_graph *t, int out)
{
    return graph_conv(t, WS_OP_CONV, t->x, t->shape.dim[1], out, same_window(1, 1, 1), false);
}

static void every_convolution(void **state)
{
    (void)state;
    for (int i = 0; i < CONV_CASES; i++) {
        const conv_case c = conv_case_at(i);
        test_graph t;
        graph_begin(&t, (uint64_t)i, c.images, 2, c.height, c.width);
        ws_graph_add_output(&t.graph, graph_conv(&t, c.op, add_front(&t, c.in), c.in, c.out, c.window, true));
        check_gradients(&t, 0.5F, 1e-4F); /* linear in each weight, so a long step is exact */
    }
}

static void wide_3x3_convolutions(void **state)
{
    (void)state;
    /* Several images in one sum, one band, and several bands. */
    static const int sizes[][3] = {{10, 7, 9}, {2, 14, 13}, {2, 41, 37}};
    for (int i = 0; i < WS_COUNT(sizes); i++) {
        test_graph t;
        graph_begin(&t, 3, sizes[i][0], 2, sizes[i][1], sizes[i][2]);
        ws_graph_add_output(&t.graph,
                            graph_conv(&t, WS_OP_CONV, add_front(&t, 9), 9, 10, same_window(3, 1, 1), true));
        check_gradients(&t, 0.5F, 1e-4F);
    }
}

static int dense_block(test_graph *t, int x, int channels)
{
    int filtered[3];
    for (int layer = 0; layer < 3; layer++) {
        filtered[layer] = graph_conv(t, WS_OP_CONV, x, channels, channels,
                                     same_window(3, layer == 0 ? 2 : 1, channels), false);
        const int joined =
            ws_graph_add_op(&t->graph, NULL, WS_OP_CONCAT, &(ws_attrs){.axis = 1}, filtered, layer + 1);
        x = graph_norm(
            t,
            graph_conv(t, WS_OP_CONV, joined, (layer + 1) * channels, channels, same_window(1, 1, 1), false),
            channels);
    }
    return x;
}

static void dense_blocks_with_batch_norm(void **state)
{
    (void)state;
    for (int width = 6; width < 80; width += 10) {
        test_graph t;
        graph_begin(&t, (uint64_t)width, 3, 2, 6, width);
        const int skip = add_front(&t, 5);
        const int joined = graph_op(&t, WS_OP_CONCAT, &(ws_attrs){.axis = 1},
                                    graph_double(&t, dense_block(&t, skip, 5)), skip);
        const int filtered = graph_conv(&t, WS_OP_CONV, joined, 10, 10, same_window(3, 1, 10), false);
        ws_graph_add_output(&t.graph, graph_op(&t, WS_OP_ADD, NULL, filtered, joined));
        check_gradients(&t, 4e-3F, 5e-3F);
    }
}

/* These have corners, so the graphs are small enough for a step to cross none that matters. */
static void relu_pooling_and_resizing(void **state)
{
    (void)state;
    for (int kind = 0; kind < 20; kind++) {
        test_graph t;
        graph_begin(&t, (uint64_t)kind, 2, 2, 3, 3 + kind);
        int x = add_front(&t, 2);
        if (kind % 5 == 0)
            x = graph_norm(&t, x, 2);
        else if (kind % 5 == 1)
            x = graph_op(&t, WS_OP_MAX_POOL, &(ws_attrs){.window = same_window(3, 2, 1)}, x, WS_NONE);
        else if (kind % 5 < 4)
            x = graph_op(&t, WS_OP_RESIZE, &(ws_attrs){.resize = {.size = {5, 11}, .linear = kind % 5 == 2}},
                         x, WS_NONE);
        ws_graph_add_output(&t.graph, graph_op(&t, WS_OP_RELU, NULL, x, WS_NONE));
        check_gradients(&t, 1e-4F, 1e-2F);
    }
}

static void pooling_by_two(void **state)
{
    (void)state;
    for (int width = 2; width <= 70; width += 4) {
        test_graph t;
        graph_begin(&t, (uint64_t)width, 1, 2, 4, width);
        const ws_attrs attrs = {.window = same_window(2, 2, 1)};
        ws_graph_add_output(&t.graph, graph_op(&t, WS_OP_MAX_POOL, &attrs, add_front(&t, 2), WS_NONE));
        check_gradients(&t, 1e-4F, 1e-2F);
    }
}

static void every_activation(void **state)
{
    (void)state;
    for (ws_activation function = WS_SIGMOID; function <= WS_TANH; function++) {
        test_graph t;
        graph_begin(&t, (uint64_t)function, 2, 2, 3, 7);
        for (size_t i = 0; i < ws_shape_count(&t.shape); i++)
            t.input[i] *= 4;
        const ws_attrs attrs = {.activate = {function, 0.1F}};
        ws_graph_add_output(&t.graph, graph_op(&t, WS_OP_ACTIVATE, &attrs, add_front(&t, 3), WS_NONE));
        check_gradients(&t, function == WS_LEAKY_RELU ? 2e-4F : 4e-3F, 5e-3F);
    }
}

static void average_pooling(void **state)
{
    (void)state;
    for (int kind = 0; kind < 25; kind++) {
        test_graph t;
        graph_begin(&t, (uint64_t)kind, 2, 2, 5 + kind % 3, 4 + kind);
        ws_attrs attrs = {.window = same_window(2 + kind % 3, 1 + kind / 3 % 2, 1)};
        attrs.window.count_padding = kind / 6 % 2;
        attrs.window.ceil_mode = kind / 12 % 2;
        attrs.window.global = kind == 24;
        ws_graph_add_output(&t.graph, graph_op(&t, WS_OP_AVERAGE_POOL, &attrs, add_front(&t, 3), WS_NONE));
        check_gradients(&t, 0.5F, 1e-4F);
    }
}

static int add_slice(test_graph *t, int x, int first, int count)
{
    return graph_op(t, WS_OP_SLICE, &(ws_attrs){.slice = {first, count}}, x, WS_NONE);
}

/* Slices that tile their tensor, leave gaps, and overlap; each is an output after one more layer. */
static void slices_and_several_outputs(void **state)
{
    (void)state;
    static const int slices[][3][2] = {
        {{0, 2}, {4, 2}, {2, 2}}, {{1, 1}, {3, 2}, {3, 1}}, {{0, 6}, {1, 4}, {2, 4}}};
    for (int kind = 0; kind < 3; kind++) {
        test_graph t;
        graph_begin(&t, (uint64_t)kind, 2, 4, 5, 9);
        const int x = add_front(&t, 6);
        for (int i = 0; i < 3; i++) {
            const int *slice = slices[kind][i];
            ws_graph_add_output(&t.graph, graph_conv(&t, WS_OP_CONV, add_slice(&t, x, slice[0], slice[1]),
                                                     slice[1], 2, same_window(3, 1 + i % 2, 1), true));
        }
        ws_graph_add_output(&t.graph, x);
        check_gradients(&t, 0.5F, 1e-4F);
    }
}

static void two_streams_with_large_kernels(void **state)
{
    (void)state;
    for (int kernel = 5; kernel <= 11; kernel += 2) {
        test_graph t;
        graph_begin(&t, (uint64_t)kernel, 2, 5, 13, 18);
        const int colour =
            graph_conv(&t, WS_OP_CONV, add_slice(&t, t.x, 0, 3), 3, 2, same_window(kernel, 2, 1), true);
        const int depth =
            graph_conv(&t, WS_OP_CONV, add_slice(&t, t.x, 3, 2), 2, 2, same_window(kernel, 2, 1), true);
        const int fused = graph_op(&t, WS_OP_ADD, NULL, colour, depth);
        ws_graph_add_output(
            &t.graph, graph_conv(&t, WS_OP_CONV, fused, 2, 3, same_window(kernel, kernel / 3 + 1, 1), true));
        check_gradients(&t, 0.5F, 1e-4F);
    }
}

static void pyramid_pooling(void **state)
{
    (void)state;
    test_graph t;
    graph_begin(&t, 1, 2, 2, 6, 10);
    int levels[4] = {add_front(&t, 2)};
    for (int i = 1; i < 4; i++)
        levels[i] = graph_op(&t, WS_OP_MAX_POOL, &(ws_attrs){.window = same_window(1 + 4 * i, 1, 1)},
                             levels[0], WS_NONE);
    ws_graph_add_output(&t.graph,
                        ws_graph_add_op(&t.graph, NULL, WS_OP_CONCAT, &(ws_attrs){.axis = 1}, levels, 4));
    check_gradients(&t, 2e-4F, 1e-2F);
}

static void fake_quantisation_rounds_and_passes_gradients(void **state)
{
    (void)state;
    test_graph t;
    graph_begin(&t, 0, 1, 1, 1, 37);
    const ws_attrs range = {.fake = {-3, 2}};
    const int scale = ws_graph_add_constant(&t.graph, NULL, WS_F32, (ws_shape){1, {1}}, &(float){0.25F});
    const int weight = graph_weights(&t, (ws_shape){4, {1, 1, 1, 1}}, 0.55F, 0.6F);
    const int rounded = graph_op(&t, WS_OP_FAKE_QUANTIZE, &range, weight, scale);
    const int x = graph_op(&t, WS_OP_FAKE_QUANTIZE, &range, t.x, scale);
    ws_graph_add_output(&t.graph,
                        graph_op(&t, WS_OP_CONV, &(ws_attrs){.window = same_window(1, 1, 1)}, x, rounded));
    FOR_EACH_ISA (isa) {
        ws_session *session = run_both_ways(&t, isa, false, NULL);
        float gradient = 0;
        for (int i = 0; i < 37; i++) {
            const float input = fminf(fmaxf(rintf(t.input[i] * 4), -3), 2) / 4;
            assert_true(ws_session_output(session, 0, 0)[i] == input / 2);
            gradient += input * ws_session_output_gradient(session, 0, 0)[i];
        }
        assert_close(ws_session_gradient(session, weight), &gradient, 1, 1e-5F);
        ws_session_free(session);
    }
    graph_end(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_convolution),
                                       cmocka_unit_test(wide_3x3_convolutions),
                                       cmocka_unit_test(dense_blocks_with_batch_norm),
                                       cmocka_unit_test(pooling_by_two),
                                       cmocka_unit_test(relu_pooling_and_resizing),
                                       cmocka_unit_test(every_activation),
                                       cmocka_unit_test(average_pooling),
                                       cmocka_unit_test(slices_and_several_outputs),
                                       cmocka_unit_test(two_streams_with_large_kernels),
                                       cmocka_unit_test(pyramid_pooling),
                                       cmocka_unit_test(fake_quantisation_rounds_and_passes_gradients)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
