#include "support/graphs.h"

#include <stdlib.h>
#include <string.h>

#include "support/check.h"

void graph_begin(test_graph *t, uint64_t seed, int images, int channels, int height, int width)
{
    *t = (test_graph){.random = ws_random_stream(seed, 0), .shape = {4, {images, channels, height, width}}};
    t->x = ws_graph_add_input(&t->graph, "x", WS_F32, t->shape);
    t->input = calloc(ws_shape_count(&t->shape), sizeof(float));
    assert_non_null(t->input);
    for (size_t i = 0; i < ws_shape_count(&t->shape); i++)
        t->input[i] = ws_random_uniform(&t->random, -1, 1);
}

void graph_end(test_graph *t)
{
    ws_graph_free(&t->graph);
    free(t->input);
}

int graph_weights(test_graph *t, ws_shape shape, float low, float high)
{
    const int index = ws_graph_add_constant(&t->graph, NULL, WS_F32, shape, NULL);
    ws_tensor *tensor = &t->graph.tensors[index];
    tensor->trainable = true;
    for (size_t i = 0; i < ws_shape_count(&shape); i++)
        ((float *)tensor->data)[i] = ws_random_uniform(&t->random, low, high);
    return index;
}

int graph_op(test_graph *t, ws_op op, const ws_attrs *attrs, int first, int second)
{
    return ws_graph_add_op(&t->graph, NULL, op, attrs, (int[]){first, second}, second == WS_NONE ? 1 : 2);
}

ws_window same_window(int kernel, int stride, int groups)
{
    const int pad = (kernel - 1) / 2;
    return (ws_window){.kernel = {kernel, kernel},
                       .stride = {stride, stride},
                       .dilation = {1, 1},
                       .pad_begin = {pad, pad},
                       .pad_end = {pad, pad},
                       .groups = groups};
}

int graph_conv(test_graph *t, ws_op op, int x, int in, int out, ws_window window, bool bias)
{
    const ws_shape shape = {4,
                            {op == WS_OP_CONV ? out : in, (op == WS_OP_CONV ? in : out) / window.groups,
                             window.kernel[0], window.kernel[1]}};
    const float size = 1.7F / sqrtf((float)ws_shape_count(&shape) / (float)out);
    const int weights = graph_weights(t, shape, -size, size);
    const int inputs[3] = {x, weights, bias ? graph_weights(t, (ws_shape){1, {out}}, -0.5F, 0.5F) : WS_NONE};
    return ws_graph_add_op(&t->graph, NULL, op, &(ws_attrs){.window = window}, inputs, bias ? 3 : 2);
}

int graph_norm(test_graph *t, int x, int channels)
{
    int inputs[5] = {x};
    for (int i = 1; i < 5; i++) {
        const bool positive = i == 1 || i == 4;
        inputs[i] =
            graph_weights(t, (ws_shape){1, {channels}}, positive ? 0.5F : -0.5F, positive ? 1.5F : 0.5F);
        t->graph.tensors[inputs[i]].trainable = i < 3;
    }
    return ws_graph_add_op(&t->graph, NULL, WS_OP_BATCH_NORM, &(ws_attrs){.norm = {1e-5F, 0.9F}}, inputs, 5);
}

int graph_double(test_graph *t, int x)
{
    const ws_attrs attrs = {
        .resize = {.scale = {2, 2}, .coordinates = WS_ASYMMETRIC, .rounding = WS_ROUND_DOWN}};
    return graph_op(t, WS_OP_RESIZE, &attrs, x, WS_NONE);
}

ws_session *graph_session(const test_graph *t, ws_session_options options)
{
    ws_session *session = NULL;
    options.backend = options.backend == WS_BACKEND_AUTO ? WS_BACKEND_NATIVE : options.backend;
    assert_ok(ws_session_create(&t->graph, NULL, &options, &session, &test_error));
    const size_t count = ws_shape_count(&t->shape) / (size_t)t->shape.dim[0];
    for (int image = 0; !options.pixels && image < t->shape.dim[0]; image++)
        memcpy(ws_session_input(session, 0, image), t->input + image * count, count * sizeof(float));
    return session;
}

float *session_result(const ws_session *session, size_t *count)
{
    const ws_shape shape = ws_session_output_shape(session, 0);
    *count = ws_shape_count(&shape);
    const size_t each = *count / (size_t)shape.dim[0];
    float *result = calloc(*count, sizeof(float));
    assert_non_null(result);
    for (int image = 0; image < shape.dim[0]; image++)
        memcpy(result + image * each, ws_session_output(session, 0, image), each * sizeof(float));
    return result;
}

float *graph_run(const test_graph *t, ws_isa isa, int threads, size_t *count)
{
    ws_pool *pool = NULL;
    assert_ok(ws_pool_create(threads, &pool, &test_error));
    ws_session *session = graph_session(t, (ws_session_options){.pool = pool, .isa = isa});
    ws_session_run(session);
    float *result = session_result(session, count);
    ws_session_free(session);
    ws_pool_free(pool);
    return result;
}

ws_isa next_isa(ws_isa isa)
{
    do
        isa++;
    while (isa < WS_ISA_COUNT && !ws_isa_available(isa));
    return isa;
}

/* The input position that an output position reads through a tap, or WS_NONE. */
static int source(ws_op op, const ws_window *w, int axis, int position, int tap, int size)
{
    const int reach = tap * w->dilation[axis] - w->pad_begin[axis];
    if (op == WS_OP_CONV_TRANSPOSE && (position - reach) % w->stride[axis] != 0)
        return WS_NONE;
    const int at =
        op == WS_OP_CONV ? position * w->stride[axis] + reach : (position - reach) / w->stride[axis];
    return at >= 0 && at < size ? at : WS_NONE;
}

void naive_conv(ws_op op, const ws_window *window, const ws_shape *in_shape, const float *in,
                const float *weights, const float *bias, const ws_shape *out_shape, float *out)
{
    const int *is = in_shape->dim;
    const int *os = out_shape->dim;
    const int ins = is[1] / window->groups;
    const int outs = os[1] / window->groups;
    const int taps = window->kernel[0] * window->kernel[1];
    for (int at = 0; at < (int)ws_shape_count(out_shape); at++) {
        const int o = at / os[3] / os[2] % os[1];
        const int image = at / os[3] / os[2] / os[1];
        double sum = bias ? bias[o] : 0;
        for (int tap = 0; tap < taps; tap++) {
            const int y = source(op, window, 0, at / os[3] % os[2], tap / window->kernel[1], is[2]);
            const int x = source(op, window, 1, at % os[3], tap % window->kernel[1], is[3]);
            for (int i = 0; i < ins && y != WS_NONE && x != WS_NONE; i++) {
                const int c = o / outs * ins + i;
                const int filter = op == WS_OP_CONV ? o * ins + i : c * outs + o % outs;
                sum +=
                    (double)in[((image * is[1] + c) * is[2] + y) * is[3] + x] * weights[filter * taps + tap];
            }
        }
        out[at] = (float)sum;
    }
}
