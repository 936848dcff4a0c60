/* The files of a data set. DATA is a folder with train/ and val/, or one such part; a part holds images/ and
 * masks/STEM.png. */
#ifndef WS_DATA_PART_H
#define WS_DATA_PART_H

#include "data/annotations.h"

typedef enum ws_part_kind {
    WS_PART_TRAIN, /* DATA/train, or DATA itself */
    WS_PART_VAL    /* DATA/val, or DATA itself */
} ws_part_kind;

typedef struct ws_example {
    const char *stem, *image, *mask; /* the last two are paths */
} ws_example;

typedef struct ws_part {
    const char *folder;
    const char *name;     /* of the data set: "peanut" for data/peanut and for data/peanut/train */
    const char *role;     /* "train", "val", or "all" for a folder with another name */
    ws_example *examples; /* in natural name order */
    int count;            /* at least 1 */
    bool synthetic;       /* it holds generated images, whose names start with "synthetic" */
    ws_region memory;
} ws_part;

/* Whether DATA has a val/ part with a folder of images. */
bool ws_data_has_val(const char *data);

/* Pairs every image with its mask, and reads neither. The caller frees `part`, on failure too. */
ws_status ws_part_open(const char *data, ws_part_kind kind, ws_part *part, ws_error *err);
/* The same for a part that needs no masks, or no labels at all. */
ws_status ws_part_open_images(const char *data, ws_part_kind kind, ws_part *part, ws_error *err);
void ws_part_free(ws_part *part);

/* Reads the part's plants, from whichever format it has. annotations->images[i] is of part->examples[i]. Any
 * images after those are named by the label files and are not there. A part without such files gives no
 * category, and images that are not `labelled` and whose size is 0. The caller frees `annotations`, on
 * failure too. */
ws_status ws_part_annotations(const ws_part *part, ws_annotations *annotations, ws_error *err);

/* Reads the mask of an image whose upright size is `width` x `height`. The caller frees `mask`, on failure
 * too. */
ws_status ws_example_read_mask(const ws_example *example, int width, int height, ws_image *mask,
                               ws_error *err);

#endif
