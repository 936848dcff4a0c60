/* How well a model segments labelled images. */
#ifndef WEEDSIGHT_EVAL_H
#define WEEDSIGHT_EVAL_H

#include <weedsight/segment.h>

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

#ifdef __cplusplus
}
#endif

#endif
