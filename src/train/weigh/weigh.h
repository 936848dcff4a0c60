/* Training a weight model, from data sets to the model and its report. */
#ifndef WS_TRAIN_WEIGH_WEIGH_H
#define WS_TRAIN_WEIGH_WEIGH_H

#include "eval/weigh_eval.h"
#include "nets/two_stream.h"
#include "train/loop/run.h"
#include "train/weigh/weigh_by_size.h"
#include "train/weigh/weigh_task.h"

/* The best is the one with the lower MAPE on plants that are held out. With few plants, that is the size fit.
 */
typedef enum ws_weigh_method { WS_WEIGH_BY_BEST, WS_WEIGH_BY_SIZE, WS_WEIGH_BY_NETWORK } ws_weigh_method;

typedef struct ws_weigh_training {
    const char *const *data;
    int data_count;
    const char *species; /* as for ws_specimens_select */
    ws_role unboxed_role;
    const char *output;
    const char *from; /* a model to fine-tune, which decides the network and the scale; or NULL */
    ws_weigh_method method;
    ws_two_stream_options net;
    int most_canvas; /* crops are shrunk, all alike, until the largest fits */
    int batch;
    int views; /* 0 for eight where every picture is one plant, and otherwise one */
    unsigned augment;
    ws_weigh_loss loss;
    /* The intervals come from plants that training did not see. With 2 or more folds that is all of them in
     * turn, and the model then learns from all. Otherwise it is `aside_share` of them, which the model never
     * sees. */
    int folds;
    double aside_share;
    ws_schedule schedule; /* of each run, but its seconds are for all; a rate of 0 is the usual one */
    const char *credits, *licence;
} ws_weigh_training;

typedef struct ws_weigh_trained {
    ws_history history; /* of the network, if one was trained */
    ws_run_files files;
    ws_weigh_spec spec;
    double size_mape, network_mape; /* on the same plants, if both were tried; otherwise NaN */
    int train_plants, left_out_plants;
    ws_weigh_result *results; /* the plants held out of training, then each val part */
    int result_count;
    ws_region memory;
} ws_weigh_trained;

/* The caller frees trained->memory, on failure too. */
ws_status ws_train_weigh(const ws_weigh_training *training, ws_pool *pool, const ws_progress *progress,
                         ws_weigh_trained *trained, ws_error *err);

#endif
