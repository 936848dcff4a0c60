/* Scoring a model, through the same segmenter that users run. Each worker takes whole images. */
#ifndef WS_TRAIN_EVALUATE_H
#define WS_TRAIN_EVALUATE_H

#include "data/corpus.h"
#include "graph/graph.h"
#include "train/metrics.h"
#include "train/watch.h"

/* At the labels' own size. `watch` may be NULL. */
ws_status ws_score_part(const ws_model *model, const ws_part *part, double mm_per_pixel, ws_pool *pool,
                        const ws_watch *watch, ws_scores *scores, ws_error *err);

/* On pictures in memory, at the size that they are kept at. `graph` has metadata and ends in Softmax. */
ws_status ws_score_pictures(const ws_graph *graph, const ws_picture_list *list, ws_pool *pool,
                            ws_scores *scores, ws_error *err);

/* The mean of the mIoU over those lists that have pictures. */
ws_status ws_mean_miou(const ws_graph *graph, const ws_picture_list *lists, int count, ws_pool *pool,
                       double *miou, ws_error *err);

#endif
