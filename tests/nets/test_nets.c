#include "support/check.h"

#include <stdlib.h>

#include "nets/nets.h"
#include "nets/widen.h"
#include "support/graphs.h"

typedef struct work {
    int64_t macs, depthwise_macs;
    int adds;
    ws_shape output;
} work;

static work work_of(ws_net_options options, int width, int height)
{
    ws_graph graph;
    assert_ok(ws_net_build(&options, &graph, &test_error));
    assert_ok(ws_graph_infer(&graph, &(ws_shape){4, {1, 3, height, width}}, &test_error));
    work result = {.output = graph.tensors[graph.outputs[0]].shape};
    for (const ws_node *node = graph.nodes; node < graph.nodes + graph.node_count; node++) {
        const int64_t macs = node->op == WS_OP_CONV ? ws_node_macs(&graph, node) : 0;
        result.macs += macs;
        result.depthwise_macs += macs && node->attrs.window.groups > 1 ? macs : 0;
        result.adds += node->op == WS_OP_ADD;
    }
    ws_graph_free(&graph);
    return result;
}

static ws_net_options mobile(void)
{
    ws_net_options options = ws_net_defaults();
    options.arch = "mobile";
    return options;
}

static void the_default_keeps_to_its_budget_on_a_camera_frame(void **state)
{
    (void)state;
    const work frame = work_of(ws_net_defaults(), 640, 480);
    assert_true(ws_shape_equal(&frame.output, &(ws_shape){4, {1, 3, 120, 160}}));
    assert_in_range(frame.macs, 250000000, 300000000);
}

static void the_strip_gives_a_quarter_size_map(void **state)
{
    (void)state;
    ws_net_options options = mobile();
    const work custom = work_of(options, 320, 112);
    options.block = WS_BLOCK_TRIVIAL;
    const work trivial = work_of(options, 320, 112);
    assert_true(ws_shape_equal(&custom.output, &(ws_shape){4, {1, 3, 28, 80}}));
    assert_true(ws_shape_equal(&trivial.output, &custom.output));
    assert_in_range(custom.macs, 92000000, 94000000);
    assert_true(trivial.depthwise_macs > 2 * custom.depthwise_macs);
}

static void residual_layers_are_settable(void **state)
{
    (void)state;
    ws_net_options options = mobile();
    for (options.residuals = 0; options.residuals < 5; options.residuals++)
        assert_int_equal(work_of(options, 32, 32).adds, options.residuals);
}

static void both_width_rules_follow_the_paper(void **state)
{
    (void)state;
    static const struct {
        double alpha;
        int channels, mod8, plain;
    } cases[] = {{1, 64, 64, 64},   {0.97, 64, 64, 62}, {0.97, 16, 16, 15},
                 {0.3, 64, 16, 19}, {0.35, 64, 24, 22}, {0.01, 16, 8, 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ws_net_options options = mobile();
        options.alpha = cases[i].alpha;
        assert_int_equal(ws_net_width(&options, cases[i].channels), cases[i].mod8);
        options.widths = WS_WIDTHS_PLAIN;
        assert_int_equal(ws_net_width(&options, cases[i].channels), cases[i].plain);
        assert_int_equal(work_of(options, 32, 48).output.dim[2], 12);
    }
}

static float first_weight(uint64_t seed)
{
    ws_net_options options = ws_net_defaults();
    options.seed = seed;
    ws_graph graph;
    assert_ok(ws_net_build(&options, &graph, &test_error));
    const float weight = *(const float *)graph.tensors[graph.nodes[0].inputs[1]].data;
    ws_graph_free(&graph);
    return weight;
}

static void the_seed_decides_the_weights(void **state)
{
    (void)state;
    assert_true(first_weight(5) == first_weight(5));
    assert_true(first_weight(5) != first_weight(6));
}

static void bad_options_are_named(void **state)
{
    (void)state;
    ws_graph graph;
    assert_fails(ws_net_build(&(ws_net_options){.arch = "vgg"}, &graph, &test_error), "'vgg'");
    assert_fails(ws_net_build(&(ws_net_options){.arch = "mobile"}, &graph, &test_error), "alpha");
}

static float *answer_of(const ws_graph *graph, size_t *count)
{
    test_graph t;
    graph_begin(&t, 1, 1, 3, 32, 64);
    ws_graph_free(&t.graph);
    assert_ok(ws_graph_copy(graph, WS_BORROW_CONSTANTS, &t.graph, &test_error));
    t.graph.tensors[t.graph.inputs[0]].shape = t.shape;
    float *answer = graph_run(&t, WS_ISA_C, 1, count);
    graph_end(&t);
    return answer;
}

static void a_widened_network_answers_as_the_narrow_one(void **state)
{
    (void)state;
    ws_net_options options = ws_net_defaults();
    ws_graph narrow, wide;
    options.alpha = 0.5;
    assert_ok(ws_net_build(&options, &narrow, &test_error));
    options.alpha = 0.8;
    assert_ok(ws_net_build(&options, &wide, &test_error));
    assert_fails(ws_net_widen(&wide, &narrow, &test_error), "greater alpha");
    assert_ok(ws_net_widen(&narrow, &wide, &test_error));
    size_t count = 0;
    float *before = answer_of(&narrow, &count), *after = answer_of(&wide, &count);
    assert_true(before[0] != before[1]);
    assert_close(after, before, count, 1e-6F);
    free(before);
    free(after);
    ws_graph_free(&narrow);
    ws_graph_free(&wide);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_keeps_to_its_budget_on_a_camera_frame),
        cmocka_unit_test(the_strip_gives_a_quarter_size_map),
        cmocka_unit_test(residual_layers_are_settable),
        cmocka_unit_test(both_width_rules_follow_the_paper),
        cmocka_unit_test(the_seed_decides_the_weights),
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(a_widened_network_answers_as_the_narrow_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
