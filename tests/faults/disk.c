/* A thread that answers its own process's system calls on files. stdio's cannot be replaced any other way. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/num.h"
#include "faults/faults.h"

typedef enum change { WRITE, SYNC, NAME, REMOVAL } change;

static const struct {
    unsigned number;
    change change;
} calls[] = {
    {SYS_write, WRITE},  {SYS_writev, WRITE},     {SYS_pwrite64, WRITE}, {SYS_pwritev, WRITE},
    {SYS_fsync, SYNC},   {SYS_fdatasync, SYNC},   {SYS_renameat, NAME},  {SYS_renameat2, NAME},
    {SYS_mkdirat, NAME}, {SYS_unlinkat, REMOVAL},
#ifdef SYS_rename
    {SYS_rename, NAME},  {SYS_mkdir, NAME},       {SYS_unlink, REMOVAL},
#endif
};

static trial *report;
static fault kind;
static long chosen;
static int listener;
static sem_t listening;

static change change_of(int number)
{
    int i = 0;
    while (calls[i].number != (unsigned)number)
        i++;
    return calls[i].change;
}

/* Messages, pipes and sockets are left alone, and so is the machine's guard process. */
static bool is_on_disk(const struct seccomp_notif *call)
{
    const int file = (int)call->data.args[0];
    struct stat info;
    if (syscall(SYS_tgkill, getpid(), call->pid, 0) != 0)
        return false;
    return change_of(call->data.nr) != WRITE ||
           (file > STDERR_FILENO && fstat(file, &info) == 0 && S_ISREG(info.st_mode));
}

static struct seccomp_notif_resp answer(const struct seccomp_notif *call)
{
    const struct seccomp_notif_resp go_on = {.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    const struct seccomp_notif_resp full = {.id = call->id, .error = -ENOSPC};
    if (!is_on_disk(call))
        return go_on;
    const change what = change_of(call->data.nr);
    const bool due = ++report->changes == chosen;
    if (due && (kind == FAULT_KILL || what != REMOVAL))
        report->struck = true;
    if (due && kind == FAULT_KILL)
        kill(getpid(), SIGKILL);
    if (due && kind == FAULT_FULL_DISK && call->data.nr == SYS_write && call->data.args[2] > 1) {
        const void *bytes = (void *)(uintptr_t)call->data.args[1]; /* NOLINT(performance-no-int-to-ptr) */
        return (struct seccomp_notif_resp){
            .id = call->id, .val = write((int)call->data.args[0], bytes, (size_t)call->data.args[2] / 2)};
    }
    if (due ? what != REMOVAL : kind == FAULT_FULL_DISK && report->struck && what == WRITE)
        return full;
    /* No power is cut here, so nobody need wait for the disk. */
    return what == SYNC ? (struct seccomp_notif_resp){.id = call->id} : go_on;
}

static void *serve(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    sem_wait(&listening);
    while (listener >= 0) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            continue;
        struct seccomp_notif_resp response = answer(&call);
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
    }
    return unused;
}

bool watch_disk(trial *outcome, fault fault_kind, long number)
{
    report = outcome;
    kind = fault_kind;
    chosen = number;
    /* A filter binds only the calling thread and those that it starts later. */
    pthread_t thread;
    sem_init(&listening, 0, 0);
    if (pthread_create(&thread, NULL, serve, NULL) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return false;
    enum { CALLS = WS_COUNT(calls) };
    struct sock_filter steps[CALLS + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [CALLS + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)};
    for (int i = 0; i < CALLS; i++)
        steps[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number, CALLS - i, 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){CALLS + 3, steps});
    sem_post(&listening);
    return listener >= 0;
}
