/* Worker threads that share out numbered tasks. */
#ifndef WS_BASE_POOL_H
#define WS_BASE_POOL_H

#include "base/error.h"

enum { WS_MAX_THREADS = 256 };

/* Wherever a pool is taken, NULL means the calling thread alone. */
typedef struct ws_pool ws_pool;

/* `worker` is below ws_pool_threads() and is held by one task at a time: use it to pick scratch memory.
 * Which worker gets which task varies, so results must not depend on it. */
typedef void ws_task_fn(void *context, int task, int worker);

/* `threads` counts the caller; 0 means one per core. */
ws_status ws_pool_create(int threads, ws_pool **pool, ws_error *err);
void ws_pool_free(ws_pool *pool);
WS_DEFINE_RELEASE_AT(ws_pool, ws_pool_free)
int ws_pool_threads(const ws_pool *pool);

/* Runs tasks 0 to count - 1 and returns when all are done. Allocates nothing. One caller at a time, and not
 * from inside a task. Each thread starts on its own run of neighbouring tasks and then helps the others. */
void ws_pool_run(ws_pool *pool, int count, ws_task_fn *task, void *context);

#endif
