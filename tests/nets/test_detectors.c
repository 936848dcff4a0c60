#include "support/check.h"

#include <string.h>

#include "nets/detectors.h"

static void build(const char *arch, double alpha, int classes, uint64_t seed, ws_graph *graph)
{
    const ws_net_options options = {.arch = arch, .alpha = alpha, .classes = classes, .seed = seed};
    assert_ok(ws_detector_build(&options, graph, &test_error));
}

static void yolov4_has_the_published_size(void **state)
{
    (void)state;
    ws_graph graph;
    build("yolov4", 1, 80, 1, &graph);
    assert_ok(ws_graph_infer(&graph, &(ws_shape){4, {1, 3, 416, 416}}, &test_error));
    size_t parameters = 0;
    for (int t = 0; t < graph.tensor_count; t++)
        parameters += graph.tensors[t].trainable ? ws_shape_count(&graph.tensors[t].shape) : 0;
    assert_int_equal(parameters, 64363101);
    int convolutions = 0;
    for (int n = 0; n < graph.node_count; n++)
        convolutions += graph.nodes[n].op == WS_OP_CONV;
    assert_int_equal(convolutions, 110);
    for (int i = 0; i < WS_HEAD_OUTPUTS; i++)
        assert_true(ws_shape_equal(&graph.tensors[graph.outputs[i]].shape,
                                   &(ws_shape){4, {1, 255, 52 >> i, 52 >> i}}));
    ws_graph_free(&graph);
}

/* The weights of one channel of the first output. */
static const float *row_of(const ws_graph *graph, int row)
{
    const ws_node *node = graph->nodes;
    while (node->outputs[0] != graph->outputs[0])
        node++;
    const ws_tensor *weights = &graph->tensors[node->inputs[1]];
    return (const float *)weights->data + (size_t)row * (size_t)weights->shape.dim[1];
}

static void species_are_inherited_by_name(void **state)
{
    (void)state;
    static const ws_model_info before = {.species_count = 2,
                                         .species = {{"leek", WS_ROLE_CROP}, {"dock", WS_ROLE_WEED}}};
    static const ws_model_info after = {
        .species_count = 3,
        .species = {{"dock", WS_ROLE_WEED}, {"pea", WS_ROLE_CROP}, {"leek", WS_ROLE_CROP}}};
    for (ws_head_kind head = WS_HEAD_CELLS; head <= WS_HEAD_ANCHORS; head++) {
        ws_graph source, graph;
        build(ws_detector_arch_with(head)->name, 0.05, 2, 1, &source);
        build(ws_detector_arch_with(head)->name, 0.05, 3, 2, &graph);
        /* With anchors, the species of the second one. */
        const int first = head == WS_HEAD_CELLS ? 0 : 13, source_first = head == WS_HEAD_CELLS ? 0 : 12;
        const float fresh = *row_of(&graph, first + 1);
        assert_ok(ws_detector_inherit(&graph, &after, head, &source, &before, &test_error));
        assert_memory_equal(row_of(&graph, first), row_of(&source, source_first + 1), 8 * sizeof(float));
        assert_memory_equal(row_of(&graph, first + 2), row_of(&source, source_first), 8 * sizeof(float));
        assert_float_equal(*row_of(&graph, first + 1), fresh, 0);
        ws_graph_free(&graph);
        ws_graph_free(&source);
    }
}

static void only_a_matching_segmenter_lends_its_layers(void **state)
{
    (void)state;
    static const ws_model_info none = {0}, info = {.species_count = 1, .species = {{"leek", WS_ROLE_CROP}}};
    static const struct {
        const char *arch;
        double alpha;
    } sources[] = {{"field", 0.25}, {"field", 0.5}, {"mobile", 0.25}};
    for (int i = 0; i < WS_COUNT(sources); i++) {
        ws_net_options options = ws_net_defaults();
        options.arch = sources[i].arch;
        options.alpha = sources[i].alpha;
        ws_graph source, graph;
        assert_ok(ws_net_build(&options, &source, &test_error));
        build("field", 0.25, 1, 2, &graph);
        const ws_status status =
            ws_detector_inherit(&graph, &info, WS_HEAD_CELLS, &source, &none, &test_error);
        if (i > 0)
            assert_fails(status, "not this detector's");
        else
            assert_ok(status);
        for (int t = 0; i == 0 && strncmp(graph.tensors[t].name, "species", 7) != 0; t++)
            if (graph.tensors[t].data)
                assert_memory_equal(graph.tensors[t].data, source.tensors[t].data,
                                    ws_shape_count(&graph.tensors[t].shape) * sizeof(float));
        ws_graph_free(&graph);
        ws_graph_free(&source);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(yolov4_has_the_published_size),
        cmocka_unit_test(species_are_inherited_by_name),
        cmocka_unit_test(only_a_matching_segmenter_lends_its_layers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
