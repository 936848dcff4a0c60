/* The keys in a model's metadata_props that all tasks share. */
#ifndef WS_VISION_MODEL_METADATA_H
#define WS_VISION_MODEL_METADATA_H

#include <weedsight/segment.h>

#include "graph/graph.h"

/* Marks `graph` as a model of the present format: the version, the task's conventions, and `info`, whose
 * texts may be NULL. Refuses what ws_metadata_read would refuse. */
ws_status ws_metadata_write(ws_graph *graph, const ws_model_info *info, ws_error *err);
/* The texts in `info` point into the graph. */
ws_status ws_metadata_read(const ws_graph *graph, ws_model_info *info, ws_error *err);
/* False for an ONNX file from elsewhere. */
bool ws_metadata_present(const ws_graph *graph);

/* A task's own keys: numbers with commas between, whatever the locale. Reading fails unless there are exactly
 * `count`, each from `low` to `high`. */
void ws_metadata_write_numbers(ws_graph *graph, const char *key, const double *values, int count);
ws_status ws_metadata_read_numbers(const ws_graph *graph, const char *key, double low, double high,
                                   double *values, int count, ws_error *err);

/* The index of a species, or -1. */
int ws_species_find(const ws_model_info *info, const char *name);

/* The budget of crop plants that `threshold` was chosen for, or 0 if none or if it is not the model's own. */
double ws_budget_at(const ws_model_info *info, double threshold);

#endif
