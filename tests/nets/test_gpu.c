/* Every architecture, narrow, on the GPU against the CPU. */
#include "support/scratch.h"

#include "base/num.h"
#include "nets/detectors.h"
#include "nets/two_stream.h"
#include "support/gpu.h"
#include "support/weights_file.h"
#include "train/loop/loop.h"

/* In a deep untrained network, each value that rounding puts across a Relu's corner sends others across.
 * Raising the biases makes that rare. */
static void check_network(ws_graph *graph, int side)
{
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (int c = 0; node->op == WS_OP_BATCH_NORM && c < graph->tensors[node->inputs[2]].shape.dim[0]; c++)
            ((float *)graph->tensors[node->inputs[2]].data)[c] = 1.5F;
    test_graph t;
    graph_begin(&t, 1, 2, graph->tensors[graph->inputs[0]].shape.dim[1], side, side);
    ws_graph_free(&t.graph);
    graph->tensors[graph->inputs[0]].shape = t.shape;
    t.graph = *graph;
    assert_gpu_runs(&t);
    assert_ok(ws_training_view(graph, &t.graph, &test_error));
    assert_gpu_trains(&t, false, 0.03);
    graph_end(&t);
    ws_graph_free(graph);
}

static void segmenters(void **state)
{
    (void)state;
    static const char *const names[] = {"field", "mobile", "unet", "resnet-unet"};
    if (!gpu_present())
        skip();
    resnet_file_write("encoder.safetensors", "{}");
    for (int i = 0; i < WS_COUNT(names); i++) {
        ws_net_options options = ws_net_defaults();
        options.arch = names[i];
        options.alpha = 0.15;
        options.encoder = i == 3 ? "encoder.safetensors" : NULL;
        ws_graph graph;
        assert_ok(ws_net_build(&options, &graph, &test_error));
        check_network(&graph, 64);
    }
}

static void detectors(void **state)
{
    (void)state;
    static const ws_head_kind heads[] = {WS_HEAD_CELLS, WS_HEAD_ANCHORS};
    if (!gpu_present())
        skip();
    for (int i = 0; i < WS_COUNT(heads); i++) {
        ws_net_options options = ws_net_defaults();
        options.arch = ws_detector_arch_with(heads[i])->name;
        options.alpha = 0.06;
        ws_graph graph;
        assert_ok(ws_detector_build(&options, &graph, &test_error));
        check_network(&graph, 96);
    }
}

static void weighers(void **state)
{
    (void)state;
    if (!gpu_present())
        skip();
    for (int i = 0; ws_backbone_names[i]; i++) {
        ws_graph graph;
        assert_ok(ws_two_stream_build(
            &(ws_two_stream_options){.backbone = (ws_backbone)i, .alpha = 0.06, .depth = true, .heads = 1},
            &graph, &test_error));
        check_network(&graph, 64);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(segmenters), cmocka_unit_test(detectors),
                                       cmocka_unit_test(weighers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
