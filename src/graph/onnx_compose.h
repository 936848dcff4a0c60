/* Operators of other exporters, which the reader builds out of our own. */
#ifndef WS_GRAPH_ONNX_COMPOSE_H
#define WS_GRAPH_ONNX_COMPOSE_H

#include "graph/onnx_ops.h"

/* Start with the graph alone. */
typedef struct ws_composer {
    ws_graph *graph;
    struct ws_zero_pad *pads; /* that a convolution can take over */
    int pad_count, worked_out;
} ws_composer;

bool ws_onnx_is_composed(const Ws__Node *node);
/* `inputs` has three more entries than the node has inputs, with WS_NONE for those that are left out. */
ws_status ws_onnx_compose(ws_composer *composer, const Ws__Node *node, const int *inputs, int *result,
                          ws_error *err);
/* Lets a convolution do the work of a Pad before it. */
void ws_onnx_absorb_pad(const ws_composer *composer, ws_node *convolution);

/* Exporters compute sizes from constants and from fixed shapes. Replaces *tensor by a constant of its value,
 * and refuses it if that depends on anything else. `what` it holds is for the message. */
ws_status ws_onnx_work_out(ws_composer *composer, int *tensor, const char *what, ws_error *err);

#endif
