/* The AVX-512 instructions that the kernels use, on AVX2, so that the 16-lane code is tested on processors
 * without it. Most act on each 128 bits alone, and so are their AVX2 namesake on both halves. */
#ifndef WS_TESTS_EMULATE_AVX512_H
#define WS_TESTS_EMULATE_AVX512_H

#include <immintrin.h>
#include <stdint.h>
#include <string.h>

typedef union wide_parts {
    __m512i ints;
    __m512 floats;
    __m256i half_ints[2];
    __m256 half_floats[2];
    int32_t cells[16];
    uint8_t bytes[64];
    int8_t signed_bytes[64];
} wide_parts;

#define HALF(kind, v, i) ((wide_parts){.kind = (v)}).half_##kind[i]
#define ON_HALVES(kind, f, a, b)                                                                             \
    ((wide_parts){                                                                                           \
         .half_##kind = {f(HALF(kind, a, 0), HALF(kind, b, 0)), f(HALF(kind, a, 1), HALF(kind, b, 1))}})     \
        .kind

static inline __m512 emulate_fmadd(__m512 a, __m512 b, __m512 c)
{
    wide_parts out;
    for (int i = 0; i < 2; i++)
        out.half_floats[i] = _mm256_fmadd_ps(HALF(floats, a, i), HALF(floats, b, i), HALF(floats, c, i));
    return out.floats;
}

static inline __m512i emulate_round(__m512 v)
{
    return (wide_parts){
        .half_ints = {_mm256_cvtps_epi32(HALF(floats, v, 0)), _mm256_cvtps_epi32(HALF(floats, v, 1))}}
        .ints;
}

static inline __m512i emulate_dot(__m512i sum, __m512i bytes, __m512i signed_bytes)
{
    wide_parts out = {sum};
    const wide_parts a = {bytes};
    const wide_parts b = {signed_bytes};
    for (int i = 0; i < 64; i++)
        out.cells[i / 4] += a.bytes[i] * b.signed_bytes[i];
    return out.ints;
}

static inline void copy_masked(char *to, const char *from, __mmask16 mask)
{
    for (size_t i = 0; i < 16; i++) {
        if (mask >> i & 1)
            memcpy(to + 4 * i, from + 4 * i, 4);
    }
}

static inline __m512i emulate_masked_load(__mmask16 mask, const void *from)
{
    __m512i out = {0};
    copy_masked((char *)&out, from, mask);
    return out;
}

static inline void emulate_masked_store(void *to, __mmask16 mask, __m512i v)
{
    copy_masked(to, (const char *)&v, mask);
}

#define _mm512_fmadd_ps emulate_fmadd
#define _mm512_cvtps_epi32 emulate_round
#define _mm512_dpbusd_epi32 emulate_dot
#define _mm512_maskz_loadu_epi32 emulate_masked_load
#define _mm512_mask_storeu_epi32 emulate_masked_store
#define _mm512_max_ps(a, b) ON_HALVES(floats, _mm256_max_ps, a, b)
#define _mm512_min_ps(a, b) ON_HALVES(floats, _mm256_min_ps, a, b)
#define _mm512_add_epi16(a, b) ON_HALVES(ints, _mm256_add_epi16, a, b)
#define _mm512_adds_epi16(a, b) ON_HALVES(ints, _mm256_adds_epi16, a, b)
#define _mm512_madd_epi16(a, b) ON_HALVES(ints, _mm256_madd_epi16, a, b)
#define _mm512_maddubs_epi16(a, b) ON_HALVES(ints, _mm256_maddubs_epi16, a, b)
#define _mm512_max_epu8(a, b) ON_HALVES(ints, _mm256_max_epu8, a, b)
#define _mm512_mulhrs_epi16(a, b) ON_HALVES(ints, _mm256_mulhrs_epi16, a, b)
#define _mm512_packs_epi32(a, b) ON_HALVES(ints, _mm256_packs_epi32, a, b)
#define _mm512_packus_epi16(a, b) ON_HALVES(ints, _mm256_packus_epi16, a, b)
#define _mm512_shuffle_epi8(a, b) ON_HALVES(ints, _mm256_shuffle_epi8, a, b)
#define _mm512_unpackhi_epi8(a, b) ON_HALVES(ints, _mm256_unpackhi_epi8, a, b)
#define _mm512_unpacklo_epi8(a, b) ON_HALVES(ints, _mm256_unpacklo_epi8, a, b)

#endif
