/* The detectors' losses and their gradients. */
#ifndef WS_TRAIN_LOSSES_DETECT_LOSS_H
#define WS_TRAIN_LOSSES_DETECT_LOSS_H

#include "data/sampling/plant_sample.h"
#include "vision/detect/heads.h"

/* What one candidate is to learn. */
typedef struct ws_target_match {
    int target;   /* an index, WS_MATCH_NONE or WS_MATCH_IGNORED */
    float weight; /* the score that it should give, from 0 to 1 */
    float iou;
} ws_target_match;

enum { WS_MATCH_NONE = -1, WS_MATCH_IGNORED = -2 };

/* One square image of a batch. */
typedef struct ws_detect_image_loss {
    const ws_heads *heads;
    int species, size;
    ws_box_targets targets;
    float stem_weight;
    const float *outputs[WS_HEAD_OUTPUTS];
    float *gradients[WS_HEAD_OUTPUTS];
    ws_target_match *matches; /* ws_heads_capacity of them */
} ws_detect_image_loss;

/* For each kind of head, the first fills in the matches and returns their weight. The second takes those as
 * given, returns the loss times `scale`, and writes that one's gradient. */
double ws_cells_match(const ws_detect_image_loss *image);
double ws_cells_loss(const ws_detect_image_loss *image, float scale);
double ws_anchors_match(const ws_detect_image_loss *image);
double ws_anchors_loss(const ws_detect_image_loss *image, float scale);

/* 1 - CIoU (Zheng et al., 2020), and its gradient by the left, top, right and bottom edge of `box`. */
float ws_ciou_loss(ws_box box, ws_box truth, float gradient[4]);

/* Binary cross-entropy of a logit, with one exponential. Sets *gradient to its derivative times `scale`. */
static inline float ws_entropy_loss(float logit, float target, float scale, float *gradient)
{
    const float small = expf(-fabsf(logit));
    *gradient = scale * ((logit >= 0 ? 1 : small) / (1 + small) - target);
    /* Nearly all cells are sure, and there the series is as good as the logarithm. */
    const float rest = small < 0.02F ? small * (1 - small / 2) : logf(1 + small);
    return (logit > 0 ? logit : 0) - logit * target + rest;
}

/* The cells of a grid whose centres lie in a box: from `first` up to `end`, as {column, row}. */
typedef struct ws_cell_span {
    int first[2], end[2];
} ws_cell_span;

ws_cell_span ws_cells_within(ws_box box, int stride, int cells);
/* Sets a grid's matches to none, but for those that an ignored target covers. */
void ws_matches_clear(const ws_box_targets *targets, int stride, int cells, ws_target_match *matches);

#endif
