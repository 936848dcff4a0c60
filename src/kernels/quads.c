/* Gradients between an image and one of half its size, in which a cell stands for a 2x2 quad. */
#include "kernels/vec.h"

/* The left and right cells of a vector's worth of quads, in the order of v_evens. */
INLINE void load_halves(const float *row, int count, vf halves[2])
{
    const vi first = v_load_upto(row, count);
    const vi second = count > LANES ? v_load_upto(row + LANES, count - LANES) : v_set(0);
    halves[0] = (vf)v_evens(first, second);
    halves[1] = (vf)v_odds(first, second);
}

INLINE void load_quads(const float *top, int width, int x, vf corners[4])
{
    load_halves(top + x, width - x, corners);
    load_halves(top + width + x, width - x, corners + 2);
}

void WS_KERNEL(sum_quads)(const float *in, float *out, int out_width, int out_rows)
{
    for (ptrdiff_t r = 0; r < out_rows; r++) {
        for (int x = 0; x < out_width; x += LANES) {
            vf c[4];
            load_quads(in + 4 * r * out_width, 2 * out_width, 2 * x, c);
            v_store_upto(out + r * out_width + x, v_reorder((vi)((c[0] + c[2]) + (c[1] + c[3]))),
                         out_width - x);
        }
    }
}

void WS_KERNEL(route_to_maxima)(const float *dy, const float *x, float *dx, int out_width, int out_rows)
{
    const int width = 2 * out_width;
    for (ptrdiff_t r = 0; r < out_rows; r++) {
        for (int at = 0; at < width; at += 2 * LANES) {
            vf corners[4];
            load_quads(x + 2 * r * width, width, at, corners);
            const vf largest = vf_max(vf_max(corners[0], corners[1]), vf_max(corners[2], corners[3]));
            vi unclaimed = v_reorder(v_load_upto(dy + r * out_width + at / 2, out_width - at / 2));
            vi shares[4];
            UNROLL
            for (int i = 0; i < 4; i++) {
                shares[i] = v_reorder(unclaimed & (corners[i] == largest));
                unclaimed &= corners[i] != largest;
            }
            v_store_zipped(dx + 2 * r * width + at, shares[0], shares[1], width - at);
            v_store_zipped(dx + (2 * r + 1) * width + at, shares[2], shares[3], width - at);
        }
    }
}
