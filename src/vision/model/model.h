/* Models and graphs. metadata.c knows the keys in metadata_props that all tasks share. */
#ifndef WS_VISION_MODEL_MODEL_H
#define WS_VISION_MODEL_MODEL_H

#include <weedsight/segment.h>

#include "graph/graph.h"
#include "vision/model/ensemble_folder.h"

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

static inline ws_class ws_role_class(ws_role role)
{
    return role == WS_ROLE_CROP ? WS_CROP : WS_WEED;
}

/* Fails, naming the command that the model is for, unless it has this task. `model` may be NULL. */
ws_status ws_model_require(const ws_model *model, ws_model_task task, ws_error *err);

/* Reads any ONNX file, or the built-in model if `path` is NULL. A file from Ultralytics gets our metadata.
 * The caller frees `graph`. */
ws_status ws_model_read_graph(const char *path, ws_graph *graph, ws_error *err);
/* What messages call the model at `path`. */
const char *ws_model_name(const char *path);

/* A model that borrows `graph`, which has metadata and, to segment, ends in Softmax. A segmenter packs the
 * weights when it first meets a size, so make a new segmenter after they change. */
ws_status ws_model_from_graph(const ws_graph *graph, ws_model **model, ws_error *err);

/* An ensemble of `count` of a folder's members, from `first` on. */
ws_status ws_model_load_members(const char *folder, int first, int count, ws_combine combine,
                                ws_model **model, ws_error *err);
/* A model from one file has one member. */
int ws_model_member_count(const ws_model *model);
const ws_graph *ws_model_member(const ws_model *model, int member);
ws_combine ws_model_combine(const ws_model *model);

#endif
