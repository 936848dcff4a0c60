/* Depth in memory. */
#include <weedsight/depth.h>

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "image/depth_parts.h"

ws_status ws_depth_reserve(ws_depth *depth, int width, int height, double unit_mm, ws_error *err)
{
    WS_TRY(ws_size_check(width, height, err));
    const size_t count = (size_t)width * (size_t)height;
    if (count > depth->capacity) {
        uint16_t *values = WS_TRY_ALLOC(malloc(count * sizeof *values), err);
        ws_depth_free(depth);
        *depth = (ws_depth){.values = values, .capacity = count};
    }
    depth->width = width;
    depth->height = height;
    depth->unit_mm = unit_mm;
    return WS_OK;
}

void ws_depth_free(ws_depth *depth)
{
    if (depth->capacity > 0)
        free(depth->values);
    *depth = (ws_depth){0};
}

ws_status ws_depth_check(const ws_depth *depth, ws_error *err)
{
    WS_TRY(ws_size_check(depth->width, depth->height, err));
    if (!depth->values || !(depth->unit_mm > 0))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "depth needs its values and a unit above 0");
    return WS_OK;
}

void ws_depth_from_floats(const float *numbers, bool fractions, ws_depth *depth)
{
    const size_t count = (size_t)depth->width * (size_t)depth->height;
    const float nearest = 20 / (float)fmax(depth->unit_mm, 1);
    size_t near = 0, far = 0;
    for (size_t i = 0; i < count; i++) {
        near += numbers[i] > 0 && numbers[i] < nearest;
        far += numbers[i] >= nearest && numbers[i] < UINT16_MAX;
    }
    const float scale = fractions && near > far ? 1000 / (float)depth->unit_mm : 1;
    for (size_t i = 0; i < count; i++) {
        const float steps = scale * numbers[i];
        depth->values[i] = steps >= 0.5F && steps < UINT16_MAX - 0.5F ? (uint16_t)lrintf(steps) : 0;
    }
}

/* Of every `step`th pixel, a byte at a time: two counting passes need no copy and no sort. */
static int median_of(const uint16_t *values, size_t count, size_t step)
{
    size_t high[256] = {0}, low[256] = {0}, measured = 0;
    for (size_t i = 0; i < count; i += step) {
        high[values[i] >> 8] += values[i] != 0;
        measured += values[i] != 0;
    }
    if (measured == 0)
        return 0;
    size_t rank = measured / 2;
    int upper = 0, lower = 0;
    while (rank >= high[upper])
        rank -= high[upper++];
    for (size_t i = 0; i < count; i += step)
        low[values[i] & 0xFF] += values[i] != 0 && values[i] >> 8 == upper;
    while (rank >= low[lower])
        rank -= low[lower++];
    return upper << 8 | lower;
}

double ws_depth_median_mm(const ws_depth *depth)
{
    enum { SAMPLES = 4093 }; /* a prime, so that the samples do not line up in a few columns */
    const size_t count = (size_t)depth->width * (size_t)depth->height;
    const int sampled = median_of(depth->values, count, count / SAMPLES | 1);
    return depth->unit_mm * (sampled > 0 ? sampled : median_of(depth->values, count, 1));
}
