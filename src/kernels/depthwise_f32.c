/* Float 3x3 depthwise convolution, its transpose and its weight gradient. */
#include "kernels/strip.h"

typedef struct float_window {
    vf weights[9], bias, floor;
    char *out;
    ptrdiff_t out_row_bytes;
    int y0, y1;
} float_window;

INLINE float_window make_job(const ws_depthwise *shape, const float *filter, void *out, int out_width, int y0,
                             int y1)
{
    float_window j = {.bias = vf_set(filter[9]),
                      .floor = vf_set(shape->epilogue.floor),
                      .out = out,
                      .out_row_bytes = (ptrdiff_t)out_width * WS_CELL,
                      .y0 = y0,
                      .y1 = y1};
    UNROLL
    for (int i = 0; i < 9; i++)
        j.weights[i] = vf_set(filter[i]);
    return j;
}

INLINE vf add_row(vf sum, taps t, const vf weights[3])
{
    return vf_fma((vf)t.right, weights[2],
                  vf_fma((vf)t.left, weights[0], vf_fma((vf)t.centre, weights[1], sum)));
}

INLINE void convolve_strip(const strip *s, void *context)
{
    const float_window *j = context;
    const vf *w = j->weights;
    char *out = j->out + (ptrdiff_t)s->x * WS_CELL;
    /* The sums so far of this output row and, at stride 1, the next. */
    vf sum = add_row(j->bias, strip_load(s, j->y0 * s->stride - 1), w);
    vf next = j->bias;
    if (s->stride == 1) {
        const taps middle = strip_load(s, j->y0);
        sum = add_row(sum, middle, w + 3);
        next = add_row(next, middle, w);
    }
    for (int y = j->y0; y < j->y1; y++, out += j->out_row_bytes) {
        if (s->stride == 2)
            sum = add_row(sum, strip_load(s, 2 * y), w + 3);
        const taps below = strip_load(s, y * s->stride + 1);
        strip_store(s, out, (vi)vf_max(j->floor, add_row(sum, below, w + 6)));
        sum = add_row(next, below, s->stride == 1 ? w + 3 : w);
        if (s->stride == 1)
            next = add_row(j->bias, below, w);
    }
}

void WS_KERNEL(depthwise_f32)(const ws_depthwise *shape, const float *filter, const void *in, void *out,
                              int y0, int y1)
{
    float_window j = make_job(shape, filter, out, shape->out_width, y0, y1);
    each_strip_at_any_stride(shape, in, 0, convolve_strip, &j);
}

/* What one input row gives an output row: sums[0] for its even columns, and sums[1] for the odd ones. */
INLINE void add_enlarged_row(vf sums[2], taps t, const vf weights[3])
{
    sums[0] = vf_fma((vf)t.centre, weights[1], sums[0]);
    sums[1] = vf_fma((vf)t.right, weights[0], vf_fma((vf)t.centre, weights[2], sums[1]));
}

INLINE void store_enlarged(const strip *s, const float_window *j, char *out, const vf sums[2])
{
    v_store_zipped(out, (vi)vf_max(j->floor, sums[0]), (vi)vf_max(j->floor, sums[1]), 2 * s->count);
}

INLINE void enlarge_strip(const strip *s, void *context)
{
    const float_window *j = context;
    char *out = j->out + (ptrdiff_t)2 * s->x * WS_CELL;
    taps row = strip_load(s, j->y0);
    for (int y = j->y0; y < j->y1; y++, out += 2 * j->out_row_bytes) {
        vf even[2] = {j->bias, j->bias};
        vf odd[2] = {j->bias, j->bias};
        add_enlarged_row(even, row, j->weights + 3);
        add_enlarged_row(odd, row, j->weights + 6);
        row = strip_load(s, y + 1);
        add_enlarged_row(odd, row, j->weights);
        store_enlarged(s, j, out, even);
        store_enlarged(s, j, out + j->out_row_bytes, odd);
    }
}

void WS_KERNEL(depthwise_transposed)(const ws_depthwise *shape, const float *filter, const void *in,
                                     void *out, int y0, int y1)
{
    float_window j = make_job(shape, filter, out, 2 * shape->width, y0, y1);
    each_strip(shape, in, 1, 0, enlarge_strip, &j);
}

typedef struct correlation {
    vf sums[9];
    const float *dy;
    int out_width, out_height, columns_done;
} correlation;

INLINE void correlate_row(vf sums[3], taps t, vf gradient)
{
    sums[0] = vf_fma((vf)t.left, gradient, sums[0]);
    sums[1] = vf_fma((vf)t.centre, gradient, sums[1]);
    sums[2] = vf_fma((vf)t.right, gradient, sums[2]);
}

/* Past the end of a short row lies anything, even NaN. */
INLINE taps load_clean(const strip *s, int y, vi wanted)
{
    const taps t = strip_load(s, y);
    return s->at_left && s->at_right ? (taps){t.left & wanted, t.centre & wanted, t.right & wanted} : t;
}

INLINE vf load_gradient(const strip *s, const correlation *c, int y, vi wanted)
{
    const vi v = strip_reorder(s, v_load(c->dy + (ptrdiff_t)y * c->out_width + s->x));
    return (vf)(s->at_right ? v & wanted : v);
}

INLINE void correlate_strip(const strip *s, void *context)
{
    correlation *c = context;
    const vi columns = strip_reorder(s, v_lane_indices()) + s->x;
    const vi wanted = (columns >= c->columns_done) & (columns < c->out_width);
    c->columns_done = s->x + LANES;
    /* Each input row meets the gradient rows above, beside and below it. */
    vf above = vf_set(0);
    vf beside = load_gradient(s, c, 0, wanted);
    for (int y = 0; y < c->out_height; y++) {
        const vf below = y + 1 < c->out_height ? load_gradient(s, c, y + 1, wanted) : vf_set(0);
        taps row = load_clean(s, y * s->stride, wanted);
        correlate_row(c->sums + 3, row, beside);
        if (s->stride == 2)
            row = load_clean(s, 2 * y + 1, wanted);
        correlate_row(c->sums, row, below);
        correlate_row(c->sums + 6, row, s->stride == 2 ? beside : above);
        above = beside;
        beside = below;
    }
    if (s->stride == 1 && c->out_height < (int)s->height)
        correlate_row(c->sums + 6, load_clean(s, c->out_height, wanted), above);
}

void WS_KERNEL(depthwise_correlate)(const ws_depthwise *shape, const void *in, const void *dy, int out_height,
                                    float *dw)
{
    correlation c = {.dy = dy, .out_width = shape->out_width, .out_height = out_height};
    each_strip_at_any_stride(shape, in, 0, correlate_strip, &c);
    UNROLL
    for (int i = 0; i < 9; i++)
        dw[i] += vf_sum(c.sums[i]);
}
