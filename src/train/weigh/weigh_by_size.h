/* Fitting weight to a plant's size, and testing that fit by cross-validation. */
#ifndef WS_TRAIN_WEIGH_WEIGH_BY_SIZE_H
#define WS_TRAIN_WEIGH_WEIGH_BY_SIZE_H

#include "eval/weigh_eval.h"

enum { WS_MAX_FOLDS = 20 };

typedef struct ws_size_model {
    ws_weigh_spec spec;
    ws_model_info info;
    ws_estimate *estimates; /* of each plant, in their order, by a fit that has not seen it */
} ws_size_model;

/* `plants` are usable, and go from light to heavy. Start `model` with the spec's scale and range of depth,
 * and with all species of their set, of which it keeps those that have a plant. What it points to lives in
 * `memory`. */
ws_status ws_size_model_fit(const ws_specimen *const *plants, int count, const ws_canopy *canopy,
                            ws_region *memory, ws_size_model *model, ws_error *err);

#endif
