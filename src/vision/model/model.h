/* A model: one checked graph, or the members of an ensemble. vision/load reads them from files. */
#ifndef WS_VISION_MODEL_MODEL_H
#define WS_VISION_MODEL_MODEL_H

#include <weedsight/segment.h>

#include "graph/graph.h"
#include "vision/model/ensemble_folder.h"
#include "vision/model/metadata.h"

static inline ws_class ws_role_class(ws_role role)
{
    return role == WS_ROLE_CROP ? WS_CROP : WS_WEED;
}

/* Fails, naming the command that the model is for, unless it has this task. `model` may be NULL. */
ws_status ws_model_require(const ws_model *model, ws_model_task task, ws_error *err);

/* A model that borrows `graph`, which has metadata and, to segment, ends in Softmax. A segmenter packs the
 * weights when it first meets a size, so make a new segmenter after they change. */
ws_status ws_model_from_graph(const ws_graph *graph, ws_model **model, ws_error *err);

/* The same for a graph that the model takes over, on failure too. */
ws_status ws_model_adopt(ws_graph *graph, ws_model **model, ws_error *err);

/* Makes a model that nothing uses yet answer for one crop, with that crop's head if it has one. Refuses a
 * crop that the model does not name. After a failure it can only be freed. */
ws_status ws_model_choose_crop(ws_model *model, const char *crop, ws_error *err);

/* Makes `model` the first member of an ensemble that will have `count`. */
ws_status ws_model_begin_ensemble(ws_model *model, int count, ws_combine combine, ws_error *err);
/* Takes `member` over, on failure too. */
ws_status ws_model_add_member(ws_model *model, ws_model *member, ws_error *err);

/* A model from one file has one member. */
int ws_model_member_count(const ws_model *model);
const ws_graph *ws_model_member(const ws_model *model, int member);
ws_combine ws_model_combine(const ws_model *model);

WS_DEFINE_RELEASE_AT(ws_model, ws_model_free)

#endif
