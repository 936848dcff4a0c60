/* The mask that a picture opens with. A person takes seconds to correct one plant, so it is worth several
 * runs of the model: its answers to the picture mirrored and enlarged are averaged. */
#ifndef WS_LABEL_PROPOSAL_H
#define WS_LABEL_PROPOSAL_H

#include <weedsight/model.h>

#include "image/image.h"

/* What to ask of ws_image_read. */
int ws_proposal_short_side(const ws_model *model);

/* The most likely classes, at the picture's full size. The model's own threshold would spare the crop by
 * missing weeds, which a person would then have to paint. The caller frees `mask`, on failure too. */
ws_status ws_proposal_make(const ws_model *model, const ws_image *picture, ws_image *mask, ws_error *err);

#endif
