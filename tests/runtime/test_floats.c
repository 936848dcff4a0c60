/* Float inference at every instruction-set level, against definitions and against plain C. */
#include "support/check.h"

#include <stdlib.h>

#include "support/conv_cases.h"
#include "support/gpu.h"

static void check_every_level(const test_graph *t, const float *want, int threads)
{
    FOR_EACH_ISA (isa) {
        size_t count = 0;
        float *got = graph_run(t, isa, threads, &count);
        assert_close(got, want, count, 2e-5F);
        free(got);
    }
    assert_gpu_runs(t);
}

static void check_definition(const conv_case *c, int seed)
{
    test_graph t;
    graph_begin(&t, (uint64_t)seed, c->images, c->in, c->height, c->width);
    const int y = graph_conv(&t, c->op, t.x, c->in, c->out, c->window, seed % 5 > 0);
    ws_graph_add_output(&t.graph, y);
    assert_ok(ws_graph_infer(&t.graph, NULL, &test_error));
    const ws_tensor *tensors = t.graph.tensors;
    const int *inputs = t.graph.nodes[0].inputs;
    float *want = calloc(ws_shape_count(&tensors[y].shape), sizeof(float));
    naive_conv(c->op, &c->window, &t.shape, t.input, tensors[inputs[1]].data,
               seed % 5 > 0 ? tensors[inputs[2]].data : NULL, &tensors[y].shape, want);
    check_every_level(&t, want, 1 + seed % 7 % 3);
    free(want);
    graph_end(&t);
}

static void convolutions_match_their_definition(void **state)
{
    (void)state;
    for (int i = 0; i < CONV_CASES; i++) {
        const conv_case c = conv_case_at(i);
        check_definition(&c, i);
    }
}

/* Wide enough for Winograd's method, at every remainder of its patches and of the vectors. */
static void wide_3x3_convolutions_match_too(void **state)
{
    (void)state;
    for (int width = 1; width <= 70; width += width < 9 ? 1 : 3) {
        const conv_case c = {.op = width % 3 ? WS_OP_CONV : WS_OP_CONV_TRANSPOSE,
                             .window = same_window(3, 1, 1),
                             .images = 1 + (width % 7 == 0),
                             .in = 8 + width % 2,
                             .out = 8 + width % 4,
                             .height = 48 / ((width + 3) / 4) + 1 + width % 5,
                             .width = width};
        check_definition(&c, width);
    }
}

static double activation_of(ws_activation function, double x)
{
    const double softplus = fmax(x, 0) + log1p(exp(-fabs(x))), sigmoid = (1 + tanh(x / 2)) / 2;
    const double values[] = {[WS_SIGMOID] = sigmoid,         [WS_SILU] = x * sigmoid,
                             [WS_MISH] = x * tanh(softplus), [WS_LEAKY_RELU] = x > 0 ? x : x / 8,
                             [WS_SOFTPLUS] = softplus,       [WS_TANH] = tanh(x)};
    return values[function];
}

static void activations_match_their_definition_at_any_size(void **state)
{
    (void)state;
    enum { COUNT = 161 };
    for (ws_activation function = WS_SIGMOID; function <= WS_TANH; function++) {
        test_graph t;
        graph_begin(&t, 0, 1, 1, 1, COUNT);
        float want[COUNT];
        for (int i = 0; i < COUNT; i++) {
            t.input[i] = (i % 2 ? -1e-3F : 1e-3F) * powf(1.12F, (float)i);
            want[i] = (float)activation_of(function, t.input[i]);
        }
        ws_graph_add_output(&t.graph, graph_op(&t, WS_OP_ACTIVATE,
                                               &(ws_attrs){.activate = {function, 0.125F}}, t.x, WS_NONE));
        check_every_level(&t, want, 1);
        graph_end(&t);
    }
}

/* Every other float operator, with aliases, fused stages and reused memory. */
static void build_network(test_graph *t, int channels)
{
    const ws_attrs on_channels = {.axis = 1};
    const int first = graph_op(
        t, WS_OP_RELU, NULL,
        graph_norm(t, graph_conv(t, WS_OP_CONV, t->x, 3, channels, same_window(3, 1, 1), false), channels),
        WS_NONE);
    const int pooled =
        graph_op(t, WS_OP_MAX_POOL, &(ws_attrs){.window = same_window(3, 2, 1)}, first, WS_NONE);
    const int deep =
        graph_conv(t, WS_OP_CONV, pooled, channels, channels, same_window(3, 1, channels), false);
    const int up = graph_double(t, graph_norm(t, graph_op(t, WS_OP_ADD, NULL, deep, pooled), channels));
    const int joined =
        graph_op(t, WS_OP_CONCAT, &on_channels, graph_op(t, WS_OP_CONCAT, &on_channels, up, first), t->x);
    const int mixed = graph_conv(t, WS_OP_CONV, graph_op(t, WS_OP_RELU, NULL, joined, WS_NONE),
                                 2 * channels + 3, 3, same_window(1, 1, 1), true);
    ws_graph_add_output(&t->graph, graph_op(t, WS_OP_SOFTMAX, &on_channels,
                                            graph_op(t, WS_OP_CONCAT, &on_channels, mixed, up), WS_NONE));
}

static void networks_agree_with_plain_c(void **state)
{
    (void)state;
    for (int width = 2; width <= 72; width += 2) {
        test_graph t;
        graph_begin(&t, (uint64_t)width, 1 + width % 3, 3, 2 + width % 5 * 6, width);
        build_network(&t, 1 + width % 7);
        size_t count = 0;
        float *want = graph_run(&t, WS_ISA_C, 1, &count);
        check_every_level(&t, want, 3);
        free(want);
        graph_end(&t);
    }
}

static void a_stride_of_three_is_not_taken_for_a_doubling(void **state)
{
    (void)state;
    test_graph t;
    graph_begin(&t, 0, 1, 2, 2, 40);
    ws_window window = same_window(2, 3, 1);
    window.pad_end[0] = 1;
    const int four_rows = graph_conv(&t, WS_OP_CONV_TRANSPOSE, t.x, 2, 3, window, true);
    ws_graph_add_output(&t.graph, graph_conv(&t, WS_OP_CONV, four_rows, 3, 2, same_window(1, 1, 1), true));
    size_t count = 0;
    float *want = graph_run(&t, WS_ISA_C, 1, &count);
    check_every_level(&t, want, 2);
    free(want);
    graph_end(&t);
}

static void softmax_is_exact_over_a_wide_range(void **state)
{
    (void)state;
    enum { COUNT = 301 };
    test_graph t;
    graph_begin(&t, 0, 1, 2, 1, COUNT);
    float want[2 * COUNT];
    for (int i = 0; i < COUNT; i++) {
        t.input[i] = 1000;
        t.input[COUNT + i] = 850 + (float)i * 0.99F;
        want[i] = (float)(1 / (1 + exp((double)t.input[COUNT + i] - 1000)));
        want[COUNT + i] = 1 - want[i];
    }
    ws_graph_add_output(&t.graph, graph_op(&t, WS_OP_SOFTMAX, &(ws_attrs){.axis = 1}, t.x, WS_NONE));
    check_every_level(&t, want, 1);
    graph_end(&t);
}

/* An arena holds 2 GB, which is a fifth of what these layers make. */
static void memory_is_reused_along_a_chain(void **state)
{
    (void)state;
    test_graph t;
    graph_begin(&t, 0, 1, 1, 1, 1);
    t.graph.tensors[t.x].shape = (ws_shape){4, {1, 1, 1000, 1000}};
    int x = t.x;
    for (int i = 0; i < 2500; i++)
        x = graph_conv(&t, WS_OP_CONV, x, 1, 1, same_window(3, 1, 1), false);
    ws_graph_add_output(&t.graph, x);
    ws_session_free(graph_session(&t, (ws_session_options){0}));
    graph_end(&t);
}

static void an_oversized_input_is_refused(void **state)
{
    (void)state;
    test_graph t;
    graph_begin(&t, 0, 1, 3, 1, 1);
    t.graph.tensors[t.x].shape.dim[2] = t.graph.tensors[t.x].shape.dim[3] = 10000;
    ws_graph_add_output(&t.graph, graph_conv(&t, WS_OP_CONV, t.x, 3, 4, same_window(1, 1, 1), false));
    ws_session *session = NULL;
    assert_fails(ws_session_create(&t.graph, NULL, &(ws_session_options){0}, &session, &test_error), "2 GB");
    graph_end(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(convolutions_match_their_definition),
                                       cmocka_unit_test(wide_3x3_convolutions_match_too),
                                       cmocka_unit_test(activations_match_their_definition_at_any_size),
                                       cmocka_unit_test(networks_agree_with_plain_c),
                                       cmocka_unit_test(a_stride_of_three_is_not_taken_for_a_doubling),
                                       cmocka_unit_test(softmax_is_exact_over_a_wide_range),
                                       cmocka_unit_test(memory_is_reused_along_a_chain),
                                       cmocka_unit_test(an_oversized_input_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
