/* Scoring a detector on labelled images. */
#ifndef WS_EVAL_DETECT_EVAL_H
#define WS_EVAL_DETECT_EVAL_H

#include "base/progress.h"
#include "data/sampling/corpus.h"
#include "eval/detect_metrics.h"
#include "eval/history.h"
#include "eval/kept_picture.h"
#include "graph/graph.h"

enum { WS_WORST_DETECTIONS = 4 };

typedef struct ws_detect_scoring {
    double mm_per_pixel, min_score; /* as in ws_detect_options */
    ws_pool *pool;
    const ws_progress *progress;
    bool interval, pictures; /* whether to work out the intervals, and to draw the worst images */
    ws_region *memory;       /* for all that the result points to */
} ws_detect_scoring;

typedef struct ws_detect_scored {
    const char *data, *part; /* such as "soy" and "val" */
    bool synthetic;
    ws_model_info info; /* the model's, and after its species any that only the labels have */
    int known_species;  /* the model's */
    ws_detect_scores scores;
    struct ws_worst_detection {
        const char *stem;
        int missed, false_alarms;
        ws_jpeg_bytes labels, answer;
    } worst[WS_WORST_DETECTIONS];
    int worst_count;
} ws_detect_scored;

/* Both leave out images that are not labelled. The first reads the part's files. */
ws_status ws_detect_score_part(const ws_model *model, const ws_part *part, const ws_annotations *annotations,
                               const ws_detect_scoring *scoring, ws_detect_scored *result, ws_error *err);
ws_status ws_detect_score_pictures(const ws_model *model, const ws_corpus_set *set,
                                   const ws_picture_list *list, const ws_detect_scoring *scoring,
                                   ws_detect_scored *result, ws_error *err);

/* Means over the data sets whose list, one for each, shows a plant; NaN if none does. */
typedef struct ws_detect_summary {
    double map50_95, best_min_score;
} ws_detect_summary;

ws_status ws_detect_summarise(const ws_graph *graph, const ws_corpus *corpus, const ws_picture_list *lists,
                              ws_pool *pool, ws_detect_summary *summary, ws_error *err);

#endif
