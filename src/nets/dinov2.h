/* DINOv2, a vision transformer that was trained without labels. Here it only gives features, and never
 * learns. */
#ifndef WS_NETS_DINOV2_H
#define WS_NETS_DINOV2_H

#include "base/progress.h"
#include "graph/graph.h"

enum { WS_DINOV2_PATCH = 14 };

/* A network from "image" [N, 3, H, W], RGB / 255, to "features" [N, 384, H / 14, W / 14]: the last layer's,
 * after the final norm. `weights` is a safetensors file or its folder, and decides the channels; NULL is
 * facebook/dinov2-small, which is downloaded on first use. The caller frees the graph; on failure it is {0}.
 */
ws_status ws_dinov2_build(const char *weights, const ws_progress *progress, ws_graph *graph, ws_error *err);

#endif
