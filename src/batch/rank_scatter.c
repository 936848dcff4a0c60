/* Each rank writes its pictures' own files, and posts their records. The leader keeps those in the logbook,
 * and at the end merges them in the inputs' order, so that the tables are those of a run on its own. */
#include "batch/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "base/stamp.h"
#include "batch/record_log.h"
#include "batch/threads.h"

/* A task has this many images for each thread, so that asking for it costs next to nothing. Towards the end
 * it has fewer, so that the ranks finish together. */
enum { IMAGES_PER_THREAD = 64, TASKS_LEFT_PER_RANK = 3 };

/* Problems are not kept, so a resumed job tries those inputs again. */
enum { ENTRY_PICTURE, ENTRY_VIDEO_END, ENTRY_PROBLEM };

typedef struct input_progress {
    int64_t pictures; /* with a record, from the input's first on */
    bool over;
} input_progress;

typedef struct range {
    int first, end;
} range;

typedef struct bookmark {
    int input;
    int64_t place;
} bookmark;

typedef struct scattered_batch {
    const ws_batch_job *job;
    const ws_inputs *inputs;
    const ws_batch_options *options;
    ws_region memory;
    input_progress *before; /* by input, as this run found it */
    range *tasks;
    ws_rank_tasks rank_tasks;

    /* The job as this rank's threads see it. */
    ws_batch_job own_job;
    ws_batch_options own_options;
    ws_batch_totals own_totals;
    ws_batch_threads *threads;
    ws_error unposted; /* why a problem did not reach the leader */

    /* The leader's. */
    ws_record_log *log;
    input_progress *now;
    bookmark *marks; /* of the pictures */
    int mark_count, inputs_over;
    ws_batch_totals *totals;
} scattered_batch;

static ws_status post(const scattered_batch *b, ws_record_log_entry head, const void *record, ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    const size_t size = sizeof head + (size_t)head.size;
    ws_record_log_entry *entry = WS_TRY_ALLOC(ws_region_alloc(&memory, 1, size), err);
    *entry = head;
    memcpy(entry + 1, record, (size_t)head.size);
    return ws_ranks_post(b->options->ranks, &b->rank_tasks, entry, size, err);
}

static bool done_before(const scattered_batch *b, const ws_input *input, int64_t frame)
{
    return frame < b->before[input - b->inputs->items].pictures;
}

static ws_status start(void *context, void *worker, ws_pool *pool, ws_error *err)
{
    const ws_batch_job *job = ((const scattered_batch *)context)->job;
    return job->start(job->context, worker, pool, err);
}

static ws_status work_unless_done(void *context, void *worker, ws_batch_item *item, ws_error *err)
{
    const scattered_batch *b = context;
    return done_before(b, item->input, item->frame) ? WS_OK
                                                    : b->job->work(b->job->context, worker, item, err);
}

static ws_status post_record(void *context, const ws_input *input, int64_t frame, const void *record,
                             size_t size, ws_error *err)
{
    const scattered_batch *b = context;
    const ws_record_log_entry head = {ENTRY_PICTURE, (int32_t)(input - b->inputs->items), frame,
                                      .size = size};
    return done_before(b, input, frame) ? WS_OK : post(b, head, record, err);
}

static void post_problem(void *context, const ws_batch_totals *totals, const char *problem)
{
    (void)totals;
    scattered_batch *b = context;
    if (problem)
        post(b, (ws_record_log_entry){ENTRY_PROBLEM, .size = strlen(problem) + 1}, problem, &b->unposted);
}

static ws_status take_task(void *context, int task, ws_error *err)
{
    scattered_batch *b = context;
    const range inputs = b->tasks[task];
    b->own_totals = (ws_batch_totals){0};
    WS_TRY(ws_batch_threads_take(b->threads, inputs.first, inputs.end, err));
    if (b->unposted.status != WS_OK)
        return WS_FAIL(err, b->unposted.status, "%s", b->unposted.message);
    if (!b->inputs->items[inputs.first].video || b->own_totals.failed > 0)
        return WS_OK;
    return post(b, (ws_record_log_entry){ENTRY_VIDEO_END, inputs.first, .frame = b->own_totals.pictures}, "",
                err);
}

/* Only an entry that follows on from its input's last one counts. */
static ws_status note_entry(scattered_batch *b, const ws_record_log_entry *entry, int64_t place,
                            ws_error *err)
{
    input_progress *input = &b->now[entry->input];
    if (input->over || entry->frame != input->pictures)
        return WS_OK;
    if (entry->kind == ENTRY_PICTURE) {
        if (!WS_APPEND(&b->memory, b->marks, b->mark_count, (bookmark){entry->input, place}))
            return WS_FAIL_MEMORY(err);
        input->pictures++;
    }
    input->over = entry->kind == ENTRY_VIDEO_END || !b->inputs->items[entry->input].video;
    b->inputs_over += input->over;
    return WS_OK;
}

static ws_status receive(void *context, const void *bytes, size_t size, ws_error *err)
{
    (void)size;
    scattered_batch *b = context;
    const ws_record_log_entry *entry = bytes;
    const char *problem = entry->kind == ENTRY_PROBLEM ? (const char *)(entry + 1) : NULL;
    if (!problem) {
        int64_t place = 0;
        WS_TRY(ws_record_log_add(b->log, entry, &place, err));
        WS_TRY(note_entry(b, entry, place, err));
    }
    b->totals->failed += problem != NULL;
    b->totals->pictures = b->mark_count;
    b->totals->fraction = (double)(b->inputs_over + b->totals->failed) / b->inputs->count;
    if (b->options->report)
        b->options->report(b->options->context, b->totals, problem);
    return WS_OK;
}

static uint64_t stamp_of_job(const scattered_batch *b)
{
    uint64_t stamp = ws_stamp_number(b->options->stamp, ws_inputs_stamp(b->inputs));
    for (const ws_input *input = b->inputs->items; input < b->inputs->items + b->inputs->count; input++)
        stamp = (b->job->stamp ? b->job->stamp : ws_stamp_file)(stamp, input->path);
    return stamp;
}

/* A picture whose files have gone is done again. */
static ws_status read_logbook(scattered_batch *b, ws_error *err)
{
    for (;;) {
        const ws_record_log_entry *entry = NULL;
        int64_t place = 0;
        WS_TRY(ws_record_log_next(b->log, &entry, &place, err));
        if (!entry)
            break;
        if (entry->input < 0 || entry->input >= b->inputs->count)
            continue;
        if (entry->kind == ENTRY_VIDEO_END ||
            ws_results_present(b->job->results, &b->inputs->items[entry->input], entry->frame))
            WS_TRY(note_entry(b, entry, place, err));
    }
    b->totals->resumed = b->mark_count;
    memcpy(b->before, b->now, (size_t)b->inputs->count * sizeof *b->now);
    return WS_OK;
}

/* A task is one video, or neighbouring images. */
static void plan_tasks(scattered_batch *b, int threads)
{
    const ws_input *items = b->inputs->items;
    const int count = b->inputs->count;
    int left = 0;
    for (int i = 0; i < count; i++)
        left += !b->before[i].over;
    for (int first = 0, end = 1; first < count; first = end++) {
        if (b->before[first].over)
            continue;
        const int fair = left / (TASKS_LEFT_PER_RANK * b->options->ranks->count);
        const int most = items[first].video ? 1 : ws_clamp(fair, threads, IMAGES_PER_THREAD * threads);
        while (end < count && end - first < most && !items[end].video && !b->before[end].over)
            end++;
        b->tasks[b->rank_tasks.tasks++] = (range){first, end};
        left -= end - first;
    }
}

static ws_status take_part(scattered_batch *b, ws_error *err)
{
    const ws_ranks *ranks = b->options->ranks;
    int threads = ws_max(1, b->options->threads); /* the leader's count, so that all make the same plan */
    WS_TRY(ws_ranks_share(ranks, &threads, sizeof threads, err));
    WS_TRY(ws_ranks_share(ranks, b->before, (size_t)b->inputs->count * sizeof *b->before, err));
    WS_TRY(ws_ranks_check_file(ranks, ws_record_log_path(b->options->folder).text, err));
    plan_tasks(b, threads);
    return ws_ranks_scatter(ranks, &b->rank_tasks, err);
}

/* An input's entries lie in the order of its frames. */
static int compare_marks(const void *first, const void *second)
{
    const bookmark *a = first, *b = second;
    return a->input != b->input ? a->input - b->input : (a->place > b->place) - (a->place < b->place);
}

static ws_status merge_all(scattered_batch *b, ws_error *err)
{
    if (b->mark_count > 0)
        qsort(b->marks, (size_t)b->mark_count, sizeof *b->marks, compare_marks);
    for (b->totals->pictures = 0; b->totals->pictures < b->mark_count; b->totals->pictures++) {
        const ws_record_log_entry *entry = NULL;
        WS_TRY(ws_record_log_read(b->log, b->marks[b->totals->pictures].place, &entry, err));
        WS_TRY(b->job->merge(b->job->context, &b->inputs->items[entry->input], entry->frame, entry + 1,
                             (size_t)entry->size, err));
    }
    return WS_OK;
}

/* The tables list what was finished, however the job ended. */
static ws_status fill_tables(scattered_batch *b, ws_error *err)
{
    WS_TRY(read_logbook(b, err));
    const ws_status status = take_part(b, err);
    const ws_status merged = merge_all(b, status == WS_OK ? err : NULL);
    return status == WS_OK ? merged : status;
}

static ws_status lead(scattered_batch *b, ws_error *err)
{
    /* Comes first, because opening the logbook would hide that masks were edited after a killed job. */
    WS_TRY(ws_results_check(b->job->results, b->inputs, err));
    WS_TRY(ws_record_log_open(b->options->folder, stamp_of_job(b), &b->log, err));
    ws_results_sweep(b->job->results, b->inputs);
    WS_TRY(ws_batch_open(b->job, b->inputs, err));
    WS_TRY(ws_batch_close(b->job, fill_tables(b, err), err));
    ws_record_log_remove(b->options->folder);
    return WS_OK;
}

static ws_status run(scattered_batch *b, ws_error *err)
{
    const size_t count = (size_t)b->inputs->count;
    b->before = WS_TRY_ALLOC(ws_region_alloc(&b->memory, count, sizeof *b->before), err);
    b->now = WS_TRY_ALLOC(ws_region_alloc(&b->memory, count, sizeof *b->now), err);
    b->tasks = WS_TRY_ALLOC(ws_region_alloc(&b->memory, count, sizeof *b->tasks), err);
    WS_TRY(
        ws_batch_threads_create(&b->own_job, b->inputs, &b->own_options, &b->own_totals, &b->threads, err));
    WS_TRY(ws_inputs_compare(b->inputs, b->options->ranks, err));
    return ws_ranks_lead(b->options->ranks) ? lead(b, err) : take_part(b, err);
}

ws_status ws_batch_scatter(const ws_batch_job *job, const ws_inputs *inputs, const ws_batch_options *options,
                           ws_batch_totals *totals, ws_error *err)
{
    scattered_batch b = {
        .job = job, .inputs = inputs, .options = options, .own_options = *options, .totals = totals};
    b.rank_tasks = (ws_rank_tasks){.context = &b, .work = take_task, .receive = receive};
    b.own_job = (ws_batch_job){.context = &b,
                               .worker_bytes = job->worker_bytes,
                               .start = start,
                               .finish = job->finish,
                               .work = work_unless_done,
                               .merge = post_record};
    b.own_options.report = post_problem;
    b.own_options.context = &b;
    const ws_status status = run(&b, err);
    ws_batch_threads_free(b.threads);
    ws_record_log_close(b.log);
    ws_region_free(&b.memory);
    return status;
}
