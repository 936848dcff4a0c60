/* The training loop. A task gives it samples, a loss and a score; it owns the schedule, the optimiser, the
 * choice of the best weights and the checkpoints. */
#ifndef WS_TRAIN_LOOP_LOOP_H
#define WS_TRAIN_LOOP_LOOP_H

#include "base/progress.h"
#include "base/random.h"
#include "eval/history.h"
#include "runtime/session.h"
#include "train/loop/optimizer.h"

typedef struct ws_task {
    void *context;
    /* The loss reads its outputs. Its constants are trained in place, and end as the best that were scored.
     */
    ws_graph *graph;
    ws_shape input;       /* of a whole batch */
    uint32_t fingerprint; /* of the data, and of whatever else a checkpoint must share with this run */
    /* If not NULL, called before the samples of each step, which counts from 0. A resumed run starts at a
     * later one. */
    ws_status (*prepare)(void *context, int step, ws_error *err);
    /* Writes one image of the batch, and keeps its targets. Called from the pool's threads. */
    void (*sample)(void *context, int image, ws_random *random, float *input);
    /* Returns the loss of the session's outputs, and writes its gradient. */
    double (*loss)(void *context, ws_session *session);
    /* Where that is ws_segmentation_loss, its areas for the whole batch and its weights, so that a GPU can
     * work it out without the host. Otherwise NULL. */
    const float *areas, *class_weights;
    /* Scores the present weights: higher is better. If NULL, the last weights are kept. */
    ws_status (*score)(void *context, double *score, ws_error *err);
    int score_steps; /* about how many steps one scoring costs */
} ws_task;

typedef struct ws_schedule {
    /* Training ends at whichever comes first; 0 is no limit. With `seconds` the learning rate follows the
     * clock, so the result does not repeat exactly. */
    int steps;
    double seconds;
    ws_optimizer_kind optimizer;
    double rate, weight_decay;
    uint64_t seed;
    bool bf16;
    const char *checkpoint; /* the file to resume from and save to, or NULL. The caller removes it. */
    double checkpoint_every_s;
} ws_schedule;

/* Steps allocate nothing, outside `prepare`. A stop request saves a checkpoint and gives WS_ERR_INTERRUPTED.
 */
ws_status ws_train(const ws_task *task, const ws_schedule *schedule, ws_pool *pool,
                   const ws_progress *progress, ws_history *history, ws_error *err);

/* Makes `view` a graph to train `model` through: it borrows the constants, marks the weights trainable and
 * leaves off a final Softmax. The caller frees it, on failure too. */
ws_status ws_training_view(const ws_graph *model, ws_graph *view, ws_error *err);

#endif
