/* Comparing masks with their labels. */
#ifndef WS_EVAL_METRICS_H
#define WS_EVAL_METRICS_H

#include <weedsight/eval.h>

#include "base/error.h"

/* The answers are the classes, and then unsure. */
enum { WS_ANSWER_UNSURE = WS_CLASS_COUNT, WS_ANSWERS };

/* The counts of one image. */
typedef struct ws_tally {
    uint64_t confusion[WS_CLASS_COUNT][WS_ANSWERS];
    uint64_t true_plants[WS_CLASS_COUNT], hit_plants[WS_CLASS_COUNT];
    uint64_t weeds[WS_WEED_SIZES], found[WS_WEED_SIZES];
} ws_tally;

/* A connected region of crop or of weed in the labels. */
typedef struct ws_label_region {
    ws_class label;
    const int *pixels;
    size_t area;
    bool counts; /* it is large enough for the scores by plant */
} ws_label_region;

/* Whether a weed is found, or a crop plant harmed, with so many of its pixels treated. */
bool ws_label_region_is_hit(const ws_label_region *plant, uint64_t treated);

typedef struct ws_label_region_sink {
    void (*take)(void *context, const ws_label_region *plant);
    void *context;
} ws_label_region_sink;

/* Spoils `labels`. `also` may be NULL. */
ws_status ws_tally_image(uint8_t *labels, const uint8_t *answers, int width, int height,
                         const ws_label_region_sink *also, ws_tally *tally, ws_error *err);

/* Leaves the intervals at zero, for the second to set. */
ws_scores ws_scores_of(const ws_tally *tallies, int count);
void ws_scores_add_intervals(ws_scores *scores, const ws_tally *tallies, int count);

/* Widens `interval`, which may be NaN, to Wilson's 95% interval for `part` of `whole`. Resampling alone would
 * claim that no crop plant is ever harmed wherever none was. */
void ws_interval_widen(ws_interval *interval, uint64_t part, uint64_t whole);

/* What scores on images that did not choose the threshold say of its `budget`, as a sentence. */
typedef struct ws_budget_words {
    char text[200];
} ws_budget_words;
ws_budget_words ws_budget_check(const ws_scores *scores, double budget);

/* The scores that are single percentages, in the order of tables. */
typedef struct ws_metric {
    const char *key, *title;
    double value;
    const ws_interval *interval; /* in the scores, or NULL if this one has none */
} ws_metric;

enum { WS_METRICS = 11 };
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
