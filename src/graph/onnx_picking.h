/* Ultralytics can end a detector with operators that pick its best boxes. Weedsight picks them itself. */
#ifndef WS_GRAPH_ONNX_PICKING_H
#define WS_GRAPH_ONNX_PICKING_H

#include "graph/onnx_ops.h"

/* Sets *kept to the model's graph or, if that picks boxes, to the part before that, whose one output is then
 * *output: the list of all boxes and scores. Both borrow from `model`, whose lists are reordered. Refuses any
 * other maker's graph that picks. */
ws_status ws_onnx_without_picking(const Ws__Model *model, Ws__Graph *kept, const char **output,
                                  ws_error *err);

#endif
