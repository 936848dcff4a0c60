/* A plant, and what is to be done with it. Segmenting, detecting, weighing and the controller all use this
 * type, and reach its verdict by the same rule. */
#ifndef WEEDSIGHT_PLANT_H
#define WEEDSIGHT_PLANT_H

#include <weedsight/dose.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In pixels of the upright picture, whose top left pixel spans 0 to 1. */
typedef struct ws_box {
    float left, top, right, bottom;
} ws_box;

/* Only WS_TREAT lets a tool act. */
typedef enum ws_verdict {
    WS_UNSURE, /* it looks more like weed than crop, but not by enough to risk it */
    WS_SPARE,  /* it is crop */
    WS_TREAT,  /* it is a weed */
    WS_VERDICT_COUNT
} ws_verdict;

/* "unsure", "spare" or "treat". */
const char *ws_verdict_name(ws_verdict verdict);

typedef enum ws_weigh_outcome {
    WS_WEIGHED,
    WS_WEIGH_UNKNOWN_SPECIES,   /* no model was trained on it */
    WS_WEIGH_NO_DEPTH,          /* too little of the plant was measured */
    WS_WEIGH_IMPLAUSIBLE_DEPTH, /* the ground is under half or over twice as far as in training */
    WS_WEIGH_BAD_BOX,           /* empty, outside the picture, or far larger than any plant in training */
    WS_WEIGH_CUT_OFF,           /* the box touches the picture's edge, so some of the plant may be unseen */
    WS_WEIGH_UNFAMILIAR,        /* the picture is not of the kind that the model knows, or shows no leaf */
    WS_WEIGH_OUTCOMES
} ws_weigh_outcome;

/* The grams are 0 unless the plant was weighed. */
typedef struct ws_weight {
    ws_weigh_outcome outcome;
    double grams;
    double low_grams, high_grams; /* a 90% interval, for plants like those in training */
    /* The ground under the box. Without usable depth it is taken to be as far as any in training; 0 if that
     * or the lens is unknown. */
    double box_m2;
} ws_weight;

/* What was not measured is 0 or NULL. */
typedef struct ws_plant {
    ws_box box;
    float x, y;       /* its stem where a detector knows that, or else a point on it near its middle */
    float area_px;    /* of its leaves; for a detector's plant, of its box */
    float area_cm2;   /* the same, where the ground scale is known */
    float crop, weed; /* the model's evidence for each, from 0 to 1 */
    ws_verdict verdict;
    const char *species; /* belongs to the model, or to the labels that named it */
    ws_weight weight;
    ws_dose dose;
} ws_plant;

/* How likely it is a weed and not crop, from 0 to 1: what the verdict rests on. */
double ws_weed_probability(const ws_plant *plant);

/* A plant's place in whole pixels, as plants.csv has it. `x` and `y` are the column and row of a pixel. */
typedef struct ws_plant_pixels {
    long x, y, area_px;
    long left, top, width, height;
} ws_plant_pixels;

ws_plant_pixels ws_plant_in_pixels(const ws_plant *plant);

#ifdef __cplusplus
}
#endif

#endif
