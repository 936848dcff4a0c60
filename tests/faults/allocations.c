/* Replaces malloc, for the libraries too. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "faults/faults.h"

enum { STACK_DEPTH = 6, SHOWN_DEPTH = 16 };

bool only_own_allocations;
static trial *report;
static unsigned long *seen;
static fault kind;
static long chosen;
static atomic_long count;
static atomic_flag noting = ATOMIC_FLAG_INIT;
static _Thread_local bool inside;

static bool is_new(void *const *frames, int depth)
{
    unsigned long hash = 0;
    for (int i = 0; i < depth; i++)
        hash = hash * 1000003 + (unsigned long)frames[i];
    unsigned long slot = hash % (SEEN_STACKS - 1);
    while (seen[slot] && seen[slot] != hash)
        slot = (slot + 1) % SEEN_STACKS;
    const bool fresh = !seen[slot];
    seen[slot] = hash;
    return fresh;
}

/* Others' crashes: oneDNN's C interface lets std::bad_alloc through, and FFmpeg 5.1 leaves some small
 * allocations unchecked. */
static bool is_exempt(void *caller, size_t size)
{
    enum { SMALL_BYTES = 1024 };
    Dl_info place, own;
    if (!dladdr(caller, &place))
        return false;
    if (only_own_allocations)
        return dladdr(&only_own_allocations, &own) && place.dli_fbase != own.dli_fbase;
    return strstr(place.dli_fname, "libstdc++") || strstr(place.dli_fname, "libdnnl") ||
           (strstr(place.dli_fname, "libav") && size < SMALL_BYTES);
}

static void note_place(long number, void *caller, size_t size)
{
    if (atomic_flag_test_and_set(&noting))
        return;
    void *frames[STACK_DEPTH + 2];
    if (report->place_count < TRIAL_MAX_PLACES && is_new(frames, backtrace(frames, STACK_DEPTH + 2)) &&
        !is_exempt(caller, size))
        report->places[report->place_count++] = number;
    atomic_flag_clear(&noting);
}

static void show_stack(void)
{
    void *frames[SHOWN_DEPTH];
    const int file = open(".stack", O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    backtrace_symbols_fd(frames, backtrace(frames, SHOWN_DEPTH), file);
    close(file);
}

static bool fails(void *caller, size_t size)
{
    if (!report || inside)
        return false;
    inside = true;
    const long number = ++count;
    const bool due = number == chosen || (kind == FAULT_NO_MEMORY && number > chosen);
    const bool failing = due && !is_exempt(caller, size);
    if (kind == FAULT_NONE)
        note_place(number, caller, size);
    if (failing && !report->struck) {
        report->struck = true;
        show_stack();
    }
    inside = false;
    if (failing)
        errno = ENOMEM;
    return failing;
}

void watch_allocations(trial *outcome, unsigned long *seen_stacks, fault fault_kind, long number)
{
    /* The first call loads the unwinder, which allocates. */
    void *frame = NULL;
    backtrace(&frame, 1);
    seen = seen_stacks;
    kind = fault_kind;
    chosen = number;
    report = outcome;
}

/* NOLINTBEGIN: these names and signatures are the C library's own. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t items, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size)
{
    return fails(__builtin_return_address(0), size) ? NULL : __libc_malloc(size);
}

void *calloc(size_t items, size_t size)
{
    return fails(__builtin_return_address(0), items * size) ? NULL : __libc_calloc(items, size);
}

void *realloc(void *block, size_t size)
{
    return fails(__builtin_return_address(0), size) ? NULL : __libc_realloc(block, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails(__builtin_return_address(0), size) ? NULL : __libc_memalign(alignment, size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    void *made = fails(__builtin_return_address(0), size) ? NULL : __libc_memalign(alignment, size);
    if (made)
        *block = made;
    return made ? 0 : ENOMEM;
}
/* NOLINTEND */
