/* Images go one to a thread, because decoding and encoding cost more than the network and do not split. The
 * frames of a video, and a lone image, are shared among the threads, so that each is done soonest. */
#include "vision/batch.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "image/video.h"

typedef struct record {
    char *bytes; /* NULL if the work failed */
    size_t size;
} record;

/* An image's record, which waits here until those before it are merged. */
typedef struct slot {
    record record;
    bool settled;
} slot;

typedef struct batch {
    const ws_batch_job *job;
    const ws_inputs *inputs;
    const ws_batch_options *options;
    ws_region memory;
    ws_pool *pool;
    void **workers; /* one per thread, then the one that uses them all */
    int worker_count;
    atomic_int next_image;
    int end_image;
    atomic_bool halted;

    pthread_mutex_t lock; /* for all below, and merging */
    slot *slots;
    int next_slot;
    ws_batch_totals *totals;
    ws_error failure;
} batch;

ws_status ws_batch_ran(ws_batch_item *item, ws_status status, ws_error *err)
{
    if (status != WS_OK) {
        ws_error_prefix(err, "%s", item->input->path);
        item->fatal = status != WS_ERR_ARGUMENT && status != WS_ERR_MEMORY;
    }
    return status;
}

ws_status ws_batch_wrote(ws_batch_item *item, ws_status status)
{
    item->fatal = status == WS_ERR_IO;
    return status;
}

static bool stopping(const batch *b)
{
    return atomic_load(&b->halted) || (b->options->stop && atomic_load(b->options->stop));
}

/* Only the first cause is kept: on a full disk every thread fails. */
static void halt(batch *b, const ws_error *cause)
{
    if (!atomic_exchange(&b->halted, true))
        b->failure = *cause;
}

static void report(const batch *b, const char *problem)
{
    b->totals->failed += problem != NULL;
    if (b->options->report)
        b->options->report(b->options->context, b->totals, problem);
}

static void release(record *made)
{
    free(made->bytes);
    *made = (record){0};
}

static void merge(batch *b, const ws_input *input, int64_t frame, record *made)
{
    ws_error err;
    if (b->job->merge(b->job->context, input, frame, made->bytes, made->size, &err) == WS_OK) {
        b->totals->pictures++;
        report(b, NULL);
    } else {
        halt(b, &err);
    }
    release(made);
}

/* Marks an input as over, and merges the records that were waiting for it. */
static void settle(batch *b, int index, ws_status status, const ws_error *err)
{
    pthread_mutex_lock(&b->lock);
    if (status != WS_OK && !stopping(b))
        report(b, err->message);
    b->slots[index].settled = true;
    while (b->next_slot < b->inputs->count && b->slots[b->next_slot].settled) {
        const int ready = b->next_slot++;
        b->totals->fraction = (double)b->next_slot / b->inputs->count;
        if (b->slots[ready].record.bytes)
            merge(b, &b->inputs->items[ready], 0, &b->slots[ready].record);
    }
    pthread_mutex_unlock(&b->lock);
}

static ws_status work(batch *b, void *worker, ws_batch_item item, record *made, ws_error *err)
{
    if (item.input->problem)
        return WS_FAIL(err, WS_ERR_IO, "%s", item.input->problem);
    item.record = open_memstream(&made->bytes, &made->size);
    if (!item.record)
        return WS_FAIL_MEMORY(err);
    ws_status status = b->job->work(b->job->context, worker, &item, err);
    const bool whole = !ferror(item.record);
    if ((fclose(item.record) != 0 || !whole) && status == WS_OK)
        status = WS_FAIL_MEMORY(err);
    if (status != WS_OK && item.fatal)
        halt(b, err);
    if (status != WS_OK)
        release(made);
    return status;
}

static void take_images(batch *b, void *worker)
{
    for (int index; !stopping(b) && (index = atomic_fetch_add(&b->next_image, 1)) < b->end_image;) {
        ws_error err;
        const ws_batch_item item = {.input = &b->inputs->items[index]};
        settle(b, index, work(b, worker, item, &b->slots[index].record, &err), &err);
    }
}

static void take_images_task(void *context, int task, int thread)
{
    (void)task;
    batch *b = context;
    take_images(b, b->workers[thread]);
}

static ws_status take_frames(batch *b, void *worker, int index, ws_video *video, ws_error *err)
{
    const double declared = (double)ws_video_frame_count(video);
    for (ws_batch_item item = {.input = &b->inputs->items[index]}; !stopping(b); item.frame++) {
        WS_TRY(ws_video_next(video, &item.picture, err));
        if (!item.picture)
            break;
        record made = {0};
        WS_TRY(work(b, worker, item, &made, err));
        b->totals->fraction =
            declared > 0 ? (index + fmin((double)(item.frame + 1) / declared, 1)) / b->inputs->count : -1;
        merge(b, item.input, item.frame, &made);
    }
    return WS_OK;
}

static void take_video(batch *b, void *worker, int index)
{
    ws_error err;
    ws_video *video = NULL;
    ws_status status = ws_video_open(b->inputs->items[index].path, &video, &err);
    if (status == WS_OK) {
        status = take_frames(b, worker, index, video, &err);
        ws_video_close(video);
    }
    settle(b, index, status, &err);
}

static void take_all(batch *b)
{
    const int threads = ws_pool_threads(b->pool);
    void *together = b->workers[threads];
    for (int first = 0; first < b->inputs->count && !stopping(b);) {
        if (b->inputs->items[first].video) {
            take_video(b, together, first++);
            continue;
        }
        b->end_image = first + 1;
        while (b->end_image < b->inputs->count && !b->inputs->items[b->end_image].video)
            b->end_image++;
        atomic_store(&b->next_image, first);
        if (b->end_image - first == 1)
            take_images(b, together);
        else
            ws_pool_run(b->pool, threads, take_images_task, b);
        first = b->end_image;
    }
}

static ws_status prepare(batch *b, ws_error *err)
{
    WS_TRY(ws_pool_create(b->options->threads, &b->pool, err));
    const int threads = ws_pool_threads(b->pool);
    b->workers = ws_region_alloc(&b->memory, (size_t)threads + 1, sizeof *b->workers);
    b->slots = ws_region_alloc(&b->memory, (size_t)b->inputs->count, sizeof *b->slots);
    if (!b->workers || !b->slots)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i <= threads; i++) {
        b->workers[i] = ws_region_alloc(&b->memory, 1, b->job->worker_bytes);
        if (!b->workers[i])
            return WS_FAIL_MEMORY(err);
        b->worker_count++;
        WS_TRY(b->job->start(b->job->context, b->workers[i], i == threads ? b->pool : NULL, err));
    }
    return WS_OK;
}

static ws_status run(batch *b, ws_error *err)
{
    WS_TRY(prepare(b, err));
    WS_TRY(b->job->open(b->job->context, err));
    take_all(b);
    const ws_status closed = b->job->close(b->job->context, err);
    if (atomic_load(&b->halted))
        return WS_FAIL(err, b->failure.status, "%s", b->failure.message);
    WS_TRY(closed);
    if (stopping(b))
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped on request; %s/summary.csv lists what was finished",
                       b->options->folder);
    return WS_OK;
}

ws_status ws_batch_run(const ws_batch_job *job, const ws_inputs *inputs, const ws_batch_options *options,
                       ws_batch_totals *totals, ws_error *err)
{
    *totals = (ws_batch_totals){0};
    batch b = {.job = job,
               .inputs = inputs,
               .options = options,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .totals = totals};
    const ws_status status = run(&b, err);
    for (int i = 0; i < b.worker_count; i++)
        job->finish(b.workers[i]);
    ws_pool_free(b.pool);
    ws_region_free(&b.memory);
    return status;
}
