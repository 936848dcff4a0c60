/* Finding unlabelled pictures that are also set aside or in val. Learning from those would flatter the
 * scores. */
#ifndef WS_DATA_SAMPLING_LEAKS_H
#define WS_DATA_SAMPLING_LEAKS_H

#include "base/tasks.h"
#include "batch/inputs.h"
#include "data/sampling/slices.h"

typedef struct ws_overlap {
    struct ws_known_image *images;
    int count;
    bool *copies; /* one per input, from ws_overlap_find_copies */
    ws_region memory;
} ws_overlap;

/* Borrows the names in `slices`. The caller frees overlap->memory, on failure too. */
ws_status ws_overlap_open(const ws_slices *slices, ws_overlap *overlap, ws_error *err);

/* Marks the images among `inputs` that copy a scored one and no trained one, though cropped, turned or saved
 * again. */
ws_status ws_overlap_find_copies(ws_overlap *overlap, const ws_inputs *inputs, const ws_job *job,
                                 ws_error *err);

/* Whether an image has the bytes of a scored one or, unless it has those of a trained one, its stem. Where
 * stems are VIDEO_FRAME, that includes every frame of a video that is scored and not trained on. */
bool ws_overlap_image(const ws_overlap *overlap, const char *path, uint64_t checksum);
/* The same by name, for a frame of the video file at `path`. */
bool ws_overlap_frame(const ws_overlap *overlap, const char *path, int64_t frame);

#endif
