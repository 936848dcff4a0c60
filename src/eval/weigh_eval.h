/* Scoring a weight model on weighed plants. */
#ifndef WS_EVAL_WEIGH_EVAL_H
#define WS_EVAL_WEIGH_EVAL_H

#include "data/sampling/canopy.h"
#include "data/sampling/specimens.h"
#include "eval/weigh_scores.h"

typedef struct ws_weigh_result {
    const char *data, *part;
    bool synthetic;
    ws_estimate *estimates; /* of the plants that were weighed */
    ws_weight_scores scores;
    ws_weight_groups by[WS_BREAKDOWNS];
    bool misplaced; /* the groups by IoU come from true boxes that were moved at random */
    int missed;     /* by the detector */
    int unweighed[WS_WEIGH_OUTCOMES];
    /* These have no plants where they were not measured. */
    ws_weight_scores baseline; /* a quadratic in canopy area, fitted to the training plants */
    ws_weight_scores unnamed;  /* the plants without their names, where the model has a plane for that */
    /* Each plant on the ground of another: much worse if the model reads trays or tags. */
    ws_weight_scores other_ground;
} ws_weigh_result;

/* How plants are shown to a model; {0} is as they were cut. */
typedef struct ws_showing {
    const ws_canopy *canopy; /* puts each on another's ground; they must be whole pictures */
    bool unnamed;            /* the model must have an `unnamed_head` */
} ws_showing;

/* Estimates plants that are cut and usable, with the model's intervals. */
ws_status ws_estimate_plants(const ws_model *model, const ws_specimen *const *plants, int count,
                             ws_showing showing, ws_pool *pool, ws_estimate *estimates, ws_error *err);
ws_estimate ws_baseline_estimate(const ws_quadratic *fit, const ws_canopy *canopy, const ws_specimen *plant);
bool ws_all_whole(const ws_specimen *const *plants, int count);

/* Fills in the scores and the groups, but for those by IoU, from `count` of result->estimates. */
ws_status ws_weigh_result_score(ws_weigh_result *result, int count, const ws_specimens *set,
                                ws_region *memory, ws_error *err);

typedef struct ws_weigh_scoring {
    const ws_model *detector; /* NULL for the true boxes */
    double min_score;
    /* Both or neither, from training. */
    const ws_canopy *canopy;
    const ws_quadratic *baseline;
    ws_pool *pool;
    const atomic_bool *stop;
    ws_region *memory; /* for all that the result points to */
} ws_weigh_scoring;

/* Cuts the plants of `set` as the weigher would, and scores the model on them. Fails if none can be weighed.
 */
ws_status ws_weigh_evaluate(const ws_model *model, ws_specimens *set, const ws_weigh_scoring *scoring,
                            ws_weigh_result *result, ws_error *err);

#endif
