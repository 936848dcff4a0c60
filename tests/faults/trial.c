#include "faults/trial.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults/faults.h"
#include "support/check.h"

enum { MAX_WORDS = 64, PATIENCE_S = 120, CANNOT_WATCH = 77 };

static struct shared {
    trial report;
    unsigned long seen[SEEN_STACKS];
} * shared;

/* NOLINTBEGIN: the linker's --wrap gives these names. */
int __real_main(int argc, char **argv);
int __wrap_main(void);

int __wrap_main(void)
{
    return trial_main();
}
/* NOLINTEND */

int trial_program(const char *line)
{
    static char text[1024];
    char *words[MAX_WORDS] = {0}, *rest = text;
    int count = 0;
    snprintf(text, sizeof text, "weedsight %s", line);
    while (rest && count < MAX_WORDS - 1)
        words[count++] = strsep(&rest, " ");
    return __real_main(count, words);
}

static void redirect(int stream, const char *path)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    dup2(file, stream);
    close(file);
}

static void prepare_child(fault kind, long number)
{
    /* cmocka catches these, and would go on to the next test in the child. */
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        signal(crashes[i], SIG_DFL);
    redirect(STDOUT_FILENO, ".stdout");
    redirect(STDERR_FILENO, ".stderr");
    alarm(PATIENCE_S);
    /* Use of freed or unset memory then shows in the results. */
    mallopt(M_PERTURB, 0x5A);
    const bool memory = kind == FAULT_MEMORY || kind == FAULT_NO_MEMORY;
    if (!watch_disk(&shared->report, kind, memory ? 0 : number))
        _exit(CANNOT_WATCH);
    if (memory || kind == FAULT_NONE)
        watch_allocations(&shared->report, shared->seen, kind, number);
}

const trial *trial_run(int (*act)(const char *), const char *argument, fault kind, long number)
{
    if (!shared)
        shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED);
    shared->report = (trial){0};
    unlink(".stack");
    fflush(NULL);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        prepare_child(kind, number);
        const int code = act(argument);
        fflush(NULL);
        _exit(code);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    shared->report.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (shared->report.status == CANNOT_WATCH) {
        print_message("Skipped: this kernel has no seccomp notifications.\n");
        skip();
    }
    return &shared->report;
}
