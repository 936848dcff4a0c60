/* Tensors by name, in a balanced tree, so that no choice of names makes a file slow to read. */
#ifndef WS_GRAPH_ONNX_NAMES_H
#define WS_GRAPH_ONNX_NAMES_H

#include "base/error.h"

/* Start with {0}. */
typedef struct ws_names {
    void *root;
} ws_names;

/* NULL if absent. */
const int *ws_names_find(const ws_names *names, const char *name);
/* Borrows `name`. Fails if it is there already. */
ws_status ws_names_add(ws_names *names, const char *name, int tensor, ws_error *err);
void ws_names_free(ws_names *names);

#endif
