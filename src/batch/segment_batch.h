/* Segmenting many images and videos into masks/, overlays/, probabilities/, summary.csv and plants.csv. */
#ifndef WS_BATCH_SEGMENT_BATCH_H
#define WS_BATCH_SEGMENT_BATCH_H

#include <weedsight/segment.h>

#include "batch/batch.h"

typedef struct ws_segment_batch {
    const ws_model *model;
    double mm_per_pixel, weed_threshold; /* as in ws_segment_options */
    bool probabilities;
    /* Results. Cover and the percentage to treat are means over the pictures. */
    ws_ground_cover cover;
    double target_percent;
    int64_t plants[WS_VERDICT_COUNT];
    int64_t shrunk; /* the pictures that ws_layout_shrinks_blindly */
} ws_segment_batch;

/* As ws_batch_run. */
ws_status ws_batch_segment(ws_segment_batch *batch, const ws_inputs *inputs, const ws_batch_options *options,
                           ws_batch_totals *totals, ws_error *err);

#endif
