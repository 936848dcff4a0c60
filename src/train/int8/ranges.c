/* Each channel's range: its extremes in one pass, and in a second a histogram, which says how much of its
 * tails is worth clipping for a finer step. */
#include "train/int8/plan.h"

#include "base/num.h"

enum { BINS = 256, STEPS = 255, CHUNK = 64 };

typedef struct measurement {
    const ws_graph *graph;
    int *tensors;
    ws_range **ranges;             /* by tensor */
    uint32_t (**histograms)[BINS]; /* by index and channel, over the extremes */
} measurement;

static size_t plane_size(const ws_graph *graph, int tensor)
{
    const ws_shape *shape = &graph->tensors[tensor].shape;
    return (size_t)shape->dim[2] * (size_t)shape->dim[3];
}

static void widen(void *context, int index, int image, const float *values)
{
    const measurement *run = context;
    const int tensor = run->tensors[index];
    const size_t plane = plane_size(run->graph, tensor);
    for (int c = 0; c < ws_channels_of(run->graph, tensor); c++, values += plane) {
        ws_range range = image ? run->ranges[tensor][c] : (ws_range){values[0], values[0]};
        for (size_t i = 0; i < plane; i++) {
            range.low = values[i] < range.low ? values[i] : range.low;
            range.high = values[i] > range.high ? values[i] : range.high;
        }
        run->ranges[tensor][c] = range;
    }
}

static void count_values(void *context, int index, int image, const float *values)
{
    (void)image;
    const measurement *run = context;
    const int tensor = run->tensors[index];
    const size_t plane = plane_size(run->graph, tensor);
    for (int c = 0; c < ws_channels_of(run->graph, tensor); c++, values += plane) {
        const ws_range range = run->ranges[tensor][c];
        const float per_unit = BINS / fmaxf(range.high - range.low, 1e-20F);
        uint32_t *bins = run->histograms[index][c];
        for (size_t i = 0; i < plane; i += CHUNK) {
            int places[CHUNK]; /* worked out apart from the counting, so that this runs in vectors */
            const int count = plane - i < CHUNK ? (int)(plane - i) : CHUNK;
            for (int k = 0; k < count; k++)
                places[k] = (int)ws_minf(ws_maxf((values[i + k] - range.low) * per_unit, 0), BINS - 1);
            for (int k = 0; k < count; k++)
                bins[places[k]]++;
        }
    }
}

/* The squared error, in bins, of keeping only bins `first` to `end` - 1. */
static double error_of(const uint32_t bins[BINS], int first, int end)
{
    const double step = (double)(end - first) / STEPS;
    double error = 0;
    for (int i = 0; i < BINS; i++) {
        const double clipped = i < first ? first - i - 0.5 : i >= end ? i + 0.5 - end : 0;
        error += bins[i] * (clipped * clipped + step * step / 12);
    }
    return error;
}

static ws_range clip(ws_range extremes, const uint32_t bins[BINS])
{
    int first = 0;
    int end = BINS;
    while (end > 1 && error_of(bins, first, end - 1) < error_of(bins, first, end))
        end--;
    while (first < end - 1 && error_of(bins, first + 1, end) < error_of(bins, first, end))
        first++;
    const float bin = (extremes.high - extremes.low) / BINS;
    return (ws_range){extremes.low + (float)first * bin, extremes.low + (float)end * bin};
}

ws_status ws_int8_measure(ws_int8_plan *plan, ws_range **ranges, ws_error *err)
{
    const ws_graph *graph = &plan->graph;
    const size_t most = (size_t)graph->node_count + 1;
    measurement run = {graph, ws_region_alloc(&plan->memory, most, sizeof *run.tensors), ranges,
                       ws_region_alloc(&plan->memory, most, sizeof(void *))};
    if (!run.tensors || !run.histograms)
        return WS_FAIL_MEMORY(err);
    int count = 0;
    for (int n = plan->task->pixels ? 0 : -1; n < graph->node_count; n++) {
        const int tensor = n < 0 ? graph->inputs[0] : graph->nodes[n].outputs[0];
        if (plan->stored_as[tensor] != tensor || (n >= 0 && ws_op_moves_values(graph->nodes[n].op)))
            continue;
        const size_t channels = (size_t)ws_channels_of(graph, tensor);
        ranges[tensor] = WS_TRY_ALLOC(ws_region_alloc(&plan->memory, channels, sizeof **ranges), err);
        run.histograms[count] =
            WS_TRY_ALLOC(ws_region_alloc(&plan->memory, channels, BINS * sizeof(uint32_t)), err);
        run.tensors[count++] = tensor;
    }
    WS_TRY(ws_int8_observe(plan, "measuring ranges", run.tensors, count, widen, &run, err));
    WS_TRY(ws_int8_observe(plan, "counting values", run.tensors, count, count_values, &run, err));
    for (int i = 0; i < count; i++)
        for (int c = 0; c < ws_channels_of(graph, run.tensors[i]); c++) {
            ws_range *range = &ranges[run.tensors[i]][c];
            if (!isfinite(range->high - range->low))
                return WS_FAIL(err, WS_ERR_FORMAT,
                               "the model computes values that are not finite; it is damaged");
            *range = clip(*range, run.histograms[i][c]);
        }
    return WS_OK;
}
