#include "train/int8/int8.h"

#include <math.h>

#include "train/int8/plan.h"

ws_status ws_int8_check(const ws_int8_task *task, ws_error *err)
{
    ws_int8_plan plan = {.task = task};
    const ws_status status = ws_int8_prepare(&plan, err);
    ws_int8_plan_free(&plan);
    return status;
}

static ws_status emit_and_score(const ws_int8_plan *plan, ws_graph *model, double *score, ws_error *err)
{
    WS_TRY(ws_int8_emit(plan, model, err));
    return plan->task->score(plan->task->context, model, score, err);
}

static ws_status make_candidates(ws_int8_plan *plan, const ws_int8_options *options, ws_graph *calibrated,
                                 ws_graph *tuned, ws_int8_scores *scores, ws_error *err)
{
    const ws_int8_task *task = plan->task;
    WS_TRY(ws_int8_prepare(plan, err));
    WS_TRY(ws_int8_calibrate(plan, err));
    WS_TRY(ws_int8_round_weights(plan, err));
    if (!task->score)
        return ws_int8_emit(plan, calibrated, err);
    WS_TRY(task->score(task->context, task->model, &scores->original, err));
    WS_TRY(emit_and_score(plan, calibrated, &scores->calibrated, err));
    const double lost = scores->original - scores->calibrated;
    if (!(lost > options->tolerance && options->steps > 0))
        return WS_OK;
    ws_progress_note(plan->progress, "Calibration alone loses %.2f %s; fine-tuning", lost, task->score_unit);
    WS_TRY(ws_int8_fine_tune(plan, options->steps, err));
    return emit_and_score(plan, tuned, &scores->tuned, err);
}

ws_status ws_int8_make(const ws_int8_task *task, const ws_int8_options *options, ws_pool *pool,
                       const ws_progress *progress, ws_graph *int8, ws_int8_scores *scores, ws_error *err)
{
    ws_int8_plan plan = {.task = task, .pool = pool, .progress = progress};
    ws_graph calibrated = {0}, tuned = {0};
    *scores = (ws_int8_scores){.tuned = NAN};
    const ws_status status = make_candidates(&plan, options, &calibrated, &tuned, scores, err);
    ws_int8_plan_free(&plan);
    const bool tuning_won = scores->tuned > scores->calibrated;
    scores->kept = tuning_won ? scores->tuned : scores->calibrated;
    *int8 = tuning_won ? tuned : calibrated;
    ws_graph_free(tuning_won ? &calibrated : &tuned);
    return status;
}
