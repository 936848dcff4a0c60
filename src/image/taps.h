/* The weights that resize one axis, and their form for the kernel that filters along a row. */
#ifndef WS_IMAGE_TAPS_H
#define WS_IMAGE_TAPS_H

#include <stdbool.h>

#include "base/memory.h"
#include "kernels/pixel.h"

/* One output is the weighted mean of `count` neighbouring samples. */
typedef struct ws_taps {
    int first, count;
    uint16_t *weights;
} ws_taps;

typedef struct ws_scaling {
    int pixels;      /* of the frame */
    int subsampling; /* pixels to a sample: 2 for halved chroma */
    int outputs;
} ws_scaling;

/* Taps for each output, whose weights add up to `one`. NULL if memory has run out. */
ws_taps *ws_taps_plan(ws_region *region, ws_scaling axis, int one);

/* Where in a row the bytes of a sample are, and in which order they go out. */
typedef struct ws_row_layout {
    int sample_bytes; /* from one sample to the next */
    int lanes;        /* bytes of an output */
    int offsets[4];   /* of each lane's byte in the sample */
} ws_row_layout;

/* The filter reads only the row's `row_bytes`, or one window if that is more. False if memory has run out. */
bool ws_row_filter_plan(ws_region *region, ws_scaling axis, const ws_row_layout *layout, int row_bytes,
                        ws_row_filter *filter);

#endif
