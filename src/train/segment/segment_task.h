/* Segmentation as a task of the training loop: augmented crops, their loss, and the mIoU of the slices set
 * aside. */
#ifndef WS_TRAIN_SEGMENT_SEGMENT_TASK_H
#define WS_TRAIN_SEGMENT_SEGMENT_TASK_H

#include <weedsight/model.h>

#include "data/sampling/stream.h"
#include "train/loop/loop.h"
#include "train/loop/run.h"

/* Two thirds of the working size, rounded up to what the network takes. */
int ws_usual_crop_size(const ws_model_info *info);

typedef struct ws_segment_setup {
    ws_graph *model;   /* has metadata and ends in Softmax; trained in place */
    ws_corpus *corpus; /* its windows move as training goes on */
    int batch, crop_size;
    ws_pool *pool;
    bool skip_borders;  /* cells that a border between classes runs through */
    float small_plants; /* how many times as much their cells may count; up to 1 changes nothing */
} ws_segment_setup;

/* The task borrows all that `setup` points to. The caller frees it, on failure too. */
ws_status ws_segment_task_create(const ws_segment_setup *setup, ws_task *task, ws_error *err);
/* From now on, `samples` of each batch come from `stream`, which the task borrows. */
void ws_segment_task_add_stream(ws_task *task, ws_stream *stream, int samples);
void ws_segment_task_free(ws_task *task);

#endif
