#include "runtime/blend.h"

#include <math.h>

#include "base/num.h"

static float source_position(const ws_resize *r, int axis, int position, int in_size, int out_size)
{
    const float scale = r->size[axis] > 0 ? (float)out_size / (float)in_size : r->scale[axis];
    if (r->coordinates == WS_ASYMMETRIC)
        return (float)position / scale;
    if (out_size == 1 && r->coordinates != WS_HALF_PIXEL)
        return 0;
    if (r->coordinates == WS_ALIGN_CORNERS)
        return (float)position * (float)(in_size - 1) / (float)(out_size - 1);
    return ((float)position + 0.5F) / scale - 0.5F;
}

ws_blend ws_blend_at(const ws_resize *r, int axis, int position, int in_size, int out_size)
{
    const float at =
        fminf(fmaxf(source_position(r, axis, position, in_size, out_size), 0), (float)(in_size - 1));
    const int below = ws_min((int)at, in_size - 1);
    const int above = ws_min(below + 1, in_size - 1);
    const float share = at - (float)below;
    if (r->linear)
        return (ws_blend){below, above, share};
    const bool up[] = {[WS_ROUND_HALF_DOWN] = share > 0.5F,
                       [WS_ROUND_HALF_UP] = share >= 0.5F,
                       [WS_ROUND_DOWN] = false,
                       [WS_ROUND_UP] = share > 0};
    const int nearest = up[r->rounding] ? above : below;
    return (ws_blend){nearest, nearest, 0};
}
