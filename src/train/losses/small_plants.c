#include "train/losses/small_plants.h"

#include <math.h>
#include <string.h>

#include <weedsight/segment.h>

#include "base/num.h"

enum { REACH = 4 };
#define FULL_DENSITY 0.35F /* about that on the edge of a large plant */

/* sums[y][x] is the total above row y and left of column x. */
static void sum_up(const float *plane, int side, float *sums)
{
    const ptrdiff_t pitch = side + 1;
    memset(sums, 0, (size_t)pitch * sizeof *sums);
    for (int y = 0; y < side; y++, plane += side, sums += pitch) {
        float row = sums[pitch] = 0;
        for (int x = 0; x < side; x++) {
            row += plane[x];
            sums[pitch + x + 1] = sums[x + 1] + row;
        }
    }
}

static float density_around(const float *sums, int side, int x, int y)
{
    const int left = ws_max(x - REACH, 0), right = ws_min(x + REACH + 1, side);
    const int top = ws_max(y - REACH, 0), bottom = ws_min(y + REACH + 1, side);
    const float *above = sums + (ptrdiff_t)top * (side + 1), *below = sums + (ptrdiff_t)bottom * (side + 1);
    return (below[right] - below[left] - above[right] + above[left]) /
           (float)((right - left) * (bottom - top));
}

void ws_stress_small_plants(float *areas, int side, float most, float *scratch)
{
    const ptrdiff_t cells = (ptrdiff_t)side * side;
    float *crop_sums = scratch, *weed_sums = scratch + (ptrdiff_t)(side + 1) * (side + 1);
    sum_up(areas + WS_CROP * cells, side, crop_sums);
    sum_up(areas + WS_WEED * cells, side, weed_sums);
    for (int i = 0; i < cells; i++) {
        const float crop = areas[WS_CROP * cells + i], weed = areas[WS_WEED * cells + i];
        if (crop + weed == 0)
            continue;
        const float density = density_around(crop > weed ? crop_sums : weed_sums, side, i % side, i / side);
        const float weight = fminf(fmaxf(sqrtf(FULL_DENSITY / fmaxf(density, 1e-3F)), 1), most);
        for (int c = 0; c < WS_CLASS_COUNT; c++)
            areas[c * cells + i] *= weight;
    }
}
