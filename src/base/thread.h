/* Threads that run for as long as their owner, and the lock that they meet at. */
#ifndef WS_BASE_THREAD_H
#define WS_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"

/* Start with {0}. It must not move while it runs. */
typedef struct ws_thread {
    pthread_t id;
    bool started;
    void *(*run)(void *);
    void *context;
} ws_thread;

/* The thread takes none of the process's signals. `name` has up to 15 characters. */
ws_status ws_thread_start(ws_thread *thread, const char *name, void *(*run)(void *), void *context,
                          ws_error *err);
/* Harmless on one that never started. */
void ws_thread_join(ws_thread *thread);
/* Asks for real-time priority for the calling thread alone, which the system may refuse. */
bool ws_thread_hurry(int priority);

static inline void ws_unlock_at(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds `mutex` until the block ends. */
#define WS_LOCKED(mutex)                                                                                     \
    WS_SCOPED(ws_unlock_at) pthread_mutex_t *const locked_ = (mutex);                                        \
    pthread_mutex_lock(locked_)

/* A lock, whose holder inherits the priority of those that wait for it, and a way to wait for a change. */
typedef struct ws_monitor {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} ws_monitor;

void ws_monitor_init(ws_monitor *monitor);
void ws_monitor_destroy(ws_monitor *monitor);
void ws_monitor_enter(ws_monitor *monitor);
void ws_monitor_leave(ws_monitor *monitor);
/* Leaves, and wakes all that wait. */
void ws_monitor_leave_changed(ws_monitor *monitor);
/* From inside. False once ws_clock_s has reached `until_s`. May return early. */
bool ws_monitor_wait(ws_monitor *monitor, double until_s);

#endif
