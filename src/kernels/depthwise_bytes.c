/* 3x3 depthwise convolution on bytes. Taps are multiplied in pairs: the left and centre of each row, and the
 * right of one row with the right of the next. */
#include "kernels/strip.h"

/* Two vectors of 16-bit sums, or four of 32-bit sums. */
typedef struct sums {
    vi v[4];
} sums;

typedef struct byte_window {
    vpair row_weights[3], upper_right_weights, lower_right_weights;
    sums start;
    vi scale;
    vepilogue epilogue;
    char *out;
    ptrdiff_t out_row_bytes;
    int y0, y1;
    bool narrow;
} byte_window;

INLINE sums add(const byte_window *j, sums sum, vpair x, vpair weights)
{
    if (j->narrow)
        v_pair_add_shorts(sum.v, x, weights);
    else
        v_pair_add_ints(sum.v, x, weights);
    return sum;
}

INLINE vi finish(const byte_window *j, sums sum)
{
    if (j->narrow)
        return v_finish_bytes(v_scale_shorts(sum.v[0], j->scale), v_scale_shorts(sum.v[1], j->scale),
                              &j->epilogue);
    vf scaled[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        scaled[i] = v_to_float(sum.v[i]) * (vf)j->scale;
    return v_round_to_bytes(scaled, &j->epilogue);
}

typedef struct byte_row {
    vpair left_and_centre, rights;
    vi right;
} byte_row;

INLINE byte_row load_row(const strip *s, int y, vi right_above)
{
    const taps t = strip_load(s, y);
    return (byte_row){v_pair(t.left, t.centre), v_pair(right_above, t.right), t.right};
}

INLINE sums add_top(const byte_window *j, const byte_row *r)
{
    return add(j, j->start, r->left_and_centre, j->row_weights[0]);
}

INLINE sums add_middle(const byte_window *j, sums sum, const byte_row *r)
{
    return add(j, add(j, sum, r->left_and_centre, j->row_weights[1]), r->rights, j->upper_right_weights);
}

INLINE sums add_bottom(const byte_window *j, sums sum, const byte_row *r)
{
    return add(j, add(j, sum, r->left_and_centre, j->row_weights[2]), r->rights, j->lower_right_weights);
}

INLINE void convolve_strip(const strip *s, void *context)
{
    const byte_window *j = context;
    char *out = j->out + (ptrdiff_t)s->x * WS_CELL;
    byte_row r = load_row(s, j->y0 * s->stride - 1, s->pad);
    sums next = add_top(j, &r);
    sums sum = next;
    if (s->stride == 1) {
        r = load_row(s, j->y0, r.right);
        sum = add_middle(j, next, &r);
        next = add_top(j, &r);
    }
    for (int y = j->y0; y < j->y1; y++, out += j->out_row_bytes) {
        if (s->stride == 2) {
            r = load_row(s, 2 * y, r.right);
            sum = add_middle(j, next, &r);
        }
        r = load_row(s, y * s->stride + 1, r.right);
        strip_store(s, out, finish(j, add_bottom(j, sum, &r)));
        if (s->stride == 1)
            sum = add_middle(j, next, &r);
        next = add_top(j, &r);
    }
}

INLINE vpair pair_of(const ws_depthwise_bytes *filter, int first, int second)
{
    return v_pair_weights(v_repeat_cell(filter->weights[first]), v_repeat_cell(filter->weights[second]));
}

INLINE void convolve(const ws_depthwise *shape, const ws_depthwise_bytes *filter, const void *in, void *out,
                     int y0, int y1, bool narrow)
{
    const int16_t short_start[4] = {(int16_t)filter->start[0], (int16_t)filter->start[1],
                                    (int16_t)filter->start[2], (int16_t)filter->start[3]};
    const vi start = narrow ? v_repeat_four_shorts(short_start) : v_repeat_four_cells(filter->start);
    byte_window j = {.row_weights = {pair_of(filter, 0, 1), pair_of(filter, 3, 4), pair_of(filter, 6, 7)},
                     .upper_right_weights = pair_of(filter, 2, 5),
                     .lower_right_weights = v_pair_weights(v_set(0), v_repeat_cell(filter->weights[8])),
                     .start = {{start, start, start, start}},
                     .scale = narrow ? v_repeat_four_shorts(filter->multiplier)
                                     : v_repeat_four_cells(filter->scale),
                     .epilogue = v_epilogue(&shape->epilogue),
                     .out = out,
                     .out_row_bytes = (ptrdiff_t)shape->out_width * WS_CELL,
                     .y0 = y0,
                     .y1 = y1,
                     .narrow = narrow};
    each_strip_at_any_stride(shape, in, shape->pad, convolve_strip, &j);
}

void WS_KERNEL(depthwise_bytes)(const ws_depthwise *shape, const ws_depthwise_bytes *filter, const void *in,
                                void *out, int y0, int y1)
{
    if (filter->narrow)
        convolve(shape, filter, in, out, y0, y1, true);
    else
        convolve(shape, filter, in, out, y0, y1, false);
}
