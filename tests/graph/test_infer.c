#include "support/check.h"

#include "base/num.h"
#include "graph/graph.h"

#define WINDOW(...)                                                                                          \
    {                                                                                                        \
        .window = {.dilation = {1, 1}, __VA_ARGS__ }                                                         \
    }
#define PLAIN WINDOW(.stride = {1, 1}, .groups = 1)
#define IMAGE                                                                                                \
    {                                                                                                        \
        4,                                                                                                   \
        {                                                                                                    \
            2, 4, 9, 7                                                                                       \
        }                                                                                                    \
    }
#define WEIGHTS                                                                                              \
    {                                                                                                        \
        4,                                                                                                   \
        {                                                                                                    \
            6, 4, 3, 3                                                                                       \
        }                                                                                                    \
    }

/* One node on float inputs, of which the first is fed and the others are constant zeros. */
typedef struct example {
    ws_op op;
    int input_count;
    ws_shape inputs[5];
    ws_attrs attrs;
} example;

static int build(const example *e, ws_graph *graph)
{
    *graph = (ws_graph){0};
    int inputs[5] = {ws_graph_add_input(graph, "x", WS_F32, e->inputs[0])};
    for (int i = 1; i < e->input_count; i++)
        inputs[i] = ws_graph_add_constant(graph, NULL, WS_F32, e->inputs[i], NULL);
    const int output = ws_graph_add_op(graph, "y", e->op, &e->attrs, inputs, e->input_count);
    ws_graph_add_output(graph, output);
    return output;
}

static void gives_shapes_and_work_however_often_it_runs(void **state)
{
    (void)state;
    static const struct {
        example node;
        ws_shape output;
        int macs;
    } cases[] = {
        {{WS_OP_CONV, 2, {IMAGE, WEIGHTS}, PLAIN}, {4, {2, 6, 7, 5}}, 2 * 6 * 7 * 5 * 36},
        {{WS_OP_CONV,
          2,
          {IMAGE, {4, {4, 1, 3, 3}}},
          WINDOW(.stride = {2, 2}, .groups = 4, .auto_pad = WS_PAD_SAME_LOWER)},
         {4, {2, 4, 5, 4}},
         2 * 4 * 5 * 4 * 9},
        {{WS_OP_CONV_TRANSPOSE,
          2,
          {IMAGE, {4, {4, 3, 3, 3}}},
          WINDOW(.stride = {2, 2}, .groups = 2, .output_pad = {1, 0})},
         {4, {2, 6, 20, 15}},
         2 * 4 * 9 * 7 * 27},
        {{WS_OP_CONV_WEIGHT_GRAD, 3, {IMAGE, {4, {2, 6, 7, 5}}, WEIGHTS}, PLAIN},
         WEIGHTS,
         2 * 6 * 7 * 5 * 36},
        {{WS_OP_MAX_POOL, 1, {IMAGE}, WINDOW(.kernel = {2, 2}, .stride = {2, 2}, .ceil_mode = true)},
         {4, {2, 4, 5, 4}},
         0},
        {{WS_OP_RESIZE, 1, {IMAGE}, {.resize = {.scale = {1.5F}, .size = {0, 3}}}}, {4, {2, 4, 13, 3}}, 0},
        {{WS_OP_ADD, 2, {{3, {4, 1, 7}}, {4, {2, 1, 9, 1}}}, {.relu = false}}, IMAGE, 0},
        {{WS_OP_CONCAT, 2, {IMAGE, IMAGE}, {.axis = -1}}, {4, {2, 4, 9, 14}}, 0},
        {{WS_OP_SLICE, 1, {IMAGE}, {.slice = {1, 3}}}, {4, {2, 3, 9, 7}}, 0},
    };
    for (int i = 0; i < WS_COUNT(cases); i++) {
        ws_graph graph;
        const int output = build(&cases[i].node, &graph);
        for (int pass = 0; pass < 2; pass++) {
            assert_ok(ws_graph_infer(&graph, NULL, &test_error));
            assert_true(ws_shape_equal(&graph.tensors[output].shape, &cases[i].output));
            assert_int_equal(ws_node_macs(&graph, &graph.nodes[0]), cases[i].macs);
        }
        ws_graph_free(&graph);
    }
}

static void refuses_what_the_runtime_could_not_run(void **state)
{
    (void)state;
    static const struct {
        example node;
        const char *message;
    } cases[] = {
        {{WS_OP_CONV, 1, {IMAGE}, PLAIN}, "Conv 'y': cannot take 1 inputs"},
        {{WS_OP_CONV, 2, {{3, {1, 4, 9}}, WEIGHTS}, PLAIN}, "rank 3"},
        {{WS_OP_CONV, 2, {IMAGE, {4, {6, 5, 3, 3}}}, PLAIN}, "do not fit 4 input channels"},
        {{WS_OP_CONV, 2, {IMAGE, WEIGHTS}, WINDOW(.stride = {1, 1}, .groups = 4)}, "do not split into 4"},
        {{WS_OP_CONV, 2, {IMAGE, WEIGHTS}, WINDOW(.stride = {1, 0}, .groups = 1)}, "stride 0"},
        {{WS_OP_CONV, 2, {IMAGE, WEIGHTS}, WINDOW(.stride = {1, 1}, .groups = 1, .pad_end = {-1})}, "pads"},
        {{WS_OP_CONV, 2, {IMAGE, WEIGHTS}, WINDOW(.stride = {1, 1}, .groups = 1, .kernel = {1, 1})},
         "kernel_shape"},
        {{WS_OP_CONV, 2, {{4, {1, 4, 2, 9}}, WEIGHTS}, PLAIN}, "smaller than the kernel"},
        {{WS_OP_CONV, 3, {IMAGE, WEIGHTS, {1, {5}}}, PLAIN}, "input 2 is [5] but should be [6]"},
        {{WS_OP_CONV_TRANSPOSE,
          2,
          {{4, {1, 6, 900, 900}}, WEIGHTS},
          WINDOW(.stride = {999, 999}, .groups = 1)},
         "too large"},
        {{WS_OP_MAX_POOL, 1, {IMAGE}, WINDOW(.kernel = {2, 2}, .stride = {1, 1}, .pad_begin = {2})},
         "smaller than the kernel"},
        {{WS_OP_RESIZE, 1, {IMAGE}, {.resize = {.scale = {1e30F, 1}}}}, "scale 1e+30"},
        {{WS_OP_RESIZE, 1, {IMAGE}, {.resize = {.size = {3, 3}, .leading = {2, 8}}}}, "batch or channels"},
        {{WS_OP_ADD, 2, {IMAGE, {1, {4}}}, {.relu = false}}, "cannot combine [2, 4, 9, 7] and [4]"},
        {{WS_OP_CONCAT, 2, {IMAGE, WEIGHTS}, {.axis = 1}}, "should be [2, 4, 9, 7]"},
        {{WS_OP_SOFTMAX, 1, {IMAGE}, {.axis = 4}}, "axis 4"},
        {{WS_OP_BATCH_NORM, 5, {IMAGE, {1, {4}}, {1, {4}}, {1, {3}}, {1, {4}}}, {.relu = false}}, "input 3"},
        {{WS_OP_QUANTIZE, 2, {IMAGE, {0, {0}}}, {.relu = false}}, "scale 0"},
        {{WS_OP_SLICE, 1, {IMAGE}, {.slice = {2, 3}}}, "outside"},
        {{WS_OP_RELU, 1, {{4, {1, 3, WS_NONE, 8}}}, {.relu = false}}, "[1, 3, ?, 8]"},
    };
    for (int i = 0; i < WS_COUNT(cases); i++) {
        ws_graph graph;
        build(&cases[i].node, &graph);
        assert_fails(ws_graph_infer(&graph, NULL, &test_error), cases[i].message);
        ws_graph_free(&graph);
    }
}

static void fills_only_the_open_dimensions(void **state)
{
    (void)state;
    ws_graph graph;
    build(&(example){.op = WS_OP_RELU, .input_count = 1, .inputs = {{2, {WS_NONE, 3}}}}, &graph);
    assert_fails(ws_graph_infer(&graph, &(ws_shape){2, {5, 4}}, &test_error), "takes [?, 3], not [5, 4]");
    assert_ok(ws_graph_infer(&graph, &(ws_shape){2, {5, 3}}, &test_error));
    assert_int_equal(graph.tensors[graph.outputs[0]].shape.dim[0], 5);
    graph.nodes[0].inputs[0] = graph.outputs[0];
    assert_fails(ws_graph_infer(&graph, NULL, &test_error), "before it is computed");
    ws_graph_free(&graph);
}

static void copies_own_or_borrow_their_constants(void **state)
{
    (void)state;
    ws_graph graph, owner, borrower;
    build(&(example){WS_OP_CONV, 2, {IMAGE, WEIGHTS}, PLAIN}, &graph);
    ws_graph_set_property(&graph, "crops", "soy");
    ws_graph_set_property(&graph, "crops", "bean");
    assert_ok(ws_graph_copy(&graph, WS_COPY_CONSTANTS, &owner, &test_error));
    assert_ok(ws_graph_copy(&graph, WS_BORROW_CONSTANTS, &borrower, &test_error));
    assert_ptr_equal(borrower.tensors[1].data, graph.tensors[1].data);
    assert_ptr_not_equal(owner.tensors[1].data, graph.tensors[1].data);
    ws_graph_free(&borrower);
    ws_graph_free(&graph);
    assert_ok(ws_graph_infer(&owner, NULL, &test_error));
    assert_int_equal(owner.property_count, 1);
    assert_string_equal(ws_graph_property(&owner, "crops"), "bean");
    assert_null(ws_graph_property(&owner, "licence"));
    ws_graph_free(&owner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_shapes_and_work_however_often_it_runs),
        cmocka_unit_test(refuses_what_the_runtime_could_not_run),
        cmocka_unit_test(fills_only_the_open_dimensions),
        cmocka_unit_test(copies_own_or_borrow_their_constants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
