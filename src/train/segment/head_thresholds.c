#include "train/segment/head_thresholds.h"

#include <math.h>
#include <string.h>

#include "base/scope.h"
#include "vision/model/crop_heads.h"

/* One field's labels may allow less, but a weed that is not three times as likely as crop is a guess. */
#define LEAST_HEAD_THRESHOLD 0.75

int ws_head_of_set(const ws_graph *graph, const ws_corpus_set *set)
{
    int head = ws_crop_head_count(graph);
    while (head > WS_ANY_CROP && strcmp(ws_crop_head_data(graph, head), set->part.name) != 0)
        head--;
    return head;
}

static ws_status choose_for_head(ws_graph *graph, int head, const ws_corpus *corpus, double budget,
                                 ws_pool *pool, const ws_progress *progress, ws_error *err)
{
    ws_corpus own = {.thresholds_on_all = corpus->thresholds_on_all};
    for (ws_corpus_set *set = corpus->sets; !own.sets && set < corpus->sets + corpus->count; set++)
        own.sets = ws_head_of_set(graph, set) == head ? set : NULL;
    own.count = own.sets != NULL;
    WS_SCOPED(ws_graph_free) ws_graph alone = {0};
    WS_TRY(ws_graph_copy(graph, WS_BORROW_CONSTANTS, &alone, err));
    WS_TRY(ws_crop_head_keep(&alone, head, err));
    ws_threshold need;
    WS_TRY(ws_threshold_choose(&alone, &own, budget, pool,
                               &(ws_progress){.stop = progress ? progress->stop : NULL}, &need, err));
    const char *crop = ws_crop_head_name(graph, head);
    if (need.images == 0) {
        ws_progress_note(progress, "The head for %s keeps its threshold: there is no crop of %s to choose by",
                         crop, ws_crop_head_data(graph, head));
        return WS_OK;
    }
    const double threshold = fmax(need.value, LEAST_HEAD_THRESHOLD);
    ws_progress_note(progress, "The head for %s needs a threshold of %.6g", crop, threshold);
    ws_crop_head_set_threshold(graph, head, threshold);
    return graph->out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}

ws_status ws_thresholds_choose(ws_graph *graph, const ws_corpus *corpus, double budget, ws_pool *pool,
                               const ws_progress *progress, ws_threshold *chosen, ws_error *err)
{
    WS_TRY(ws_threshold_choose(graph, corpus, budget, pool, progress, chosen, err));
    for (int head = 1; head <= ws_crop_head_count(graph); head++)
        WS_TRY(choose_for_head(graph, head, corpus, budget, pool, progress, err));
    return WS_OK;
}
