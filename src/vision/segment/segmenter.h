/* What the rest of the library may ask of a segmenter, beyond the public calls. */
#ifndef WS_VISION_SEGMENT_SEGMENTER_H
#define WS_VISION_SEGMENT_SEGMENTER_H

#include <weedsight/segment.h>

#include "image/image.h"
#include "runtime/session.h"

typedef struct ws_segmenter_setup {
    ws_pool *pool; /* borrowed; NULL for the calling thread alone, which suits one segmenter per worker */
    ws_backend backend;
    double mm_per_pixel, weed_threshold; /* as in ws_segment_options */
    /* 0, or the network's pixels to one of a picture's: for strips, which must be seen as their frame is. */
    double scale;
} ws_segmenter_setup;

/* The threshold that applies, from 0 to 1, where the options ask for `wanted`. */
double ws_weed_threshold(const ws_model *model, double wanted);

ws_status ws_segmenter_create_on(const ws_model *model, const ws_segmenter_setup *setup,
                                 ws_segmenter **segmenter, ws_error *err);

/* The two halves of ws_segment_file, for a caller that tells a bad file from a bad model. Reading decodes no
 * more pixels than the network needs; the caller frees `image`, on failure too. */
ws_status ws_segmenter_read(const ws_segmenter *segmenter, const char *path, ws_image *image, ws_error *err);
ws_status ws_segment_image(ws_segmenter *segmenter, const ws_image *image, ws_segmentation *result,
                           ws_error *err);

#endif
