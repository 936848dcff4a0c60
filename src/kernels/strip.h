/* What the 3x3 depthwise kernels share. They walk down strips one vector wide, so that each input row is
 * loaded once for the three output rows that use it. Padding is never stored: it is blended in at the edges.
 */
#ifndef WS_KERNELS_STRIP_H
#define WS_KERNELS_STRIP_H

#include "kernels/vec.h"

typedef struct taps {
    vi left, centre, right;
} taps;

typedef struct strip {
    const char *in;      /* the strip's first cell in row 0 */
    const char *pad_row; /* what rows above and below the plane read */
    ptrdiff_t row_bytes;
    unsigned height;
    int x, count; /* output columns */
    vi pad, left_inside, right_inside;
    /* Compile-time constants, once inlined. */
    int stride;
    bool at_left, at_right;
} strip;

INLINE taps strip_load(const strip *s, int y)
{
    const char *row = (unsigned)y < s->height ? s->in + y * s->row_bytes : s->pad_row;
    taps t;
    if (s->stride == 1) {
        t = (taps){v_load(row - WS_CELL), v_load(row), v_load(row + WS_CELL)};
    } else {
        const vi first = v_load(row);
        const vi second = v_load(row + VECTOR_BYTES);
        t = (taps){v_evens(v_load(row - WS_CELL), v_load(row - WS_CELL + VECTOR_BYTES)),
                   v_evens(first, second), v_odds(first, second)};
    }
    if (s->at_left)
        t.left = v_select(s->left_inside, t.left, s->pad);
    if (s->at_right)
        t.right = v_select(s->right_inside, t.right, s->pad);
    return t;
}

/* Between the order of strip_load's lanes and that of memory. */
INLINE vi strip_reorder(const strip *s, vi v)
{
    return s->stride == 1 ? v : v_reorder(v);
}

INLINE void strip_store(const strip *s, char *to, vi v)
{
    v_store_upto(to, strip_reorder(s, v), s->at_left && s->at_right ? s->count : LANES);
}

typedef void strip_fn(const strip *s, void *context);

INLINE void visit_strip(strip s, const ws_depthwise *shape, int x, bool at_left, bool at_right,
                        strip_fn *visit, void *context)
{
    const vi columns = (strip_reorder(&s, v_lane_indices()) + x) * s.stride;
    s.in += (ptrdiff_t)x * s.stride * WS_CELL;
    s.x = x;
    s.left_inside = columns > 0;
    s.right_inside = columns + 1 < shape->width;
    s.at_left = at_left;
    s.at_right = at_right;
    visit(&s, context);
}

/* The last strip steps back to end at the edge, so it may overlap the one before. */
INLINE void each_strip(const ws_depthwise *shape, const void *in, int stride, uint32_t pad, strip_fn *visit,
                       void *context)
{
    const vi pad_row[3] = {v_set((int32_t)pad), v_set((int32_t)pad), v_set((int32_t)pad)};
    const int width = shape->out_width;
    const strip s = {.in = in,
                     .pad_row = (const char *)pad_row + WS_CELL,
                     .row_bytes = (ptrdiff_t)shape->width * WS_CELL,
                     .height = (unsigned)shape->height,
                     .count = ws_min(width, LANES),
                     .pad = pad_row[0],
                     .stride = stride};
    if (width <= LANES) {
        visit_strip(s, shape, 0, true, true, visit, context);
        return;
    }
    visit_strip(s, shape, 0, true, false, visit, context);
    for (int x = LANES; x + LANES < width; x += LANES)
        visit_strip(s, shape, x, false, false, visit, context);
    visit_strip(s, shape, width - LANES, false, true, visit, context);
}

INLINE void each_strip_at_any_stride(const ws_depthwise *shape, const void *in, uint32_t pad, strip_fn *visit,
                                     void *context)
{
    if (shape->stride == 1)
        each_strip(shape, in, 1, pad, visit, context);
    else
        each_strip(shape, in, 2, pad, visit, context);
}

#endif
