/* Resizing and colour conversion of rows of bytes. All arithmetic fits 16-bit lanes. */
#include <string.h>

#include "kernels/vec.h"

enum { RUN_VECTORS = 4, RUN = RUN_VECTORS * VECTOR_BYTES };

/* A 16-bit lane holds two bytes of the row, which keeps widening and narrowing free of shuffles. */
INLINE void blend_vectors(const uint8_t *row, size_t stride, const uint16_t *weights, int count, uint8_t *out)
{
    vu16 whole[RUN_VECTORS] = {{0}}, high[RUN_VECTORS] = {{0}};
    for (int k = 0; k < count; k++)
        for (int v = 0; v < RUN_VECTORS; v++) {
            vu16 pairs;
            memcpy(&pairs, row + (size_t)k * stride + (size_t)v * VECTOR_BYTES, VECTOR_BYTES);
            whole[v] += pairs * weights[k];
            high[v] += (pairs >> 8) * weights[k];
        }
    for (int v = 0; v < RUN_VECTORS; v++) {
        /* Lanes wrap, so taking out the high bytes' share leaves the low bytes' exactly. */
        const vu16 low = whole[v] - (high[v] << 8);
        const vu16 means = (low + 128) >> 8 | ((high[v] + 128) & 0xFF00);
        memcpy(out + (size_t)v * VECTOR_BYTES, &means, VECTOR_BYTES);
    }
}

static void average_rows(const uint8_t *restrict a, const uint8_t *restrict b, size_t bytes,
                         uint8_t *restrict out)
{
    for (size_t i = 0; i < bytes; i++)
        out[i] = (uint8_t)((a[i] + b[i] + 1) >> 1);
}

void WS_KERNEL(blend_rows)(const uint8_t *first, size_t stride, const uint16_t *weights, int count,
                           size_t bytes, uint8_t *out)
{
    if (count == 2 && weights[0] == weights[1]) {
        average_rows(first, first + stride, bytes, out);
    } else if (bytes >= RUN) {
        for (size_t done = 0; done < bytes; done += RUN) {
            const size_t at = done + RUN <= bytes ? done : bytes - RUN; /* the last run overlaps */
            blend_vectors(first + at, stride, weights, count, out + at);
        }
    } else {
        for (size_t i = 0; i < bytes; i++) {
            int sum = WS_BLEND_ONE / 2;
            for (int k = 0; k < count; k++)
                sum += weights[k] * first[(size_t)k * stride + i];
            out[i] = (uint8_t)(sum / WS_BLEND_ONE);
        }
    }
}

/* Halves round down here and up in ws_blend_rows, so that halving a picture does not brighten it. */
enum { FILTER_ROUNDING = WS_FILTER_ONE / 2 - 1, FILTER_SHIFT = 7 };

#if defined(WS_BUILD_AVX2) || defined(WS_BUILD_AVX512)

/* Groups `group` and `group` + 1, negated: a signed byte holds -128 but not 128. */
INLINE __m256i negative_products(const ws_filter_step *step, const uint32_t *windows, int group,
                                 const uint8_t *row)
{
    const __m256i source =
        _mm256_loadu2_m128i((const void *)(row + windows[group + 1]), (const void *)(row + windows[group]));
    const __m256i picked = _mm256_shuffle_epi8(source, _mm256_loadu_si256((const void *)step->picks[group]));
    const __m256i weights = _mm256_loadu_si256((const void *)step->weights[group]);
    return _mm256_maddubs_epi16(picked, _mm256_sub_epi8(_mm256_setzero_si256(), weights));
}

INLINE void filter_block(const ws_filter_step *steps, uint32_t (*windows)[WS_FILTER_GROUPS], int count,
                         const uint8_t *row, uint8_t *out)
{
    __m256i left = _mm256_set1_epi16(FILTER_ROUNDING), right = left;
    for (int s = 0; s < count; s++) {
        left = _mm256_sub_epi16(left, negative_products(&steps[s], windows[s], 0, row));
        right = _mm256_sub_epi16(right, negative_products(&steps[s], windows[s], 2, row));
    }
    const __m256i bytes =
        _mm256_packus_epi16(_mm256_srli_epi16(left, FILTER_SHIFT), _mm256_srli_epi16(right, FILTER_SHIFT));
    _mm256_storeu_si256((void *)out, _mm256_permute4x64_epi64(bytes, _MM_SHUFFLE(3, 1, 2, 0)));
}

#elif defined(__aarch64__) && !defined(WS_BUILD_C)

INLINE void filter_block(const ws_filter_step *steps, uint32_t (*windows)[WS_FILTER_GROUPS], int count,
                         const uint8_t *row, uint8_t *out)
{
    uint16x8_t low[WS_FILTER_GROUPS], high[WS_FILTER_GROUPS];
    for (int g = 0; g < WS_FILTER_GROUPS; g++)
        low[g] = high[g] = vdupq_n_u16(0);
    for (int s = 0; s < count; s++)
        for (int g = 0; g < WS_FILTER_GROUPS; g++) {
            const uint8x16_t picked = vqtbl1q_u8(vld1q_u8(row + windows[s][g]), vld1q_u8(steps[s].picks[g]));
            const uint8x16_t weights = vld1q_u8(steps[s].weights[g]);
            low[g] = vmlal_u8(low[g], vget_low_u8(picked), vget_low_u8(weights));
            high[g] = vmlal_high_u8(high[g], picked, weights);
        }
    for (int g = 0; g < WS_FILTER_GROUPS; g++) {
        const uint16x8_t sums = vaddq_u16(vpaddq_u16(low[g], high[g]), vdupq_n_u16(FILTER_ROUNDING));
        vst1_u8(out + (size_t)g * WS_FILTER_GROUP, vshrn_n_u16(sums, FILTER_SHIFT));
    }
}

#else

INLINE void filter_block(const ws_filter_step *steps, uint32_t (*windows)[WS_FILTER_GROUPS], int count,
                         const uint8_t *row, uint8_t *out)
{
    for (int g = 0; g < WS_FILTER_GROUPS; g++)
        for (int pair = 0; pair < WS_FILTER_WINDOW; pair += 2) {
            int sum = FILTER_ROUNDING;
            for (int s = 0; s < count; s++)
                for (int i = pair; i < pair + 2; i++)
                    sum += steps[s].weights[g][i] * row[windows[s][g] + steps[s].picks[g][i]];
            *out++ = (uint8_t)(sum >> FILTER_SHIFT);
        }
}

#endif

INLINE void filter_blocks(ws_row_filter filter, int count, const uint8_t *row, uint8_t *out)
{
    for (int b = 0; b < filter.blocks; b++, filter.steps += count, filter.windows += count)
        filter_block(filter.steps, filter.windows, count, row, out + (size_t)b * WS_FILTER_BLOCK);
}

void WS_KERNEL(filter_row)(const ws_row_filter *filter, const uint8_t *row, uint8_t *out)
{
    /* Halving and enlarging take one step, and are quicker without the loop over steps. */
    if (filter->steps_per_block == 1)
        filter_blocks(*filter, 1, row, out);
    else
        filter_blocks(*filter, filter->steps_per_block, row, out);
}

/* From 32nds of a level. */
INLINE uint16_t clamp_level(int16_t fine)
{
    const int16_t level = (int16_t)(fine >> 5);
    const int16_t above = (int16_t)(level < 0 ? 0 : level);
    return (uint16_t)(above > 255 ? 255 : above);
}

void WS_KERNEL(yuv_to_rgbx)(const uint8_t *restrict y, const uint8_t *restrict u, const uint8_t *restrict v,
                            ws_yuv_matrix matrix, int count, uint8_t *restrict rgbx)
{
    const int16_t offset = (int16_t)(16 - (matrix.black * matrix.luma >> 2));
    for (size_t i = 0; i < (size_t)count; i++) {
        const int16_t luma = (int16_t)(((uint16_t)(y[i] * matrix.luma) >> 2) + offset);
        const int16_t blueness = (int16_t)(u[i] - 128), redness = (int16_t)(v[i] - 128);
        const int16_t red = (int16_t)(redness * matrix.red_v), blue = (int16_t)(blueness * matrix.blue_u);
        const int16_t green = (int16_t)(blueness * matrix.green_u + redness * matrix.green_v);
        /* Two little-endian halves, which compilers interleave in fewer shuffles than four bytes. */
        const uint16_t red_green = (uint16_t)(clamp_level((int16_t)(luma + (red >> 1))) |
                                              clamp_level((int16_t)(luma + (green >> 1))) << 8);
        const uint16_t blue_only = clamp_level((int16_t)(luma + (blue >> 1)));
        memcpy(rgbx + 4 * i, &red_green, 2);
        memcpy(rgbx + 4 * i + 2, &blue_only, 2);
    }
}
