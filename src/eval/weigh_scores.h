/* How well weights were estimated, the intervals that follow from that, and the area baseline. */
#ifndef WS_EVAL_WEIGH_SCORES_H
#define WS_EVAL_WEIGH_SCORES_H

#include <weedsight/eval.h>

#include "vision/weigh/weigh_model.h"

typedef struct ws_estimate {
    double true_grams, grams;
    double half_width; /* its interval's half width, as a logarithm; NaN without one */
    int species;
    double iou;     /* of its box with the true one */
    double covered; /* negative if unknown */
} ws_estimate;

ws_weight_scores ws_weight_scores_of(const ws_estimate *estimates, int count);

typedef enum ws_breakdown { WS_BY_SPECIES, WS_BY_SIZE, WS_BY_COVER, WS_BY_IOU, WS_BREAKDOWNS } ws_breakdown;

typedef struct ws_weight_group {
    char label[96];
    ws_weight_scores scores;
} ws_weight_group;

typedef struct ws_weight_groups {
    ws_weight_group *groups; /* those that have plants */
    int count;
} ws_weight_groups;

/* Sizes are six stages with as many plants each. The groups live in `memory`. */
ws_status ws_weight_groups_of(const ws_estimate *estimates, int count, ws_breakdown by,
                              const ws_species *species, ws_region *memory, ws_weight_groups *groups,
                              ws_error *err);

/* The fewest errors that bound nine in ten others. */
enum { WS_FEWEST_CALIBRATION_PLANTS = 9 };

/* A conformal 90% interval from estimates of plants that the model has not seen. Small plants may get a wider
 * one than large ones, or the other way round. */
ws_status ws_weight_interval_fit(const ws_estimate *estimates, int count, ws_weight_interval *interval,
                                 ws_error *err);

/* Least squares for grams = c[0] + c[1] * area + c[2] * area^2. Start with {0}. */
typedef struct ws_quadratic {
    double powers[5], moments[3];
} ws_quadratic;

void ws_quadratic_add(ws_quadratic *fit, double area, double grams);
/* Never below 0. */
double ws_quadratic_at(const ws_quadratic *fit, double area);

#endif
