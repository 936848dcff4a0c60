#include "eval/weigh_eval.h"

#include <math.h>

#include "base/random.h"
#include "vision/weigh/weigher.h"

static bool transplant(const ws_canopy *canopy, ws_patch *plant, const ws_patch *other, ws_region *memory)
{
    const size_t count = (size_t)plant->width * (size_t)plant->height;
    ws_patch_pixel *pixels = ws_region_alloc(memory, count, sizeof *pixels);
    uint8_t *masks = ws_region_alloc(memory, count + (size_t)other->width * (size_t)other->height, 1);
    if (!pixels || !masks)
        return false;
    ws_canopy_mask(canopy, plant, masks);
    ws_canopy_mask(canopy, other, masks + count);
    *plant = ws_canopy_transplant(plant, masks, other, masks + count, pixels);
    return true;
}

ws_status ws_estimate_plants(const ws_model *model, const ws_specimen *const *plants, int count,
                             ws_showing showing, ws_pool *pool, ws_estimate *estimates, ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    ws_weigh_spec spec;
    WS_TRY(ws_weigh_spec_read(model, &spec, err));
    ws_patch *patches = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)count + 1, sizeof *patches), err);
    double *grams = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)count + 1, sizeof *grams), err);
    ws_random random = ws_random_stream(1, 0);
    for (int i = 0; i < count; i++) {
        patches[i] = plants[i]->patch;
        if (showing.unnamed)
            patches[i].head = spec.heads - 1;
        if (showing.canopy && !transplant(showing.canopy, &patches[i],
                                          &plants[ws_random_below(&random, count)]->patch, &memory))
            return WS_FAIL_MEMORY(err);
    }
    ws_weigher *weigher = NULL;
    WS_TRY(ws_weigher_create_on(&model, 1, 0, pool, &weigher, err));
    const ws_status status = ws_weigh_patches(weigher, patches, count, grams, err);
    ws_weigher_free(weigher);
    for (int i = 0; i < count; i++) {
        const ws_weight_interval interval = ws_weigh_interval(&spec, patches[i].head, grams[i]);
        const double half_width = ws_interval_half_width(&interval, grams[i]);
        estimates[i] = (ws_estimate){plants[i]->grams,   grams[i],       half_width,
                                     plants[i]->species, plants[i]->iou, plants[i]->covered};
    }
    return status;
}

ws_estimate ws_baseline_estimate(const ws_quadratic *fit, const ws_canopy *canopy, const ws_specimen *plant)
{
    return (ws_estimate){.true_grams = plant->grams,
                         .grams = ws_quadratic_at(fit, ws_canopy_area(canopy, &plant->patch)),
                         .half_width = NAN};
}

bool ws_all_whole(const ws_specimen *const *plants, int count)
{
    for (int i = 0; i < count; i++)
        if (!plants[i]->patch.whole)
            return false;
    return true;
}

ws_status ws_weigh_result_score(ws_weigh_result *result, int count, const ws_specimens *set,
                                ws_region *memory, ws_error *err)
{
    result->data = ws_region_strdup(memory, set->name);
    result->synthetic = set->synthetic;
    result->scores = ws_weight_scores_of(result->estimates, count);
    for (ws_breakdown by = 0; by < WS_BY_IOU; by++)
        WS_TRY(ws_weight_groups_of(result->estimates, count, by, set->species, memory, &result->by[by], err));
    return result->data ? WS_OK : WS_FAIL_MEMORY(err);
}

typedef struct weigh_evaluation {
    const ws_model *model;
    ws_specimens *set;
    const ws_weigh_scoring *scoring;
    const ws_specimen **usable;
    int count;
    ws_estimate *spare;
    ws_weigh_spec spec;
} weigh_evaluation;

static ws_status cut_and_estimate(weigh_evaluation *run, bool misplace, ws_estimate *estimates, ws_error *err)
{
    const ws_weigh_scoring *scoring = run->scoring;
    const ws_cutting cutting = {.spec = &run->spec,
                                .known = ws_model_describe(run->model),
                                .detector = scoring->detector,
                                .min_score = scoring->min_score,
                                .misplace = misplace,
                                .pool = scoring->pool,
                                .stop = scoring->stop};
    WS_TRY(ws_specimens_cut(run->set, &cutting, err));
    run->count = 0;
    for (int i = 0; i < run->set->count; i++)
        if (ws_specimen_usable(&run->set->plants[i]))
            run->usable[run->count++] = &run->set->plants[i];
    return ws_estimate_plants(run->model, run->usable, run->count, (ws_showing){0}, scoring->pool, estimates,
                              err);
}

static ws_status count_unweighed(const weigh_evaluation *run, ws_weigh_result *result, ws_error *err)
{
    ws_weigh_outcome commonest = WS_WEIGH_UNKNOWN_SPECIES;
    for (const ws_specimen *plant = run->set->plants; plant < run->set->plants + run->set->count; plant++) {
        result->missed += plant->missed;
        if (!plant->missed && plant->outcome != WS_WEIGHED &&
            ++result->unweighed[plant->outcome] > result->unweighed[commonest])
            commonest = plant->outcome;
    }
    if (run->count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s: none of its %d plants can be weighed; the commonest cause is %s", run->set->name,
                       run->set->count,
                       result->missed > result->unweighed[commonest] ? "that the detector misses them"
                                                                     : ws_weigh_outcome_name(commonest));
    return WS_OK;
}

static ws_status score_shown(const weigh_evaluation *run, ws_showing showing, ws_weight_scores *scores,
                             ws_error *err)
{
    WS_TRY(ws_estimate_plants(run->model, run->usable, run->count, showing, run->scoring->pool, run->spare,
                              err));
    *scores = ws_weight_scores_of(run->spare, run->count);
    return WS_OK;
}

static ws_status add_checks(const weigh_evaluation *run, ws_weigh_result *result, ws_error *err)
{
    const ws_weigh_scoring *scoring = run->scoring;
    if (run->spec.unnamed_head)
        WS_TRY(score_shown(run, (ws_showing){.unnamed = true}, &result->unnamed, err));
    if (!scoring->canopy)
        return WS_OK;
    for (int i = 0; i < run->count; i++)
        run->spare[i] = ws_baseline_estimate(scoring->baseline, scoring->canopy, run->usable[i]);
    result->baseline = ws_weight_scores_of(run->spare, run->count);
    return ws_all_whole(run->usable, run->count)
               ? score_shown(run, (ws_showing){.canopy = scoring->canopy}, &result->other_ground, err)
               : WS_OK;
}

ws_status ws_weigh_evaluate(const ws_model *model, ws_specimens *set, const ws_weigh_scoring *scoring,
                            ws_weigh_result *result, ws_error *err)
{
    ws_region *memory = scoring->memory;
    const size_t most = (size_t)set->count + 1;
    *result = (ws_weigh_result){.part = ws_region_strdup(memory, set->role),
                                .estimates = ws_region_alloc(memory, most, sizeof(ws_estimate))};
    weigh_evaluation run = {.model = model,
                            .set = set,
                            .scoring = scoring,
                            .usable =
                                (const ws_specimen **)ws_region_alloc(memory, most, sizeof(ws_specimen *)),
                            .spare = ws_region_alloc(memory, most, sizeof(ws_estimate))};
    if (!result->part || !result->estimates || !run.usable || !run.spare)
        return WS_FAIL_MEMORY(err);
    WS_TRY(ws_weigh_spec_read(model, &run.spec, err));
    WS_TRY(cut_and_estimate(&run, false, result->estimates, err));
    WS_TRY(count_unweighed(&run, result, err));
    WS_TRY(ws_weigh_result_score(result, run.count, set, memory, err));
    WS_TRY(add_checks(&run, result, err));
    if (ws_all_whole(run.usable, run.count))
        return WS_OK;
    result->misplaced = !scoring->detector;
    if (result->misplaced)
        WS_TRY(cut_and_estimate(&run, true, run.spare, err));
    return ws_weight_groups_of(result->misplaced ? run.spare : result->estimates, run.count, WS_BY_IOU, NULL,
                               memory, &result->by[WS_BY_IOU], err);
}
