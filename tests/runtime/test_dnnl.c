/* The oneDNN back end against the native one. */
#include "support/check.h"

#include "base/num.h"
#include "base/random.h"
#include "runtime/session.h"

typedef struct layer {
    ws_op op;
    ws_shape input;
    int outputs;
    ws_window window;
} layer;

#define WINDOW(size, step, pad, ...)                                                                         \
    {                                                                                                        \
        .kernel = {size, size}, .stride = {step, step}, .dilation = {1, 1}, .pad_begin = {pad, pad},         \
        .pad_end = {pad, pad}, __VA_ARGS__                                                                   \
    }

static const layer layers[] = {
    {WS_OP_CONV, {4, {1, 5, 9, 11}}, 7, WINDOW(3, 1, 1, .groups = 1)},
    {WS_OP_CONV, {4, {2, 24, 37, 70}}, 20, WINDOW(3, 1, 1, .groups = 1)}, /* several bands */
    {WS_OP_CONV, {4, {7, 16, 6, 5}}, 32, WINDOW(1, 1, 0, .groups = 1)},   /* several images a tile */
    {WS_OP_CONV, {4, {1, 3, 20, 17}}, 8, WINDOW(3, 2, 1, .groups = 1)},
    {WS_OP_CONV, {4, {1, 8, 14, 13}}, 8, WINDOW(1, 3, 1, .groups = 1)},
    {WS_OP_CONV, {4, {3, 12, 10, 9}}, 12, WINDOW(3, 2, 1, .groups = 12)},
    {WS_OP_CONV, {4, {1, 6, 15, 16}}, 4, {{2, 3}, {3, 1}, {2, 3}, {0, 4}, {2, 1}, .groups = 2}},
    {WS_OP_CONV_TRANSPOSE, {4, {2, 16, 7, 9}}, 8, WINDOW(2, 2, 0, .groups = 1)},
    {WS_OP_CONV_TRANSPOSE, {4, {1, 6, 8, 5}}, 9, WINDOW(3, 2, 1, .groups = 3, .output_pad = {1, 0})},
};

static void fill(float *values, size_t count, float spread, uint64_t seed)
{
    ws_random random = {seed};
    for (size_t i = 0; i < count; i++)
        values[i] = ws_random_uniform(&random, -spread, spread);
}

static int add_parameter(ws_graph *graph, ws_shape shape, float spread)
{
    const int index = ws_graph_add_constant(graph, NULL, WS_F32, shape, NULL);
    fill(graph->tensors[index].data, ws_shape_count(&shape), spread, (uint64_t)index);
    graph->tensors[index].trainable = true;
    return index;
}

static int add_layer(ws_graph *graph, const layer *l, int x)
{
    const int in = l->input.dim[1], groups = l->window.groups;
    const int *kernel = l->window.kernel;
    const ws_shape shape = l->op == WS_OP_CONV
                               ? (ws_shape){4, {l->outputs, in / groups, kernel[0], kernel[1]}}
                               : (ws_shape){4, {in, l->outputs / groups, kernel[0], kernel[1]}};
    const int weights = add_parameter(graph, shape, 1 / sqrtf((float)(shape.dim[1] * kernel[0] * kernel[1])));
    const int bias = add_parameter(graph, (ws_shape){1, {l->outputs}}, 1);
    return ws_graph_add_op(graph, NULL, l->op, &(ws_attrs){.window = l->window}, (int[]){x, weights, bias},
                           3);
}

/* The weights of a first layer get their gradient through the input gradient of the one under test. There is
 * no Relu in training, where a rounding error at 0 would change a whole term. */
static void build(const layer *l, bool relu, ws_graph *graph)
{
    *graph = (ws_graph){0};
    const layer first = {WS_OP_CONV, l->input, l->input.dim[1], WINDOW(1, 1, 0, .groups = 1)};
    int x = add_layer(graph, l, add_layer(graph, &first, ws_graph_add_input(graph, "x", WS_F32, l->input)));
    ws_graph_add_output(graph, relu ? ws_graph_add_op(graph, NULL, WS_OP_RELU, NULL, &x, 1) : x);
}

static size_t image_cells(ws_shape shape)
{
    return ws_shape_count(&shape) / (size_t)shape.dim[0];
}

static ws_session *run(const ws_graph *graph, ws_session_options options)
{
    ws_session *session = NULL;
    assert_ok(ws_isa_choose(&options.isa, &test_error));
    assert_ok(ws_session_create(graph, NULL, &options, &session, &test_error));
    const ws_shape input = graph->tensors[graph->inputs[0]].shape;
    const size_t outputs = image_cells(ws_session_output_shape(session, 0));
    /* Twice, so that anything left over from a run would show. */
    for (int pass = 0; pass < 2; pass++) {
        for (int n = 0; n < input.dim[0]; n++)
            fill(ws_session_input(session, 0, n), image_cells(input), 1, 100U * pass + n + 100);
        ws_session_run(session);
        for (int n = 0; options.training && n < input.dim[0]; n++)
            fill(ws_session_output_gradient(session, 0, n), outputs, 3 / sqrtf((float)outputs), 1000U + n);
        if (options.training)
            ws_session_backward(session);
    }
    return session;
}

static void assert_same_results(const ws_graph *graph, ws_session_options a, ws_session_options b,
                                float tolerance)
{
    ws_session *got = run(graph, a), *want = run(graph, b);
    const ws_shape shape = ws_session_output_shape(want, 0);
    for (int n = 0; n < shape.dim[0]; n++)
        assert_close(ws_session_output(got, 0, n), ws_session_output(want, 0, n), image_cells(shape),
                     tolerance);
    for (int t = 0; a.training && t < graph->tensor_count; t++)
        if (graph->tensors[t].trainable)
            assert_close(ws_session_gradient(got, t), ws_session_gradient(want, t),
                         ws_shape_count(&graph->tensors[t].shape), tolerance);
    ws_session_free(got);
    ws_session_free(want);
}

static void skip_without_dnnl(void)
{
    ws_graph graph;
    ws_session *session = NULL;
    build(&layers[0], false, &graph);
    const ws_status status = ws_session_create(
        &graph, NULL, &(ws_session_options){.backend = WS_BACKEND_DNNL}, &session, &test_error);
    ws_session_free(session);
    ws_graph_free(&graph);
    if (status == WS_OK)
        return;
    assert_fails(status, "this build has no oneDNN");
    print_message("skipped: this build has no oneDNN\n");
    skip();
}

static void compare_all(ws_session_options options, float tolerance)
{
    skip_without_dnnl();
    const ws_session_options native = {.backend = WS_BACKEND_NATIVE, .training = options.training};
    options.backend = WS_BACKEND_DNNL;
    for (int threads = 1; threads <= 3; threads += 2) {
        assert_ok(ws_pool_create(threads, &options.pool, &test_error));
        for (int i = 0; i < WS_COUNT(layers); i++) {
            ws_graph graph;
            build(&layers[i], !options.training, &graph);
            assert_same_results(&graph, options, native, tolerance);
            assert_same_results(&graph, options, options, 0);
            ws_graph_free(&graph);
        }
        ws_pool_free(options.pool);
    }
}

static void outputs_agree_and_repeat(void **state)
{
    (void)state;
    compare_all((ws_session_options){0}, 1e-5F);
}

static void gradients_agree_and_repeat(void **state)
{
    (void)state;
    compare_all((ws_session_options){.training = true}, 1e-5F);
}

/* On a processor without bf16 this runs in fp32. */
static void bf16_is_close(void **state)
{
    (void)state;
    compare_all((ws_session_options){.training = true, .bf16 = true}, 3e-2F);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(outputs_agree_and_repeat),
                                       cmocka_unit_test(gradients_agree_and_repeat),
                                       cmocka_unit_test(bf16_is_close)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
