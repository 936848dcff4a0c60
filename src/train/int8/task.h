/* What making a model int8 needs from the task that the model does. */
#ifndef WS_TRAIN_INT8_TASK_H
#define WS_TRAIN_INT8_TASK_H

#include "train/loop/loop.h"

enum { WS_INT8_BATCH = 8 };

typedef struct ws_int8_task {
    void *context;
    const ws_graph *model; /* with one input; its properties carry over */
    int height, width;     /* of a sample */
    /* The input is RGB / 255, so its bytes are the camera's. Any other input is calibrated, and each Slice of
     * it gets a scale of its own. */
    bool pixels;
    /* Writes sample `index` of `count` from the training data. Called from the pool's threads. */
    void (*sample)(void *context, int index, int count, ws_random *random, float *input);
    /* Scores a float or int8 model on training data: higher is better. If NULL, it is only calibrated. */
    ws_status (*score)(void *context, const ws_graph *model, double *score, ws_error *err);
    const char *score_unit; /* such as "points of mIoU" */
    /* For fine-tuning: returns how far the WS_INT8_BATCH outputs of `student`, which lacks a final Softmax,
     * are from the float model's, and writes the gradient. NULL gives the mean squared difference. */
    double (*loss)(void *context, ws_session *student, const ws_session *teacher);
} ws_int8_task;

#endif
