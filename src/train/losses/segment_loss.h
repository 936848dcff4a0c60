/* The segmentation loss and its gradient: weighted cross-entropy, Dice and a term for crop against weed, on
 * soft targets. */
#ifndef WS_TRAIN_LOSSES_SEGMENT_LOSS_H
#define WS_TRAIN_LOSSES_SEGMENT_LOSS_H

#include "runtime/session.h"
#include "train/losses/segment_loss_cell.h"

/* One image of a batch. All arrays are [WS_CLASS_COUNT, cells]. */
typedef struct ws_loss_image {
    const float *logits;
    /* The share of each cell that belongs to each class. What is missing from 1 is unlabelled and has no
     * weight. */
    const float *areas;
    float *gradient;
    double sums[WS_LOSS_SUMS]; /* scratch */
} ws_loss_image;

static inline ws_loss_image ws_loss_image_of(ws_session *session, int output, int image, const float *areas)
{
    return (ws_loss_image){.logits = ws_session_output(session, output, image),
                           .areas = areas,
                           .gradient = ws_session_output_gradient(session, output, image)};
}

/* With p the softmax of a cell's logits, a its areas, m = sum(a) and t = a / m:
 *   cross-entropy = sum over cells of w * -(t . log p) / (sum of w + 1), where w = class_weights . a
 *   Dice          = mean over classes of 1 - (2 * sum(m p t) + 1) / (sum(m p^2) + sum(m t^2) + 1)
 *   kind          = mean over images of -sum(a_crop log(1 - q) + a_weed log q) / (sum(a_crop + a_weed) +
 * cells / 20), where q = p_weed / (p_crop + p_weed) The first two sum over the whole batch, and mostly teach
 * outlines. The third keeps the harder question, which plant this is, from being drowned out by them, and
 * counts an image of seedlings as much as a closed canopy. All terms are least at p = t, so outlines stay
 * where they were labelled. Returns their sum and writes each image's gradient. The result does not depend on
 * the pool. */
double ws_segmentation_loss(ws_loss_image *images, int count, int cells,
                            const float class_weights[WS_CLASS_COUNT], ws_pool *pool);

#endif
