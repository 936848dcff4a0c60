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

/* As ws_weigh_plants, from each plant's box and species to its `weight`. `ground_m2` gets the ground that the
 * frame shows, as `box_m2` of ws_weight has it. */
ws_status ws_weigh_list(ws_weigher *weigher, const ws_weigh_input *input, ws_plant *plants, int count,
                        double *ground_m2, ws_error *err);

/* The first model's grams for patches that were cut for it. */
ws_status ws_weigh_patches(ws_weigher *weigher, const ws_patch *patches, int count, double *grams,
                           ws_error *err);

#endif
