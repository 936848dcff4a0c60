/* Pool tasks that can fail. */
#ifndef WS_BASE_TASKS_H
#define WS_BASE_TASKS_H

#include "base/pool.h"

typedef ws_status ws_fallible_fn(void *context, int task, int worker, ws_error *err);

/* As ws_pool_run. Reports the failure of the lowest-numbered task, however the threads ran, and skips tasks
 * after one that has failed. */
ws_status ws_tasks_run(ws_pool *pool, int count, ws_fallible_fn *task, void *context, ws_error *err);

#endif
