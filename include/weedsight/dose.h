/* From a weed's species and weight to a dose of herbicide. The rates are the user's: docs/reference/dosing.md
 * describes the product file. Weedsight gives no agronomic advice. */
#ifndef WEEDSIGHT_DOSE_H
#define WEEDSIGHT_DOSE_H

#include <stdbool.h>
#include <stdint.h>

#include <weedsight/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Never changes once loaded, so threads may share it. */
typedef struct ws_product ws_product;

ws_status ws_product_load(const char *path, ws_product **product, ws_error *err);
void ws_product_free(ws_product *product);

const char *ws_product_name(const ws_product *product);
/* The label's highest rate, which is also the uniform rate that savings are measured against. */
double ws_product_full_l_per_ha(const ws_product *product);
/* Whether the file has a table or curve for `species`. Letter case, and spaces against _ or -, do not count.
 */
bool ws_product_covers(const ws_product *product, const char *species);

/* Zeros are safe: a plant gets no dose unless it is said to be a weed, and no less than the full rate unless
 * it has a weight. */
typedef struct ws_dose_plant {
    bool weed;
    const char *species; /* NULL if unknown */
    bool has_depth;      /* usable depth, or a model that needs none */
    double grams;        /* the estimate; 0 if the plant was not weighed */
    double upper_grams;  /* the upper end of its interval, which decides the dose */
    double area_m2;      /* the ground that is sprayed for it, such as its box; 0 if unknown */
    bool may_be_crop;    /* it is said to be a weed, but spraying it may hit the crop */
} ws_dose_plant;

typedef enum ws_dose_basis {
    WS_DOSE_CROP, /* no dose */
    WS_DOSE_BY_WEIGHT,
    WS_DOSE_LOWEST_RATE,  /* by weight, raised to the label's lowest rate */
    WS_DOSE_HIGHEST_RATE, /* by weight, cut to the label's highest rate or heavier than the table goes */
    /* These three get the full label rate and are flagged. */
    WS_DOSE_UNKNOWN_SPECIES,
    WS_DOSE_NO_DEPTH,
    WS_DOSE_NOT_WEIGHED,
    WS_DOSE_MAY_BE_CROP /* no dose */
} ws_dose_basis;

/* "crop", "by_weight", "lowest_rate", "highest_rate", "unknown_species", "no_depth", "not_weighed" or
 * "may_be_crop". */
const char *ws_dose_basis_name(ws_dose_basis basis);

typedef struct ws_dose {
    double l_per_ha;
    double microlitres; /* that rate on `area_m2` */
    double area_m2;     /* the plant's, or the product file's smallest spot if that is larger */
    ws_dose_basis basis;
    bool flagged;
} ws_dose;

/* Allocates nothing and cannot fail. */
ws_dose ws_dose_for(const ws_product *product, const ws_dose_plant *plant);

typedef struct ws_species_total {
    char *species; /* "unknown" for plants without one */
    bool weed;
    int64_t plants, weighed, flagged;
    int64_t spared;            /* weeds that got no dose, since they may be crop */
    double grams, microlitres; /* `grams` sums the weighed plants only */
    double sprayed_m2;
} ws_species_total;

/* Totals over a picture or a pass. Start with {0}, and add to `ground_m2` the ground that was looked at. */
typedef struct ws_dose_tally {
    double ground_m2;
    ws_species_total *species; /* in the order of first appearance */
    int species_count;
} ws_dose_tally;

/* `dose` may be NULL, to count and weigh plants without a product. */
ws_status ws_dose_tally_add(ws_dose_tally *tally, const ws_dose_plant *plant, const ws_dose *dose,
                            ws_error *err);
void ws_dose_tally_free(ws_dose_tally *tally);

typedef struct ws_dose_summary {
    int64_t weeds, flagged, spared;
    double microlitres;
    double uniform_microlitres; /* the full rate on all the ground */
    double saving_percent;      /* against that; NaN without ground */
    /* Against the full rate on the same spots, so what weighing adds to spot spraying; NaN without spots. */
    double saving_on_spots_percent;
} ws_dose_summary;

ws_dose_summary ws_dose_summarise(const ws_product *product, const ws_dose_tally *tally);

/* Both are NaN without ground. */
double ws_plants_per_m2(const ws_dose_tally *tally, int species);
double ws_grams_per_m2(const ws_dose_tally *tally, int species);

#ifdef __cplusplus
}
#endif

#endif
