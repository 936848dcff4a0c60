/* Recording in a trained model what its fields looked like, so that it can tell when it is somewhere else. */
#ifndef WS_TRAIN_LOOP_RECORD_FIELDS_H
#define WS_TRAIN_LOOP_RECORD_FIELDS_H

#include "base/progress.h"
#include "data/sampling/corpus.h"
#include "graph/graph.h"

/* Each data set is a field, unless others show crop and weed side by side and it never does: from that set
 * the model cannot have learnt to tell them apart. Looks depend on the weights, so call this last. */
ws_status ws_record_fields(ws_graph *graph, const ws_corpus *corpus, ws_pool *pool,
                           const ws_progress *progress, ws_error *err);

#endif
