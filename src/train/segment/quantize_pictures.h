/* What quantising a segmenter and a detector share: both learn from square views of a corpus, and are scored
 * on some of its training pictures. */
#ifndef WS_TRAIN_SEGMENT_QUANTIZE_PICTURES_H
#define WS_TRAIN_SEGMENT_QUANTIZE_PICTURES_H

#include "data/sampling/plant_corpus.h"
#include "eval/threshold.h"
#include "train/int8/int8.h"

typedef struct ws_quantization {
    const char *model, *output;
    const char *const *data; /* only their train parts are read */
    int data_count;
    ws_int8_options int8;
} ws_quantization;

/* The context of its own task. */
typedef struct ws_picture_job {
    const ws_corpus *corpus;
    const ws_plant_corpus *plants; /* for a detector */
    ws_pool *pool;
    ws_model_info info;
    ws_int8_task task;
    ws_picture_list *scored; /* one per data set, while the task runs */
} ws_picture_job;

/* Completes `task`, which has its model, functions and unit, as the job's. Says why it could not be done. */
ws_status ws_picture_job_describe(ws_picture_job *job, ws_int8_task task, ws_error *err);

/* Adds the number of scored pictures to *images. The caller frees `int8`, on failure too. */
ws_status ws_picture_job_run(ws_picture_job *job, const ws_int8_options *options, const ws_progress *progress,
                             ws_graph *int8, ws_int8_scores *scores, int *images, ws_error *err);

/* Reads the float model, tries `check` and the output on it, and reads the data as its training did. The
 * caller frees the model and the corpus, on failure too. */
ws_status ws_quantization_load(const ws_quantization *options,
                               ws_status (*check)(const ws_graph *, ws_error *), ws_pool *pool,
                               const ws_progress *progress, ws_graph *model, ws_model_info *info,
                               ws_corpus *corpus, ws_error *err);

#endif
