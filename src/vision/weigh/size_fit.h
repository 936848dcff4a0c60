/* A weight model that needs few plants: the logarithm of the grams is linear in those of the plant's canopy
 * area, volume and height. Its network is that one linear layer. */
#ifndef WS_VISION_WEIGH_SIZE_FIT_H
#define WS_VISION_WEIGH_SIZE_FIT_H

#include "vision/weigh/cutout.h"

typedef struct ws_plant_size {
    double logs[WS_SIZES]; /* of mm2, mm3 and the leaves' median height in mm */
    bool has_leaves;
} ws_plant_size;

/* Leaves are what is green, or has one of the spec's `leaf_colours`. */
ws_plant_size ws_plant_size_of(const ws_weigh_spec *spec, const ws_patch *patch);
double ws_size_fit_grams(const ws_weigh_spec *spec, const ws_plant_size *size, int head);

/* Makes the network of an empty `graph` from a spec that has its fit. */
ws_status ws_size_fit_write(ws_graph *graph, const ws_weigh_spec *spec, ws_error *err);

#endif
