/* How far two models give the same masks. */
#ifndef WS_EVAL_AGREEMENT_H
#define WS_EVAL_AGREEMENT_H

#include "base/progress.h"
#include "data/sampling/slices.h"
#include "eval/metrics.h"

typedef struct ws_agreement {
    /* Of the second model, with the first one's masks as labels. Without a comparison, it has no images. */
    ws_scores scores;
    ws_slice slice;
} ws_agreement;

/* Compares them on the images set aside or, where there are none, on those that are trained on. */
ws_status ws_agreement_of(const ws_model *first, const ws_model *second, const ws_slices *data, ws_pool *pool,
                          const ws_progress *progress, ws_agreement *agreement, ws_error *err);

#endif
