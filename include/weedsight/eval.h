/* How well a model segments, detects or weighs, on labelled images. */
#ifndef WEEDSIGHT_EVAL_H
#define WEEDSIGHT_EVAL_H

#include <weedsight/segment.h>
#include <weedsight/stop.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WS_WEED_SIZES = 5 };

/* All the weeds of the labels, however small, and those found. */
typedef struct ws_weed_size {
    uint64_t min_pixels; /* at the label's own size; up to the next size's least */
    uint64_t weeds, found;
} ws_weed_size;

/* The middle 95% of a score over 1,000 seeded resamples of the images. NaN with fewer than two images. For a
 * share of plants it is at least as wide as Wilson's interval for their number, and needs only one image. */
typedef struct ws_interval {
    double low, high;
} ws_interval;

/* Shares are percentages, pooled over all labelled pixels at the labels' own size. One with nothing to divide
 * by, such as the recall where there are no weeds, is NaN. An unsure pixel is a miss for its true class. */
typedef struct ws_scores {
    /* A true plant is a connected region of one class in the label, of at least 0.03% of the picture. A weed
     * is found if a quarter of it is treated, and a crop plant is harmed if over 5% of it is. */
    double weeds_found, crops_harmed;
    uint64_t true_plants[WS_CLASS_COUNT], hit_plants[WS_CLASS_COUNT]; /* the counts behind those, by label */
    double plant_iou;                                                 /* any plant, against soil */
    double iou[WS_CLASS_COUNT];
    double miou; /* the mean of those that are not NaN */
    double weed_recall, weed_precision;
    double crop_as_weed; /* of the crop's area */
    /* 100 less the mean Dice coefficient over images and classes; a class in neither mask counts as 100. */
    double dice_error;
    struct {
        ws_interval weeds_found, crops_harmed, plant_iou;
        ws_interval miou, weed_recall, weed_precision, crop_as_weed;
    } intervals;
    double weed_threshold;                              /* that applied; 0 for the most likely class */
    uint64_t confusion[WS_CLASS_COUNT][WS_CLASS_COUNT]; /* pixels, by [label][answer] */
    uint64_t unsure[WS_CLASS_COUNT];                    /* the other pixels, by label */
    ws_weed_size weeds[WS_WEED_SIZES];
    int images;     /* that have a labelled pixel */
    int unfamiliar; /* images that the model did not recognise */
    bool synthetic; /* some were generated, so the scores say nothing about a real field */
} ws_scores;

/* Scores `model` on DATA/val, or on DATA itself where that holds images/ and masks/. Each image is segmented
 * as by ws_segment_file. `options` may be NULL. */
ws_status ws_evaluate(const ws_model *model, const char *data, const ws_segment_options *options,
                      ws_scores *scores, ws_error *err);

/* What the boxes that are treated do to the labelled plants. A weed is found if one of them matches
 * it. A crop plant is harmed if one covers most of its box, or lies mostly in it and matches no weed. */
typedef struct ws_box_plant_counts {
    int weeds, weeds_found, crops, crops_harmed;
} ws_box_plant_counts;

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
    ws_kind_scores species[WS_MAX_SPECIES]; /* the model's, and then any that only the labels have */
    ws_kind_scores roles[WS_ROLE_COUNT];    /* all crops, and all weeds, taken as one class */
    /* The rest is of the detections with the least score in use. */
    double mean_iou;             /* of those that match a plant of their species */
    double crop_as_weed;         /* of the crop plants, that a weed's box matches */
    int stems;                   /* labelled ones, whose plant a box of its role matches */
    ws_stem_errors stem, centre; /* the second takes the box's centre for the stem */
    double min_score;
    double best_min_score; /* that would give the best mean F1 of crop and weeds */
    int images;
} ws_detect_scores;

/* Percentages, but for r2. What has nothing to divide by is NaN. */
typedef struct ws_weight_scores {
    int plants;
    double rmse_g, r2, mape;
    double bias;     /* the mean relative error */
    double coverage; /* of the true weights by the intervals */
} ws_weight_scores;

typedef struct ws_weighing_scores {
    ws_weight_scores weighed;
    int missed;                         /* plants that the detector did not find */
    int not_weighed[WS_WEIGH_OUTCOMES]; /* the others that were left out, by the cause */
    bool synthetic;
} ws_weighing_scores;

/* Zeros are the defaults. A setting that is not for the model's task is refused. */
typedef struct ws_eval_options {
    int threads;                         /* 0 for one per core */
    double mm_per_pixel, weed_threshold; /* as in ws_segment_options */
    double min_score;                    /* as in ws_detect_options */
    const ws_model *detector; /* for a weight model: gives the boxes and species, in place of the labels */
    const ws_stop *stop;
} ws_eval_options;

/* What `weedsight eval` reports for each kind of model. `data` is as above, and `options` may be NULL. */
ws_status ws_evaluate_masks(const ws_model *model, const char *data, const ws_eval_options *options,
                            ws_scores *scores, ws_error *err);
ws_status ws_evaluate_boxes(const ws_model *model, const char *data, const ws_eval_options *options,
                            ws_detect_scores *scores, ws_error *err);
ws_status ws_evaluate_weights(const ws_model *model, const char *data, const ws_eval_options *options,
                              ws_weighing_scores *scores, ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
