#include "image/taps.h"

#include <limits.h>

#include "base/num.h"

/* How much of output `i`, out of `one`, comes from the samples before `sample`. Rounding this running sum
 * instead of each weight makes the weights add up exactly. Lengths are in 1/outputs of a pixel. */
static int weight_before(ws_scaling axis, int i, int sample, int one)
{
    const int64_t sample_length = (int64_t)axis.subsampling * axis.outputs;
    /* A box one sample wide is bilinear interpolation, so enlarging is the same sum with a wider box. */
    const int64_t box = axis.pixels > sample_length ? axis.pixels : sample_length;
    const int64_t twice_inside = 2 * sample_length * sample - ((2 * (int64_t)i + 1) * axis.pixels - box);
    if (sample <= 0 || twice_inside <= 0)
        return 0;
    if (sample >= ws_div_up(axis.pixels, axis.subsampling) || twice_inside >= 2 * box)
        return one;
    return (int)((twice_inside * one + box) / (2 * box));
}

ws_taps *ws_taps_plan(ws_region *region, ws_scaling axis, int one)
{
    const size_t most = (size_t)(axis.pixels / axis.subsampling / axis.outputs) + 2;
    ws_taps *taps = ws_region_alloc(region, (size_t)axis.outputs, sizeof *taps);
    uint16_t *weights = ws_region_alloc(region, (size_t)axis.outputs * most, sizeof *weights);
    if (!taps || !weights)
        return NULL;
    int first = 0;
    for (int i = 0; i < axis.outputs; i++) {
        while (weight_before(axis, i, first + 1, one) == 0)
            first++;
        taps[i] = (ws_taps){.first = first, .weights = weights};
        for (int given = 0; given < one; given += *weights++)
            *weights = (uint16_t)(weight_before(axis, i, first + ++taps[i].count, one) - given);
    }
    return taps;
}

typedef struct row_plan {
    const ws_taps *taps;
    const ws_row_layout *layout;
    int out_bytes, last_window;
} row_plan;

/* The taps of one output byte that no step has taken yet. */
typedef struct pending {
    int place, count; /* of the next tap in the row; how many are left */
    const uint16_t *weights;
} pending;

static void start_group(const row_plan *plan, int group, pending bytes[WS_FILTER_GROUP])
{
    const ws_row_layout *layout = plan->layout;
    for (int i = 0; i < WS_FILTER_GROUP; i++) {
        const int byte = ws_min(group * WS_FILTER_GROUP + i, plan->out_bytes - 1);
        const ws_taps *taps = &plan->taps[byte / layout->lanes];
        bytes[i] = (pending){taps->first * layout->sample_bytes + layout->offsets[byte % layout->lanes],
                             taps->count, taps->weights};
    }
}

/* A window starts at the leftmost tap that is left. INT_MAX when there is none. */
static int leftmost(const pending bytes[WS_FILTER_GROUP])
{
    int place = INT_MAX;
    for (int i = 0; i < WS_FILTER_GROUP; i++)
        if (bytes[i].count > 0)
            place = ws_min(place, bytes[i].place);
    return place;
}

/* Returns the steps that one group needs, and writes them if `filter` is given. */
static int plan_group(const row_plan *plan, int group, ws_row_filter *filter)
{
    pending bytes[WS_FILTER_GROUP];
    start_group(plan, group, bytes);
    const int slot = group % WS_FILTER_GROUPS;
    const int first_step = filter ? group / WS_FILTER_GROUPS * filter->steps_per_block : 0;
    int steps = 0;
    for (int place = leftmost(bytes); place != INT_MAX; place = leftmost(bytes), steps++) {
        const int window = ws_min(place, plan->last_window);
        if (filter)
            filter->windows[first_step + steps][slot] = (uint32_t)window;
        for (int i = 0; i < WS_FILTER_WINDOW; i++) {
            pending *byte = &bytes[i / 2];
            if (byte->count == 0 || byte->place >= window + WS_FILTER_WINDOW)
                continue;
            if (filter) {
                filter->steps[first_step + steps].picks[slot][i] = (uint8_t)(byte->place - window);
                filter->steps[first_step + steps].weights[slot][i] = (uint8_t)*byte->weights;
            }
            *byte = (pending){byte->place + plan->layout->sample_bytes, byte->count - 1, byte->weights + 1};
        }
    }
    return steps;
}

bool ws_row_filter_plan(ws_region *region, ws_scaling axis, const ws_row_layout *layout, int row_bytes,
                        ws_row_filter *filter)
{
    const row_plan plan = {.taps = ws_taps_plan(region, axis, WS_FILTER_ONE),
                           .layout = layout,
                           .out_bytes = axis.outputs * layout->lanes,
                           .last_window = ws_max(row_bytes - WS_FILTER_WINDOW, 0)};
    if (!plan.taps)
        return false;
    /* Every block takes as many steps as the neediest group. The spare ones have no weight. */
    const int groups = ws_div_up(plan.out_bytes, WS_FILTER_GROUP);
    *filter = (ws_row_filter){.blocks = ws_div_up(groups, WS_FILTER_GROUPS)};
    for (int group = 0; group < groups; group++)
        filter->steps_per_block = ws_max(filter->steps_per_block, plan_group(&plan, group, NULL));
    const size_t steps = (size_t)filter->blocks * (size_t)filter->steps_per_block;
    filter->steps = ws_region_alloc(region, steps, sizeof *filter->steps);
    filter->windows = ws_region_alloc(region, steps, sizeof *filter->windows);
    if (!filter->steps || !filter->windows)
        return false;
    for (int group = 0; group < groups; group++)
        plan_group(&plan, group, filter);
    return true;
}
