/* Comparing detections with their labels. AP is COCO's, as pycocotools computes it. */
#ifndef WS_EVAL_DETECT_METRICS_H
#define WS_EVAL_DETECT_METRICS_H

#include <weedsight/detect.h>
#include <weedsight/eval.h>

#include "data/formats/annotations.h"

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

/* What became of one image's detections. Start with {0}, and free `verdicts`. */
typedef struct ws_judged {
    struct ws_box_match *verdicts;
    int count;
    int missed, false_alarms; /* by role, at the least score in use */
} ws_judged;

typedef struct ws_judging {
    const ws_model_info *info; /* lists the model's species and then any others of the labels */
    const int *species_of;     /* by the labels' category */
    double min_score;
} ws_judging;

/* `found` goes down to WS_LEAST_SCORE. */
ws_status ws_judge_image(const ws_judging *judging, const ws_annotated_image *labels,
                         const ws_detections *found, ws_judged *judged, ws_error *err);

/* `labels` and `judged` have one entry for each image. The interval takes most of the time, and is NaN unless
 * it is asked for. */
ws_status ws_detect_scores_of(const ws_judging *judging, const ws_annotated_image *const *labels,
                              const ws_judged *judged, int images, bool interval, ws_detect_scores *scores,
                              ws_error *err);

/* What the two above share. Detections are judged in groups: each species, then each role, and last the weeds
 * against the crop's labels. */
enum { WS_IOU_LEVELS = 10 }; /* 0.5 to 0.95 */

typedef struct ws_box_match {
    float score;
    int group, image, rank;              /* the rank is within its image and group */
    uint16_t hits, excused;              /* by level: it found a plant, or lies on a crowd */
    float iou, stem_error, centre_error; /* at the first level; the errors are NaN without a stem */
} ws_box_match;

/* As in COCO, only so many of a group in an image count for AP. */
enum { WS_RANKED_PER_IMAGE = 100 };

static inline int ws_role_group(const ws_judging *judging, ws_role role)
{
    return judging->info->species_count + (int)role;
}

static inline int ws_damage_group(const ws_judging *judging)
{
    return ws_role_group(judging, WS_ROLE_COUNT);
}

bool ws_label_in_group(const ws_judging *judging, const ws_annotation *label, int group);

#endif
