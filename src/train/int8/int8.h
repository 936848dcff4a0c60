/* Any float network to an int8 one, stored as standard QDQ ONNX. A task gives the samples and the score.
 *
 * Conv, Relu, Add, Concat, MaxPool and nearest Resize run on bytes. Other activations and AveragePool work,
 * but in float between two conversions, so are slower. Raw outputs, and all that follows a global average,
 * are not rounded. */
#ifndef WS_TRAIN_INT8_INT8_H
#define WS_TRAIN_INT8_INT8_H

#include "train/int8/task.h"

#define WS_USUAL_INT8_TOLERANCE 0.3
#define WS_USUAL_INT8_STEPS 400

typedef struct ws_int8_options {
    /* Where calibration loses more than `tolerance` of the score, fine-tune for `steps` and keep the better
     * model. */
    double tolerance;
    int steps;
    double crop_budget; /* segmentation only: percent, or 0 for the model's own */
} ws_int8_options;

typedef struct ws_int8_scores {
    double original, calibrated;
    double tuned; /* NaN without fine-tuning */
    double kept;
} ws_int8_scores;

/* Says why the task's model could not be made int8. Calls none of its functions. */
ws_status ws_int8_check(const ws_int8_task *task, ws_error *err);

/* The caller frees `int8`, on failure too. */
ws_status ws_int8_make(const ws_int8_task *task, const ws_int8_options *options, ws_pool *pool,
                       const ws_progress *progress, ws_graph *int8, ws_int8_scores *scores, ws_error *err);

#endif
