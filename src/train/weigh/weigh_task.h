/* Weighing, as a task for the training loop. */
#ifndef WS_TRAIN_WEIGH_WEIGH_TASK_H
#define WS_TRAIN_WEIGH_WEIGH_TASK_H

#include "data/sampling/canopy.h"
#include "data/sampling/specimens.h"
#include "train/loop/loop.h"

typedef enum ws_weigh_loss {
    WS_LOSS_RELATIVE, /* the size of the log ratio, so that every plant counts alike */
    WS_LOSS_MSE,
    WS_LOSS_MIXED /* their sum */
} ws_weigh_loss;

/* All is borrowed. */
typedef struct ws_weigh_setup {
    const ws_graph *model; /* its constants are trained in place */
    const ws_weigh_spec *spec;
    const ws_specimen *const *plants; /* the lightest first */
    int count;
    const ws_canopy *canopy;
    int batch;
    unsigned augment; /* ws_augment_part values, or-ed */
    ws_weigh_loss loss;
} ws_weigh_setup;

/* Keeps the last weights: choosing among them by held-out plants would make the intervals too narrow. */
ws_status ws_weigh_fit(const ws_weigh_setup *setup, const ws_schedule *schedule, ws_pool *pool,
                       const ws_progress *progress, ws_history *history, ws_error *err);

/* The loss of one estimate, and its derivative. `typical_g` is the unit of the squared error. */
double ws_weigh_loss_of(ws_weigh_loss loss, double grams, double true_grams, double typical_g, double *slope);

#endif
