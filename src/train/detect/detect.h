/* Training a detector, from data folders to an ONNX file and its report. */
#ifndef WS_TRAIN_DETECT_DETECT_H
#define WS_TRAIN_DETECT_DETECT_H

#include "data/sampling/plant_sample.h"
#include "eval/detect_eval.h"
#include "train/detect/detect_int8.h"
#include "train/segment/segment.h"

typedef struct ws_detect_training {
    /* As for segmentation, without what concerns masks, crops and teachers. `from` is a float detector, which
     * decides the architecture, or a segmentation model whose first layers fit. With no `arch`, `alpha` or
     * rate the usual ones apply. */
    ws_training *common;
    bool float_only;                  /* with neither this nor `int8`, the architecture decides */
    ws_plant_changes changes;         /* a negative mosaic_percent is the architecture's */
    double cover_weight, stem_weight; /* of the losses on outlines and stems, for the field network */
} ws_detect_training;

typedef struct ws_detect_trained {
    ws_history history;
    ws_run_files files;
    ws_detect_quantized quantized; /* if the output is int8 */
    double min_score;
    ws_detect_scored *results; /* for each data set: its slice set aside, and its val, where it has them */
    int result_count;
    ws_region memory;
} ws_detect_trained;

/* Fills in what `training` leaves open. Resumes if the output's checkpoint is there, and removes that when
 * all is done. The caller frees trained->memory, on failure too. */
ws_status ws_train_detect(ws_detect_training *training, ws_pool *pool, const ws_progress *progress,
                          ws_detect_trained *trained, ws_error *err);

#endif
