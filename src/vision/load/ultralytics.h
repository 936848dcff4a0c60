/* Detectors that Ultralytics exported: YOLOv8, YOLO11 and others with the same output. */
#ifndef WS_VISION_LOAD_ULTRALYTICS_H
#define WS_VISION_LOAD_ULTRALYTICS_H

#include "graph/graph.h"

/* If the graph has their metadata and not ours, gives it ours. Their files do not say which classes are
 * weeds, so a class is a crop, and spared, unless its name or the classes.csv beside `path` says otherwise.
 * `path` may be NULL. */
ws_status ws_ultralytics_adopt(ws_graph *graph, const char *path, ws_error *err);

#endif
