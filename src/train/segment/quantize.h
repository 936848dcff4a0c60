/* A float segmentation model to an int8 one, stored as standard QDQ ONNX. */
#ifndef WS_TRAIN_SEGMENT_QUANTIZE_H
#define WS_TRAIN_SEGMENT_QUANTIZE_H

#include "eval/threshold.h"
#include "train/segment/quantize_pictures.h"

/* The scores are mIoU, as a mean over the data sets, on a sample of their training images. */
typedef struct ws_quantized {
    ws_int8_scores scores;
    int images;
    bool synthetic;
    ws_threshold threshold;
} ws_quantized;

/* Says why `model`, which has metadata, could not be made int8. */
ws_status ws_quantize_check(const ws_graph *model, ws_error *err);

/* Gives the int8 model a threshold of its own. The caller frees `int8`, on failure too. */
ws_status ws_quantize_graph(const ws_graph *model, const ws_corpus *corpus, const ws_int8_options *options,
                            ws_pool *pool, const ws_progress *progress, ws_graph *int8, ws_quantized *result,
                            ws_error *err);

/* The same from file to file, with the slice set aside that the model's training had. */
ws_status ws_quantize(const ws_quantization *quantization, ws_pool *pool, const ws_progress *progress,
                      ws_quantized *result, ws_error *err);

#endif
