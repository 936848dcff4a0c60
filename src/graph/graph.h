/* A network as a static graph. Shapes and weights are in ONNX's order (NCHW, OIHW). */
#ifndef WS_GRAPH_GRAPH_H
#define WS_GRAPH_GRAPH_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"
#include "graph/ops.h"

enum { WS_MAX_NODE_OUTPUTS = 3, WS_NONE = -1 };

/* A graph input may declare a dimension as WS_NONE: any size. An inferred shape has dimensions of at least
 * 1, and at most INT_MAX / 4 elements. */
typedef struct ws_shape {
    int rank;
    int dim[WS_MAX_RANK];
} ws_shape;

/* real = scale * (byte - zero) */
typedef struct ws_quant {
    float scale;
    int zero;
} ws_quant;

/* Tensors are referred to by their index, which never changes. Passes leave unused ones behind. */
typedef struct ws_tensor {
    const char *name; /* may be NULL or repeat: the ONNX writer makes names unique */
    ws_dtype type;
    ws_shape shape;
    void *data;     /* a constant's dense values; NULL for anything computed or fed */
    bool trainable; /* a constant that gets a gradient */
    bool frozen;    /* set by ws_graph_freeze */
    ws_quant quant; /* of a computed WS_U8 tensor, once the graph is lowered */
} ws_tensor;

typedef struct ws_node {
    ws_op op;
    int input_count, output_count;
    int *inputs; /* optional ones are left off the end */
    int outputs[WS_MAX_NODE_OUTPUTS];
    ws_attrs attrs;
} ws_node;

typedef struct ws_property {
    const char *key, *value;
} ws_property;

/* Adding a tensor or a node may move `tensors` or `nodes`: do not keep pointers across such calls. */
typedef struct ws_graph {
    ws_tensor *tensors;
    ws_node *nodes; /* in an order in which they can run */
    int *inputs, *outputs;
    ws_property *properties; /* ONNX metadata_props */
    int tensor_count, node_count, input_count, output_count, property_count;
    bool out_of_memory; /* set by a failed addition and reported by ws_graph_infer */
    ws_region memory;   /* of all that it points to */
} ws_graph;

size_t ws_dtype_size(ws_dtype type);
size_t ws_shape_count(const ws_shape *shape);
bool ws_shape_equal(const ws_shape *a, const ws_shape *b);
/* Whether it is within the limits on an inferred shape. */
bool ws_shape_valid(const ws_shape *shape);

/* A graph starts as {0}, and is {0} again after this. */
void ws_graph_free(ws_graph *graph);

typedef enum ws_copy_mode { WS_COPY_CONSTANTS, WS_BORROW_CONSTANTS } ws_copy_mode;
/* Tensor indices carry over. A borrowing copy points at the original's constants, which must outlive it. */
ws_status ws_graph_copy(const ws_graph *graph, ws_copy_mode mode, ws_graph *copy, ws_error *err);

/* Building. Those that return a tensor give WS_NONE once memory has run out, and all then do nothing, so a
 * builder needs one check, at the end. Names are copied. */
int ws_graph_add_tensor(ws_graph *graph, const char *name);
int ws_graph_add_input(ws_graph *graph, const char *name, ws_dtype type, ws_shape shape);
/* Copies `data`; NULL gives zeros. */
int ws_graph_add_constant(ws_graph *graph, const char *name, ws_dtype type, ws_shape shape, const void *data);
/* Appends a node with as many new output tensors as its operator has (consecutive indices), and returns the
 * first, which is called `name`. `attrs` may be NULL for all zeros. */
int ws_graph_add_op(ws_graph *graph, const char *name, ws_op op, const ws_attrs *attrs, const int *inputs,
                    int input_count);
/* Appends a copy of a node whose output tensors exist already. */
void ws_graph_add_node(ws_graph *graph, const ws_node *node);
void ws_graph_add_output(ws_graph *graph, int tensor);
void ws_graph_set_property(ws_graph *graph, const char *key, const char *value);
/* NULL if absent. */
const char *ws_graph_property(const ws_graph *graph, const char *key);

/* Sets each input's shape (NULL keeps the present ones, which must then be fixed), checks every node against
 * its operator, and gives every computed tensor its type and shape. Nodes whose values are then known, and
 * not trainable, become constants. Pass a copy if the declared input shapes are still needed. */
ws_status ws_graph_infer(ws_graph *graph, const ws_shape *input_shapes, ws_error *err);

/* Multiply-accumulates of one node, after inference. */
int64_t ws_node_macs(const ws_graph *graph, const ws_node *node);

#endif
