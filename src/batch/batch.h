/* Running one job over many images and videos. The work on a picture ends in a record of plain bytes, and
 * only merging, which takes the records in the inputs' order, adds to what they share. */
#ifndef WS_BATCH_BATCH_H
#define WS_BATCH_BATCH_H

#include <stdatomic.h>
#include <stdio.h>

#include <weedsight/frame.h>

#include "base/pool.h"
#include "base/ranks.h"
#include "batch/results.h"

/* One image, or one frame of a video. */
typedef struct ws_batch_item {
    const ws_input *input;
    int64_t frame;           /* from 0; 0 for an image */
    const ws_frame *picture; /* a video's; NULL for an image, which the job reads at the size it needs */
    FILE *record;            /* takes what merging needs, without pointers */
    bool fatal;              /* set it with a failure that would come again for every input */
} ws_batch_item;

typedef struct ws_batch_job {
    void *context;
    size_t worker_bytes; /* of a thread's own state, which starts as zeros */
    /* `pool` is NULL for the workers that run side by side. `finish` is called after a failure too. */
    ws_status (*start)(void *context, void *worker, ws_pool *pool, ws_error *err);
    void (*finish)(void *worker);
    /* Writes the picture's own files, and its record. Called from any thread. */
    ws_status (*work)(void *context, void *worker, ws_batch_item *item, ws_error *err);
    /* One call at a time, for each picture whose work succeeded. `record` is aligned for any type. */
    ws_status (*merge)(void *context, const ws_input *input, int64_t frame, const void *record, size_t size,
                       ws_error *err);
    ws_results *results; /* which are opened once all workers have started */
    /* Write what comes before and after the merged records in the results' `table`. Either may be NULL. */
    ws_status (*begin_table)(void *context, ws_error *err);
    ws_status (*end_table)(void *context, ws_error *err);
    /* As ws_stamp_file, for a job that reads more files than the input itself. May be NULL. */
    uint64_t (*stamp)(uint64_t stamp, const char *path);
} ws_batch_job;

typedef struct ws_batch_totals {
    int64_t pictures;   /* images and video frames with results */
    int failed;         /* inputs that could not be read, or not to their end */
    int64_t unfamiliar; /* of the pictures, those that the model did not recognise; the job counts them */
    int64_t resumed;    /* of the pictures, those that a killed job had finished */
    double fraction;    /* of the whole job; negative within a stream of unknown length */
} ws_batch_totals;

typedef struct ws_batch_options {
    const char *folder; /* for the results */
    bool overlays;
    int threads;             /* 0 for one per core */
    const atomic_bool *stop; /* may be NULL */
    /* Called after each picture with a NULL `problem`, and for each bad input with its message; from any
     * thread, one call at a time. May be NULL. */
    void (*report)(void *context, const ws_batch_totals *totals, const char *problem);
    void *context;
    /* With ranks, even one, the batch goes on from a killed one that had the same inputs and `stamp`. Only
     * the leader opens, merges, reports and has totals. It takes a batch with a stream alone. */
    const ws_ranks *ranks;
    uint64_t stamp; /* of all else that the results depend on */
} ws_batch_options;

/* A bad input is reported and counted, and is no failure. A fatal item, a failed merge and `stop` end the
 * batch early; `totals` and the results then cover what was finished. */
ws_status ws_batch_run(const ws_batch_job *job, const ws_inputs *inputs, const ws_batch_options *options,
                       ws_batch_totals *totals, ws_error *err);

/* Makes `image` the item's picture as RGBX of `width` x `height`, its full size, to draw the overlay on. For
 * an image it holds what the network saw. That is always the scaled decode, so that asking for overlays
 * cannot change a result. */
ws_status ws_batch_canvas(const ws_batch_item *item, int width, int height, ws_image *image, ws_error *err);

/* Opens the job's results. The caller closes the job after success, however its work ends. */
ws_status ws_batch_open(const ws_batch_job *job, const ws_inputs *inputs, ws_error *err);
/* Closes the job after work that ended with `status`, and returns the graver of the two. */
ws_status ws_batch_close(const ws_batch_job *job, ws_status status, ws_error *err);

/* Both pass on a status. The first is for running a model: it names the input, and makes the failure fatal
 * unless the picture was too large. The second is for writing a result, where a full disk is fatal. */
ws_status ws_batch_ran(ws_batch_item *item, ws_status status, ws_error *err);
ws_status ws_batch_wrote(ws_batch_item *item, ws_status status);

/* What ws_batch_run does with ranks, for inputs that are files. */
ws_status ws_batch_scatter(const ws_batch_job *job, const ws_inputs *inputs, const ws_batch_options *options,
                           ws_batch_totals *totals, ws_error *err);

#endif
