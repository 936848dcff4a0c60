/* Training steps on a GPU. Weights, gradients and moments stay on the card, and a step is one replay of a
 * CUDA graph, during which the host draws the next samples. */
#ifndef WS_TRAIN_LOOP_GPU_TRAINER_H
#define WS_TRAIN_LOOP_GPU_TRAINER_H

#include "runtime/session.h"
#include "train/loop/optimizer.h"

struct ws_task;
typedef struct ws_trainer ws_trainer;

/* The host's copies. Each has `count` floats: the optimiser's parameters, one after the other. */
typedef struct ws_trainer_state {
    float *values, *mean, *square;
    size_t count;
} ws_trainer_state;

/* For a session that is on the GPU. Starts from `state`, and borrows that, the session, the task and the
 * optimiser. The caller frees it, on failure too. */
ws_status ws_trainer_create(ws_session *session, const struct ws_task *task, const ws_optimizer *optimizer,
                            ws_trainer_state state, ws_trainer **trainer, ws_error *err);
void ws_trainer_free(ws_trainer *trainer);

/* Starts a step on the samples in the session's input, which may then be overwritten. The outcome of the step
 * before last must have been taken. */
void ws_trainer_step(ws_trainer *trainer, int step, double rate);
/* Waits for a step. The loss is not finite if its gradient was not, and then no weight has changed. */
ws_status ws_trainer_outcome(ws_trainer *trainer, int step, double *loss, ws_error *err);
/* Brings `state` up to date. */
ws_status ws_trainer_fetch(ws_trainer *trainer, ws_error *err);

#endif
