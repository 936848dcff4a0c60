/* Weeds found against crop harmed, under every threshold at once. */
#ifndef WS_EVAL_TRADEOFF_H
#define WS_EVAL_TRADEOFF_H

#include "eval/metrics.h"

enum { WS_LEVELS = 256 };

/* The thresholds that are tried: a half, then even steps in the logarithm of the odds, then 1. */
double ws_level_threshold(int level);

/* Of the plants or pixels with one label: how many there are, and how many each level treats. */
typedef struct ws_treated {
    uint64_t labelled, at_level[WS_LEVELS];
} ws_treated;

typedef struct ws_tradeoff {
    ws_treated crops, weeds, crop_pixels, weed_pixels;
} ws_tradeoff;

static inline double ws_treated_percent(const ws_treated *treated, int level)
{
    return ws_percent(treated->at_level[level], treated->labelled);
}

/* As ws_tally_image, and also counts `tradeoff`, in which the answer's own threshold plays no part. A pixel
 * between two plants counts as treated as soon as either is, so the harm is never understated. */
ws_status ws_tradeoff_count(const ws_segmentation *answer, uint8_t *labels, ws_tally *tally,
                            ws_tradeoff *tradeoff, ws_error *err);
void ws_tradeoff_add(ws_tradeoff *sum, const ws_tradeoff *image);

/* The lowest level that harms at most `budget` percent of the images' crop plants. */
int ws_budget_level(const ws_tradeoff *images, int count, double budget);

/* The lowest that also does so on nine in ten of their seeded resamples. Where they have too few crop plants
 * for the budget to allow one, the next plant may well be worse than the worst of them, so the odds double.
 */
ws_status ws_safe_level(const ws_tradeoff *images, int count, double budget, int *level, ws_error *err);

#endif
