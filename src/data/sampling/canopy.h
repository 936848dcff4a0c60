/* Telling leaves from ground without labels: for the area baseline, and to put a plant on other ground. */
#ifndef WS_DATA_SAMPLING_CANOPY_H
#define WS_DATA_SAMPLING_CANOPY_H

#include "vision/weigh/cutout.h"

/* For each colour, how much more often it stands above the ground than lies on it, so that red leaves count
 * too. A colour without votes is leaf if it is green. Start with {0}. */
typedef struct ws_canopy {
    int64_t votes[WS_PATCH_COLOURS];
} ws_canopy;

/* A patch without depth has no vote. */
void ws_canopy_learn(ws_canopy *canopy, const ws_patch *patch);

/* The pixels in the box that have a leaf's colour. */
double ws_canopy_area(const ws_canopy *canopy, const ws_patch *patch);

/* Sets a byte per pixel: whether it is leaf, raised, or next to either. */
void ws_canopy_mask(const ws_canopy *canopy, const ws_patch *patch, uint8_t *mask);

/* `plant` on the ground of `other`, whose own plant is painted over. The result has the size of `plant`, and
 * borrows `pixels`. */
ws_patch ws_canopy_transplant(const ws_patch *plant, const uint8_t *mask, const ws_patch *other,
                              const uint8_t *other_mask, ws_patch_pixel *pixels);

#endif
