/* The weigher, for callers inside the library. */
#ifndef WS_VISION_WEIGH_WEIGHER_H
#define WS_VISION_WEIGH_WEIGHER_H

#include "base/pool.h"
#include "vision/weigh/cutout.h"

/* As ws_weigher_create, on a pool that it borrows. `views` is 0 for each model's own. */
ws_status ws_weigher_create_on(const ws_model *const *models, int model_count, int views, ws_pool *pool,
                               ws_weigher **weigher, ws_error *err);

/* Whether any of its models learnt from pictures of several plants. */
bool ws_weigher_knows_boxes(const ws_weigher *weigher);

/* The ground that the last frame showed, as `box_m2` of ws_weight has it. */
double ws_weigher_ground_m2(const ws_weigher *weigher);

/* The first model's grams for patches that were cut for it. */
ws_status ws_weigh_patches(ws_weigher *weigher, const ws_patch *patches, int count, double *grams,
                           ws_error *err);

#endif
