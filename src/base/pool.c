#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/memory.h"
#include "base/num.h"
#include "base/thread.h"

/* Long enough to bridge the gap between two layers of a frame, and far below the gap between frames. */
static const double SPIN_S = 100e-6;
static const double UNYIELDING_S = 10e-6;

typedef struct pool_worker {
    /* Unclaimed tasks, as end << 32 | next. One word, so that a late thread can never claim from a finished
     * run, and the caller never has to wait for a thread that is still waking. */
    alignas(64) _Atomic uint64_t share;
    ws_thread thread;
    ws_pool *pool;
} pool_worker;

/* A counter that threads can wait on: first spinning, then asleep. */
typedef struct event {
    alignas(64) atomic_uint value;
    atomic_int sleepers;
    pthread_cond_t changed;
} event;

struct ws_pool {
    ws_region memory;
    pool_worker *workers;
    int threads;
    ws_task_fn *task;
    void *context;
    atomic_bool closing;
    pthread_mutex_t lock;
    event opened, finished;
    alignas(64) atomic_int remaining;
};

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void await_change(ws_pool *pool, event *e, unsigned seen)
{
    const double until = ws_clock_s() + SPIN_S;
    do {
        for (int i = 0; i < 32; i++) {
            if (atomic_load(&e->value) != seen)
                return;
            relax();
        }
        /* With more threads than cores, the one that we wait for may need this core. */
        if (ws_clock_s() > until - SPIN_S + UNYIELDING_S)
            sched_yield();
    } while (ws_clock_s() < until);
    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(&e->sleepers, 1);
    while (atomic_load(&e->value) == seen)
        pthread_cond_wait(&e->changed, &pool->lock);
    atomic_fetch_sub(&e->sleepers, 1);
    pthread_mutex_unlock(&pool->lock);
}

static void announce(ws_pool *pool, event *e)
{
    atomic_fetch_add(&e->value, 1);
    if (atomic_load(&e->sleepers) > 0) {
        pthread_mutex_lock(&pool->lock);
        pthread_mutex_unlock(&pool->lock);
        pthread_cond_broadcast(&e->changed);
    }
}

/* The owner takes from the front and helpers from the back, so each keeps to neighbouring memory. */
static int claim(pool_worker *from, bool own)
{
    uint64_t share = atomic_load(&from->share);
    while ((uint32_t)share < share >> 32) {
        if (atomic_compare_exchange_weak(&from->share, &share, own ? share + 1 : share - (1ULL << 32)))
            return own ? (int)(uint32_t)share : (int)(share >> 32) - 1;
    }
    return -1;
}

static void work(ws_pool *pool, int self)
{
    int done = 0;
    for (int i = 0; i < pool->threads; i++) {
        pool_worker *from = &pool->workers[(self + i) % pool->threads];
        for (int task; (task = claim(from, i == 0)) >= 0; done++)
            pool->task(pool->context, task, self);
    }
    if (done > 0 && atomic_fetch_sub(&pool->remaining, done) == done)
        announce(pool, &pool->finished);
}

static void *serve(void *argument)
{
    pool_worker *self = argument;
    ws_pool *pool = self->pool;
    for (;;) {
        const unsigned seen = atomic_load(&pool->opened.value);
        if (atomic_load(&pool->closing))
            return NULL;
        work(pool, (int)(self - pool->workers));
        await_change(pool, &pool->opened, seen);
    }
}

void ws_pool_run(ws_pool *pool, int count, ws_task_fn *task, void *context)
{
    if (!pool || pool->threads == 1 || count <= 1) {
        for (int i = 0; i < count; i++)
            task(context, i, 0);
        return;
    }
    const unsigned seen = atomic_load(&pool->finished.value);
    pool->task = task;
    pool->context = context;
    atomic_store(&pool->remaining, count);
    for (int i = 0; i < pool->threads; i++) {
        const uint64_t first = (uint64_t)count * i / pool->threads;
        const uint64_t end = (uint64_t)count * (i + 1) / pool->threads;
        atomic_store_explicit(&pool->workers[i].share, end << 32 | first, memory_order_release);
    }
    announce(pool, &pool->opened);
    work(pool, 0);
    await_change(pool, &pool->finished, seen);
}

static ws_status start_workers(ws_pool *pool, ws_error *err)
{
    for (pool_worker *next = pool->workers + 1; next < pool->workers + pool->threads; next++) {
        next->pool = pool;
        WS_TRY(ws_thread_start(&next->thread, "worker", serve, next, err));
    }
    return WS_OK;
}

ws_status ws_pool_create(int threads, ws_pool **pool, ws_error *err)
{
    *pool = NULL;
    if (threads < 0 || threads > WS_MAX_THREADS)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%d threads: use 1 to %d", threads, WS_MAX_THREADS);
    if (threads == 0)
        threads = ws_min(ws_cpu_count(), WS_MAX_THREADS);
    ws_region memory = {0};
    ws_pool *made = ws_region_alloc(&memory, 1, sizeof *made);
    pool_worker *workers = ws_region_alloc(&memory, threads, sizeof *workers);
    if (!made || !workers) {
        ws_region_free(&memory);
        return WS_FAIL_MEMORY(err);
    }
    made->memory = memory;
    made->workers = workers;
    made->threads = threads;
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->opened.changed, NULL);
    pthread_cond_init(&made->finished.changed, NULL);
    const ws_status status =
        WS_WITHIN(start_workers(made, err), err, "ask for fewer than %d threads", threads);
    if (status != WS_OK) {
        ws_pool_free(made);
        return status;
    }
    *pool = made;
    return WS_OK;
}

void ws_pool_free(ws_pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->closing, true);
    announce(pool, &pool->opened);
    for (int i = 1; i < pool->threads; i++)
        ws_thread_join(&pool->workers[i].thread);
    pthread_cond_destroy(&pool->opened.changed);
    pthread_cond_destroy(&pool->finished.changed);
    pthread_mutex_destroy(&pool->lock);
    ws_region memory = pool->memory;
    ws_region_free(&memory);
}

int ws_pool_threads(const ws_pool *pool)
{
    return pool ? pool->threads : 1;
}
