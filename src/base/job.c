#include "base/job.h"

#include <stddef.h>

ws_status ws_job_step(const ws_job *job, const char *doing, int64_t done, int64_t total, ws_error *err)
{
    if (job->stop && *job->stop)
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped on request");
    if (job->progress)
        job->progress(doing, done, total);
    return WS_OK;
}

typedef struct watched {
    const ws_job *job;
    const char *doing;
    int count;
    atomic_int begun;
    ws_fallible_fn *task;
    void *context;
} watched;

static ws_status run_watched(void *context, int task, int worker, ws_error *err)
{
    watched *w = context;
    const ws_job job = {.stop = w->job->stop, .progress = worker == 0 ? w->job->progress : NULL};
    WS_TRY(ws_job_step(&job, w->doing, atomic_fetch_add(&w->begun, 1), w->count, err));
    return w->task(w->context, task, worker, err);
}

ws_status ws_job_run(const ws_job *job, const char *doing, int count, ws_fallible_fn *task, void *context,
                     ws_error *err)
{
    watched w = {.job = job, .doing = doing, .count = count, .task = task, .context = context};
    return ws_tasks_run(job->pool, count, run_watched, &w, err);
}
