/* A teacher's probabilities for unlabelled frames, as one small file each. docs/internals/training.md has the
 * format.
 */
#ifndef WS_DATA_SAMPLING_SOFT_LABELS_H
#define WS_DATA_SAMPLING_SOFT_LABELS_H

#include <weedsight/segment.h>

#include "data/sampling/corpus.h"

typedef struct ws_soft_frame {
    const char *image; /* NULL for a frame of a video, whose picture is stored beside its labels */
    uint64_t key;      /* names its files */
    uint64_t stamp;    /* of all that the labels were made from: they are stale once it differs */
} ws_soft_frame;

/* The shorter side that a frame's picture keeps at most. */
int ws_soft_short_side(int working_size);

/* Whether the folder holds sound labels with this stamp and, for a video's frame, the picture. */
bool ws_soft_present(const char *folder, const ws_soft_frame *frame);

/* Replaces any earlier labels. `pixels` are stored if the frame has no image, and otherwise unused. */
ws_status ws_soft_write(const char *folder, const ws_soft_frame *frame, const ws_frame *pixels,
                        int working_size, const ws_probabilities *probabilities, ws_error *err);

/* Gives each pixel a class, such that their shares in a neighbourhood are the probabilities there. Rendering
 * counts those shares, so soft labels pass through every augmentation as masks do. `shift` moves the pattern.
 * The caller frees picture->image, on failure too. */
ws_status ws_soft_read(const char *folder, const ws_soft_frame *frame, int working_size, uint32_t shift,
                       ws_picture *picture, ws_error *err);

#endif
