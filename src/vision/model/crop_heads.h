/* A segmentation model may have a head for each of several crops: a last layer with a threshold of its own.
 * The first output, "probabilities", is for any of the crops, and "probabilities.NAME" is for one. Only one
 * head ever runs, so the others cost nothing. */
#ifndef WS_VISION_MODEL_CROP_HEADS_H
#define WS_VISION_MODEL_CROP_HEADS_H

#include <weedsight/model.h>

#include "graph/graph.h"

/* A head's number is that of its output. */
enum { WS_ANY_CROP = 0, WS_MAX_CROP_NAME = 40 };

/* The heads for named crops, which are numbered from 1. */
int ws_crop_head_count(const ws_graph *graph);
const char *ws_crop_head_name(const ws_graph *graph, int head);
/* WS_ANY_CROP if that crop has no head. Names match in either case. */
int ws_crop_head_find(const ws_graph *graph, const char *crop);
/* The name of the data set that it was trained for, or an empty text. */
const char *ws_crop_head_data(const ws_graph *graph, int head);

/* Appends a copy of the head for any crop, in a float model. */
ws_status ws_crop_head_add(ws_graph *graph, const char *crop, const char *data, ws_error *err);
void ws_crop_head_set_threshold(ws_graph *graph, int head, double threshold);

/* Makes `graph` an ordinary model with that head, its threshold and its crop. It changes no
 * constant, and does nothing to a model without heads for named crops. */
ws_status ws_crop_head_keep(ws_graph *graph, int head, ws_error *err);

/* Whether the model names this crop, in either case, among its crops or its crop species. */
bool ws_knows_crop(const ws_model_info *info, const char *crop);

#endif
