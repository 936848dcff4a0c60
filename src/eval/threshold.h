/* Choosing the weed threshold that spares the crop. */
#ifndef WS_EVAL_THRESHOLD_H
#define WS_EVAL_THRESHOLD_H

#include <weedsight/model.h>

#include "base/progress.h"
#include "data/sampling/corpus.h"
#include "graph/graph.h"

/* Percentages, for a model that names none. */
#define WS_USUAL_CROP_BUDGET 1
#define WS_USUAL_SET_ASIDE 10

/* Resampling fewer images than this adds hardly any margin to the threshold. */
enum { WS_ENOUGH_THRESHOLD_IMAGES = 5 };

/* The percentage that the model's training set aside, or `otherwise` if the model does not say. */
static inline double ws_set_aside_of(const ws_model_info *info, double otherwise)
{
    return info->crop_budget > 0 ? info->set_aside : otherwise;
}

typedef struct ws_threshold {
    double value;
    double budget;              /* 0 if no image shows crop, so that there was nothing to choose by */
    int images, trained_images; /* all that it was chosen on, and those of them that were not set aside */
} ws_threshold;

/* Stores in `graph`'s metadata the lowest threshold that harms at most `budget` percent of each data set's
 * crop plants, judged by the set's slice set aside and, if that is small or shows no crop, by some of its
 * training images. Where no image shows crop, the graph keeps the threshold that it has. */
ws_status ws_threshold_choose(ws_graph *graph, const ws_corpus *corpus, double budget, ws_pool *pool,
                              const ws_progress *progress, ws_threshold *chosen, ws_error *err);

#endif
