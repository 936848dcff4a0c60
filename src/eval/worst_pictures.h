/* The images that a model does worst on, small enough to put in a report. */
#ifndef WS_EVAL_WORST_PICTURES_H
#define WS_EVAL_WORST_PICTURES_H

#include "base/memory.h"
#include "eval/kept_picture.h"
#include "eval/metrics.h"
#include "image/image.h"

enum { WS_WORST_IMAGES = 4 };

/* The picture alone, under its labels, and under the model's answer. */
enum { WS_VIEW_PLAIN, WS_VIEW_LABELLED, WS_VIEW_ANSWERED, WS_WORST_VIEWS };

typedef struct ws_worst_image {
    const char *stem;
    double wrong, crop_as_weed; /* percent of the labelled pixels, and of the crop */
    ws_jpeg_bytes views[WS_WORST_VIEWS];
} ws_worst_image;

/* Lists the images with the largest share of wrong pixels, where crop called weed counts tenfold. Returns how
 * many; an image without a mistake is never listed. */
int ws_worst_choose(const ws_tally *tallies, int count, int indices[WS_WORST_IMAGES]);

typedef struct ws_worst_source {
    const char *stem;
    const ws_tally *tally;
    const ws_frame *picture;
    const uint8_t *labels; /* of the answer's size */
    const ws_segmentation *answer;
} ws_worst_source;

/* What `worst` points to lives in `memory`. */
ws_status ws_worst_draw(const ws_worst_source *source, ws_region *memory, ws_worst_image *worst,
                        ws_error *err);

#endif
