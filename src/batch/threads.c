/* Images go one to a thread, because decoding and encoding cost more than the network and do not split. The
 * frames of a video, and a lone image, are shared among the threads, so that each is done soonest. */
#include "batch/threads.h"
#include "base/buffer.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "image/video.h"

typedef struct waiting_record {
    char *bytes; /* NULL if the work failed */
    size_t size;
} waiting_record;

/* An image's record, which waits here until those before it are merged. */
typedef struct worker_slot {
    waiting_record record;
    bool settled;
} worker_slot;

struct ws_batch_threads {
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
    worker_slot *slots;
    int next_slot, end_slot;
    ws_batch_totals *totals;
    ws_error failure;
};

static bool stopping(const ws_batch_threads *crew)
{
    return atomic_load(&crew->halted) || (crew->options->stop && atomic_load(crew->options->stop));
}

/* Only the first cause is kept: on a full disk every thread fails. */
static void halt(ws_batch_threads *crew, const ws_error *cause)
{
    if (!atomic_exchange(&crew->halted, true))
        crew->failure = *cause;
}

static void report(const ws_batch_threads *crew, const char *problem)
{
    crew->totals->failed += problem != NULL;
    if (crew->options->report)
        crew->options->report(crew->options->context, crew->totals, problem);
}

static void release(waiting_record *made)
{
    free(made->bytes);
    *made = (waiting_record){0};
}

static void merge(ws_batch_threads *crew, const ws_input *input, int64_t frame, waiting_record *made)
{
    ws_error err;
    if (crew->job->merge(crew->job->context, input, frame, made->bytes, made->size, &err) == WS_OK) {
        crew->totals->pictures++;
        report(crew, NULL);
    } else {
        halt(crew, &err);
    }
    release(made);
}

/* Marks an input as over, and merges the records that were waiting for it. */
static void settle(ws_batch_threads *crew, int index, ws_status status, const ws_error *err)
{
    pthread_mutex_lock(&crew->lock);
    if (status != WS_OK && !stopping(crew))
        report(crew, err->message);
    crew->slots[index].settled = true;
    while (crew->next_slot < crew->end_slot && crew->slots[crew->next_slot].settled) {
        const int ready = crew->next_slot++;
        crew->totals->fraction = (double)crew->next_slot / crew->inputs->count;
        if (crew->slots[ready].record.bytes)
            merge(crew, &crew->inputs->items[ready], 0, &crew->slots[ready].record);
    }
    pthread_mutex_unlock(&crew->lock);
}

static ws_status work(ws_batch_threads *crew, void *worker, ws_batch_item item, waiting_record *made,
                      ws_error *err)
{
    if (item.input->problem)
        return WS_FAIL(err, WS_ERR_IO, "%s", item.input->problem);
    ws_buffer kept;
    WS_TRY(ws_buffer_open(&kept, err));
    item.record = kept.stream;
    const ws_status status =
        ws_buffer_close(&kept, crew->job->work(crew->job->context, worker, &item, err), err);
    made->bytes = kept.bytes;
    made->size = kept.size;
    if (status != WS_OK && item.fatal)
        halt(crew, err);
    if (status != WS_OK)
        release(made);
    return status;
}

static void take_images(ws_batch_threads *crew, void *worker)
{
    for (int index; !stopping(crew) && (index = atomic_fetch_add(&crew->next_image, 1)) < crew->end_image;) {
        ws_error err;
        const ws_batch_item item = {.input = &crew->inputs->items[index]};
        settle(crew, index, work(crew, worker, item, &crew->slots[index].record, &err), &err);
    }
}

static void take_images_task(void *context, int task, int thread)
{
    (void)task;
    ws_batch_threads *crew = context;
    take_images(crew, crew->workers[thread]);
}

static ws_status take_frames(ws_batch_threads *crew, void *worker, int index, ws_video *video, ws_error *err)
{
    const double declared = (double)ws_video_frame_count(video);
    for (ws_batch_item item = {.input = &crew->inputs->items[index]}; !stopping(crew); item.frame++) {
        WS_TRY(ws_video_next(video, &item.picture, err));
        if (!item.picture)
            break;
        waiting_record made = {0};
        WS_TRY(work(crew, worker, item, &made, err));
        crew->totals->fraction =
            declared > 0 ? (index + fmin((double)(item.frame + 1) / declared, 1)) / crew->inputs->count : -1;
        merge(crew, item.input, item.frame, &made);
    }
    return WS_OK;
}

static void take_video(ws_batch_threads *crew, void *worker, int index)
{
    ws_error err;
    ws_video *video = NULL;
    ws_status status = ws_video_open(crew->inputs->items[index].path, &video, &err);
    if (status == WS_OK) {
        status = take_frames(crew, worker, index, video, &err);
        ws_video_close(video);
    }
    settle(crew, index, status, &err);
}

/* Judged by all the inputs, so that an image gets the same threads whichever rank takes it. */
static bool is_lone(const ws_inputs *inputs, int image)
{
    return (image == 0 || inputs->items[image - 1].video) &&
           (image + 1 == inputs->count || inputs->items[image + 1].video);
}

ws_status ws_batch_threads_take(ws_batch_threads *crew, int first, int end, ws_error *err)
{
    const int threads = ws_pool_threads(crew->pool);
    void *together = crew->workers[threads];
    crew->next_slot = first;
    crew->end_slot = end;
    while (first < end && !stopping(crew)) {
        if (crew->inputs->items[first].video) {
            take_video(crew, together, first++);
            continue;
        }
        crew->end_image = first + 1;
        while (crew->end_image < end && !crew->inputs->items[crew->end_image].video)
            crew->end_image++;
        atomic_store(&crew->next_image, first);
        if (is_lone(crew->inputs, first))
            take_images(crew, together);
        else
            ws_pool_run(crew->pool, threads, take_images_task, crew);
        first = crew->end_image;
    }
    if (atomic_load(&crew->halted))
        return WS_FAIL(err, crew->failure.status, "%s", crew->failure.message);
    if (stopping(crew))
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped on request; %s/summary.csv lists what was finished",
                       crew->options->folder);
    return WS_OK;
}

static ws_status prepare(ws_batch_threads *crew, ws_error *err)
{
    WS_TRY(ws_pool_create(crew->options->threads, &crew->pool, err));
    const int threads = ws_pool_threads(crew->pool);
    crew->workers = ws_region_alloc(&crew->memory, (size_t)threads + 1, sizeof *crew->workers);
    crew->slots = ws_region_alloc(&crew->memory, (size_t)crew->inputs->count, sizeof *crew->slots);
    if (!crew->workers || !crew->slots)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i <= threads; i++) {
        crew->workers[i] = ws_region_alloc(&crew->memory, 1, crew->job->worker_bytes);
        if (!crew->workers[i])
            return WS_FAIL_MEMORY(err);
        crew->worker_count++;
        WS_TRY(crew->job->start(crew->job->context, crew->workers[i], i == threads ? crew->pool : NULL, err));
    }
    return WS_OK;
}

ws_status ws_batch_threads_create(const ws_batch_job *job, const ws_inputs *inputs,
                                  const ws_batch_options *options, ws_batch_totals *totals,
                                  ws_batch_threads **crew, ws_error *err)
{
    *crew = malloc(sizeof **crew);
    if (!*crew)
        return WS_FAIL_MEMORY(err);
    **crew = (ws_batch_threads){.job = job,
                                .inputs = inputs,
                                .options = options,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .totals = totals};
    return prepare(*crew, err);
}

void ws_batch_threads_free(ws_batch_threads *crew)
{
    if (!crew)
        return;
    for (int i = 0; i < crew->worker_count; i++)
        crew->job->finish(crew->workers[i]);
    ws_pool_free(crew->pool);
    ws_region_free(&crew->memory);
    free(crew);
}
