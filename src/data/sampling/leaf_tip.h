/* The tip of a crop leaf, cut off by a straight edge, as where it shows past straw or a part of the machine.
 * A network that has only seen whole plants takes such a tip for a seedling. */
#ifndef WS_DATA_SAMPLING_LEAF_TIP_H
#define WS_DATA_SAMPLING_LEAF_TIP_H

#include "data/sampling/augment.h"

/* Lays one from `picture` anywhere on the sample, whose pixels are `step` of the picture's. Does nothing if
 * the picture has no crop, or the leaf that was drawn runs out of it. */
void ws_sample_add_leaf_tip(ws_sample *sample, const ws_picture *picture, float step, int crop_size,
                            ws_random *random);

#endif
