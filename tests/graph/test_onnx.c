#include "support/check.h"

#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "base/random.h"
#include "graph/onnx.h"
#include "runtime/session.h"

static const ws_shape image_shape = {4, {1, 3, 8, 12}};
static const ws_shape scalar = {0};

static int random_constant(ws_graph *graph, ws_dtype type, ws_shape shape)
{
    ws_random random = {(uint64_t)graph->tensor_count};
    const int index = ws_graph_add_constant(graph, "same name", type, shape, NULL);
    void *data = graph->tensors[index].data;
    for (size_t i = 0; type == WS_F32 && i < ws_shape_count(&shape); i++)
        ((float *)data)[i] = ws_random_uniform(&random, 0.01F, 0.1F);
    for (size_t i = 0; type == WS_I8 && i < ws_shape_count(&shape); i++)
        ((int8_t *)data)[i] = (int8_t)(ws_random_below(&random, 127) - 63);
    return index;
}

static int apply(ws_graph *graph, ws_op op, ws_attrs attrs, int x)
{
    return ws_graph_add_op(graph, NULL, op, &attrs, &x, 1);
}

static int round_to_bytes(ws_graph *graph, int x)
{
    int inputs[] = {x, random_constant(graph, WS_F32, scalar),
                    ws_graph_add_constant(graph, NULL, WS_U8, scalar, &(uint8_t){100})};
    inputs[0] = ws_graph_add_op(graph, NULL, WS_OP_QUANTIZE, NULL, inputs, 3);
    return ws_graph_add_op(graph, NULL, WS_OP_DEQUANTIZE, NULL, inputs, 3);
}

/* Has the operators that our networks use, and an int8 convolution in QDQ form. */
static void build_sample(ws_graph *g)
{
    const ws_attrs same = {
        .window = {
            .stride = {1, 1}, .dilation = {1, 1}, .pad_begin = {1, 1}, .pad_end = {1, 1}, .groups = 1}};
    const ws_attrs halve = {.window = {.kernel = {2, 2},
                                       .stride = {2, 2},
                                       .dilation = {1, 1},
                                       .groups = 1,
                                       .auto_pad = WS_PAD_SAME_UPPER}};
    const ws_shape channels = {1, {4}};
    *g = (ws_graph){0};
    int x = ws_graph_add_input(g, "image", WS_F32, (ws_shape){4, {WS_NONE, 3, WS_NONE, WS_NONE}});
    const int stored[] = {random_constant(g, WS_I8, (ws_shape){4, {4, 3, 3, 3}}),
                          random_constant(g, WS_F32, channels)};
    const int weights = ws_graph_add_op(g, NULL, WS_OP_DEQUANTIZE, NULL, stored, 2);
    x = round_to_bytes(
        g, ws_graph_add_op(g, NULL, WS_OP_CONV, &same, (int[]){round_to_bytes(g, x), weights}, 2));
    const int per_channel = random_constant(g, WS_F32, channels);
    x = ws_graph_add_op(g, NULL, WS_OP_BATCH_NORM, &(ws_attrs){.norm = {1e-3F, 0.5F}},
                        (int[]){x, per_channel, per_channel, per_channel, per_channel}, 5);
    const int skip = apply(g, WS_OP_RELU, (ws_attrs){.relu = false}, x);
    const int small = apply(g, WS_OP_MAX_POOL, halve, skip);
    x = random_constant(g, WS_F32, (ws_shape){4, {4, 4, 2, 2}});
    x = ws_graph_add_op(g, NULL, WS_OP_CONV_TRANSPOSE, &halve, (int[]){small, x, per_channel}, 3);
    x = ws_graph_add_op(g, NULL, WS_OP_ADD, NULL, (int[]){x, skip}, 2);
    const int large = apply(g, WS_OP_RESIZE, (ws_attrs){.resize = {.scale = {2, 2}, .linear = true}}, small);
    x = ws_graph_add_op(g, NULL, WS_OP_CONCAT, &(ws_attrs){.axis = 1}, (int[]){x, large}, 2);
    for (ws_activation function = WS_SIGMOID; function <= WS_TANH; function++)
        x = apply(g, WS_OP_ACTIVATE, (ws_attrs){.activate = {function, function == WS_LEAKY_RELU ? 0.1F : 0}},
                  x);
    const ws_attrs blur = {.window = {.kernel = {3, 3},
                                      .stride = {1, 1},
                                      .pad_begin = {1, 1},
                                      .pad_end = {1, 1},
                                      .count_padding = true}};
    const int mean = apply(g, WS_OP_AVERAGE_POOL, (ws_attrs){.window = {.global = true}},
                           apply(g, WS_OP_SLICE, (ws_attrs){.slice = {2, 1}}, x));
    x = ws_graph_add_op(g, NULL, WS_OP_MUL, NULL, (int[]){apply(g, WS_OP_AVERAGE_POOL, blur, x), mean}, 2);
    ws_graph_add_output(g, ws_graph_add_op(g, "same name", WS_OP_SOFTMAX, &(ws_attrs){.axis = 1}, &x, 1));
    ws_graph_add_constant(g, "never used", WS_F32, channels, NULL);
    ws_graph_set_property(g, "crops", "pois chiche, maïs");
}

typedef struct sample {
    ws_graph graph;
    uint8_t *bytes;
    size_t size;
} sample;

static int set_up(void **state)
{
    static sample s;
    build_sample(&s.graph);
    *state = &s;
    return (int)ws_onnx_serialize(&s.graph, &s.bytes, &s.size, &test_error);
}

static int tear_down(void **state)
{
    sample *s = *state;
    ws_graph_free(&s->graph);
    free(s->bytes);
    return 0;
}

/* NULL if the graph is refused. */
static ws_session *run(const ws_graph *graph)
{
    ws_session_options options = {0};
    ws_session *session = NULL;
    assert_ok(ws_isa_choose(&options.isa, &test_error));
    if (graph->input_count != 1 ||
        ws_session_create(graph, &image_shape, &options, &session, &test_error) != WS_OK)
        return NULL;
    for (size_t i = 0; i < ws_shape_count(&image_shape); i++)
        ws_session_input(session, 0, 0)[i] = (float)(i % 17) / 17;
    ws_session_run(session);
    return session;
}

static void a_round_trip_keeps_bytes_and_results(void **state)
{
    const sample *s = *state;
    sample again = {0};
    assert_ok(ws_onnx_parse(s->bytes, s->size, &again.graph, &test_error));
    assert_ok(ws_onnx_serialize(&again.graph, &again.bytes, &again.size, &test_error));
    assert_int_equal(again.size, s->size);
    assert_memory_equal(again.bytes, s->bytes, s->size);
    assert_int_equal(again.graph.node_count, s->graph.node_count); /* SiLU and Mish are whole again */
    assert_null(memmem(s->bytes, s->size, "never used", 10));
    assert_string_equal(ws_graph_property(&again.graph, "crops"), "pois chiche, maïs");
    assert_string_equal(again.graph.tensors[again.graph.outputs[0]].name, "same name");
    assert_int_equal(again.graph.tensors[again.graph.inputs[0]].shape.dim[2], WS_NONE);

    ws_session *before = run(&s->graph), *after = run(&again.graph);
    assert_true(before && after);
    assert_close(ws_session_output(after, 0, 0), ws_session_output(before, 0, 0), 8 * 8 * 12, 0);
    ws_session_free(before);
    ws_session_free(after);
    tear_down(&(void *){&again});
}

static void a_fixed_size_is_kept(void **state)
{
    (void)state;
    sample s = {0};
    const int x = ws_graph_add_input(&s.graph, "x", WS_F32, image_shape);
    ws_graph_add_output(&s.graph, apply(&s.graph, WS_OP_RESIZE, (ws_attrs){.resize = {.size = {5, 7}}}, x));
    assert_ok(ws_onnx_serialize(&s.graph, &s.bytes, &s.size, &test_error));
    ws_graph_free(&s.graph);
    assert_ok(ws_onnx_parse(s.bytes, s.size, &s.graph, &test_error));
    assert_ok(ws_graph_infer(&s.graph, NULL, &test_error));
    assert_true(ws_shape_equal(&s.graph.tensors[s.graph.outputs[0]].shape, &(ws_shape){4, {1, 3, 5, 7}}));
    tear_down(&(void *){&s});
}

static void what_onnx_lacks_is_not_written(void **state)
{
    (void)state;
    sample s = {0};
    const int x = ws_graph_add_input(&s.graph, "x", WS_F32, image_shape);
    ws_graph_add_output(
        &s.graph, ws_graph_add_op(&s.graph, "y", WS_OP_ADD, &(ws_attrs){.relu = true}, (int[]){x, x}, 2));
    assert_fails(ws_onnx_serialize(&s.graph, &s.bytes, &s.size, &test_error), "Add with a fused Relu");
    s.graph.nodes[0].op = WS_OP_RELU_GRAD;
    assert_fails(ws_onnx_serialize(&s.graph, &s.bytes, &s.size, &test_error), "cannot write a ReluGrad");
    tear_down(&(void *){&s});
}

static void a_truncated_file_is_refused(void **state)
{
    const sample *s = *state;
    int accepted = 0;
    for (size_t size = 0; size < s->size; size++) {
        ws_graph graph;
        if (ws_onnx_parse(s->bytes, size, &graph, &test_error) == WS_OK)
            accepted++;
        else
            assert_non_null(strstr(test_error.message, "truncated"));
        assert_int_equal(graph.property_count, 0);
        ws_graph_free(&graph);
    }
    assert_int_equal(accepted, 1); /* cut just before its metadata, it is a complete model */
}

/* Damage can ask for gigabytes without being invalid, and that is no use to a test. */
static bool is_small(const ws_graph *graph)
{
    ws_graph copy;
    assert_ok(ws_graph_copy(graph, WS_BORROW_CONSTANTS, &copy, &test_error));
    bool small = true;
    if (copy.input_count == 1 && ws_graph_infer(&copy, &image_shape, &test_error) == WS_OK)
        for (int n = 0; n < copy.node_count; n++)
            small &= ws_shape_count(&copy.tensors[copy.nodes[n].outputs[0]].shape) < 100000;
    ws_graph_free(&copy);
    return small;
}

/* The sanitizers are the real judge here. */
static void a_damaged_file_is_refused_or_runs(void **state)
{
    enum { TRIALS = 20000 };
    const sample *s = *state;
    uint8_t *bytes = test_malloc(s->size);
    ws_random random = {1};
    int ran = 0, explained = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        memcpy(bytes, s->bytes, s->size);
        for (int change = 0; change <= trial % 3; change++) {
            uint8_t *byte = &bytes[ws_random_below(&random, (int)s->size)];
            /* A small step more often leaves a valid message with a wrong number in it. */
            *byte += (uint8_t)(trial % 2 ? ws_random_below(&random, 256) : ws_random_below(&random, 5) - 2);
        }
        ws_graph graph;
        test_error.message[0] = '\0';
        const bool parsed = ws_onnx_parse(bytes, s->size, &graph, &test_error) == WS_OK;
        ws_session *session = parsed && is_small(&graph) ? run(&graph) : NULL;
        ran += session != NULL;
        explained += test_error.message[0] != '\0';
        ws_session_free(session);
        ws_graph_free(&graph);
    }
    test_free(bytes);
    assert_in_range(ran, TRIALS / 20, TRIALS / 2);
    assert_in_range(ran + explained, TRIALS - TRIALS / 100, TRIALS);
}

static void a_message_names_the_file(void **state)
{
    (void)state;
    ws_graph graph;
    assert_fails(ws_onnx_read("/proc/self/cmdline", &graph, &test_error), "cmdline: not an ONNX model");
    assert_fails(ws_onnx_read("no such.onnx", &graph, &test_error), "no such.onnx");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_round_trip_keeps_bytes_and_results), cmocka_unit_test(a_fixed_size_is_kept),
        cmocka_unit_test(what_onnx_lacks_is_not_written),       cmocka_unit_test(a_truncated_file_is_refused),
        cmocka_unit_test(a_damaged_file_is_refused_or_runs),    cmocka_unit_test(a_message_names_the_file),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
