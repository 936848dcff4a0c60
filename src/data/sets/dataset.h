/* A whole data set with all that belongs to its images, to check, split or convert it. */
#ifndef WS_DATA_SETS_DATASET_H
#define WS_DATA_SETS_DATASET_H

#include "base/tasks.h"
#include "data/formats/part.h"
#include "data/formats/weights.h"

/* A weight whose image, or whose plant in that, is not there. */
typedef struct ws_stray {
    const ws_weight_row *row;
    bool has_image;
} ws_stray;

typedef struct ws_dataset_part {
    ws_part files; /* its plants are files.labels->outlines */
    ws_weights weights;
    const char *camera; /* the path of camera.json, or NULL */
    ws_stray *strays;
    int stray_count;
} ws_dataset_part;

typedef struct ws_item {
    const ws_dataset_part *part;
    const ws_example *example; /* it has a `mask` if one can be read or painted */
    const ws_annotated_image *plants;
    const char *depth;           /* a path, or NULL */
    const ws_weight_row **rows;  /* of weights.csv */
    int row_count, weight_count; /* all, and those that have a weight */
} ws_item;

typedef struct ws_dataset {
    ws_dataset_part parts[WS_PART_KINDS];
    int part_count;
    ws_item *items; /* part after part */
    int count;
    ws_annotations kinds; /* the categories that all parts' plants refer to, and the memory of the rest */
} ws_dataset;

/* `given` adds to the set's own classes.csv. Reads every label file but the masks. The caller frees
 * `dataset`, on failure too. */
ws_status ws_dataset_open(const char *data, const ws_classes *given, ws_dataset *dataset, ws_error *err);
void ws_dataset_free(ws_dataset *dataset);

static inline bool ws_item_has_mask_file(const ws_item *item)
{
    return item->example->mask && !item->example->outlines;
}

static inline bool ws_item_is_labelled(const ws_item *item)
{
    return item->example->mask || item->plants->labelled || item->weight_count > 0;
}

/* Refuses plants that were drawn on an image of another size than this. */
ws_status ws_item_check_size(const ws_item *item, int width, int height, ws_error *err);

#endif
