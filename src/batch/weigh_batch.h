/* Weighing many pictures, or an RGB-D stream, into a folder: weights.csv, summary.csv, overlays/ and clouds/.
 */
#ifndef WS_BATCH_WEIGH_BATCH_H
#define WS_BATCH_WEIGH_BATCH_H

#include "batch/batch.h"
#include "vision/dose/frame_doses.h"

typedef struct ws_weigh_batch {
    ws_dose_setup setup;
    const ws_given_plants *const *given; /* by input, each NULL for a picture of one plant; or NULL for all */
    bool clouds;

    /* The results. The caller frees the tally, on failure too. */
    ws_dose_tally tally;
    int64_t outcomes[WS_WEIGH_OUTCOMES]; /* of all plants but the crop that no model knows */
} ws_weigh_batch;

/* As ws_batch_run. For models that read depth, a lone input that is no image is a raw RGB-D stream. */
ws_status ws_batch_weigh(ws_weigh_batch *batch, const ws_inputs *inputs, const ws_batch_options *options,
                         ws_batch_totals *totals, ws_error *err);

#endif
