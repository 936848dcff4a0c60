/* The files of a data set. DATA is a folder with train/ and val/, or one such part. A part of our own holds
 * images/ and masks/STEM.png or annotations.json. docs/reference/data-sets.md lists the other tools' layouts.
 */
#ifndef WS_DATA_FORMATS_PART_H
#define WS_DATA_FORMATS_PART_H

#include "data/formats/annotations.h"

/* Each is DATA's part of that name, or DATA itself. */
typedef enum ws_part_kind { WS_PART_TRAIN, WS_PART_VAL, WS_PART_TEST, WS_PART_KINDS } ws_part_kind;

/* What a part knows about its labels. */
typedef struct ws_part_labels {
    ws_classes classes;
    ws_mask_coding coding;
    ws_annotations outlines; /* read only if an image needs them for its mask */
} ws_part_labels;

typedef struct ws_example {
    const char *stem, *image; /* the second is a path; where subfolders share a name, `stem` has theirs too */
    const char *mask;         /* the path of the mask, or of the file with the outlines that stand for it */
    const ws_annotated_image *outlines; /* NULL where there is a mask */
    const ws_part_labels *labels;
    const char *top; /* for an image in a subfolder, its path without those subfolders; otherwise NULL */
} ws_example;

/* What a part's folders of labels are found from. */
static inline const char *ws_example_top(const ws_example *example)
{
    return example->top ? example->top : example->image;
}

typedef struct ws_part {
    const char *folder;
    const char *name;     /* of the data set: "peanut" for data/peanut and for data/peanut/train */
    const char *role;     /* "train", "val", "test", or "all" for a folder with another name */
    ws_example *examples; /* in natural name order */
    int count;            /* at least 1 */
    bool synthetic;       /* it holds generated images, whose names start with "synthetic" */
    const char *root;     /* the data set's folder, which may be `folder` */
    const char *yaml;     /* YOLO's file, if that was named as DATA, or else NULL */
    const char *subset;   /* what the data set calls the part, such as "valid", or "default" */
    ws_part_labels *labels;
    ws_region memory;
} ws_part;

/* Whether DATA has a part of that name, with images. */
bool ws_data_has_part(const char *data, ws_part_kind kind);
static inline bool ws_data_has_val(const char *data)
{
    return ws_data_has_part(data, WS_PART_VAL);
}

/* Pairs every image with its mask, or else with its outlines, and reads no picture. In a folder that is being
 * labelled, which holds labelling/, it leaves out the images that have no mask yet. The caller frees `part`,
 * on failure too. */
ws_status ws_part_open(const char *data, ws_part_kind kind, ws_part *part, ws_error *err);
/* The same for a part that needs no masks, or no labels at all. */
ws_status ws_part_open_images(const char *data, ws_part_kind kind, ws_part *part, ws_error *err);
/* After that, gives a `mask` to each example that has a mask file, and learns their coding. */
ws_status ws_part_find_masks(ws_part *part, ws_error *err);
/* After that, reads part->labels->outlines, and lets them stand for the masks that are missing. */
ws_status ws_part_find_outlines(ws_part *part, ws_error *err);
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
