#include "faults/sweep.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/num.h"
#include "faults/faults.h"
#include "faults/snapshot.h"
#include "support/program.h"

#define FOLDER "out"

typedef struct sweeper {
    const job *work;
    int (*act)(const char *line);
    snapshot before, after;
    char *printed; /* by a run without a fault */
    int faults, failures;
} sweeper;

static bool is_named(const saved_file *file, const char *pattern)
{
    return fnmatch(pattern, file->path, FNM_EXTMATCH) == 0;
}

static bool tells_the_time(const char *line, size_t length)
{
    static const char *const words[] = {"second", "minutes", "_ms", "_s\"", "\"date\"", "\"cores\""};
    for (int i = 0; i < WS_COUNT(words); i++)
        if (memmem(line, length, words[i], strlen(words[i])))
            return true;
    return false;
}

/* What is left of `whole` if it starts with the lines of `text`, times apart. Otherwise NULL. */
static const char *after_lines(const char *text, const char *whole)
{
    while (*text) {
        const size_t length = strcspn(text, "\n"), other = strcspn(whole, "\n");
        const bool same = length == other && memcmp(text, whole, length) == 0;
        if (text[length] != whole[other] || !(same || tells_the_time(whole, other)))
            return NULL;
        text += length + (text[length] != 0);
        whole += other + (whole[other] != 0);
    }
    return whole;
}

static bool same_lines(const char *text, const char *other)
{
    const char *rest = after_lines(text, other);
    return rest && !*rest;
}

static bool same_file(const saved_file *file, const saved_file *other)
{
    if (!file || !other)
        return false;
    if (is_named(file, "*.@(html|jsonl)") || is_named(file, "*/ensemble.json"))
        return same_lines(file->bytes, other->bytes);
    return file->size == other->size && memcmp(file->bytes, other->bytes, file->size) == 0;
}

static bool is_json(const char *text, size_t size)
{
    json_t *value = json_loadb(text, size, 0, NULL);
    json_decref(value);
    return value != NULL;
}

static bool is_json_lines(const char *text)
{
    for (size_t length = 0; *text; text += length + 1) {
        length = strcspn(text, "\n");
        if (!text[length] || !is_json(text, length))
            return false;
    }
    return true;
}

static bool is_whole(const sweeper *s, const saved_file *file)
{
    const saved_file *finished = snapshot_find(&s->after, file->path);
    if (same_file(file, finished) || same_file(file, snapshot_find(&s->before, file->path)))
        return true;
    /* Doing the job again reads the first two, and `reopen` the third. Nothing reads a map's draft. */
    if (is_named(file, "*.@(checkpoint|html|bin|draft)"))
        return !is_named(file, "*.html") || strstr(file->bytes, "</html>");
    if (is_named(file, "*.jsonl"))
        return is_json_lines(file->bytes);
    if (is_named(file, "*@(/summary.json|/detections.json|/ensemble.json|/drafts/*.json|.geojson*)"))
        return is_json(file->bytes, file->size);
    if (is_named(file, "*/@(summary|plants|weights|trial).csv"))
        return file->size > 0 && file->bytes[file->size - 1] == '\n';
    /* A finished file under the name that it has on the way. */
    for (const saved_file *other = s->after.files; other && !finished; other = other->next)
        if (same_file(file, other))
            return true;
    return false;
}

/* These return NULL, or a complaint that holds until the next. */
static const char *complaint(const char *path, const char *what)
{
    static char text[1024];
    snprintf(text, sizeof text, "%s %s", path, what);
    return text;
}

static const char *check_finished(const sweeper *s, const snapshot *left)
{
    for (const saved_file *file = s->after.files; file; file = file->next) {
        const saved_file *found = snapshot_find(left, file->path);
        if (!found || !(s->work->against_the_clock || same_file(found, file)))
            return complaint(file->path, found ? "is not as it should be" : "is missing");
    }
    return NULL;
}

static const char *check_safe(const sweeper *s, const snapshot *left, bool may_litter, bool may_clear)
{
    bool shows_any = false;
    for (const saved_file *file = s->before.files; file && !may_clear; file = file->next)
        if (snapshot_find(&s->after, file->path) && !snapshot_find(left, file->path))
            return complaint(file->path, "is lost");
    for (const saved_file *file = left->files; file; file = file->next) {
        if (file->hidden ? !may_litter && !same_file(file, snapshot_find(&s->after, file->path))
                         : !is_whole(s, file))
            return complaint(file->path, "is half-written or wrong");
        shows_any |= is_named(file, FOLDER "/train/*");
    }
    return s->work->all_or_nothing && shows_any ? check_finished(s, left) : NULL;
}

static const char *check_outcome(const sweeper *s, fault kind, int status, const char *said,
                                 const char *printed)
{
    const bool memory = kind == FAULT_MEMORY || kind == FAULT_NO_MEMORY;
    const char *cause = memory ? "memory" : "space";
    const bool told = kind == FAULT_KILL || strstr(said, cause) || (status != 0 && strstr(printed, cause));
    if (kind == FAULT_KILL ? status != 128 + SIGKILL : status > 1)
        return "the exit status is wrong";
    if (status != 0 && !told)
        return "the cause is not named";
    snapshot left = snapshot_take(FOLDER);
    /* The program ends at once when jansson lacks memory. */
    const char *problem =
        check_safe(s, &left, kind == FAULT_KILL || (memory && status != 0),
                   s->work->clears_first && (kind == FAULT_KILL || strstr(said, " " FOLDER ": ")));
    if (!problem && !told)
        problem = check_finished(s, &left);
    ws_region_free(&left.memory);
    if (!problem && !told && !s->work->against_the_clock && !same_lines(printed, s->printed))
        problem = "what it printed is not as it should be";
    return problem;
}

static const char *check_recovery(const sweeper *s)
{
    struct stat recording;
    if (s->work->reopen && stat(FOLDER "/recording.bin", &recording) == 0 && recording.st_size > 0) {
        remove_tree("reopened");
        if (trial_run(trial_program, s->work->reopen, FAULT_KILL, 0)->status != 0)
            return "the recording does not open";
    }
    /* A data set that is killed between its last renames is refused as not empty. */
    if (s->work->once || (s->work->all_or_nothing && count_entries(FOLDER) > 1))
        return NULL;
    snapshot left = snapshot_take(FOLDER);
    const char *problem = check_finished(s, &left);
    if (problem && trial_run(s->act, s->work->line, FAULT_KILL, 0)->status != 0) {
        problem = "doing it again fails";
    } else if (problem) {
        ws_region_free(&left.memory);
        left = snapshot_take(FOLDER);
        problem = check_finished(s, &left);
    }
    ws_region_free(&left.memory);
    return problem;
}

static void try_fault(sweeper *s, fault kind, long number)
{
    static const char *const names[] = {[FAULT_MEMORY] = "allocation",
                                        [FAULT_NO_MEMORY] = "allocations from",
                                        [FAULT_WRITE] = "write",
                                        [FAULT_FULL_DISK] = "writes from",
                                        [FAULT_KILL] = "killed at write"};
    snapshot_restore(&s->before, FOLDER);
    const trial *result = trial_run(s->act, s->work->line, kind, number);
    if (!result->struck)
        return;
    s->faults++;
    const int status = result->status;
    char *said = read_text(".stderr"), *stack = file_exists(".stack") ? read_text(".stack") : NULL;
    char *printed = read_text(".stdout");
    const char *problem = check_outcome(s, kind, status, said, printed);
    if (!problem && kind >= FAULT_FULL_DISK)
        problem = check_recovery(s);
    if (problem)
        fprintf(stderr, "%s, %s %ld: status %d, and %s\n%s%s\n", s->work->name, names[kind], number, status,
                problem, said, stack ? stack : "");
    s->failures += problem != NULL;
    free(said);
    free(printed);
    free(stack);
}

static const trial *run_clean(const sweeper *s, const char *line, fault kind)
{
    const trial *result = trial_run(s->act, line, kind, 0);
    if (result->status != 0)
        fail_msg("%s: status %d without a fault: %s", line, result->status, read_text(".stderr"));
    return result;
}

/* Spreads `samples` over `count` places. Each `phase`, from 0 to 1, gets other ones. */
static long place_of(long sample, long samples, long count, double phase)
{
    return (long)(((double)sample + phase) * (double)count / (double)samples);
}

void sweep(const job *work)
{
    const char *asked = getenv("WEEDSIGHT_FAULTS");
    const int wanted = asked ? (int)strtol(asked, NULL, 10) : 1;
    sweeper s = {.work = work, .act = work->act ? work->act : trial_program};
    only_own_allocations = work->through_gdal;
    snapshot_restore(&s.before, FOLDER);
    if (work->prepare)
        work->prepare();
    if (work->earlier)
        run_clean(&s, work->earlier, FAULT_KILL);
    s.before = snapshot_take(FOLDER);
    static trial clean;
    clean = *run_clean(&s, work->line, FAULT_NONE);
    s.after = snapshot_take(FOLDER);
    s.printed = read_text(".stdout");

    const int places = ws_min(4 * wanted, clean.place_count), changes = ws_min(wanted, (int)clean.changes);
    for (int i = 0; i < places; i++)
        try_fault(&s, i % 4 == 2 ? FAULT_NO_MEMORY : FAULT_MEMORY,
                  clean.places[place_of(i, places, clean.place_count, 0.5)]);
    for (fault kind = FAULT_WRITE; kind <= FAULT_KILL; kind++)
        for (int i = 0; i < changes; i++)
            try_fault(&s, kind, 1 + place_of(i, changes, clean.changes, 0.25 * (kind - FAULT_NO_MEMORY)));
    print_message("%d faults, among %d new call stacks and %ld changes to the disk\n", s.faults,
                  clean.place_count, clean.changes);
    ws_region_free(&s.before.memory);
    ws_region_free(&s.after.memory);
    free(s.printed);
    assert_true(s.faults > 0);
    assert_int_equal(s.failures, 0);
}
