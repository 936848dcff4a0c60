/* The segmentation loss and its gradient: weighted cross-entropy plus Dice, against soft targets. */
#ifndef WS_TRAIN_LOSS_H
#define WS_TRAIN_LOSS_H

#include <weedsight/segment.h>

#include "runtime/session.h"

/* One image of a batch. All arrays are [WS_CLASS_COUNT, cells]. */
typedef struct ws_loss_image {
    const float *logits;
    /* The share of each cell that belongs to each class. What is missing from 1 is unlabelled and has no
     * weight. */
    const float *areas;
    float *gradient;
    /* Scratch: this image's terms of the batch's sums. */
    struct ws_loss_sums {
        double entropy, weight, overlap[WS_CLASS_COUNT], size[WS_CLASS_COUNT];
    } sums;
} ws_loss_image;

static inline ws_loss_image ws_loss_image_of(ws_session *session, int image, const float *areas)
{
    return (ws_loss_image){.logits = ws_session_output(session, 0, image),
                           .areas = areas,
                           .gradient = ws_session_output_gradient(session, 0, image)};
}

/* With p the softmax of a cell's logits, a its areas, m = sum(a) and t = a / m:
 *   cross-entropy = sum over cells of w * -(t . log p) / (sum of w + 1), where w = class_weights . a
 *   Dice          = mean over classes of 1 - (2 * sum(m p t) + 1) / (sum(m p^2) + sum(m t^2) + 1)
 * The sums run over the whole batch. Both terms are least at p = t, so outlines stay where they were
 * labelled. Returns their sum and writes each image's gradient. The result does not depend on the pool. */
double ws_segmentation_loss(ws_loss_image *images, int count, int cells,
                            const float class_weights[WS_CLASS_COUNT], ws_pool *pool);

#endif
