#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/clock.h"

static void *begin(void *context)
{
    WS_IN_C_LOCALE;
    const ws_thread *thread = context;
    return thread->run(thread->context);
}

ws_status ws_thread_start(ws_thread *thread, const char *name, void *(*run)(void *), void *context,
                          ws_error *err)
{
    *thread = (ws_thread){.run = run, .context = context};
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int code = pthread_create(&thread->id, NULL, begin, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code != 0)
        return WS_FAIL(err, WS_ERR_MEMORY,
                       "cannot start a thread (%s): there is too little memory, or a limit on processes",
                       strerror(code));
    thread->started = true;
    pthread_setname_np(thread->id, name);
    return WS_OK;
}

void ws_thread_join(ws_thread *thread)
{
    if (thread->started)
        pthread_join(thread->id, NULL);
    thread->started = false;
}

bool ws_thread_hurry(int priority)
{
    const struct sched_param param = {.sched_priority = priority};
    return sched_setscheduler(0, SCHED_FIFO, &param) == 0;
}

void ws_monitor_init(ws_monitor *monitor)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&monitor->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_cond_init(&monitor->changed, NULL);
}

void ws_monitor_destroy(ws_monitor *monitor)
{
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->mutex);
}

void ws_monitor_enter(ws_monitor *monitor)
{
    pthread_mutex_lock(&monitor->mutex);
}

void ws_monitor_leave(ws_monitor *monitor)
{
    pthread_mutex_unlock(&monitor->mutex);
}

void ws_monitor_leave_changed(ws_monitor *monitor)
{
    pthread_cond_broadcast(&monitor->changed);
    pthread_mutex_unlock(&monitor->mutex);
}

bool ws_monitor_wait(ws_monitor *monitor, double until_s)
{
    const struct timespec until = ws_timespec(until_s);
    return pthread_cond_clockwait(&monitor->changed, &monitor->mutex, CLOCK_MONOTONIC, &until) == 0;
}
