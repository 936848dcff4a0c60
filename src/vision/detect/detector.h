/* What the rest of the library may ask of a detector, beyond the public calls. */
#ifndef WS_VISION_DETECT_DETECTOR_H
#define WS_VISION_DETECT_DETECTOR_H

#include <weedsight/detect.h>

#include "image/image.h"
#include "runtime/session.h"

/* For a model that has none of its own. */
#define WS_USUAL_MIN_SCORE 0.3

typedef struct ws_detector_setup {
    ws_pool *pool; /* borrowed; NULL for the calling thread alone, which suits one detector per worker */
    ws_backend backend;
    double mm_per_pixel, min_score; /* as in ws_detect_options */
    bool one_box; /* for each plant, also from a model whose maker keeps one for each species */
} ws_detector_setup;

/* The least score that applies, where the options ask for `wanted`. */
double ws_min_score(const ws_model_info *info, double wanted);

ws_status ws_detector_create_on(const ws_model *model, const ws_detector_setup *setup, ws_detector **detector,
                                ws_error *err);

/* The two halves of ws_detect_file, for a caller that tells a bad file from a bad model. Reading decodes no
 * more pixels than the network needs; the caller frees `image`, on failure too. The result is in the pixels
 * of the image's full size. */
ws_status ws_detector_read(const ws_detector *detector, const char *path, ws_image *image, ws_error *err);
ws_status ws_detect_image(ws_detector *detector, const ws_image *image, ws_detections *result, ws_error *err);

#endif
