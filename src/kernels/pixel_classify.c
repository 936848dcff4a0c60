/* Enlarging probabilities and picking each pixel's class. Only the marks and the leads of crop and weed over
 * soil are interpolated, and only where the cells around a chunk disagree. */
#include <math.h>

#include "kernels/vec.h"

enum { CHUNK_VECTORS = WS_CHUNK_PIXELS / LANES };

/* A vote is a bit, so that a chunk's votes can be or-ed together. */
enum { VOTE_SOIL = 1, VOTE_CROP = 2, VOTE_WEED = 4, VOTE_UNSURE = 8, UNSURE = 255 };

typedef struct leads {
    vf crop, weed, mark;
} leads;

/* Ties, and values that are not numbers, go to the lower class. */
INLINE vi choose(leads l, float least_mark, int soil, int crop, int weed, int unsure)
{
    return v_select((l.weed > l.crop) & (l.weed > vf_set(0)),
                    v_select(l.mark > vf_set(least_mark), v_set(weed), v_set(unsure)),
                    v_select(l.crop > vf_set(0), v_set(crop), v_set(soil)));
}

INLINE vi vote(const ws_mask_band *band, const float *cells, const float *marks, int count)
{
    const vf soil = vf_load_upto(cells, count), mark = vf_load_upto(marks, count);
    const leads l = {vf_load_upto(cells + band->plane, count) - soil,
                     vf_load_upto(cells + 2 * band->plane, count) - soil + (vf)((vi)mark & INT32_MAX), mark};
    return choose(l, band->least_mark, VOTE_SOIL, VOTE_CROP, VOTE_WEED, VOTE_UNSURE);
}

/* Returns the votes of the whole band. */
INLINE int collect_votes(const ws_mask_band *band, int32_t *votes)
{
    vi all = {0};
    for (int c = 0; c < band->cells; c += LANES) {
        const int count = band->cells - c;
        const vi both = vote(band, band->top + c, band->top_marks + c, count) |
                        vote(band, band->bottom + c, band->bottom_marks + c, count);
        v_store_upto(votes + c, both, count);
        all |= both;
    }
    int cast = 0;
    for (int lane = 0; lane < LANES; lane++)
        cast |= all[lane];
    return cast;
}

INLINE void add_cell(leads *sum, vf weight, const float *soil, size_t plane, float mark)
{
    sum->mark += weight * mark;
    sum->crop += weight * (soil[plane] - soil[0]);
    sum->weed += weight * (soil[2 * plane] - soil[0] + fabsf(mark));
}

/* Adds each cell under its triangular weight, which needs no gather. */
INLINE void interpolate_along(const ws_mask_band *band, const ws_mask_chunk *chunk, leads top[CHUNK_VECTORS],
                              leads bottom[CHUNK_VECTORS])
{
    UNROLL
    for (int v = 0; v < CHUNK_VECTORS; v++)
        top[v] = bottom[v] = (leads){{0}, {0}, {0}};
    for (int c = chunk->first_cell; c <= chunk->last_cell; c++) {
        UNROLL
        for (int v = 0; v < CHUNK_VECTORS; v++) {
            const vf offset = (vf)v_load(chunk->cells + (ptrdiff_t)v * LANES) - (float)c;
            const vf weight = vf_max(vf_set(0), 1 - (vf)((vi)offset & INT32_MAX));
            add_cell(&top[v], weight, band->top + c, band->plane, band->top_marks[c]);
            add_cell(&bottom[v], weight, band->bottom + c, band->plane, band->bottom_marks[c]);
        }
    }
}

typedef uint8_t chunk_bytes __attribute__((vector_size(WS_CHUNK_PIXELS)));

INLINE chunk_bytes narrow(const vi v[CHUNK_VECTORS])
{
#if defined(WS_BUILD_AVX512)
    return __builtin_convertvector(v[0], chunk_bytes);
#elif defined(WS_BUILD_AVX2)
    const __m256i shorts = (__m256i)v_reorder(v_pack_shorts(v[0], v[1]));
    return (chunk_bytes)_mm_packus_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
#else
    /* Not by v_pack_bytes, whose bytes are signed on Arm. */
    const union {
        vi halves[2];
        int16_t whole __attribute__((vector_size(2 * WS_CHUNK_PIXELS)));
    } shorts = {{v_pack_shorts(v[0], v[1]), v_pack_shorts(v[2], v[3])}};
    return __builtin_convertvector(shorts.whole, chunk_bytes);
#endif
}

INLINE void classify_chunk(const ws_mask_band *band, const ws_mask_chunk *chunk, size_t pixels,
                           uint8_t *classes)
{
    leads top[CHUNK_VECTORS], bottom[CHUNK_VECTORS];
    interpolate_along(band, chunk, top, bottom);
    for (int row = 0; row < band->rows; row++) {
        const float lower = band->shares[row], upper = 1 - lower;
        vi winners[CHUNK_VECTORS];
        UNROLL
        for (int v = 0; v < CHUNK_VECTORS; v++)
            winners[v] = choose((leads){upper * top[v].crop + lower * bottom[v].crop,
                                        upper * top[v].weed + lower * bottom[v].weed,
                                        upper * top[v].mark + lower * bottom[v].mark},
                                band->least_mark, 0, 1, 2, UNSURE);
        const chunk_bytes bytes = narrow(winners);
        memcpy(classes + (size_t)row * (size_t)band->width, &bytes, pixels);
    }
}

/* The band is soil already. */
INLINE void finish_chunk(const ws_mask_band *band, const ws_mask_chunk *chunk, const int32_t *votes,
                         size_t pixels, uint8_t *classes)
{
    int cast = 0;
    for (int c = chunk->first_cell; c <= chunk->last_cell; c++)
        cast |= votes[c];
    if (cast & (cast - 1))
        classify_chunk(band, chunk, pixels, classes);
    else if (cast != VOTE_SOIL)
        for (int row = 0; row < band->rows; row++)
            memset(classes + (size_t)row * (size_t)band->width, cast == VOTE_UNSURE ? UNSURE : cast >> 1,
                   pixels);
}

void WS_KERNEL(classify_band)(const ws_mask_band *shared, int32_t *scratch, uint8_t *classes)
{
    const ws_mask_band band = *shared; /* a copy that stores of bytes cannot alias */
    memset(classes, 0, (size_t)band.rows * (size_t)band.width);
    if (collect_votes(&band, scratch) == VOTE_SOIL)
        return;
    const size_t whole = (size_t)band.width / WS_CHUNK_PIXELS, rest = (size_t)band.width % WS_CHUNK_PIXELS;
    for (size_t i = 0; i < whole; i++)
        finish_chunk(&band, &band.chunks[i], scratch, WS_CHUNK_PIXELS, classes + i * WS_CHUNK_PIXELS);
    if (rest > 0)
        finish_chunk(&band, &band.chunks[whole], scratch, rest, classes + whole * WS_CHUNK_PIXELS);
}
