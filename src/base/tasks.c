#include "base/tasks.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct task_batch {
    ws_fallible_fn *task;
    void *context;
    pthread_mutex_t lock; /* over `error` and writes to `first_failed` */
    atomic_int first_failed;
    ws_error error;
} task_batch;

static void run_task(void *context, int task, int worker)
{
    task_batch *work = context;
    ws_error error;
    if (task > work->first_failed || work->task(work->context, task, worker, &error) == WS_OK)
        return;
    pthread_mutex_lock(&work->lock);
    if (task < work->first_failed) {
        work->first_failed = task;
        work->error = error;
    }
    pthread_mutex_unlock(&work->lock);
}

ws_status ws_tasks_run(ws_pool *pool, int count, ws_fallible_fn *task, void *context, ws_error *err)
{
    task_batch work = {task, context, PTHREAD_MUTEX_INITIALIZER, count, {WS_OK, ""}};
    ws_pool_run(pool, count, run_task, &work);
    pthread_mutex_destroy(&work.lock);
    if (err && work.error.status != WS_OK)
        *err = work.error;
    return work.error.status;
}
