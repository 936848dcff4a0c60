/* A float detector to an int8 one. */
#ifndef WS_TRAIN_DETECT_DETECT_INT8_H
#define WS_TRAIN_DETECT_DETECT_INT8_H

#include "data/sampling/plant_corpus.h"
#include "train/segment/quantize.h"

/* The scores are mAP50-95, as a mean over the data sets, on a sample of their training images. */
typedef struct ws_detect_quantized {
    ws_int8_scores scores;
    int images;
} ws_detect_quantized;

/* Says why `model`, which has metadata, could not be made int8. */
ws_status ws_detect_quantize_check(const ws_graph *model, ws_error *err);

/* The caller frees `int8`, on failure too. */
ws_status ws_detect_quantize_graph(const ws_graph *model, const ws_plant_corpus *plants,
                                   const ws_int8_options *options, ws_pool *pool, const ws_progress *progress,
                                   ws_graph *int8, ws_detect_quantized *result, ws_error *err);

/* The same from file to file. */
ws_status ws_detect_quantize(const ws_quantization *quantization, ws_pool *pool, const ws_progress *progress,
                             ws_detect_quantized *result, ws_error *err);

#endif
