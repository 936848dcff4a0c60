/* Grad-CAM (Selvaraju and others, 2017): a layer's channels, each weighted by its summed gradient, and kept
 * where the total is positive. */
#ifndef WS_VISION_EXPLAIN_GRAD_CAM_H
#define WS_VISION_EXPLAIN_GRAD_CAM_H

#include "runtime/session.h"

enum { WS_CAM_LAYERS = 8 };

typedef struct ws_cam {
    /* Fill its input, run it, and write the gradient of what is to be explained for the first `scores`
     * outputs. */
    ws_session *session;
    int scores;
    int layers[WS_CAM_LAYERS], layer_count; /* tensors of the graph */
    int probes[WS_CAM_LAYERS];
} ws_cam;

/* Lists the convolutions that `tensor` comes from with no other in between, up to WS_CAM_LAYERS of them, in
 * the order in which they run. Returns their number, or -1 if memory has run out. */
int ws_last_convolutions(const ws_graph *graph, int tensor, const ws_node *found[WS_CAM_LAYERS]);

/* Changes `graph`, a float one with shapes whose outputs are the scores, which must outlive `cam`. Without a
 * `layer`, it looks at what the last convolutions read. The caller frees the session, on failure too. */
ws_status ws_cam_create(ws_graph *graph, const char *layer, ws_pool *pool, ws_cam *cam, ws_error *err);

/* Runs the backward pass. Fills `heat`, which covers the input in `width` x `height` values from 0 to 1.
 * A regression has no level that stands for "no", so with `relative` the heat is what lies above the mean of
 * the cells that have a gradient. */
ws_status ws_cam_draw(const ws_cam *cam, bool relative, int width, int height, float *heat, ws_error *err);

#endif
