/* Everything between frames of one format and size and their class maps, planned once. */
#ifndef WS_VISION_SEGMENT_PIPELINE_H
#define WS_VISION_SEGMENT_PIPELINE_H

#include <weedsight/segment.h>

#include "runtime/session.h"

typedef struct ws_segmenter_setup {
    ws_pool *pool; /* borrowed; NULL for the calling thread alone, which suits one segmenter per worker */
    ws_backend backend;
    double mm_per_pixel, weed_threshold; /* as in ws_segment_options */
    /* 0, or the network's pixels to one of a picture's: for strips, which must be seen as their frame is. */
    double scale;
    bool any_field;    /* no picture is checked against the fields that the model knows */
    bool in_one_piece; /* the caller has cut its own tiles, so the network takes each frame whole */
} ws_segmenter_setup;

/* The threshold that applies, from 0 to 1, where the options ask for `wanted`. */
double ws_weed_threshold(const ws_model *model, double wanted);

typedef struct ws_pipeline ws_pipeline;

typedef struct ws_pipeline_request {
    const ws_frame *frame;
    int full_width, full_height; /* of the picture before any scaled decoding; these decide the layout */
    int mask_width, mask_height; /* zeros for the probabilities alone */
    double mm_per_pixel;         /* what the picture's file says, or 0; the setup's comes first */
} ws_pipeline_request;

/* Borrows the model and the setup's pool. */
ws_status ws_pipeline_create(const ws_model *model, const ws_segmenter_setup *setup,
                             const ws_pipeline_request *request, ws_pipeline **pipeline, ws_error *err);
void ws_pipeline_free(ws_pipeline *pipeline);
bool ws_pipeline_fits(const ws_pipeline *pipeline, const ws_pipeline_request *request);

/* Says whether the next frame, and that alone, has areas without data, as gaps.h describes them. */
void ws_pipeline_mind_gaps(ws_pipeline *pipeline, bool gaps);

/* For a frame that fits, with room for its mask at `classes`. */
ws_status ws_pipeline_run(ws_pipeline *pipeline, const ws_frame *frame, uint8_t *classes,
                          ws_segmentation *result, ws_error *err);

#endif
