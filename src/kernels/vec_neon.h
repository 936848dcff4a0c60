/* The vector layer on NEON, 32- and 64-bit. See vec_c.h for what each operation means. Bytes are signed. */
#ifndef WS_KERNELS_VEC_NEON_H
#define WS_KERNELS_VEC_NEON_H

#include <arm_neon.h>

#if defined(WS_BUILD_NEON_DOT)
enum { BYTE_SHIFT = 128, HAS_DOT = 1, GEMM_VECTORS = 4, GEMM_BYTE_VECTORS = 4, CORRELATE_INPUTS = 4 };
#elif defined(__aarch64__)
enum { BYTE_SHIFT = 128, HAS_DOT = 0, GEMM_VECTORS = 4, GEMM_BYTE_VECTORS = 2, CORRELATE_INPUTS = 4 };
#else
enum { BYTE_SHIFT = 128, HAS_DOT = 0, GEMM_VECTORS = 2, GEMM_BYTE_VECTORS = 1, CORRELATE_INPUTS = 2 };
#endif

INLINE vi v_load_part(const void *from, int count)
{
    int32_t cells[LANES] = {0};
    for (int i = 0; i < LANES - 1; i++) {
        if (i < count)
            memcpy(&cells[i], (const int32_t *)from + i, WS_CELL);
    }
    return v_load(cells);
}

INLINE void v_store_part(void *to, vi v, int count)
{
    for (int i = 0; i < LANES - 1; i++) {
        const int32_t cell = v[i];
        if (i < count)
            memcpy((int32_t *)to + i, &cell, WS_CELL);
    }
}

/* One load serves all four, and a multiplication can name the lane itself. */
INLINE vi v_repeat_one_of_four(const void *four_cells, int which)
{
    return v_set(v_load(four_cells)[which]);
}

INLINE vf vf_fma(vf a, vf b, vf c)
{
    return (vf)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

INLINE vf vf_max(vf bound, vf v)
{
    return (vf)vmaxq_f32((float32x4_t)bound, (float32x4_t)v);
}

INLINE vf vf_min(vf bound, vf v)
{
    return (vf)vminq_f32((float32x4_t)bound, (float32x4_t)v);
}

INLINE vi v_pack_shorts(vi a, vi b)
{
    return (vi)vcombine_s16(vqmovn_s32((int32x4_t)a), vqmovn_s32((int32x4_t)b));
}

INLINE vi v_pack_bytes(vi a, vi b)
{
    return (vi)vcombine_s8(vqmovn_s16((int16x8_t)a), vqmovn_s16((int16x8_t)b));
}

INLINE vi v_add_saturated(vi a, vi b)
{
    return (vi)vqaddq_s16((int16x8_t)a, (int16x8_t)b);
}

INLINE vi v_scale_shorts(vi a, vi b)
{
    return (vi)vqrdmulhq_s16((int16x8_t)a, (int16x8_t)b);
}

INLINE vi v_max_bytes(vi a, vi b)
{
    return (vi)vmaxq_s8((int8x16_t)a, (int8x16_t)b);
}

INLINE vi v_transpose_bytes(vi v)
{
    return (vi)__builtin_shufflevector((vu8)v, (vu8)v, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
}

#if defined(__aarch64__)
INLINE vi vf_round(vf v)
{
    return (vi)vcvtnq_s32_f32((float32x4_t)v);
}

INLINE vi add_neighbours(vi a, vi b)
{
    return (vi)vpaddq_s16((int16x8_t)a, (int16x8_t)b);
}
#else
#define vmull_high_s8(a, b) vmull_s8(vget_high_s8(a), vget_high_s8(b))
#define vmlal_high_s8(sum, a, b) vmlal_s8(sum, vget_high_s8(a), vget_high_s8(b))

INLINE vi vf_round(vf v)
{
    return vf_round_by_adding(v);
}

INLINE vi add_neighbours(vi a, vi b)
{
    const int16x8x2_t parts = vuzpq_s16((int16x8_t)a, (int16x8_t)b);
    return (vi)vaddq_s16(parts.val[0], parts.val[1]);
}
#endif

INLINE vpair multiply_bytes(vi a, vi b)
{
    return (vpair){(vi)vmull_s8(vget_low_s8((int8x16_t)a), vget_low_s8((int8x16_t)b)),
                   (vi)vmull_high_s8((int8x16_t)a, (int8x16_t)b)};
}

INLINE vpair multiply_add_bytes(vpair sum, vi a, vi b)
{
    return (vpair){(vi)vmlal_s8((int16x8_t)sum.low, vget_low_s8((int8x16_t)a), vget_low_s8((int8x16_t)b)),
                   (vi)vmlal_high_s8((int16x8_t)sum.high, (int8x16_t)a, (int8x16_t)b)};
}

#if defined(WS_BUILD_NEON_DOT)
INLINE vi v_dot(vi sum, vi cells, const void *four_cells, int which)
{
#define DOT_LANE(lane)                                                                                       \
    (vi) vdotq_laneq_s32((int32x4_t)sum, (int8x16_t)cells, (int8x16_t)v_load(four_cells), lane)
    return which == 0 ? DOT_LANE(0) : which == 1 ? DOT_LANE(1) : which == 2 ? DOT_LANE(2) : DOT_LANE(3);
}
#else
#define HAS_CHAINS
INLINE vchain v_chain_start(vi cells, vi weights)
{
    return multiply_bytes(cells, weights);
}

INLINE vchain v_chain_add(vchain chain, vi cells, vi weights)
{
    return multiply_add_bytes(chain, cells, weights);
}

INLINE vi v_chain_end(vi sum, vchain chain)
{
    return (vi)vpadalq_s16((int32x4_t)sum, (int16x8_t)add_neighbours(chain.low, chain.high));
}
#endif

INLINE vpair v_pair(vi a, vi b)
{
    return (vpair){a, b};
}

INLINE vpair v_pair_weights(vi a, vi b)
{
    return (vpair){a, b};
}

INLINE void v_pair_add_shorts(vi sum[2], vpair x, vpair w)
{
    const vpair total =
        multiply_add_bytes(multiply_add_bytes((vpair){sum[0], sum[1]}, x.low, w.low), x.high, w.high);
    sum[0] = total.low;
    sum[1] = total.high;
}

INLINE void add_widened(vi sum[4], vpair shorts)
{
    sum[0] = (vi)vaddw_s16((int32x4_t)sum[0], vget_low_s16((int16x8_t)shorts.low));
    sum[1] = (vi)vaddw_s16((int32x4_t)sum[1], vget_high_s16((int16x8_t)shorts.low));
    sum[2] = (vi)vaddw_s16((int32x4_t)sum[2], vget_low_s16((int16x8_t)shorts.high));
    sum[3] = (vi)vaddw_s16((int32x4_t)sum[3], vget_high_s16((int16x8_t)shorts.high));
}

INLINE void v_pair_add_ints(vi sum[4], vpair x, vpair w)
{
    add_widened(sum, multiply_bytes(x.low, w.low));
    add_widened(sum, multiply_bytes(x.high, w.high));
}

#endif
