/* Enlarging probabilities and picking the most likely class. Only the leads of crop and weed over soil are
 * interpolated, and only where the cells around a chunk disagree. */
#include <math.h>
#include <string.h>

#include "kernels/vec.h"

typedef struct leads {
    float crop[WS_CHUNK_PIXELS], weed[WS_CHUNK_PIXELS];
} leads;

/* Ties, and values that are not numbers, go to the lower class. */
INLINE int likeliest(float crop_lead, float weed_lead)
{
    const float best = crop_lead < 0 ? 0 : crop_lead;
    return weed_lead > best ? 2 : crop_lead > 0;
}

/* A vote is a bit, so that a chunk's votes can be or-ed together. */
INLINE int vote(const float *soil, size_t plane)
{
    const int winner = likeliest(soil[plane] - soil[0], soil[2 * plane] - soil[0]);
    return winner == 2 ? 4 : winner + 1;
}

static void collect_votes(const float *restrict top, const float *restrict bottom, size_t plane, int cells,
                          uint8_t *restrict votes)
{
    for (int c = 0; c < cells; c++)
        votes[c] = (uint8_t)(vote(top + c, plane) | vote(bottom + c, plane));
}

/* Adds each cell under its triangular weight, which needs no gather. */
INLINE void interpolate_along(const float *soil, size_t plane, const ws_mask_chunk *chunk,
                              leads *restrict out)
{
    *out = (leads){0};
    for (int c = chunk->first_cell; c <= chunk->last_cell; c++) {
        const float crop = soil[plane + (size_t)c] - soil[c], weed = soil[2 * plane + (size_t)c] - soil[c];
#pragma GCC unroll 1 /* unrolled first, it would not be vectorised */
        for (int i = 0; i < WS_CHUNK_PIXELS; i++) {
            const float nearness = 1 - fabsf(chunk->cells[i] - (float)c);
            const float weight = 0.5F * (nearness + fabsf(nearness));
            out->crop[i] += weight * crop;
            out->weed[i] += weight * weed;
        }
    }
}

INLINE void classify_chunk(const ws_mask_band *band, const ws_mask_chunk *chunk, size_t pixels,
                           uint8_t *classes)
{
    leads top, bottom;
    interpolate_along(band->top, band->plane, chunk, &top);
    interpolate_along(band->bottom, band->plane, chunk, &bottom);
    for (int row = 0; row < band->rows; row++) {
        const float lower = band->shares[row], upper = 1 - lower;
        uint8_t winners[WS_CHUNK_PIXELS];
#pragma GCC unroll 1
        for (int i = 0; i < WS_CHUNK_PIXELS; i++)
            winners[i] = (uint8_t)likeliest(upper * top.crop[i] + lower * bottom.crop[i],
                                            upper * top.weed[i] + lower * bottom.weed[i]);
        memcpy(classes + (size_t)row * (size_t)band->width, winners, pixels);
    }
}

/* The band is soil already. */
INLINE void finish_chunk(const ws_mask_band *band, const ws_mask_chunk *chunk, const uint8_t *votes,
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

void WS_KERNEL(classify_band)(const ws_mask_band *shared, uint8_t *scratch, uint8_t *classes)
{
    const ws_mask_band band = *shared; /* a copy that stores of bytes cannot alias */
    collect_votes(band.top, band.bottom, band.plane, band.cells, scratch);
    memset(classes, 0, (size_t)band.rows * (size_t)band.width);
    const size_t whole = (size_t)band.width / WS_CHUNK_PIXELS, rest = (size_t)band.width % WS_CHUNK_PIXELS;
    for (size_t i = 0; i < whole; i++)
        finish_chunk(&band, &band.chunks[i], scratch, WS_CHUNK_PIXELS, classes + i * WS_CHUNK_PIXELS);
    if (rest > 0)
        finish_chunk(&band, &band.chunks[whole], scratch, rest, classes + whole * WS_CHUNK_PIXELS);
}
