/* The vector layer on AVX2 and AVX-512. See vec_c.h for what each operation means. */
#ifndef WS_KERNELS_VEC_X86_H
#define WS_KERNELS_VEC_X86_H

#include <immintrin.h>

#if defined(WS_BUILD_AVX512)
enum { BYTE_SHIFT = 0, HAS_DOT = 1, GEMM_VECTORS = 4, GEMM_BYTE_VECTORS = 4, CORRELATE_INPUTS = 4 };
typedef __m512i xi;
typedef __m512 xf;
#define X86(name) _mm512_##name

INLINE __mmask16 first_lanes(int count)
{
    return (__mmask16)((1U << (unsigned)count % LANES) - 1);
}

INLINE vi v_load_part(const void *from, int count)
{
    return (vi)_mm512_maskz_loadu_epi32(first_lanes(count), from);
}

INLINE void v_store_part(void *to, vi v, int count)
{
    _mm512_mask_storeu_epi32(to, first_lanes(count), (xi)v);
}

INLINE vi v_dot(vi sum, vi cells, const void *four_cells, int which)
{
    return (vi)_mm512_dpbusd_epi32((xi)sum, (xi)cells,
                                   (xi)v_repeat_cell((const int32_t *)four_cells + which));
}
#else
enum { BYTE_SHIFT = 0, HAS_DOT = 0, GEMM_VECTORS = 3, GEMM_BYTE_VECTORS = 2, CORRELATE_INPUTS = 3 };
#define HAS_CHAINS
typedef __m256i xi;
typedef __m256 xf;
#define X86(name) _mm256_##name

INLINE vi v_load_part(const void *from, int count)
{
    return (vi)_mm256_maskload_epi32(from, (xi)(v_lane_indices() < count));
}

/* In pieces, because AMD's masked stores are very slow. */
INLINE void v_store_part(void *to, vi v, int count)
{
    char *at = to;
    __m128i rest = _mm256_castsi256_si128((xi)v);
    if (count & 4) {
        memcpy(at, &rest, 16);
        rest = _mm256_extracti128_si256((xi)v, 1);
        at += 16;
    }
    if (count & 2) {
        memcpy(at, &rest, 8);
        rest = _mm_unpackhi_epi64(rest, rest);
        at += 8;
    }
    if (count & 1)
        memcpy(at, &rest, 4);
}

INLINE vchain v_chain_start(vi cells, vi weights)
{
    return (vi)_mm256_maddubs_epi16((xi)cells, (xi)weights);
}

INLINE vchain v_chain_add(vchain chain, vi cells, vi weights)
{
    chain = (vi)_mm256_add_epi16((xi)chain, (xi)v_chain_start(cells, weights));
    /* Stops the compiler from regrouping the sums, which makes it run out of registers. */
    __asm__("" : "+x"(chain));
    return chain;
}

INLINE vi v_chain_end(vi sum, vchain chain)
{
    return sum + (vi)_mm256_madd_epi16((xi)chain, _mm256_set1_epi16(1));
}
#endif

INLINE vi v_repeat_one_of_four(const void *four_cells, int which)
{
    return v_repeat_cell((const int32_t *)four_cells + which);
}

INLINE vf vf_fma(vf a, vf b, vf c)
{
    return (vf)X86(fmadd_ps)((xf)a, (xf)b, (xf)c);
}

INLINE vf vf_max(vf bound, vf v)
{
    return (vf)X86(max_ps)((xf)bound, (xf)v);
}

INLINE vf vf_min(vf bound, vf v)
{
    return (vf)X86(min_ps)((xf)bound, (xf)v);
}

INLINE vi vf_round(vf v)
{
    return (vi)X86(cvtps_epi32)((xf)v);
}

INLINE vi v_pack_shorts(vi a, vi b)
{
    return (vi)X86(packs_epi32)((xi)a, (xi)b);
}

INLINE vi v_pack_bytes(vi a, vi b)
{
    return (vi)X86(packus_epi16)((xi)a, (xi)b);
}

INLINE vi v_add_saturated(vi a, vi b)
{
    return (vi)X86(adds_epi16)((xi)a, (xi)b);
}

INLINE vi v_scale_shorts(vi a, vi b)
{
    return (vi)X86(mulhrs_epi16)((xi)a, (xi)b);
}

INLINE vi v_max_bytes(vi a, vi b)
{
    return (vi)X86(max_epu8)((xi)a, (xi)b);
}

INLINE vi v_transpose_bytes(vi v)
{
    static const uint8_t order[16] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (vi)X86(shuffle_epi8)((xi)v, (xi)v_repeat_four_cells(order));
}

INLINE vpair v_pair(vi a, vi b)
{
    return (vpair){(vi)X86(unpacklo_epi8)((xi)a, (xi)b), (vi)X86(unpackhi_epi8)((xi)a, (xi)b)};
}

/* Every cell is the same, so one vector holds the pairs as bytes and the other as shorts. */
INLINE vpair v_pair_weights(vi a, vi b)
{
    const vi bytes = v_pair(a, b).low;
    return (vpair){bytes, (vi)((vi16)v_pair(bytes, bytes).low >> 8)};
}

INLINE void v_pair_add_shorts(vi sum[2], vpair x, vpair w)
{
    sum[0] = (vi)X86(add_epi16)((xi)sum[0], X86(maddubs_epi16)((xi)x.low, (xi)w.low));
    sum[1] = (vi)X86(add_epi16)((xi)sum[1], X86(maddubs_epi16)((xi)x.high, (xi)w.low));
}

INLINE void v_pair_add_ints(vi sum[4], vpair x, vpair w)
{
    const vpair first = v_pair(x.low, v_set(0));
    const vpair second = v_pair(x.high, v_set(0));
    sum[0] += (vi)X86(madd_epi16)((xi)first.low, (xi)w.high);
    sum[1] += (vi)X86(madd_epi16)((xi)first.high, (xi)w.high);
    sum[2] += (vi)X86(madd_epi16)((xi)second.low, (xi)w.high);
    sum[3] += (vi)X86(madd_epi16)((xi)second.high, (xi)w.high);
}

#endif
