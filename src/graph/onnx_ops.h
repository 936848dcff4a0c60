/* How operators, their attributes and tensor types are spelt in ONNX. The reader and the writer share it. */
#ifndef WS_GRAPH_ONNX_OPS_H
#define WS_GRAPH_ONNX_OPS_H

#include <onnx.pb-c.h>

#include "graph/graph.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX's raw data is copied as it is");

int32_t ws_onnx_type_code(ws_dtype type);
/* Floats of other widths, which are read as float32. */
bool ws_onnx_is_other_float(int32_t code);
ws_status ws_onnx_type(int32_t code, ws_dtype *type, ws_error *err);

bool ws_onnx_is_standard_domain(const char *domain);
/* Refuses, by name, an operator that we lack or that meant something else in this opset. */
ws_status ws_onnx_check_op(const Ws__Node *node, int opset, ws_error *err);
/* Sets out's operator and attributes; those that the node leaves out get ONNX's defaults. */
ws_status ws_onnx_read_op(const Ws__Node *node, int opset, ws_node *out, ws_error *err);
/* Sets out's operator and attributes, which live in `memory`. */
ws_status ws_onnx_write_op(const ws_node *node, ws_region *memory, Ws__Node *out, ws_error *err);

/* Puts each node after those that it reads from. A sorted list stays as it is, and a cycle stays a cycle. */
ws_status ws_onnx_sort_nodes(Ws__Graph *graph, ws_error *err);

/* Sets *kept to the model's graph or, if that picks boxes, to the part before that, whose one output is then
 * *output: the list of all boxes and scores. Both borrow from `model`, whose lists are reordered. Refuses any
 * other maker's graph that picks. */
ws_status ws_onnx_without_picking(const Ws__Model *model, Ws__Graph *kept, const char **output,
                                  ws_error *err);

#endif
