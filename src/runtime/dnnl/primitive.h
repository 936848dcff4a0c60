/* One oneDNN convolution, in any direction. It runs on the calling thread alone, in the caller's memory.
 * oneDNN does allocate a small table of arguments inside each call. */
#ifndef WS_RUNTIME_DNNL_PRIMITIVE_H
#define WS_RUNTIME_DNNL_PRIMITIVE_H

#include "graph/graph.h"

/* The operands, named as in the forward direction. Any one can be computed from the other two. */
typedef enum ws_dnnl_role { WS_SOURCE, WS_DEST, WS_WEIGHTS, WS_ROLES } ws_dnnl_role;

typedef struct ws_dnnl_problem {
    ws_dnnl_role result;
    ws_shape image[2]; /* of the source and the destination */
    ws_window window;
    bool bf16; /* of the two operands that are read; the result is always float */
    int workers;
} ws_dnnl_problem;

typedef struct ws_dnnl ws_dnnl;

bool ws_dnnl_has_bf16(void);

/* The caller frees *dnnl, on failure too. */
ws_status ws_dnnl_create(const ws_dnnl_problem *problem, ws_dnnl **dnnl, ws_error *err);
void ws_dnnl_free(ws_dnnl *dnnl);

/* An operand is "plain" as dense floats in ONNX's order, and "packed" in the layout that oneDNN chose. */
size_t ws_dnnl_packed_bytes(const ws_dnnl *dnnl, ws_dnnl_role role);
size_t ws_dnnl_scratch_bytes(const ws_dnnl *dnnl);

/* Packs an operand that is read, or unpacks the result. Each worker is used by one thread at a time. */
void ws_dnnl_convert(const ws_dnnl *dnnl, int worker, ws_dnnl_role role, float *plain, void *packed,
                     void *scratch);
void ws_dnnl_compute(const ws_dnnl *dnnl, int worker, void *const packed[WS_ROLES], void *scratch);

#endif
