/* Stands in for the trainer in a build without CUDA, where no session is ever on a GPU. */
#include "train/loop/gpu_trainer.h"

#include "runtime/cuda.h"
#include "train/loop/loop.h"

ws_status ws_trainer_create(ws_session *session, const ws_task *task, const ws_optimizer *optimizer,
                            ws_trainer_state state, ws_trainer **trainer, ws_error *err)
{
    (void)session, (void)task, (void)optimizer, (void)state;
    *trainer = NULL;
    return ws_cuda_find(err);
}

void ws_trainer_free(ws_trainer *trainer)
{
    (void)trainer;
}

void ws_trainer_step(ws_trainer *trainer, int step, double rate)
{
    (void)trainer, (void)step, (void)rate;
}

ws_status ws_trainer_outcome(ws_trainer *trainer, int step, double *loss, ws_error *err)
{
    (void)step;
    *loss = 0;
    return ws_trainer_fetch(trainer, err);
}

ws_status ws_trainer_fetch(ws_trainer *trainer, ws_error *err)
{
    (void)trainer;
    return ws_cuda_find(err);
}
