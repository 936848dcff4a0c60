/* Dividing a data set into parts that share no ground. */
#ifndef WS_DATA_SETS_DIVIDE_H
#define WS_DATA_SETS_DIVIDE_H

#include "data/sets/export.h"

typedef struct ws_divide_options {
    double val_share, test_share;
    uint64_t seed;
} ws_divide_options;

typedef struct ws_division {
    int groups;  /* of images that belong together: a video, or images that overlap */
    int largest; /* the images in one group */
    bool cut;    /* whether that had to be cut, since the others are too few */
} ws_division;

/* Sets `sides`, one ws_side per item. */
ws_status ws_dataset_divide(const ws_dataset *dataset, const ws_divide_options *options, const ws_job *job,
                            int *sides, ws_division *division, ws_error *err);

#endif
