#include "eval/worst_pictures.h"

#include <math.h>

#include "base/num.h"
#include "image/mask.h"
#include "image/resample.h"

enum { CROP_AS_WEED_COST = 10, LONG_SIDE = 300, TINTED_SIDE = 4 * LONG_SIDE };

/* In percent of the labelled pixels, or NaN without any. */
static double mistakes_of(const ws_tally *tally, uint64_t crop_as_weed_cost)
{
    uint64_t all = 0, wrong = (crop_as_weed_cost - 1) * tally->confusion[WS_CROP][WS_WEED];
    for (int label = 0; label < WS_CLASS_COUNT; label++)
        for (int answer = 0; answer < WS_ANSWERS; answer++) {
            all += tally->confusion[label][answer];
            wrong += label != answer ? tally->confusion[label][answer] : 0;
        }
    return ws_percent(wrong, all);
}

int ws_worst_choose(const ws_tally *tallies, int count, int indices[WS_WORST_IMAGES])
{
    double costs[WS_WORST_IMAGES] = {0};
    int listed = 0;
    for (int i = 0; i < count; i++) {
        const double cost = mistakes_of(&tallies[i], CROP_AS_WEED_COST);
        int at = WS_WORST_IMAGES - 1;
        if (!(cost > costs[at]))
            continue;
        for (at = ws_min(at, listed); at > 0 && cost > costs[at - 1]; at--) {
            costs[at] = costs[at - 1];
            indices[at] = indices[at - 1];
        }
        costs[at] = cost;
        indices[at] = i;
        listed = ws_min(listed + 1, WS_WORST_IMAGES);
    }
    return listed;
}

/* A large photo is tinted at every few pixels, which is still finer than the view. */
static ws_status tint_view(const ws_worst_source *source, const uint8_t *mask, ws_image *thinned,
                           ws_image *overlay, ws_error *err)
{
    const int full_width = source->answer->width, full_height = source->answer->height;
    const int step = ws_div_up(ws_max(full_width, full_height), TINTED_SIDE);
    const int width = ws_div_up(full_width, step), height = ws_div_up(full_height, step);
    WS_TRY(ws_image_reserve(thinned, WS_PIXEL_GREY, width, height, err));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            ws_image_row(thinned, y)[x] = mask[step * (y * full_width + x)];
    return ws_mask_overlay(source->picture, thinned->pixels, width, height, overlay, err);
}

ws_status ws_worst_draw(const ws_worst_source *source, ws_region *memory, ws_worst_image *worst,
                        ws_error *err)
{
    *worst = (ws_worst_image){.stem = ws_region_strdup(memory, source->stem),
                              .wrong = mistakes_of(source->tally, 1),
                              .crop_as_weed = ws_scores_of(source->tally, 1).crop_as_weed};
    if (!worst->stem)
        return WS_FAIL_MEMORY(err);
    WS_SCOPED(ws_image_free) ws_image overlay = {0}, small = {0};
    const int width = source->answer->width, height = source->answer->height;
    const double scale = fmin(1, (double)LONG_SIDE / ws_max(width, height));
    const uint8_t *masks[WS_WORST_VIEWS] = {NULL, source->labels, source->answer->classes};
    for (int view = 0; view < WS_WORST_VIEWS; view++) {
        if (masks[view])
            WS_TRY(tint_view(source, masks[view], &small, &overlay, err));
        WS_TRY(ws_image_resize(masks[view] ? &overlay.frame : source->picture, (int)ceil(width * scale),
                               (int)ceil(height * scale), &small, err));
        WS_TRY(ws_jpeg_keep(&small.frame, memory, &worst->views[view], err));
    }
    return WS_OK;
}
