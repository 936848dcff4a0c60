/* The planes of a weight model's output: how many it gets, and what they start from in fine-tuning. */
#ifndef WS_TRAIN_WEIGH_WEIGH_HEADS_H
#define WS_TRAIN_WEIGH_WEIGH_HEADS_H

#include "data/sampling/specimens.h"

enum { WS_FEWEST_WEIGHED_PLANTS = 24 }; /* that a model, or a plane for whole pictures, learns from */

/* Sets `heads` and `unnamed_head` for `plants`, which are of `species_count` species. Reads `boxes`. */
void ws_weigh_heads_plan(const ws_specimen *const *plants, int count, int species_count, ws_weigh_spec *spec);

/* Gives `graph`, which was `old_info`'s and `old_spec`'s, the planes of `info` and `spec`. A species keeps
 * what it has learnt, and a new one starts from the mean of all planes. */
ws_status ws_weigh_heads_adopt(ws_graph *graph, const ws_model_info *old_info, const ws_weigh_spec *old_spec,
                               const ws_model_info *info, const ws_weigh_spec *spec, ws_error *err);

#endif
