/* A network's coarse class probabilities to a mask of any size: bilinear between cell centres, then the most
 * likely class. A tie goes to the lower class, so never to weed.
 * The plants' verdicts come in as a plane of marks. A mark's size is added to its cell's probability of weed,
 * and a pixel of weed is unsure unless its mark is positive. */
#ifndef WS_VISION_SEGMENT_CLASSIFY_H
#define WS_VISION_SEGMENT_CLASSIFY_H

#include <weedsight/segment.h>

#include "base/cpu.h"
#include "image/mask.h"

typedef struct ws_classifier ws_classifier;

typedef struct ws_classify_options {
    int plane_width, plane_height; /* the probabilities are dense [WS_MASK_CLASSES, height, width] */
    /* The picture covers this many cells from the top left, and the rest is padding. Need not be whole: 270
     * rows padded to 272, at a quarter, cover 67.5 of 68. */
    float covered_width, covered_height;
    int width, height; /* of the mask */
    int workers;       /* threads that ask for rows at once; 0 counts as 1 */
    ws_isa isa;        /* from ws_isa_choose */
} ws_classify_options;

static inline ws_classify_options ws_classify_options_for(const ws_probabilities *cells, int width,
                                                          int height)
{
    return (ws_classify_options){.plane_width = cells->columns,
                                 .plane_height = cells->rows,
                                 .covered_width = cells->covered_columns,
                                 .covered_height = cells->covered_rows,
                                 .width = width,
                                 .height = height};
}

ws_status ws_classifier_create(const ws_classify_options *options, ws_classifier **classifier, ws_error *err);
void ws_classifier_free(ws_classifier *classifier);

/* Borrows one picture's planes, for the rows that follow. Without `marks`, nothing is unsure. */
void ws_classifier_bind(ws_classifier *classifier, const float *probabilities, const float *marks);

/* Writes rows `first` to `end` - 1 of the dense mask that starts at `classes`, and nothing else. Allocates
 * nothing. ws_mask_count gives the pixels of each class. */
void ws_classifier_rows(ws_classifier *classifier, int first, int end, uint8_t *classes, int worker);

/* The highest value of `plane` among the cells that a pixel is mixed from. */
float ws_classifier_highest(const ws_classifier *classifier, const float *plane, int x, int y);

#endif
