/* Detecting plants in many images and videos, into detections.json, plants.csv, overlays/ and summary.csv. */
#ifndef WS_BATCH_DETECT_BATCH_H
#define WS_BATCH_DETECT_BATCH_H

#include <weedsight/detect.h>

#include "batch/batch.h"

typedef struct ws_detect_batch {
    const ws_model *model;
    double mm_per_pixel, min_score; /* as in ws_detect_options */
    int64_t plants[WS_MAX_SPECIES]; /* a result: those of each species, without runners-up */
    int64_t shrunk;                 /* another: the pictures that ws_layout_shrinks_blindly */
} ws_detect_batch;

/* As ws_batch_run. */
ws_status ws_batch_detect(ws_detect_batch *batch, const ws_inputs *inputs, const ws_batch_options *options,
                          ws_batch_totals *totals, ws_error *err);

#endif
