/* Long work on a data set, which can be watched and stopped. */
#ifndef WS_BASE_JOB_H
#define WS_BASE_JOB_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/tasks.h"

/* Any field may be NULL. */
typedef struct ws_job {
    ws_pool *pool;
    const atomic_bool *stop;
    /* Called from one thread at a time. `total` is 0 where it is not known. */
    void (*progress)(const char *doing, int64_t done, int64_t total);
} ws_job;

/* Reports progress, and fails once the job is to stop. */
ws_status ws_job_step(const ws_job *job, const char *doing, int64_t done, int64_t total, ws_error *err);
/* ws_tasks_run, with such a step before each task. */
ws_status ws_job_run(const ws_job *job, const char *doing, int count, ws_fallible_fn *task, void *context,
                     ws_error *err);

#endif
