/* Images go one to a thread, because decoding and encoding cost more than the network and do not split. The
 * frames of a video, and a lone image, are shared among the threads, so that each is done soonest. */
#include "batch/threads.h"
#include "base/buffer.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "image/video.h"

/* An image's record, which waits here until those before it are merged. */
typedef struct worker_slot {
    ws_buffer record; /* without bytes if the work failed */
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

static bool stopping(const ws_batch_threads *self)
{
    return atomic_load(&self->halted) || (self->options->stop && atomic_load(self->options->stop));
}

/* Only the first cause is kept: on a full disk every thread fails. */
static void halt(ws_batch_threads *self, const ws_error *cause)
{
    if (!atomic_exchange(&self->halted, true))
        self->failure = *cause;
}

static void report(const ws_batch_threads *self, const char *problem)
{
    self->totals->failed += problem != NULL;
    if (self->options->report)
        self->options->report(self->options->context, self->totals, problem);
}

static void release(ws_buffer *made)
{
    free(made->bytes);
    *made = (ws_buffer){0};
}

static void merge(ws_batch_threads *self, const ws_input *input, int64_t frame, ws_buffer *made)
{
    ws_error err;
    if (self->job->merge(self->job->context, input, frame, made->bytes, made->size, &err) == WS_OK) {
        self->totals->pictures++;
        report(self, NULL);
    } else {
        halt(self, &err);
    }
    release(made);
}

/* Marks an input as over, and merges the records that were waiting for it. */
static void settle(ws_batch_threads *self, int index, ws_status status, const ws_error *err)
{
    pthread_mutex_lock(&self->lock);
    if (status != WS_OK && !stopping(self))
        report(self, err->message);
    self->slots[index].settled = true;
    while (self->next_slot < self->end_slot && self->slots[self->next_slot].settled) {
        const int ready = self->next_slot++;
        self->totals->fraction = (double)self->next_slot / self->inputs->count;
        if (self->slots[ready].record.bytes)
            merge(self, &self->inputs->items[ready], 0, &self->slots[ready].record);
    }
    pthread_mutex_unlock(&self->lock);
}

static ws_status work(ws_batch_threads *self, void *worker, ws_batch_item item, ws_buffer *made,
                      ws_error *err)
{
    if (item.input->problem)
        return WS_FAIL(err, WS_ERR_IO, "%s", item.input->problem);
    WS_TRY(ws_buffer_open(made, err));
    item.record = made->stream;
    const ws_status status =
        ws_buffer_close(made, self->job->work(self->job->context, worker, &item, err), err);
    if (status != WS_OK && item.fatal)
        halt(self, err);
    if (status != WS_OK)
        release(made);
    return status;
}

static void take_images(ws_batch_threads *self, void *worker)
{
    for (int index; !stopping(self) && (index = atomic_fetch_add(&self->next_image, 1)) < self->end_image;) {
        ws_error err;
        const ws_batch_item item = {.input = &self->inputs->items[index]};
        settle(self, index, work(self, worker, item, &self->slots[index].record, &err), &err);
    }
}

static void take_images_task(void *context, int task, int thread)
{
    (void)task;
    ws_batch_threads *self = context;
    take_images(self, self->workers[thread]);
}

static ws_status take_frames(ws_batch_threads *self, void *worker, int index, ws_video *video, ws_error *err)
{
    const double declared = (double)ws_video_frame_count(video);
    for (ws_batch_item item = {.input = &self->inputs->items[index]}; !stopping(self); item.frame++) {
        WS_TRY(ws_video_next(video, &item.picture, err));
        if (!item.picture)
            break;
        ws_buffer made = {0};
        WS_TRY(work(self, worker, item, &made, err));
        self->totals->fraction =
            declared > 0 ? (index + fmin((double)(item.frame + 1) / declared, 1)) / self->inputs->count : -1;
        merge(self, item.input, item.frame, &made);
    }
    return WS_OK;
}

static void take_video(ws_batch_threads *self, void *worker, int index)
{
    ws_error err;
    ws_video *video = NULL;
    ws_status status = ws_video_open(self->inputs->items[index].path, &video, &err);
    if (status == WS_OK) {
        status = take_frames(self, worker, index, video, &err);
        ws_video_close(video);
    }
    settle(self, index, status, &err);
}

/* Decided by all the inputs, so that an image gets the same threads whichever rank takes it. */
static bool is_lone(const ws_inputs *inputs, int image)
{
    return (image == 0 || inputs->items[image - 1].video) &&
           (image + 1 == inputs->count || inputs->items[image + 1].video);
}

ws_status ws_batch_threads_take(ws_batch_threads *self, int first, int end, ws_error *err)
{
    const int threads = ws_pool_threads(self->pool);
    void *together = self->workers[threads];
    self->next_slot = first;
    self->end_slot = end;
    while (first < end && !stopping(self)) {
        if (self->inputs->items[first].video) {
            take_video(self, together, first++);
            continue;
        }
        self->end_image = first + 1;
        while (self->end_image < end && !self->inputs->items[self->end_image].video)
            self->end_image++;
        atomic_store(&self->next_image, first);
        if (is_lone(self->inputs, first))
            take_images(self, together);
        else
            ws_pool_run(self->pool, threads, take_images_task, self);
        first = self->end_image;
    }
    if (atomic_load(&self->halted))
        return WS_FAIL(err, self->failure.status, "%s", self->failure.message);
    if (stopping(self))
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped on request; %s/summary.csv lists what was finished",
                       self->options->folder);
    return WS_OK;
}

ws_status ws_batch_threads_create(const ws_batch_job *job, const ws_inputs *inputs,
                                  const ws_batch_options *options, ws_batch_totals *totals,
                                  ws_batch_threads **made, ws_error *err)
{
    ws_batch_threads *self = *made = malloc(sizeof *self);
    if (!self)
        return WS_FAIL_MEMORY(err);
    *self = (ws_batch_threads){job, inputs, options, .lock = PTHREAD_MUTEX_INITIALIZER, .totals = totals};
    WS_TRY(ws_pool_create(options->threads, &self->pool, err));
    const int threads = ws_pool_threads(self->pool);
    self->workers =
        WS_TRY_ALLOC(ws_region_alloc(&self->memory, (size_t)threads + 1, sizeof *self->workers), err);
    self->slots =
        WS_TRY_ALLOC(ws_region_alloc(&self->memory, (size_t)inputs->count, sizeof *self->slots), err);
    for (int i = 0; i <= threads; i++) {
        self->workers[i] = WS_TRY_ALLOC(ws_region_alloc(&self->memory, 1, job->worker_bytes), err);
        self->worker_count++;
        WS_TRY(job->start(job->context, self->workers[i], i == threads ? self->pool : NULL, err));
    }
    return WS_OK;
}

void ws_batch_threads_free(ws_batch_threads *self)
{
    if (!self)
        return;
    for (int i = 0; i < self->worker_count; i++)
        self->job->finish(self->workers[i]);
    ws_pool_free(self->pool);
    ws_region_free(&self->memory);
    free(self);
}
