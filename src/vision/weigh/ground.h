/* Finding the ground under a plant, and its height above that. */
#ifndef WS_VISION_WEIGH_GROUND_H
#define WS_VISION_WEIGH_GROUND_H

#include "vision/weigh/cutout.h"

/* Sets the heights and `ground_mm` of a patch that has its colours, from the whole picture's `depth`. Changes
 * nothing if too little of the plant was measured. */
ws_status ws_patch_add_depth(ws_patch *patch, const ws_depth *depth, ws_depth *scratch, ws_error *err);

#endif
