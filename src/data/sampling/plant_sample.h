/* Training samples for a detector: those of augment.h, with mosaics and pasted plants, and the boxes in them.
 */
#ifndef WS_DATA_SAMPLING_PLANT_SAMPLE_H
#define WS_DATA_SAMPLING_PLANT_SAMPLE_H

#include "data/sampling/augment.h"
#include "data/sampling/plant_corpus.h"

enum { WS_MOSAIC_PARTS = 4, WS_MAX_PASTED = WS_MAX_INLAYS - WS_MOSAIC_PARTS };

/* Zeros leave a change out. */
typedef struct ws_plant_changes {
    double mosaic_percent; /* of the samples, that are made of four pictures */
    double turn_percent;   /* of the pictures, half by a multiple of 90 degrees. All may be mirrored. */
    int pasted;            /* the most plants to paste into a sample, up to WS_MAX_PASTED */
} ws_plant_changes;

/* A plant in the pixels of a sample. */
typedef struct ws_box_target {
    ws_box box;
    float stem[2];
    int species;
    bool has_stem;
    bool ignored; /* a crowd, or a sliver at an edge: neither to be found nor to be missed */
} ws_box_target;

typedef struct ws_box_targets {
    ws_box_target *items; /* with room for ws_box_targets_capacity */
    int count;
} ws_box_targets;

int ws_box_targets_capacity(const ws_plant_corpus *plants);

/* Sample `index` of `count`, as ws_sample_random gives, and its plants. Without `targets` none is pasted. */
ws_sample ws_plant_sample(const ws_plant_corpus *plants, const ws_plant_changes *changes, int crop_size,
                          int index, int count, ws_random *random, ws_box_targets *targets);

/* The sizes of the `count` anchors that best fit the plants at the working size, the smallest first. */
ws_status ws_anchors_fit(const ws_plant_corpus *plants, float anchors[][2], int count, ws_error *err);

#endif
