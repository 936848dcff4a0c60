/* Samples for a model that is to hold on other fields: plants on other soil, beside other weeds, at other
 * scales and in other light. */
#ifndef WS_DATA_SAMPLING_VARIETY_H
#define WS_DATA_SAMPLING_VARIETY_H

#include "data/sampling/augment.h"

/* As ws_sample_random, with what the corpus's variety adds. Unless `source` is NULL, it gets the index of the
 * data set whose plants the sample is about. */
ws_sample ws_sample_varied(const ws_corpus *corpus, int crop_size, int index, int count, ws_random *random,
                           int *source);

#endif
