/* Enlarging probabilities and picking each pixel's class. Only the weed margin and the leads of crop and weed
 * over soil are interpolated, and only where the cells around a chunk disagree. */
#include "base/num.h"
#include "kernels/vec.h"

enum { CHUNK_VECTORS = WS_CHUNK_PIXELS / LANES };

typedef struct leads {
    vf crop, weed, margin;
} leads;

INLINE vi weed_is_likeliest(leads l)
{
    return (l.weed > l.crop) & (l.weed > vf_set(0));
}

/* Ties, and values that are not numbers, go to the lower class. */
INLINE vi decide(leads l)
{
    const vi weed = weed_is_likeliest(l) & (l.margin > vf_set(0));
    return v_select(weed, v_set(2), (l.crop > vf_set(0)) & 1);
}

/* A vote is its class's bit, so that a chunk's votes can be or-ed together. A weed that lacks the margin
 * votes for weed as well, since mixing it with soil that has the margin can give weed. */
INLINE vi vote(const float *cells, size_t plane, const float *margins, int count)
{
    const vf soil = vf_load_upto(cells, count);
    const leads l = {vf_load_upto(cells + plane, count) - soil, vf_load_upto(cells + 2 * plane, count) - soil,
                     vf_load_upto(margins, count)};
    const vi winner = decide(l);
    return (winner + (winner >> 1) + 1) | (weed_is_likeliest(l) & 4);
}

/* Returns the votes of the whole band. */
INLINE int collect_votes(const ws_mask_band *band, int32_t *votes)
{
    vi all = {0};
    for (int c = 0; c < band->cells; c += LANES) {
        const int count = band->cells - c;
        const vi both = vote(band->top + c, band->plane, band->top_margins + c, count) |
                        vote(band->bottom + c, band->plane, band->bottom_margins + c, count);
        v_store_upto(votes + c, both, count);
        all |= both;
    }
    int cast = 0;
    for (int lane = 0; lane < LANES; lane++)
        cast |= all[lane];
    return cast;
}

INLINE void add_cell(leads *sum, vf weight, const float *soil, size_t plane, float margin)
{
    sum->margin += weight * margin;
    sum->crop += weight * (soil[plane] - soil[0]);
    sum->weed += weight * (soil[2 * plane] - soil[0]);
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
            add_cell(&top[v], weight, band->top + c, band->plane, band->top_margins[c]);
            add_cell(&bottom[v], weight, band->bottom + c, band->plane, band->bottom_margins[c]);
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
    return (chunk_bytes)v_pack_bytes(v_pack_shorts(v[0], v[1]), v_pack_shorts(v[2], v[3]));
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
            winners[v] = decide((leads){upper * top[v].crop + lower * bottom[v].crop,
                                        upper * top[v].weed + lower * bottom[v].weed,
                                        upper * top[v].margin + lower * bottom[v].margin});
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
    else if (cast > 1)
        for (int row = 0; row < band->rows; row++)
            memset(classes + (size_t)row * (size_t)band->width, cast >> 1, pixels);
}

/* The highest of 2 * WS_CROP_REACH + 1 vectors, `offset` values after each of `starts`. */
INLINE vf highest(const float *const starts[], int offset, int count)
{
    vf high = vf_load_upto(starts[0] + offset, count);
    UNROLL
    for (int i = 1; i <= 2 * WS_CROP_REACH; i++)
        high = vf_max(high, vf_load_upto(starts[i] + offset, count));
    return high;
}

void WS_KERNEL(weed_margins)(const ws_margin_plane *shared, float *scratch, float *margins)
{
    const ws_margin_plane p = *shared;
    for (int y = 0; y < p.rows; y++) {
        const float *down[2 * WS_CROP_REACH + 1], *across[2 * WS_CROP_REACH + 1];
        UNROLL
        for (int i = 0; i <= 2 * WS_CROP_REACH; i++) {
            down[i] = p.crop + (size_t)ws_clamp(y + i - WS_CROP_REACH, 0, p.rows - 1) * p.stride;
            across[i] = scratch + i;
        }
        for (int x = 0; x < p.columns; x += LANES)
            vf_store_upto(scratch + WS_CROP_REACH + x, highest(down, x, p.columns - x), p.columns - x);
        for (int x = 0; x < p.columns; x += LANES) {
            const size_t at = (size_t)y * p.stride + (size_t)x;
            const int count = p.columns - x;
            const vf rival = highest(across, x, count);
            vf_store_upto(margins + at,
                          p.weed_weight * vf_load_upto(p.weed + at, count) - p.rival_weight * rival, count);
        }
    }
}

void WS_KERNEL(classify_band)(const ws_mask_band *shared, int32_t *scratch, uint8_t *classes)
{
    const ws_mask_band band = *shared; /* a copy that stores of bytes cannot alias */
    memset(classes, 0, (size_t)band.rows * (size_t)band.width);
    if (collect_votes(&band, scratch) == 1)
        return;
    const size_t whole = (size_t)band.width / WS_CHUNK_PIXELS, rest = (size_t)band.width % WS_CHUNK_PIXELS;
    for (size_t i = 0; i < whole; i++)
        finish_chunk(&band, &band.chunks[i], scratch, WS_CHUNK_PIXELS, classes + i * WS_CHUNK_PIXELS);
    if (rest > 0)
        finish_chunk(&band, &band.chunks[whole], scratch, rest, classes + whole * WS_CHUNK_PIXELS);
}
