/* Pool tasks that can fail, and long work that can be followed and stopped. */
#ifndef WS_BASE_TASKS_H
#define WS_BASE_TASKS_H

#include <stdint.h>

#include "base/pool.h"
#include "base/progress.h"

typedef ws_status ws_fallible_fn(void *context, int task, int worker, ws_error *err);

/* As ws_pool_run. Reports the failure of the lowest-numbered task, however the threads ran, and skips tasks
 * after one that has failed. */
ws_status ws_tasks_run(ws_pool *pool, int count, ws_fallible_fn *task, void *context, ws_error *err);

/* Start with {0}. */
typedef struct ws_job {
    ws_pool *pool;
    ws_progress progress;
} ws_job;

/* Shows "DONE DOING", and fails once the job is to stop. `total` is 0 where it is not known. */
ws_status ws_job_step(const ws_job *job, const char *doing, int64_t done, int64_t total, ws_error *err);
/* ws_tasks_run, with such a step before each task. */
ws_status ws_job_run(const ws_job *job, const char *doing, int count, ws_fallible_fn *task, void *context,
                     ws_error *err);

#endif
