/* Scoring a model, through the same segmenter that users run. Each worker takes whole images. */
#ifndef WS_EVAL_EVALUATE_H
#define WS_EVAL_EVALUATE_H

#include "base/progress.h"
#include "data/sampling/corpus.h"
#include "eval/metrics.h"
#include "eval/tradeoff.h"
#include "eval/worst_pictures.h"
#include "graph/graph.h"

typedef struct ws_scored {
    const char *data, *part; /* "peanut", "val": the caller's to set */
    double crop_budget;      /* of the threshold that applied, or 0 */
    bool chose_threshold;    /* so these images cannot show that it keeps its budget */
    ws_scores scores;
    ws_tradeoff tradeoff;
    ws_worst_image worst[WS_WORST_IMAGES]; /* the worst first */
    int worst_count;
} ws_scored;

typedef struct ws_scoring {
    ws_pool *pool;
    const ws_progress *progress;         /* may be NULL */
    double mm_per_pixel, weed_threshold; /* as in ws_segment_options */
    ws_region *memory;                   /* to keep the worst images in, or NULL for none */
} ws_scoring;

/* At the labels' own size. */
ws_status ws_score_part(const ws_model *model, const ws_part *part, const ws_scoring *scoring,
                        ws_scored *result, ws_error *err);
/* On the pictures set aside, at the size that they are kept at in memory. */
ws_status ws_score_aside(const ws_model *model, const ws_corpus_set *set, const ws_scoring *scoring,
                         ws_scored *result, ws_error *err);

/* In these two, `graph` has metadata and ends in Softmax. */

/* Fills in one of `images` for each picture. */
ws_status ws_trace_pictures(const ws_graph *graph, const ws_picture_list *list, ws_pool *pool,
                            const ws_progress *progress, ws_tradeoff *images, ws_error *err);
/* The mean of the mIoU over those lists that have pictures, under the most likely class. */
ws_status ws_mean_miou(const ws_graph *graph, const ws_picture_list *lists, int count, ws_pool *pool,
                       double *miou, ws_error *err);

#endif
