/* Weed recall against crop damage, under every threshold at once. */
#ifndef WS_EVAL_TRADEOFF_H
#define WS_EVAL_TRADEOFF_H

#include <weedsight/segment.h>

#include "base/error.h"

enum { WS_LEVELS = 256 };

/* The thresholds that are tried: 0, then even steps in the logarithm of the odds, then 1. */
double ws_level_threshold(int level);

/* Of the pixels with one label: how many there are, and how many each level calls weed. */
typedef struct ws_called_weed {
    uint64_t labelled, at_level[WS_LEVELS];
} ws_called_weed;

typedef struct ws_tradeoff {
    ws_called_weed crop, weed;
} ws_tradeoff;

/* Counts one image, whose `labels` have the answer's size. The answer's own threshold plays no part. */
ws_status ws_tradeoff_count(const ws_segmentation *answer, const uint8_t *labels, ws_tradeoff *image,
                            ws_error *err);
void ws_tradeoff_add(ws_tradeoff *sum, const ws_tradeoff *image);

/* The lowest level that calls at most `budget` percent of the images' crop weed. */
int ws_budget_level(const ws_tradeoff *images, int count, double budget);

/* The lowest that also does so on nine in ten of their seeded resamples. */
ws_status ws_safe_level(const ws_tradeoff *images, int count, double budget, int *level, ws_error *err);

#endif
