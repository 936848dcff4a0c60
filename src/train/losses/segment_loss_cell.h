/* The arithmetic of the segmentation loss that loss.h describes, a cell at a time. */
#ifndef WS_TRAIN_LOSSES_SEGMENT_LOSS_CELL_H
#define WS_TRAIN_LOSSES_SEGMENT_LOSS_CELL_H

#include <math.h>

#include <weedsight/segment.h>

#include "base/everywhere.h"

/* What is summed over an image's cells. The last two have one entry a class. */
enum {
    WS_SUM_ENTROPY,
    WS_SUM_WEIGHT,
    WS_SUM_KIND,
    WS_SUM_PLANTS,
    WS_SUM_OVERLAP,
    WS_SUM_SIZE = WS_SUM_OVERLAP + WS_CLASS_COUNT,
    WS_LOSS_SUMS = WS_SUM_SIZE + WS_CLASS_COUNT
};

typedef struct ws_loss_batch {
    int images, cells;
    float class_weights[WS_CLASS_COUNT];
} ws_loss_batch;

typedef struct ws_cell_target {
    float share[WS_CLASS_COUNT]; /* t */
    float labelled, weight;      /* m and w */
} ws_cell_target;

/* Here and below, an array starts at the cell, and its classes are `cells` apart. */
WS_EVERYWHERE ws_cell_target ws_cell_target_of(const ws_loss_batch *batch, const float *areas)
{
    ws_cell_target result = {{0}, 0, 0};
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        result.share[c] = areas[c * batch->cells];
        result.labelled += result.share[c];
        result.weight += result.share[c] * batch->class_weights[c];
    }
    const float scale = result.labelled > 0 ? 1 / result.labelled : 0;
    for (int c = 0; c < WS_CLASS_COUNT; c++)
        result.share[c] *= scale;
    return result;
}

/* Adds to `sums`, and leaves the probabilities in `gradient` for ws_cell_backward. */
WS_EVERYWHERE void ws_cell_forward(const ws_loss_batch *batch, const float *logits, const float *areas,
                                   float *gradient, double sums[WS_LOSS_SUMS])
{
    float z[WS_CLASS_COUNT];
    float top = -INFINITY;
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        z[c] = logits[c * batch->cells];
        top = z[c] > top ? z[c] : top;
    }
    float powers[WS_CLASS_COUNT];
    float total = 0;
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        /* The floor keeps slow denormal numbers out of the backward pass. */
        powers[c] = expf(z[c] - top < -20 ? -20 : z[c] - top);
        total += powers[c];
    }
    const float log_total = top + logf(total);
    const ws_cell_target t = ws_cell_target_of(batch, areas);
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        const float p = powers[c] / total;
        gradient[c * batch->cells] = p;
        sums[WS_SUM_ENTROPY] += t.weight * t.share[c] * (log_total - z[c]);
        sums[WS_SUM_OVERLAP + c] += t.labelled * p * t.share[c];
        sums[WS_SUM_SIZE + c] += t.labelled * (p * p + t.share[c] * t.share[c]);
    }
    sums[WS_SUM_WEIGHT] += t.weight;
    const float plants = t.labelled * (t.share[WS_CROP] + t.share[WS_WEED]);
    if (plants > 0) {
        const float log_plants =
            fmaxf(z[WS_CROP], z[WS_WEED]) + log1pf(expf(-fabsf(z[WS_CROP] - z[WS_WEED])));
        sums[WS_SUM_KIND] += plants * log_plants -
                             t.labelled * (t.share[WS_CROP] * z[WS_CROP] + t.share[WS_WEED] * z[WS_WEED]);
        sums[WS_SUM_PLANTS] += plants;
    }
}

/* `total` is the batch's sums, and `own` an image's. */
WS_EVERYWHERE double ws_dice(const double *total, int c)
{
    return (2 * total[WS_SUM_OVERLAP + c] + 1) / (total[WS_SUM_SIZE + c] + 1);
}

WS_EVERYWHERE double ws_kind_weight(const ws_loss_batch *batch, const double *own)
{
    return 1 / (batch->images * (own[WS_SUM_PLANTS] + batch->cells / 20.0));
}

/* The images' shares add up to the loss. */
WS_EVERYWHERE double ws_loss_share(const ws_loss_batch *batch, const double *total, const double *own)
{
    double shared = total[WS_SUM_ENTROPY] / (total[WS_SUM_WEIGHT] + 1);
    for (int c = 0; c < WS_CLASS_COUNT; c++)
        shared += (1 - ws_dice(total, c)) / WS_CLASS_COUNT;
    return shared / batch->images + own[WS_SUM_KIND] * ws_kind_weight(batch, own);
}

/* The Dice term's slope is d/dp = m * (by_p * p - by_t * t). */
typedef struct ws_loss_slopes {
    float per_weight, per_plant, by_p[WS_CLASS_COUNT], by_t[WS_CLASS_COUNT];
} ws_loss_slopes;

WS_EVERYWHERE ws_loss_slopes ws_loss_slopes_of(const ws_loss_batch *batch, const double *total,
                                               const double *own)
{
    ws_loss_slopes slopes = {
        (float)(1 / (total[WS_SUM_WEIGHT] + 1)), (float)ws_kind_weight(batch, own), {0}, {0}};
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        slopes.by_t[c] = (float)(2 / (WS_CLASS_COUNT * (total[WS_SUM_SIZE + c] + 1)));
        slopes.by_p[c] = slopes.by_t[c] * (float)ws_dice(total, c);
    }
    return slopes;
}

WS_EVERYWHERE void ws_cell_backward(const ws_loss_batch *batch, const ws_loss_slopes *by, const float *areas,
                                    float *gradient)
{
    const ws_cell_target t = ws_cell_target_of(batch, areas);
    float p[WS_CLASS_COUNT];
    float slope[WS_CLASS_COUNT];
    float mean_slope = 0;
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        p[c] = gradient[c * batch->cells];
        slope[c] = t.labelled * (by->by_p[c] * p[c] - by->by_t[c] * t.share[c]);
        mean_slope += p[c] * slope[c];
    }
    for (int c = 0; c < WS_CLASS_COUNT; c++)
        gradient[c * batch->cells] =
            t.weight * by->per_weight * (p[c] - t.share[c]) + p[c] * (slope[c] - mean_slope);
    const float towards_weed = by->per_plant * t.labelled *
                               (p[WS_WEED] * t.share[WS_CROP] - p[WS_CROP] * t.share[WS_WEED]) /
                               (p[WS_CROP] + p[WS_WEED]);
    gradient[WS_WEED * batch->cells] += towards_weed;
    gradient[WS_CROP * batch->cells] -= towards_weed;
}

#endif
