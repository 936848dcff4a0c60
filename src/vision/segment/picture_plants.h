/* The plants in one picture's probabilities, and the marks by which classify.h draws them. */
#ifndef WS_VISION_SEGMENT_PICTURE_PLANTS_H
#define WS_VISION_SEGMENT_PICTURE_PLANTS_H

#include <weedsight/segment.h>

#include "vision/plants/finder.h"

typedef struct ws_picture_plants_options {
    ws_probabilities grid; /* without its values */
    int width, height;     /* of the mask, in whose pixels the plants are placed */
    double pixel_cm2;      /* 0 if unknown */
    double threshold;      /* 0 for the most likely class, with neither faint weeds nor doubt */
    bool every_threshold;  /* fills `treated_below`, and marks each plant as if it had passed */
    bool with_owners;      /* fills `owners` */
} ws_picture_plants_options;

typedef struct ws_picture_plants {
    ws_picture_plants_options options;
    ws_plant_finder finder;
    ws_plant *plants;
    int count, capacity;
    ws_ground_cover cover;
    /* Planes on the grid. */
    float *marks;
    float *treated_below; /* with `every_threshold`: a cell is treated under any lower one */
    int32_t *owners;      /* the number of each cell's plant, from 1, or 0 */
    const float *probabilities;
    bool all_unsure;
} ws_picture_plants;

/* The caller frees `found`, on failure too. */
ws_status ws_picture_plants_init(ws_picture_plants *found, const ws_picture_plants_options *options,
                                 ws_error *err);
void ws_picture_plants_free(ws_picture_plants *found);

/* Allocates only for more plants than any picture before had. With `all_unsure`, so are the verdicts and the
 * cover, and the caller makes every plant in the mask unsure. */
ws_status ws_picture_plants_find(ws_picture_plants *p, const float *probabilities, bool all_unsure,
                                 ws_error *err);

#endif
