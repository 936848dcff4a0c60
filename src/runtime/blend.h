/* Where a Resize takes each of its values from. */
#ifndef WS_RUNTIME_BLEND_H
#define WS_RUNTIME_BLEND_H

#include "graph/ops.h"

/* An output position takes `share` of input `second`, and the rest from `first`. */
typedef struct ws_blend {
    int first, second;
    float share;
} ws_blend;

/* `axis` is 0 for rows and 1 for columns. */
ws_blend ws_blend_at(const ws_resize *r, int axis, int position, int in_size, int out_size);

#endif
