/* What a product file holds. */
#ifndef WS_VISION_DOSE_PRODUCT_H
#define WS_VISION_DOSE_PRODUCT_H

#include <weedsight/dose.h>

#include "base/memory.h"

enum { WS_MAX_DOSE_ROWS = 256 };

typedef struct ws_dose_row {
    double grams, l_per_ha;
} ws_dose_row;

/* A log-logistic response whose ED50 is ed50_l_per_ha * (grams / ed50_at_grams) ^ ed50_exponent. */
typedef struct ws_dose_curve {
    double slope, ed50_l_per_ha, ed50_at_grams, ed50_exponent, control_percent;
} ws_dose_curve;

typedef struct ws_dose_rule {
    struct ws_dose_rule *next;
    const char *species;
    ws_dose_curve curve;                /* counts only without rows */
    ws_dose_row rows[WS_MAX_DOSE_ROWS]; /* by rising weight, and no rate is lower than the one before */
    int row_count;
} ws_dose_rule;

struct ws_product {
    const char *name;
    double lowest_l_per_ha, highest_l_per_ha, smallest_spot_cm2;
    ws_dose_rule *rules;
    int rule_count;
    ws_region memory;
};

/* NULL if there is none, or no `species`. */
ws_dose_rule *ws_product_rule(const ws_product *product, const char *species);

#endif
