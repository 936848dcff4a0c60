/* Segmenting many images and videos into a folder of results. */
#ifndef WS_VISION_BATCH_H
#define WS_VISION_BATCH_H

#include <stdatomic.h>

#include <weedsight/segment.h>

#include "vision/inputs.h"

typedef struct ws_batch_totals {
    int64_t pictures;                     /* images and video frames with results */
    int failed;                           /* inputs that could not be read, or not to their end */
    double cover_percent[WS_CLASS_COUNT]; /* the mean over the pictures */
    double fraction;                      /* of the whole job; negative within a stream of unknown length */
} ws_batch_totals;

typedef struct ws_batch_options {
    const char *folder;
    bool overlays, probabilities;
    ws_segment_options segmenting;
    const atomic_bool *stop; /* may be NULL */
    /* Called after each picture with a NULL `problem`, and for each bad input with its message; from any
     * thread, one call at a time. May be NULL. */
    void (*report)(void *context, const ws_batch_totals *totals, const char *problem);
    void *context;
} ws_batch_options;

/* A bad input is reported and counted, and is no failure. A result that cannot be written, a broken model and
 * `stop` end the batch early; `totals` and summary.csv then cover what was finished. */
ws_status ws_batch_segment(const ws_model *model, const ws_inputs *inputs, const ws_batch_options *options,
                           ws_batch_totals *totals, ws_error *err);

#endif
