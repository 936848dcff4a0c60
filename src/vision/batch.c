/* Images go one to a thread, because decoding and encoding cost more than the network and do not split. The
 * frames of a video, and a lone image, are shared among the threads, so that each is done soonest. */
#include "vision/batch.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "image/codec.h"
#include "image/video.h"
#include "vision/results.h"
#include "vision/segmenter.h"

typedef struct worker {
    ws_pool *pool; /* NULL in those that work side by side */
    ws_segmenter *segmenter;
    ws_image decoded, overlay;
} worker;

/* An image's line of the summary, which waits here until the lines before it are written. */
typedef struct slot {
    ws_result_row row;
    bool settled, succeeded;
} slot;

typedef struct batch {
    const ws_inputs *inputs;
    const ws_batch_options *options;
    ws_results results;
    ws_region memory;
    ws_pool *pool;
    worker *workers; /* one per thread, then the one that uses them all */
    int worker_count;
    atomic_int next_image;
    int end_image;
    atomic_bool halted;

    pthread_mutex_t lock; /* for all below, and the summary */
    slot *slots;
    int next_slot;
    ws_batch_totals *totals;
    ws_error failure;
} batch;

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

static void add_row(batch *b, const ws_result_row *row)
{
    ws_error err;
    if (ws_results_add_row(&b->results, row, &err) != WS_OK) {
        halt(b, &err);
        return;
    }
    ws_batch_totals *totals = b->totals;
    totals->pictures++;
    for (int c = 0; c < WS_CLASS_COUNT; c++) {
        const double percent = ws_cover_percent(row->pixels, (ws_class)c);
        totals->cover_percent[c] += (percent - totals->cover_percent[c]) / (double)totals->pictures;
    }
    report(b, NULL);
}

/* Marks an input as over, and writes the lines that were waiting for it. */
static void settle(batch *b, int index, ws_status status, const ws_error *err)
{
    pthread_mutex_lock(&b->lock);
    if (status != WS_OK && !stopping(b))
        report(b, err->message);
    b->slots[index].settled = true;
    b->slots[index].succeeded = status == WS_OK && !b->inputs->items[index].video;
    while (b->next_slot < b->inputs->count && b->slots[b->next_slot].settled) {
        const slot *ready = &b->slots[b->next_slot++];
        b->totals->fraction = (double)b->next_slot / b->inputs->count;
        if (ready->succeeded)
            add_row(b, &ready->row);
    }
    pthread_mutex_unlock(&b->lock);
}

/* A picture can be too large, in itself or at the ground scale. Any other failure is the model's, and would
 * come again for every input. */
static ws_status blame(batch *b, const ws_input *input, ws_status status, ws_error *err)
{
    if (status == WS_OK)
        return WS_OK;
    ws_error_prefix(err, "%s", input->path);
    if (status != WS_ERR_ARGUMENT && status != WS_ERR_MEMORY)
        halt(b, err);
    return status;
}

static ws_status save(batch *b, worker *w, const ws_segmentation *found, const ws_frame *picture,
                      ws_result_row *row, ws_error *err)
{
    row->width = found->width;
    row->height = found->height;
    memcpy(row->pixels, found->pixels, sizeof row->pixels);
    const ws_status status = ws_results_write(&b->results, row, found, picture, &w->overlay, w->pool, err);
    if (status == WS_ERR_IO)
        halt(b, err);
    return status;
}

static ws_status segment_image(batch *b, worker *w, ws_result_row *row, ws_error *err)
{
    const ws_input *input = row->input;
    if (input->problem)
        return WS_FAIL(err, WS_ERR_IO, "%s", input->problem);
    ws_segmentation found;
    WS_TRY(ws_segmenter_read(w->segmenter, input->path, &w->decoded, err));
    WS_TRY(blame(b, input, ws_segment_image(w->segmenter, &w->decoded, &found, err), err));
    /* The network always sees the scaled decode, so that asking for overlays cannot change a mask. */
    if (b->options->overlays && w->decoded.frame.width != found.width)
        WS_TRY(ws_image_read(input->path, 0, &w->decoded, err));
    return save(b, w, &found, &w->decoded.frame, row, err);
}

static void take_images(batch *b, worker *w)
{
    for (int index; !stopping(b) && (index = atomic_fetch_add(&b->next_image, 1)) < b->end_image;) {
        ws_error err;
        b->slots[index].row.input = &b->inputs->items[index];
        settle(b, index, segment_image(b, w, &b->slots[index].row, &err), &err);
    }
}

static void take_images_task(void *context, int task, int thread)
{
    (void)task;
    batch *b = context;
    take_images(b, &b->workers[thread]);
}

static ws_status segment_frames(batch *b, worker *w, int index, ws_video *video, ws_error *err)
{
    const double declared = (double)ws_video_frame_count(video);
    for (ws_result_row row = {.input = &b->inputs->items[index]}; !stopping(b); row.frame++) {
        const ws_frame *frame = NULL;
        WS_TRY(ws_video_next(video, &frame, err));
        if (!frame)
            break;
        ws_segmentation found;
        WS_TRY(blame(b, row.input, ws_segment_frame(w->segmenter, frame, &found, err), err));
        WS_TRY(save(b, w, &found, frame, &row, err));
        b->totals->fraction =
            declared > 0 ? (index + fmin((double)(row.frame + 1) / declared, 1)) / b->inputs->count : -1;
        add_row(b, &row);
    }
    return WS_OK;
}

static void take_video(batch *b, worker *w, int index)
{
    ws_error err;
    ws_video *video = NULL;
    ws_status status = ws_video_open(b->inputs->items[index].path, &video, &err);
    if (status == WS_OK) {
        status = segment_frames(b, w, index, video, &err);
        ws_video_close(video);
    }
    settle(b, index, status, &err);
}

static void take_all(batch *b)
{
    const int threads = ws_pool_threads(b->pool);
    worker *together = &b->workers[threads];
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

static ws_status prepare(batch *b, const ws_model *model, ws_error *err)
{
    WS_TRY(ws_pool_create(b->options->segmenting.threads, &b->pool, err));
    const int threads = ws_pool_threads(b->pool);
    b->workers = ws_region_alloc(&b->memory, (size_t)threads + 1, sizeof *b->workers);
    b->slots = ws_region_alloc(&b->memory, (size_t)b->inputs->count, sizeof *b->slots);
    if (!b->workers || !b->slots)
        return WS_FAIL_MEMORY(err);
    b->workers[threads].pool = b->pool;
    for (; b->worker_count <= threads; b->worker_count++) {
        worker *w = &b->workers[b->worker_count];
        const ws_segmenter_setup setup = {.pool = w->pool,
                                          .mm_per_pixel = b->options->segmenting.mm_per_pixel,
                                          .weed_threshold = b->options->segmenting.weed_threshold};
        WS_TRY(ws_segmenter_create_on(model, &setup, &w->segmenter, err));
    }
    return WS_OK;
}

static ws_status run(batch *b, const ws_model *model, ws_error *err)
{
    WS_TRY(prepare(b, model, err));
    WS_TRY(ws_results_open(&b->results, b->inputs, err));
    take_all(b);
    const ws_status closed = ws_results_close(&b->results, err);
    if (atomic_load(&b->halted))
        return WS_FAIL(err, b->failure.status, "%s", b->failure.message);
    WS_TRY(closed);
    if (stopping(b))
        return WS_FAIL(err, WS_ERR_INTERRUPTED, "stopped on request; %s/summary.csv lists what was finished",
                       b->options->folder);
    return WS_OK;
}

ws_status ws_batch_segment(const ws_model *model, const ws_inputs *inputs, const ws_batch_options *options,
                           ws_batch_totals *totals, ws_error *err)
{
    *totals = (ws_batch_totals){0};
    batch b = {.inputs = inputs,
               .options = options,
               .results = {.folder = options->folder,
                           .wanted = {[WS_RESULT_MASK] = true,
                                      [WS_RESULT_OVERLAY] = options->overlays,
                                      [WS_RESULT_PROBABILITIES] = options->probabilities}},
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .totals = totals};
    const ws_status status = run(&b, model, err);
    for (int i = 0; i < b.worker_count; i++) {
        ws_segmenter_free(b.workers[i].segmenter);
        ws_image_free(&b.workers[i].decoded);
        ws_image_free(&b.workers[i].overlay);
    }
    ws_pool_free(b.pool);
    ws_region_free(&b.memory);
    return status;
}
