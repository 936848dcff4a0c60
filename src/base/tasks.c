#include "base/tasks.h"

#include <stdatomic.h>

#include "base/thread.h"

typedef struct task_batch {
    const ws_job *job;
    const char *doing;
    int count;
    atomic_int begun;
    ws_fallible_fn *task;
    void *context;
    pthread_mutex_t lock; /* over `error` and writes to `first_failed` */
    atomic_int first_failed;
    ws_error error;
} task_batch;

ws_status ws_job_step(const ws_job *job, const char *doing, int64_t done, int64_t total, ws_error *err)
{
    if (ws_progress_stopped(&job->progress))
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped on request");
    ws_progress_show(&job->progress, total > 0 ? (double)done / (double)total : -1, "%lld %s",
                     (long long)done, doing);
    return WS_OK;
}

static void run_task(void *context, int task, int worker)
{
    task_batch *work = context;
    /* Only the caller's own thread shows progress. */
    const ws_job *job = worker == 0 ? work->job : &(ws_job){.progress.stop = work->job->progress.stop};
    ws_error error;
    if (task > work->first_failed ||
        (ws_job_step(job, work->doing, work->begun++, work->count, &error) == WS_OK &&
         work->task(work->context, task, worker, &error) == WS_OK))
        return;
    WS_LOCKED(&work->lock);
    if (task < work->first_failed) {
        work->first_failed = task;
        work->error = error;
    }
}

ws_status ws_job_run(const ws_job *job, const char *doing, int count, ws_fallible_fn *task, void *context,
                     ws_error *err)
{
    task_batch work = {job, doing, count, 0, task, context, PTHREAD_MUTEX_INITIALIZER, count, {WS_OK, ""}};
    ws_pool_run(job->pool, count, run_task, &work);
    pthread_mutex_destroy(&work.lock);
    if (err && work.error.status != WS_OK)
        *err = work.error;
    return work.error.status;
}

ws_status ws_tasks_run(ws_pool *pool, int count, ws_fallible_fn *task, void *context, ws_error *err)
{
    return ws_job_run(&(ws_job){.pool = pool}, "", count, task, context, err);
}
