/* The calls that read the steady clock, or that fail when a time on it has come. Plain sleeps stay real: this
 * clock is never faster than the real one, so they only end early, and their callers read the clock again. */
#include "support/fake_clock.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device/fake_devices.h"

enum { MOST_PROCESSES = 64, SHORTEST_WAIT_US = 1000, MOST_READINGS = 100 };

typedef struct shared_clock {
    _Atomic int64_t now_us;
    atomic_int processes[MOST_PROCESSES]; /* that it waits for; 0 in a free place */
} shared_clock;

static shared_clock *_Atomic shared; /* NULL while this process is on the real clock */
static pthread_mutex_t ticking = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool held;
static atomic_int ticker; /* the thread's id */

static int64_t microseconds(const struct timespec *time)
{
    return (int64_t)time->tv_sec * 1000000 + (time->tv_nsec + 999) / 1000;
}

static struct timespec timespec_of(int64_t time_us)
{
    return (struct timespec){.tv_sec = time_us / 1000000, .tv_nsec = time_us % 1000000 * 1000};
}

static int64_t real_now_us(void)
{
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return microseconds(&now);
}

int64_t fake_now_us(void)
{
    return shared ? shared->now_us : real_now_us();
}

bool fake_clock_is_in_use(void)
{
    return shared != NULL;
}

static void wait_for_process(pid_t process)
{
    for (int i = 0; i < MOST_PROCESSES; i++)
        if (shared->processes[i] == process ||
            atomic_compare_exchange_strong(&shared->processes[i], &(int){0}, process))
            return;
    abort();
}

static shared_clock *map_clock(int fd)
{
    shared_clock *clock = mmap(NULL, sizeof *clock, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (clock == MAP_FAILED)
        abort();
    return clock;
}

__attribute__((constructor)) static void join_clock(void)
{
    const char *path = getenv(FAKE_CLOCK_VARIABLE);
    if (!path || !*path)
        return;
    const int fd = open(path, O_RDWR | O_CLOEXEC);
    shared = map_clock(fd);
    close(fd);
    wait_for_process(getpid());
}

/* It runs, or waits for a processor or the disk. The state follows the name, which is in brackets. */
static bool is_working(int threads, const char *thread)
{
    char path[300], text[128] = "";
    snprintf(path, sizeof path, "%s/stat", thread);
    const int fd = openat(threads, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const char *name_end = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(fd);
    return name_end && (name_end[2] == 'R' || name_end[2] == 'D');
}

static void let_threads_finish(void)
{
    for (int i = 0; i < MOST_PROCESSES; i++) {
        int process = shared->processes[i];
        if (process == 0)
            continue;
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/task", process);
        DIR *threads = opendir(path);
        if (!threads) {
            atomic_compare_exchange_strong(&shared->processes[i], &process, 0);
            continue;
        }
        for (const struct dirent *entry; (entry = readdir(threads));) {
            const long thread = strtol(entry->d_name, NULL, 10);
            while (thread > 0 && thread != gettid() && thread != ticker &&
                   is_working(dirfd(threads), entry->d_name))
                usleep(200);
        }
        closedir(threads);
    }
}

static void *tick(void *unused)
{
    ticker = gettid();
    for (;;) {
        usleep(FAKE_TICK_US);
        pthread_mutex_lock(&ticking);
        if (!held) {
            let_threads_finish();
            shared->now_us += FAKE_TICK_US;
        }
        pthread_mutex_unlock(&ticking);
    }
    return unused;
}

const char *fake_clock_start(bool waits_for_caller)
{
    static char path[64];
    held = false;
    if (shared)
        return path;
    const int fd = memfd_create("clock", MFD_CLOEXEC);
    if (ftruncate(fd, sizeof(shared_clock)) != 0)
        abort();
    shared_clock *clock = map_clock(fd);
    clock->now_us = real_now_us();
    shared = clock;
    if (waits_for_caller)
        wait_for_process(getpid());
    pthread_t thread;
    if (pthread_create(&thread, NULL, tick, NULL) != 0)
        abort();
    pthread_detach(thread);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), fd);
    return path;
}

void fake_clock_hold(void)
{
    held = true;
    pthread_mutex_lock(&ticking);
    let_threads_finish();
    pthread_mutex_unlock(&ticking);
}

void fake_clock_step(int64_t step_us)
{
    fake_clock_hold();
    shared->now_us += step_us;
}

/* How long to wait on the real clock before looking at ours again. */
static int64_t real_wait_us(int64_t until_us)
{
    const int64_t left_us = until_us - fake_now_us();
    return left_us <= 0 ? 0 : left_us < SHORTEST_WAIT_US ? SHORTEST_WAIT_US : left_us;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */

int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!shared || (clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME))
        return (int)syscall(SYS_clock_gettime, clock, time);
    /* A thread that spins until a time has come must let that time come. */
    static _Thread_local int64_t read_us;
    static _Thread_local int readings;
    readings = read_us == shared->now_us ? readings + 1 : 0;
    if (readings > MOST_READINGS)
        usleep(SHORTEST_WAIT_US);
    read_us = shared->now_us;
    *time = timespec_of(read_us);
    return 0;
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
    if (!shared || clock != CLOCK_MONOTONIC || !(flags & TIMER_ABSTIME))
        return syscall(SYS_clock_nanosleep, clock, flags, time, left) == 0 ? 0 : errno;
    while (fake_now_us() < microseconds(time))
        usleep(SHORTEST_WAIT_US);
    return 0;
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *until)
{
    int (*real)(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_cond_clockwait");
    if (!shared || clock != CLOCK_MONOTONIC)
        return real(condition, mutex, clock, until);
    /* A signal may come just as a real wait ends, so an early end counts as a waking, which POSIX allows. */
    const struct timespec real_until = timespec_of(real_now_us() + real_wait_us(microseconds(until)));
    const int code = real(condition, mutex, clock, &real_until);
    return code == ETIMEDOUT && fake_now_us() < microseconds(until) ? 0 : code;
}

int ppoll(struct pollfd *descriptors, nfds_t count, const struct timespec *wait, const sigset_t *signals)
{
    const int64_t until_us = wait ? fake_now_us() + microseconds(wait) : 0;
    long ready = 0;
    do {
        struct timespec real_wait = timespec_of(real_wait_us(until_us));
        ready = syscall(SYS_ppoll, descriptors, count, wait ? &real_wait : NULL, signals, sizeof(uint64_t));
    } while (ready == 0 && fake_now_us() < until_us);
    return (int)ready;
}

/* The clock must wait for a child from its start, and not only once that has had a processor. */
pid_t fork(void)
{
    pid_t (*real)(void) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "fork");
    const pid_t child = real();
    if (shared && child > 0)
        wait_for_process(child);
    return child;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
