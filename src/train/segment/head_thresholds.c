#include "train/segment/head_thresholds.h"

#include <math.h>
#include <string.h>

#include "base/scope.h"
#include "vision/model/crop_heads.h"

#define WRONG_NAME_BUDGET 2 /* times the budget */

typedef struct head_choice {
    ws_graph *graph;
    const ws_corpus *corpus;
    double budget;
    ws_pool *pool;
    const ws_progress *progress;
} head_choice;

int ws_head_of_set(const ws_graph *graph, const ws_corpus_set *set)
{
    int head = ws_crop_head_count(graph);
    while (head > WS_ANY_CROP && strcmp(ws_crop_head_data(graph, head), set->part.name) != 0)
        head--;
    return head;
}

static ws_status choose_for_head(const head_choice *run, int head, ws_error *err)
{
    WS_SCOPED(ws_graph_free) ws_graph alone = {0};
    WS_TRY(ws_graph_copy(run->graph, WS_BORROW_CONSTANTS, &alone, err));
    WS_TRY(ws_crop_head_keep(&alone, head, err));
    const ws_progress quiet = {.stop = run->progress ? run->progress->stop : NULL};
    double own_need = NAN, others_need = 0;
    for (ws_corpus_set *set = run->corpus->sets; set < run->corpus->sets + run->corpus->count; set++) {
        const int its_head = ws_head_of_set(run->graph, set);
        if (its_head == WS_ANY_CROP)
            continue;
        const double budget = its_head == head ? run->budget : fmin(100, WRONG_NAME_BUDGET * run->budget);
        ws_threshold need;
        WS_TRY(ws_threshold_choose(
            &alone,
            &(ws_corpus){.sets = set, .count = 1, .thresholds_on_all = run->corpus->thresholds_on_all},
            budget, run->pool, &quiet, &need, err));
        double *most = its_head == head ? &own_need : &others_need;
        *most = need.images > 0 ? fmax(*most, need.value) : *most;
    }
    const char *crop = ws_crop_head_name(run->graph, head);
    if (isnan(own_need)) {
        ws_progress_note(run->progress,
                         "The head for %s keeps its threshold: there is no crop of %s to choose by", crop,
                         ws_crop_head_data(run->graph, head));
        return WS_OK;
    }
    ws_progress_note(run->progress,
                     "The head for %s needs a threshold of %.6g for that crop, and %.6g for the others", crop,
                     own_need, others_need);
    ws_crop_head_set_threshold(run->graph, head, fmax(own_need, others_need));
    return run->graph->out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}

ws_status ws_thresholds_choose(ws_graph *graph, const ws_corpus *corpus, double budget, ws_pool *pool,
                               const ws_progress *progress, ws_threshold *chosen, ws_error *err)
{
    WS_TRY(ws_threshold_choose(graph, corpus, budget, pool, progress, chosen, err));
    const head_choice run = {graph, corpus, budget, pool, progress};
    for (int head = 1; head <= ws_crop_head_count(graph); head++)
        WS_TRY(choose_for_head(&run, head, err));
    return WS_OK;
}
