#include "bridge.h"

#include <stdlib.h>

#include "graph/onnx.h"
#include "graph/passes.h"
#include "nets/dinov2.h"
#include "vision/model/tiler.h"

ws_status bridge_open(const char *path, const ws_shape *shapes, int threads, ws_backend backend, bool pixels,
                      bool bf16, bridge_network **network, ws_error *err)
{
    bridge_network *n = *network = calloc(1, sizeof *n);
    if (!n)
        return WS_FAIL_MEMORY(err);
    n->width = shapes[0].dim[3];
    WS_TRY(ws_onnx_read(path, &n->graph, err));
    WS_TRY(ws_pool_create(threads, &n->pool, err));
    ws_session_options options = {.pool = n->pool, .backend = backend, .pixels = pixels, .bf16 = bf16};
    WS_TRY(ws_isa_choose(&options.isa, err));
    return ws_session_create(&n->graph, shapes, &options, &n->session, err);
}

void bridge_close(bridge_network *network)
{
    if (!network)
        return;
    ws_session_free(network->session);
    ws_pool_free(network->pool);
    ws_graph_free(&network->graph);
    free(network);
}

void bridge_run_pixels(bridge_network *network, const uint8_t *rgbx)
{
    const size_t row_bytes = 4 * (size_t)network->width;
    ws_session_run_pixels(network->session, ws_rgbx_rows_copy, &(ws_rgbx_rows){rgbx, row_bytes, row_bytes});
}

ws_status bridge_open_segmenter(const char *path, int threads, ws_segmenter **segmenter, ws_error *err)
{
    ws_model *model = NULL;
    WS_TRY(ws_model_load(path, &model, err));
    return ws_segmenter_create(model, &(ws_segment_options){.threads = threads}, segmenter, err);
}

ws_status bridge_segment(ws_segmenter *segmenter, const ws_frame *frame, const uint8_t **classes,
                         ws_error *err)
{
    ws_segmentation result;
    WS_TRY(ws_segment_frame(segmenter, frame, &result, err));
    *classes = result.classes;
    return WS_OK;
}

ws_status bridge_open_detector(const char *path, int threads, ws_detector **detector, ws_error *err)
{
    ws_model *model = NULL;
    WS_TRY(ws_model_load(path, &model, err));
    return ws_detector_create(model, &(ws_detect_options){.threads = threads}, detector, err);
}

ws_status bridge_detect(ws_detector *detector, const ws_frame *frame, int *plants, ws_error *err)
{
    ws_detections result;
    WS_TRY(ws_detect_frame(detector, frame, &result, err));
    *plants = result.count;
    return WS_OK;
}

ws_status bridge_rewrite(const char *from, const char *to, bool fold, ws_error *err)
{
    ws_graph graph;
    WS_TRY(ws_onnx_read(from, &graph, err));
    ws_status status = fold ? ws_graph_fold_batch_norm(&graph, err) : WS_OK;
    if (status == WS_OK)
        status = ws_onnx_write(&graph, to, err);
    ws_graph_free(&graph);
    return status;
}

ws_status bridge_write_dinov2(const char *weights, const char *to, ws_error *err)
{
    ws_graph graph;
    WS_TRY(ws_dinov2_build(weights, NULL, &graph, err));
    const ws_status status = ws_onnx_write(&graph, to, err);
    ws_graph_free(&graph);
    return status;
}

ws_status bridge_count_macs(const char *path, const ws_shape *shapes, int64_t *macs, ws_error *err)
{
    ws_graph graph;
    WS_TRY(ws_onnx_read(path, &graph, err));
    const ws_status status = ws_graph_infer(&graph, shapes, err);
    *macs = 0;
    for (int i = 0; status == WS_OK && i < graph.node_count; i++)
        *macs += ws_node_macs(&graph, &graph.nodes[i]);
    ws_graph_free(&graph);
    return status;
}
