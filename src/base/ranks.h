/* The processes of one job under mpirun or srun. They run the same command and see the same files. Rank 0
 * leads: it works like the others, and also hands out the tasks and writes what all of them share.
 *
 * Every rank makes the same calls in the same order. Each call begins by comparing statuses, so a rank may
 * fail and return at any point: the others' next call then fails with its error, and nobody waits for ever.
 * Wherever ranks are taken, NULL means a process on its own. */
#ifndef WS_BASE_RANKS_H
#define WS_BASE_RANKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct ws_rank_tasks {
    int tasks;
    void *context;
    /* On the calling thread of whichever rank is free. After a failure no more tasks are handed out. */
    ws_status (*work)(void *context, int task, ws_error *err);
    /* On the leader, for each post, in the order of that rank's posts. One call at a time, from any thread,
     * and perhaps during `work`. `bytes` is aligned for any type. */
    ws_status (*receive)(void *context, const void *bytes, size_t size, ws_error *err);
} ws_rank_tasks;

/* The program fills this in, so that the library itself needs no MPI. A lone rank has no functions. */
typedef struct ws_ranks {
    int rank, count;
    ws_status (*agree)(ws_status status, ws_error *err);
    void (*broadcast)(void *bytes, size_t size);
    ws_status (*scatter)(const ws_rank_tasks *job, ws_error *err);
    ws_status (*post)(const void *bytes, size_t size, ws_error *err);
} ws_ranks;

bool ws_ranks_lead(const ws_ranks *ranks);
int ws_ranks_count(const ws_ranks *ranks);

/* Copies the leader's bytes over the others'. */
ws_status ws_ranks_share(const ws_ranks *ranks, void *bytes, size_t size, ws_error *err);

/* Fails on a rank that lacks a file that the leader has made. */
ws_status ws_ranks_check_file(const ws_ranks *ranks, const char *path, ws_error *err);

/* Runs each task once, and returns when all ranks are done and every post is received. */
ws_status ws_ranks_scatter(const ws_ranks *ranks, const ws_rank_tasks *job, ws_error *err);
/* During `work`, one call at a time: passes bytes, aligned for any type, to the leader's `receive`. */
ws_status ws_ranks_post(const ws_ranks *ranks, const ws_rank_tasks *job, const void *bytes, size_t size,
                        ws_error *err);

#endif
