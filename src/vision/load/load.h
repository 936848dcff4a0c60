/* Reading models from files, from folders and from the library itself. */
#ifndef WS_VISION_LOAD_LOAD_H
#define WS_VISION_LOAD_LOAD_H

#include "vision/model/model.h"

/* Reads any ONNX file, or the built-in model if `path` is NULL. A file from Ultralytics gets our metadata.
 * The caller frees `graph`. */
ws_status ws_model_read_graph(const char *path, ws_graph *graph, ws_error *err);
/* What messages call the model at `path`. */
const char *ws_model_name(const char *path);

/* An ensemble of `count` of a folder's members, from `first` on. */
ws_status ws_model_load_members(const char *folder, int first, int count, ws_combine combine,
                                ws_model **model, ws_error *err);

#endif
