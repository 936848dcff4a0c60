/* Choosing the thresholds of a model that may have a head for each of several crops. */
#ifndef WS_TRAIN_SEGMENT_HEAD_THRESHOLDS_H
#define WS_TRAIN_SEGMENT_HEAD_THRESHOLDS_H

#include "eval/threshold.h"

/* The head that was trained for this data set, or WS_ANY_CROP. */
int ws_head_of_set(const ws_graph *graph, const ws_corpus_set *set);

/* As ws_threshold_choose, which gives the threshold for any crop. Each named crop's is chosen on its own data
 * set, and stays as it is if that is missing. */
ws_status ws_thresholds_choose(ws_graph *graph, const ws_corpus *corpus, double budget, ws_pool *pool,
                               const ws_progress *progress, ws_threshold *chosen, ws_error *err);

#endif
