/* The vector layer in plain C: the fallback, and the definition that the other processors must match. */
#ifndef WS_KERNELS_VEC_C_H
#define WS_KERNELS_VEC_C_H

enum { BYTE_SHIFT = 0, HAS_DOT = 1, GEMM_VECTORS = 2, GEMM_BYTE_VECTORS = 2, CORRELATE_INPUTS = 2 };

typedef int8_t vi8 __attribute__((vector_size(4 * LANES)));

INLINE vi v_load_part(const void *from, int count)
{
    vi v = {0};
    memcpy(&v, from, (size_t)count * WS_CELL);
    return v;
}

INLINE void v_store_part(void *to, vi v, int count)
{
    memcpy(to, &v, (size_t)count * WS_CELL);
}

INLINE vi v_repeat_one_of_four(const void *four_cells, int which)
{
    return v_repeat_cell((const int32_t *)four_cells + which);
}

/* a * b + c, rounded once or twice. */
INLINE vf vf_fma(vf a, vf b, vf c)
{
    return a * b + c;
}

/* A NaN in `v` stays. */
INLINE vf vf_max(vf bound, vf v)
{
    return (vf)v_select(bound > v, (vi)bound, (vi)v);
}

INLINE vf vf_min(vf bound, vf v)
{
    return (vf)v_select(bound < v, (vi)bound, (vi)v);
}

/* Halves go to even. Sizes from 2^21 to 2^31 need only give something of at least 2^21. */
INLINE vi vf_round(vf v)
{
    return vf_round_by_adding(v);
}

/* The next four saturate. */
INLINE vi v_pack_shorts(vi a, vi b)
{
    vi16 out = {0};
    for (int i = 0; i < 4; i++) {
        out[i] = (int16_t)ws_clamp(a[i], INT16_MIN, INT16_MAX);
        out[i + 4] = (int16_t)ws_clamp(b[i], INT16_MIN, INT16_MAX);
    }
    return (vi)out;
}

INLINE vi v_pack_bytes(vi a, vi b)
{
    vu8 out = {0};
    for (int i = 0; i < 8; i++) {
        out[i] = (uint8_t)ws_clamp(((vi16)a)[i], 0, UINT8_MAX);
        out[i + 8] = (uint8_t)ws_clamp(((vi16)b)[i], 0, UINT8_MAX);
    }
    return (vi)out;
}

INLINE vi v_add_saturated(vi a, vi b)
{
    vi16 out = {0};
    for (int i = 0; i < 8; i++)
        out[i] = (int16_t)ws_clamp(((vi16)a)[i] + ((vi16)b)[i], INT16_MIN, INT16_MAX);
    return (vi)out;
}

/* 16-bit a * b / 32768, with halves rounded up; b is not negative. */
INLINE vi v_scale_shorts(vi a, vi b)
{
    vi16 out = {0};
    for (int i = 0; i < 8; i++)
        out[i] = (int16_t)((((vi16)a)[i] * ((vi16)b)[i] + 0x4000) >> 15);
    return (vi)out;
}

INLINE vi v_max_bytes(vi a, vi b)
{
    return v_select((vi)((vu8)a > (vu8)b), a, b);
}

/* Transposes each 16 bytes as a 4x4 matrix. */
INLINE vi v_transpose_bytes(vi v)
{
    return (vi)__builtin_shufflevector((vu8)v, (vu8)v, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
}

/* sum + the dot product of each cell's four bytes with the signed bytes of one of four cells.
 * Without HAS_DOT this is done in three parts: v_chain_start, v_chain_add and v_chain_end. */
INLINE vi v_dot(vi sum, vi cells, const void *four_cells, int which)
{
    const vu16 x = (vu16)cells;
    const vu16 w = (vu16)v_repeat_one_of_four(four_cells, which);
    const vu even = (vu)((vi16)(x & 0xFF) * ((vi16)(w << 8) >> 8));
    const vu odd = (vu)((vi16)(x >> 8) * ((vi16)w >> 8));
    return sum + ((vi)even >> 16) + ((vi)(even << 16) >> 16) + ((vi)odd >> 16) + ((vi)(odd << 16) >> 16);
}

/* Two taps of a depthwise filter, and their weights, made ready for the two functions below. */
INLINE vpair v_pair(vi a, vi b)
{
    return (vpair){a, b};
}

INLINE vpair v_pair_weights(vi a, vi b)
{
    return (vpair){a, b};
}

INLINE int pair_product(vpair x, vpair w, int i)
{
    return ((vu8)x.low)[i] * ((vi8)w.low)[i] + ((vu8)x.high)[i] * ((vi8)w.high)[i];
}

/* Adds each byte's two products to a 16-bit sum, which wraps, in the order that v_finish_bytes reads. */
INLINE void v_pair_add_shorts(vi sum[2], vpair x, vpair w)
{
    UNROLL
    for (int half = 0; half < 2; half++) {
        vu16 products = {0};
        for (int i = 0; i < 8; i++)
            products[i] = (uint16_t)pair_product(x, w, 8 * half + i);
        sum[half] = (vi)((vu16)sum[half] + products);
    }
}

/* The same in 32 bits, in the order that v_round_to_bytes reads. */
INLINE void v_pair_add_ints(vi sum[4], vpair x, vpair w)
{
    UNROLL
    for (int i = 0; i < 4; i++)
        sum[i] += (vi){pair_product(x, w, 4 * i), pair_product(x, w, 4 * i + 1),
                       pair_product(x, w, 4 * i + 2), pair_product(x, w, 4 * i + 3)};
}

#endif
