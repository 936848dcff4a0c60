/* Writing a data set in any of the formats of docs/reference/data-sets.md. */
#ifndef WS_DATA_SETS_EXPORT_H
#define WS_DATA_SETS_EXPORT_H

#include "data/sets/dataset.h"

typedef enum ws_format {
    WS_FORMAT_OURS,
    WS_FORMAT_MASKS,
    WS_FORMAT_CVAT,
    WS_FORMAT_COCO,
    WS_FORMAT_WEEDCOCO,
    WS_FORMAT_YOLO,
    WS_FORMAT_YOLO_POLYGONS,
    WS_FORMAT_YOLO_STEMS,
    WS_FORMAT_VOC,
    WS_FORMAT_LABELME,
    WS_FORMATS
} ws_format;

/* Ends with NULL. */
extern const char *const ws_format_names[WS_FORMATS + 1];

/* What labels can say, and a format may be unable to. Sets of these are bits: 1 << fact. */
typedef enum ws_fact {
    WS_FACT_SPECIES,
    WS_FACT_PLANTS,
    WS_FACT_OUTLINES,
    WS_FACT_STEMS,
    WS_FACT_DETAILS,
    WS_FACT_UNLABELLED,
    WS_FACT_MASKS,
    WS_FACTS
} ws_fact;

extern const char *const ws_fact_names[WS_FACTS];

/* The folders that images go to. Only the first three are parts to train or score on. */
typedef enum ws_side {
    WS_SIDE_TRAIN = WS_PART_TRAIN,
    WS_SIDE_VAL = WS_PART_VAL,
    WS_SIDE_TEST = WS_PART_TEST,
    WS_SIDE_WHOLE,      /* a set without parts, which goes to the output folder itself */
    WS_SIDE_BETWEEN,    /* images that overlap two parts */
    WS_SIDE_UNLABELLED, /* which most formats would pass off as bare soil */
    WS_SIDES
} ws_side;

extern const char *const ws_side_names[WS_SIDES];

typedef struct ws_export_options {
    ws_format format;
    const int *sides; /* of each item, or NULL to keep the parts */
    /* For WS_FORMAT_MASKS: the values or colours of soil, crop, weed and perhaps unlabelled, as classes.csv
     * spells them; none for 0, 1, 2 and 255. */
    const char *const *coding;
    int coding_count;
    bool sixteen_bits;
} ws_export_options;

typedef struct ws_exported {
    int images[WS_SIDES];
    int plants;
    int renamed;   /* images whose name another part had too */
    unsigned lost; /* facts */
} ws_exported;

/* `folder` must be empty, and a failure leaves nothing there. */
ws_status ws_dataset_export(const ws_dataset *dataset, const ws_export_options *options, const char *folder,
                            const ws_job *job, ws_exported *exported, ws_error *err);

#endif
