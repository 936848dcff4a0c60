/* Graphs to and from ONNX. */
#ifndef WS_GRAPH_ONNX_H
#define WS_GRAPH_ONNX_H

#include "base/file.h"
#include "graph/graph.h"

/* The graph owns copies of everything; on failure it is {0}. Computed tensors have no shapes yet. */
ws_status ws_onnx_parse(const uint8_t *bytes, size_t size, ws_graph *graph, ws_error *err);
ws_status ws_onnx_read(const char *path, ws_graph *graph, ws_error *err);

/* Opset 17. The same graph always gives the same bytes; unused tensors are left out. The graph must pass
 * inference with open dimensions of 256 and 384 (batches of 1 and 2). The caller frees *bytes.
 */
ws_status ws_onnx_serialize(const ws_graph *graph, uint8_t **bytes, size_t *size, ws_error *err);
ws_status ws_onnx_write(const ws_graph *graph, const char *path, ws_error *err);

#endif
