/* The transforms of Winograd's F(4x4, 3x3), with the points 0, 1, -1, 2, -2 and infinity. A 6x6 patch of
 * input becomes 36 values, each is multiplied by one transformed weight, and the 36 sums give 4x4 outputs: a
 * quarter of the multiplications. A vector runs along the patches. */
#include "kernels/vec.h"

enum { SIDE = WS_WINOGRAD_SIDE, STEP = WS_WINOGRAD_STEP };

INLINE void transform(const vf d[SIDE], vf v[SIDE])
{
    const vf even = vf_fma(d[2], vf_set(-4), d[4]), odd = vf_fma(d[1], vf_set(-4), d[3]);
    const vf near = d[4] - d[2], far = d[3] - d[1];
    v[0] = vf_fma(d[0] - d[2], vf_set(4), near);
    v[1] = even + odd;
    v[2] = even - odd;
    v[3] = vf_fma(far, vf_set(2), near);
    v[4] = vf_fma(far, vf_set(-2), near);
    v[5] = vf_fma(far, vf_set(-4), d[5] - d[3]);
}

INLINE void collect(const vf m[SIDE], vf y[STEP])
{
    const vf sum1 = m[1] + m[2], difference1 = m[1] - m[2], sum2 = m[3] + m[4], difference2 = m[3] - m[4];
    y[0] = m[0] + sum1 + sum2;
    y[1] = vf_fma(difference2, vf_set(2), difference1);
    y[2] = vf_fma(sum2, vf_set(4), sum1);
    y[3] = vf_fma(difference2, vf_set(8), difference1) + m[5];
}

/* Picking evens or odds twice leaves AVX2's lanes in the order 0, 2, 4, 6, 1, 3, 5, 7. */
#if defined(WS_BUILD_AVX2)
#define LANE_UNPICKED(i) ((i) % 2 * 4 + (i) / 2)
#else
#define LANE_UNPICKED(i) (i)
#endif

INLINE vi pick(vi a, vi b, bool odd)
{
    return odd ? v_odds(a, b) : v_evens(a, b);
}

/* Lane i is from[4 * i + phase]. */
INLINE vi every_fourth(const float *from, int phase)
{
    const vi picked = pick(
        pick(v_load(from), v_load(from + LANES), phase % 2),
        pick(v_load(from + (ptrdiff_t)2 * LANES), v_load(from + (ptrdiff_t)3 * LANES), phase % 2), phase / 2);
    return __builtin_shufflevector(picked, picked, EACH_LANE(LANE_UNPICKED));
}

/* Transforms one input row along x, into SIDE runs that are `pitch` floats apart. NULL is a row of padding.
 */
INLINE void transform_row(const float *row, int width, float *out, ptrdiff_t pitch)
{
    for (int x = 0; x < width; x += STEP * LANES, out += LANES) {
        const vi left = v_lane_indices() * STEP + (x - 1);
        vf d[SIDE] = {0}, v[SIDE] = {0};
        if (row) {
            UNROLL
            for (int i = 0; i < SIDE; i++) {
                const int shift = i == 0 ? -1 : i == SIDE - 1 ? 1 : 0;
                const vi inside = i == 0 ? (left >= 0) & (left < width) : left < width - i;
                d[i] = (vf)(every_fourth(row + x + shift, i - 1 - shift) & inside);
            }
            transform(d, v);
        }
        UNROLL
        for (int i = 0; i < SIDE; i++)
            v_store(out + i * pitch, (vi)v[i]);
    }
}

void WS_KERNEL(winograd_in)(const ws_winograd *plan, const float *in, float *spare, float *points)
{
    const ws_winograd p = *plan;
    const int across = ws_div_up(p.width, STEP), down = ws_div_up(p.end_row - p.first_row, STEP);
    const ptrdiff_t pitch = ws_winograd_spare_pitch(across, down);
    /* Rows go by their place in a patch. The last two of a patch are the first two of the one below. */
    for (int i = 0; i < down * STEP + 2; i++) {
        const int y = p.first_row - 1 + i;
        transform_row(y >= 0 && y < p.height ? in + (ptrdiff_t)y * p.width : NULL, p.width,
                      spare + pitch * (i % STEP) * SIDE + (ptrdiff_t)(i / STEP) * across, pitch);
    }
    for (int column = 0; column < SIDE; column++) {
        for (int at = 0; at < across * down; at += LANES) {
            const vi wanted = v_lane_indices() < across * down - at;
            vf d[SIDE], v[SIDE];
            UNROLL
            for (int i = 0; i < SIDE; i++)
                d[i] =
                    (vf)(v_load(spare + (i % STEP * SIDE + column) * pitch + (i < STEP ? 0 : across) + at) &
                         wanted);
            transform(d, v);
            UNROLL
            for (int i = 0; i < SIDE; i++)
                v_store(points + (i * SIDE + column) * p.point_pitch + at, (vi)v[i]);
        }
    }
}

INLINE void store_row(const vf y[STEP], float *out, int count)
{
    const vi even[2] = {v_zip_low((vi)y[0], (vi)y[2]), v_zip_high((vi)y[0], (vi)y[2])};
    const vi odd[2] = {v_zip_low((vi)y[1], (vi)y[3]), v_zip_high((vi)y[1], (vi)y[3])};
    v_store_zipped(out, even[0], odd[0], count);
    if (count > 2 * LANES)
        v_store_zipped(out + (ptrdiff_t)2 * LANES, even[1], odd[1], count - 2 * LANES);
}

INLINE void collect_patches(const ws_winograd *p, const float *sums, vf bias, float *out, int rows, int count)
{
    vf half[STEP][SIDE];
    UNROLL
    for (int column = 0; column < SIDE; column++) {
        vf m[SIDE], y[STEP];
        UNROLL
        for (int i = 0; i < SIDE; i++)
            m[i] = (vf)v_load(sums + (i * SIDE + column) * p->point_pitch);
        collect(m, y);
        UNROLL
        for (int i = 0; i < STEP; i++)
            half[i][column] = y[i];
    }
    for (int row = 0; row < rows; row++, out += p->width) {
        vf y[STEP];
        collect(half[row], y);
        UNROLL
        for (int i = 0; i < STEP; i++)
            y[i] = vf_max(vf_set(p->floor), y[i] + bias);
        store_row(y, out, count);
    }
}

void WS_KERNEL(winograd_out)(const ws_winograd *plan, const float *points, float bias, float *out)
{
    const ws_winograd p = *plan;
    for (int y = p.first_row; y < p.end_row; y += STEP) {
        for (int x = 0; x < p.width; x += STEP * LANES)
            collect_patches(&p, points + x / STEP, vf_set(bias), out + x, ws_min(p.end_row - y, STEP),
                            p.width - x);
        points += ws_div_up(p.width, STEP);
        out += (ptrdiff_t)STEP * p.width;
    }
}
