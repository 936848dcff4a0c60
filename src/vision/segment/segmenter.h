/* What the rest of the library may ask of a segmenter, beyond the public calls. */
#ifndef WS_VISION_SEGMENT_SEGMENTER_H
#define WS_VISION_SEGMENT_SEGMENTER_H

#include <weedsight/segment.h>

#include "image/image.h"
#include "vision/segment/pipeline.h"

ws_status ws_segmenter_create_on(const ws_model *model, const ws_segmenter_setup *setup,
                                 ws_segmenter **segmenter, ws_error *err);

WS_DEFINE_RELEASE_AT(ws_segmenter, ws_segmenter_free)

/* The network's answer alone, which holds until the segmenter's next use. */
ws_status ws_segment_probabilities(ws_segmenter *segmenter, const ws_frame *frame,
                                   ws_probabilities *probabilities, ws_error *err);

/* The two halves of ws_segment_file, for a caller that tells a bad file from a bad model. Reading decodes no
 * more pixels than the network needs; the caller frees `image`, on failure too. */
ws_status ws_segmenter_read(const ws_segmenter *segmenter, const char *path, ws_image *image, ws_error *err);
ws_status ws_segment_image(ws_segmenter *segmenter, const ws_image *image, ws_segmentation *result,
                           ws_error *err);

#endif
