/* A detector's scores, from its matches with the labels. AP is COCO's, as pycocotools computes it. */
#ifndef WS_EVAL_DETECT_METRICS_H
#define WS_EVAL_DETECT_METRICS_H

#include <weedsight/eval.h>

#include "eval/detect_match.h"

/* Shares are percentages, and NaN where there is nothing to divide by. */
typedef struct ws_kind_scores {
    int plants; /* that are labelled, without crowds */
    double ap50, ap50_95;
    double precision, recall; /* at the least score in use and an IoU of 0.5 */
} ws_kind_scores;

typedef struct ws_stem_errors {
    double median_px, p90_px;
} ws_stem_errors;

typedef struct ws_detect_scores {
    ws_box_plant_counts plants;
    double weeds_found, crops_harmed; /* their shares */
    ws_interval weeds_found_interval, crops_harmed_interval;
    double map50, map50_95; /* means over the species that have plants */
    ws_interval map50_interval;
    ws_kind_scores species[WS_MAX_SPECIES];
    ws_kind_scores roles[WS_ROLE_COUNT]; /* all crops, and all weeds, taken as one class */
    /* The rest is of the detections with the least score in use. */
    double mean_iou;             /* of those that match a plant of their species */
    double crop_as_weed;         /* of the crop plants, that a weed's box matches */
    int stems;                   /* labelled ones, whose plant a box of its role matches */
    ws_stem_errors stem, centre; /* the second takes the box's centre for the stem */
    double min_score;
    double best_min_score; /* that would give the best mean F1 of crop and weeds */
    int images;
} ws_detect_scores;

/* `labels` and `matched` have one entry for each image. The intervals take most of the time, and are NaN
 * unless they are asked for. */
ws_status ws_detect_scores_of(const ws_match_setup *setup, const ws_annotated_image *const *labels,
                              const ws_image_matches *matched, int images, bool interval,
                              ws_detect_scores *scores, ws_error *err);

#endif
