/* Comparing masks with their labels. */
#ifndef WS_EVAL_METRICS_H
#define WS_EVAL_METRICS_H

#include <weedsight/eval.h>

#include "base/error.h"

/* The counts of one image. */
typedef struct ws_tally {
    uint64_t confusion[WS_CLASS_COUNT][WS_CLASS_COUNT];
    uint64_t weeds[WS_WEED_SIZES], found[WS_WEED_SIZES];
} ws_tally;

/* Spoils `labels`. */
ws_status ws_tally_image(uint8_t *labels, const uint8_t *answers, int width, int height, ws_tally *tally,
                         ws_error *err);

/* Leaves the intervals at zero, for the second to set. */
ws_scores ws_scores_of(const ws_tally *tallies, int count);
void ws_scores_add_intervals(ws_scores *scores, const ws_tally *tallies, int count);

/* The scores that are single percentages, in the order of tables. */
typedef struct ws_metric {
    const char *key, *title;
    double value;
    const ws_interval *interval; /* in the scores, or NULL if this one has none */
} ws_metric;

enum { WS_METRICS = 8 };
ws_metric ws_metric_at(const ws_scores *scores, int index);

typedef struct ws_label {
    char text[48];
} ws_label;

/* With `decimals` places, or "-" for NaN. */
ws_label ws_score_label(double value, int decimals, const char *unit);
static inline ws_label ws_percent_label(double value, int decimals)
{
    return ws_score_label(value, decimals, "%");
}
/* "71.20-80.05", or nothing for NULL and NaN. */
ws_label ws_interval_label(const ws_interval *interval);
/* "100-399" */
ws_label ws_weed_size_label(const ws_scores *scores, int size);
/* NaN where `whole` is 0. */
double ws_percent(uint64_t part, uint64_t whole);

#endif
