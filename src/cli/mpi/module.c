/* ws_ranks on MPI. An error within MPI ends the job, as is its default.
 *
 * MPI's blocking calls spin, which would take a core from a rank that works, so this waits by testing and
 * sleeping. Tasks are asked for by message, and a thread of the leader answers. A one-sided counter would
 * stand still while the leader computes, on any network without remote atomics. */
#include "cli/mpi/module.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <mpi.h>

#include <weedsight/version.h>

#include "base/clock.h"
#include "base/num.h"

enum { LEADER = 0, NO_TASK = -1 };
enum { TAG_ASK, TAG_TASK, TAG_POST, TAG_FAILED };
enum { SERVER_PAUSE_US = 2000, SHORTEST_PAUSE_US = 50, LONGEST_PAUSE_US = 20000 };

static int rank, count;
static bool parted; /* a rank has failed or left, and all know it */

/* The leader's, during a scatter. */
static struct {
    pthread_mutex_t lock; /* for the counter, and `receive` */
    const ws_rank_tasks *job;
    int next_task;
    ws_error failure; /* of receiving another rank's post */
} desk = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Until MPI_Wait would return at once. Oversleeps by about a sixteenth of the wait. */
static void sleep_on(MPI_Request request)
{
    const int64_t start_us = ws_clock_us();
    for (int done = 0; MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE), !done;) {
        const int64_t pause_us = SHORTEST_PAUSE_US + (ws_clock_us() - start_us) / 16;
        usleep(pause_us < LONGEST_PAUSE_US ? (useconds_t)pause_us : LONGEST_PAUSE_US);
    }
}

static void broadcast_from(int root, void *bytes, size_t size)
{
    MPI_Request request;
    MPI_Ibcast(bytes, (int)size, MPI_BYTE, root, MPI_COMM_WORLD, &request);
    sleep_on(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void broadcast(void *bytes, size_t size)
{
    broadcast_from(LEADER, bytes, size);
}

static void send_to(int to, int tag, const void *bytes, size_t size)
{
    MPI_Request request;
    MPI_Isend(bytes, (int)size, MPI_BYTE, to, tag, MPI_COMM_WORLD, &request);
    sleep_on(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The lowest rank that failed gives all the others its error. */
static ws_status agree(ws_status status, ws_error *err)
{
    int first = status == WS_OK ? INT_MAX : rank;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
    sleep_on(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (first == INT_MAX)
        return WS_OK;
    parted = true;
    ws_error told = {.status = status};
    if (first == rank && rank == LEADER) {
        snprintf(told.message, sizeof told.message, "%s", err->message);
    } else if (first == rank) {
        char host[MPI_MAX_PROCESSOR_NAME];
        int length = 0;
        MPI_Get_processor_name(host, &length);
        snprintf(told.message, sizeof told.message, "rank %d on %.64s: %.930s", rank, host, err->message);
    }
    broadcast_from(first, &told, sizeof told);
    *err = told;
    return told.status;
}

static int deal(void)
{
    pthread_mutex_lock(&desk.lock);
    const int task = desk.next_task < desk.job->tasks ? desk.next_task++ : NO_TASK;
    pthread_mutex_unlock(&desk.lock);
    return task;
}

static void stop_dealing(void)
{
    pthread_mutex_lock(&desk.lock);
    desk.next_task = desk.job->tasks;
    pthread_mutex_unlock(&desk.lock);
}

static ws_status deliver(const void *bytes, size_t size, ws_error *err)
{
    pthread_mutex_lock(&desk.lock);
    const ws_status status = desk.job->receive(desk.job->context, bytes, size, err);
    pthread_mutex_unlock(&desk.lock);
    return status;
}

static ws_status post(const void *bytes, size_t size, ws_error *err)
{
    if (rank == LEADER)
        return deliver(bytes, size, err);
    send_to(LEADER, TAG_POST, bytes, size);
    return WS_OK;
}

/* For a lack that leaves no way to answer the others. */
static void require(bool enough)
{
    if (enough)
        return;
    fputs("weedsight: the first rank is out of memory\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

/* Returns whether it was the sender's last. */
static bool answer(const MPI_Status *message)
{
    int size = 0;
    MPI_Get_count(message, MPI_BYTE, &size);
    void *bytes = malloc((size_t)size + 1);
    require(bytes != NULL);
    MPI_Recv(bytes, size, MPI_BYTE, message->MPI_SOURCE, message->MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    bool last = message->MPI_TAG == TAG_FAILED;
    if (message->MPI_TAG == TAG_ASK) {
        const int task = deal();
        send_to(message->MPI_SOURCE, TAG_TASK, &task, sizeof task);
        last = task == NO_TASK;
    } else if (last || desk.failure.status != WS_OK || deliver(bytes, (size_t)size, &desk.failure) != WS_OK) {
        stop_dealing();
    }
    free(bytes);
    return last;
}

/* A probe may only move a message along, for the next one to find. */
static bool probe(MPI_Status *message)
{
    int found = 0;
    for (int tries = 0; tries < 2 && !found; tries++)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, message);
    return found;
}

static void *serve(void *unused)
{
    for (int busy = count - 1; busy > 0;) {
        MPI_Status message;
        if (probe(&message))
            busy -= answer(&message);
        else
            usleep(SERVER_PAUSE_US);
    }
    return unused;
}

static ws_status lead(const ws_rank_tasks *job, ws_error *err)
{
    desk.job = job;
    desk.next_task = 0;
    int task = deal();
    pthread_t server;
    require(pthread_create(&server, NULL, serve, NULL) == 0);
    ws_status status = WS_OK;
    while (task != NO_TASK && (status = job->work(job->context, task, err)) == WS_OK)
        task = deal();
    stop_dealing();
    pthread_join(server, NULL);
    if (status != WS_OK || desk.failure.status == WS_OK)
        return status;
    *err = desk.failure;
    return err->status;
}

static ws_status follow(const ws_rank_tasks *job, ws_error *err)
{
    for (;;) {
        int task = NO_TASK;
        MPI_Request request;
        MPI_Irecv(&task, sizeof task, MPI_BYTE, LEADER, TAG_TASK, MPI_COMM_WORLD, &request);
        send_to(LEADER, TAG_ASK, NULL, 0);
        sleep_on(request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (task == NO_TASK)
            return WS_OK;
        const ws_status status = job->work(job->context, task, err);
        if (status != WS_OK) {
            send_to(LEADER, TAG_FAILED, NULL, 0);
            return status;
        }
    }
}

static ws_status scatter(const ws_rank_tasks *job, ws_error *err)
{
    return rank == LEADER ? lead(job, err) : follow(job, err);
}

/* A core that several of a computer's ranks may run on counts for each in part. */
static int share_of_cores(void)
{
    cpu_set_t own;
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof own, &own);
    int users[CPU_SETSIZE];
    for (int core = 0; core < CPU_SETSIZE; core++)
        users[core] = CPU_ISSET(core, &own) != 0;
    MPI_Comm computer;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &computer);
    MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, computer);
    MPI_Comm_free(&computer);
    double share = 1e-6; /* thirds must add up to a whole */
    for (int core = 0; core < CPU_SETSIZE; core++)
        share += CPU_ISSET(core, &own) ? 1.0 / users[core] : 0;
    return ws_max(1, (int)share);
}

static bool join(ws_ranks *ranks, int *cores)
{
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    *ranks = (ws_ranks){rank, count, agree, broadcast, scatter, post};
    *cores = share_of_cores();
    return level >= MPI_THREAD_SERIALIZED;
}

static bool same(uint64_t value)
{
    uint64_t both[] = {value, ~value};
    MPI_Allreduce(MPI_IN_PLACE, both, WS_COUNT(both), MPI_UINT64_T, MPI_BAND, MPI_COMM_WORLD);
    return both[0] == ~both[1];
}

static void leave(const ws_error *err)
{
    ws_error last = err->status != WS_OK ? *err : (ws_error){WS_ERR_IO, "ended before the others"};
    if (!parted)
        agree(last.status, &last);
    MPI_Finalize();
}

const cli_mpi cli_mpi_module = {WS_VERSION, join, same, leave};
