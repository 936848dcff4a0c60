/* Detection as a task of the training loop: samples with their boxes, the loss, and the mAP50-95 of the
 * slices set aside. */
#ifndef WS_TRAIN_DETECT_DETECT_TASK_H
#define WS_TRAIN_DETECT_DETECT_TASK_H

#include "data/sampling/plant_sample.h"
#include "train/loop/loop.h"
#include "vision/detect/heads.h"

typedef struct ws_detect_setup {
    ws_graph *graph;       /* from ws_detector_build; trained in place */
    const ws_graph *model; /* borrows its weights, and has metadata and no WS_OUT_COVER */
    const ws_heads *heads;
    ws_corpus *corpus;
    ws_plant_corpus *plants; /* of that corpus */
    ws_plant_changes changes;
    double cover_weight; /* of the loss of WS_OUT_COVER, if the graph has that */
    double stem_weight;
    int batch, crop_size;
    ws_pool *pool;
} ws_detect_setup;

/* The task borrows all that `setup` points to. All else lives in `memory`. */
ws_status ws_detect_task_create(const ws_detect_setup *setup, ws_region *memory, ws_task *task,
                                ws_error *err);

/* One list for each data set, in `memory`; NULL if that has run out. */
ws_picture_list *ws_aside_lists(const ws_corpus *corpus, ws_region *memory);

#endif
