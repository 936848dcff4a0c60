#include "eval/threshold.h"

#include "base/num.h"
#include "eval/evaluate.h"
#include "vision/model/model.h"

enum { MOST_TRAINED_IMAGES = 100 }; /* of one data set */

/* Points of weeds found that one image may cost before it is named. */
#define SUSPECT_COST 10

typedef struct threshold_choice {
    const ws_graph *graph;
    double budget;
    ws_pool *pool;
    const ws_progress *progress;
    ws_threshold *chosen;
    int level;
    ws_region *memory;
} threshold_choice;

static bool shows_crop(const ws_picture_list *list)
{
    for (int i = 0; i < list->count; i++)
        if (list->pictures[i]->pixels[WS_CROP] > 0)
            return true;
    return false;
}

/* Weeds labelled as crop in a single image can force a threshold that finds hardly any. Only a person can
 * tell that from a real failure, so the image is named and still counts. */
static void name_suspect(const threshold_choice *run, const ws_corpus_set *set, const ws_picture_list *list,
                         ws_tradeoff *images, int level)
{
    if (level == 0 || list->count < 2)
        return;
    ws_tradeoff all = {0};
    int worst = 0;
    for (int i = 0; i < list->count; i++) {
        ws_tradeoff_add(&all, &images[i]);
        if (images[i].crops.at_level[level - 1] > images[worst].crops.at_level[level - 1])
            worst = i;
    }
    const ws_tradeoff suspect = images[worst];
    images[worst] = (ws_tradeoff){0};
    const int without = ws_budget_level(images, list->count, run->budget);
    images[worst] = suspect;
    const double found = ws_treated_percent(&all.weeds, level);
    const double found_without = ws_treated_percent(&all.weeds, without);
    if (found_without - found > SUSPECT_COST)
        ws_progress_note(
            run->progress,
            "One image takes the weeds found from %.0f%% to %.0f%%. If its mask has weeds labelled as "
            "crop, mend it or use --leave-out: %s",
            found_without, found, set->part.examples[list->pictures[worst] - set->pictures].mask);
}

static ws_status choose_on_list(threshold_choice *run, const ws_corpus_set *set, const ws_picture_list *list,
                                int trained, ws_error *err)
{
    if (!shows_crop(list))
        return WS_OK;
    ws_tradeoff *images =
        WS_TRY_ALLOC(ws_region_alloc(run->memory, (size_t)list->count, sizeof *images), err);
    WS_TRY(ws_trace_pictures(run->graph, list, run->pool, run->progress, images, err));
    int level = 0;
    WS_TRY(ws_safe_level(images, list->count, run->budget, &level, err));
    ws_progress_note(run->progress, "%s needs a weed threshold of %.6g, by %d image%s %s", set->part.name,
                     ws_level_threshold(level), list->count, list->count == 1 ? "" : "s",
                     trained == 0             ? "set aside"
                     : trained == list->count ? "trained on"
                                              : "trained on or set aside");
    run->level = ws_max(run->level, level);
    run->chosen->images += list->count;
    run->chosen->trained_images += trained;
    name_suspect(run, set, list, images, ws_budget_level(images, list->count, run->budget));
    return WS_OK;
}

static ws_status choose_on_all(threshold_choice *run, const ws_corpus_set *set, ws_error *err)
{
    const int trained = set->train.count, count = trained + set->aside.count;
    const ws_picture_list all = {ws_region_alloc(run->memory, (size_t)count, sizeof(ws_picture *)), count};
    if (!all.pictures)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < count; i++)
        all.pictures[i] = i < trained ? set->train.pictures[i] : set->aside.pictures[i - trained];
    return choose_on_list(run, set, &all, trained, err);
}

/* Each set gets its own margin for chance. One on all together would let a set with much crop hide the
 * damage to another. A few images can easily hold no hard plant, so the trained ones then have a say too. */
static ws_status choose_on_set(threshold_choice *run, const ws_corpus_set *set, ws_error *err)
{
    WS_TRY(choose_on_list(run, set, &set->aside, 0, err));
    if (set->aside.count >= WS_ENOUGH_THRESHOLD_IMAGES && shows_crop(&set->aside))
        return WS_OK;
    ws_picture_list trained;
    WS_TRY(ws_picture_list_thin(&set->train, MOST_TRAINED_IMAGES, run->memory, &trained, err));
    return choose_on_list(run, set, &trained, trained.count, err);
}

ws_status ws_threshold_choose(ws_graph *graph, const ws_corpus *corpus, double budget, ws_pool *pool,
                              const ws_progress *progress, ws_threshold *chosen, ws_error *err)
{
    *chosen = (ws_threshold){0};
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    threshold_choice run = {graph, budget, pool, progress, chosen, .memory = &memory};
    for (int i = 0; i < corpus->count; i++)
        WS_TRY((corpus->thresholds_on_all ? choose_on_all : choose_on_set)(&run, &corpus->sets[i], err));

    ws_model_info info;
    WS_TRY(ws_metadata_read(graph, &info, err));
    if (chosen->images > 0)
        info.weed_threshold = ws_level_threshold(run.level);
    chosen->value = info.weed_threshold;
    info.crop_budget = chosen->budget = chosen->images > 0 ? budget : 0;
    return ws_metadata_write(graph, &info, err);
}
