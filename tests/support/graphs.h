/* Small random graphs, and running them. */
#ifndef WS_TESTS_GRAPHS_H
#define WS_TESTS_GRAPHS_H

#include "base/random.h"
#include "runtime/session.h"

/* A graph with one input, and values for it. */
typedef struct test_graph {
    ws_graph graph;
    ws_random random;
    ws_shape shape;
    float *input;
    int x; /* the input tensor */
} test_graph;

void graph_begin(test_graph *t, uint64_t seed, int images, int channels, int height, int width);
void graph_end(test_graph *t);

/* Trainable, and uniform in the range. */
int graph_weights(test_graph *t, ws_shape shape, float low, float high);
int graph_op(test_graph *t, ws_op op, const ws_attrs *attrs, int first, int second);
/* Square, with the padding that keeps the size at stride 1. */
ws_window same_window(int kernel, int stride, int groups);
int graph_conv(test_graph *t, ws_op op, int x, int in, int out, ws_window window, bool bias);
int graph_norm(test_graph *t, int x, int channels);
int graph_double(test_graph *t, int x);

/* A native session with the input in place. */
ws_session *graph_session(const test_graph *t, ws_session_options options);
/* A copy of output 0, for the caller to free. */
float *session_result(const ws_session *session, size_t *count);
/* Both of the above, around one run. */
float *graph_run(const test_graph *t, ws_isa isa, int threads, size_t *count);

/* The first available level after `isa`, or WS_ISA_COUNT. */
ws_isa next_isa(ws_isa isa);
/* NOLINTNEXTLINE(bugprone-macro-parentheses): declares `isa` */
#define FOR_EACH_ISA(isa) for (ws_isa isa = WS_ISA_C; (isa) < WS_ISA_COUNT; (isa) = next_isa(isa))

/* A convolution or transposed convolution straight from its definition, in doubles. */
void naive_conv(ws_op op, const ws_window *window, const ws_shape *in_shape, const float *in,
                const float *weights, const float *bias, const ws_shape *out_shape, float *out);

#endif
