/* Training a segmentation model, from data folders to an ONNX file and its report. */
#ifndef WS_TRAIN_SEGMENT_SEGMENT_H
#define WS_TRAIN_SEGMENT_SEGMENT_H

#include "data/sampling/corpus.h"
#include "nets/nets.h"
#include "report/segment_report.h"
#include "train/loop/run.h"
#include "train/segment/quantize.h"
#include "train/segment/teacher.h"

typedef struct ws_training {
    ws_corpus_options data; /* a working size of 0 is that of `from`, or else the architecture's */
    const char *from;       /* a float model to go on from; if NULL, `net` is built */
    ws_net_options net;
    int batch;
    int crop_size;       /* 0 for two thirds of the working size */
    bool skip_borders;   /* leave cells on the borders between classes out of the loss */
    double small_plants; /* how many times as much their cells may count in the loss */
    bool widen;          /* `net` is built, and starts with the weights of `from`, which is narrower */
    /* Its checkpoint is set to OUTPUT.checkpoint. With neither steps nor time, `from` keeps its weights, its
     * crops and its slice set aside, and only gets a threshold. */
    ws_schedule schedule;
    double crop_budget; /* percent */
    bool int8; /* the output is to be; the float model then goes to OUTPUT-float.onnx, without the first .onnx
                */
    /* These may be NULL. The crops are then the data sets' names. A model keeps the credits of `from`, and
     * its licence unless one is given. */
    const char *crops, *credits, *licence;
    const char
        *heads; /* NULL, or crops with commas between: those of the first data sets, which get a head each */
    const char *output;
    /* NULL without a teacher. With one there need be no data sets, and the model inherits its crops, credits
     * and licence. Soft labels go to OUTPUT.soft, without .onnx, unless it names a folder. */
    const ws_teaching *teaching;
} ws_training;

typedef struct ws_trained {
    ws_history history;
    const char *report, *float_model;
    ws_threshold threshold; /* of the output */
    ws_quantized quantized; /* if that is int8 */
    int train_images, aside_images;
    ws_scored *results; /* for each data set: its slice set aside, and its val, where it has them */
    int result_count;
    ws_taught taught;
    ws_region memory;
} ws_trained;

/* Resumes if the output's checkpoint is there, and removes that when all is done. The caller frees
 * trained->memory, on failure too. */
ws_status ws_train_segment(const ws_training *training, ws_pool *pool, const ws_progress *progress,
                           ws_trained *trained, ws_error *err);

#endif
