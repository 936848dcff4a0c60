/* Everything between frames of one format and size and their class maps, planned once. */
#ifndef WS_VISION_SEGMENT_PIPELINE_H
#define WS_VISION_SEGMENT_PIPELINE_H

#include "vision/model/tiler.h"
#include "vision/segment/segmenter.h"

typedef struct ws_pipeline ws_pipeline;

typedef struct ws_pipeline_request {
    const ws_frame *frame;
    int full_width, full_height; /* of the picture before any scaled decoding; these decide the layout */
    int mask_width, mask_height;
} ws_pipeline_request;

/* Borrows the model and the setup's pool. */
ws_status ws_pipeline_create(const ws_model *model, const ws_segmenter_setup *setup,
                             const ws_pipeline_request *request, ws_pipeline **pipeline, ws_error *err);
void ws_pipeline_free(ws_pipeline *pipeline);
bool ws_pipeline_fits(const ws_pipeline *pipeline, const ws_pipeline_request *request);

/* For a frame that fits, with room for its mask at `classes`. Allocates nothing. */
ws_status ws_pipeline_run(ws_pipeline *pipeline, const ws_frame *frame, uint8_t *classes,
                          ws_segmentation *result, ws_error *err);

#endif
