/* Named weights from a safetensors file: the header's length, a JSON header, and the values. */
#ifndef WS_NETS_SAFETENSORS_H
#define WS_NETS_SAFETENSORS_H

#include "graph/graph.h"

typedef struct ws_safetensors ws_safetensors;

/* Reads the whole file, and checks that every tensor lies within it. */
ws_status ws_safetensors_open(const char *path, ws_safetensors **file, ws_error *err);
void ws_safetensors_close(ws_safetensors *file);

/* Whether any tensor's name starts so. */
bool ws_safetensors_has(const ws_safetensors *file, const char *prefix);

/* The messages of these two name the tensor, but not the file. */
ws_status ws_safetensors_shape(const ws_safetensors *file, const char *name, ws_shape *shape, ws_error *err);
/* Copies a tensor of finite float32 values that has exactly this shape. */
ws_status ws_safetensors_read(const ws_safetensors *file, const char *name, const ws_shape *shape,
                              float *values, ws_error *err);

#endif
