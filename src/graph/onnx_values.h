/* Tensors that exporters store in other ways than Weedsight does. */
#ifndef WS_GRAPH_ONNX_VALUES_H
#define WS_GRAPH_ONNX_VALUES_H

#include "graph/onnx_ops.h"

enum { WS_MAX_ONNX_BYTES = 1 << 30 };

/* Where a model's external data are. */
typedef struct ws_onnx_source {
    const char *folder; /* NULL for a model in memory, which can have none */
    uint64_t bytes;     /* that have been read from there */
} ws_onnx_source;

/* Sets *plain to the tensor with its values at hand, and with floats of any width as float32. It borrows from
 * `in` and from `memory`. */
ws_status ws_onnx_plain_tensor(const Ws__Tensor *in, ws_onnx_source *source, ws_region *memory,
                               Ws__Tensor *plain, ws_error *err);

#endif
