/* The files of the data sets of a training run, by what the run does with them. */
#ifndef WS_DATA_SAMPLING_SLICES_H
#define WS_DATA_SAMPLING_SLICES_H

#include "data/sampling/corpus.h"

typedef enum ws_slice { WS_SLICE_TRAINED, WS_SLICE_ASIDE, WS_SLICE_VAL, WS_SLICES } ws_slice;

typedef struct ws_slices {
    ws_part (*sets)[WS_SLICES]; /* a slice may have no examples */
    int count;
    ws_region memory;
} ws_slices;

/* Slices as ws_corpus_load does, and keeps no picture. The caller frees `slices`, on failure too. */
ws_status ws_slices_open(const ws_corpus_options *options, ws_pool *pool, ws_slices *slices, ws_error *err);
void ws_slices_free(ws_slices *slices);

/* Of the images and masks that are trained on and set aside. */
ws_status ws_slices_checksum(const ws_slices *slices, uint32_t *checksum, ws_error *err);

#endif
