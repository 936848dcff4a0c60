/* A float segmentation model to an int8 one, stored as standard QDQ ONNX. */
#ifndef WS_TRAIN_QUANTIZE_H
#define WS_TRAIN_QUANTIZE_H

#include "base/pool.h"
#include "train/watch.h"

typedef struct ws_quantization {
    const char *model, *output;
    const char *const *data; /* only their train parts are read */
    int data_count;
    /* Where calibration loses more than `tolerance` points of mIoU, fine-tune for `steps` and keep the better
     * model. */
    double tolerance;
    int steps;
} ws_quantization;

/* Each mIoU is a mean over the data sets, on a sample of their training images. */
typedef struct ws_quantized {
    double float_miou, calibrated_miou;
    double tuned_miou; /* NaN without fine-tuning */
    double miou;       /* of the model that was kept */
    int images;
    bool synthetic;
} ws_quantized;

ws_status ws_quantize(const ws_quantization *quantization, ws_pool *pool, const ws_watch *watch,
                      ws_quantized *result, ws_error *err);

#endif
