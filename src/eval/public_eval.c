/* The public calls that score a model on a folder. */
#include <weedsight/eval.h>

#include <string.h>

#include "base/c_locale.h"
#include "base/stop.h"
#include "eval/detect_eval.h"
#include "eval/evaluate.h"
#include "eval/weigh_eval.h"
#include "vision/model/model.h"

typedef struct evaluation {
    ws_eval_options options;
    ws_pool *pool;
    ws_progress progress;
    ws_region memory;
} evaluation;

static void end(evaluation *job)
{
    ws_pool_free(job->pool);
    ws_region_free(&job->memory);
}

static ws_status begin(evaluation *job, const ws_model *model, ws_model_task task,
                       const ws_eval_options *options, ws_error *err)
{
    WS_TRY(ws_model_require(model, task, err));
    if (options)
        job->options = *options;
    const ws_eval_options *chosen = &job->options;
    if (chosen->weed_threshold != 0 && task != WS_TASK_SEGMENT)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "the model does not segment, so it has no weed threshold to set");
    if (chosen->detector && task != WS_TASK_WEIGH)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the model does not weigh, so it takes no detector");
    if (chosen->min_score != 0 && task != WS_TASK_DETECT && !chosen->detector)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a least score needs a detector");
    job->progress.stop = ws_stop_flag(chosen->stop);
    return ws_pool_create(chosen->threads, &job->pool, err);
}

ws_status ws_evaluate_masks(const ws_model *model, const char *data, const ws_eval_options *options,
                            ws_scores *scores, ws_error *err)
{
    WS_IN_C_LOCALE;
    *scores = (ws_scores){0};
    WS_SCOPED(end) evaluation job = {0};
    WS_TRY(begin(&job, model, WS_TASK_SEGMENT, options, err));
    WS_SCOPED(ws_part_free) ws_part part = {0};
    WS_TRY(ws_part_open(data, WS_PART_VAL, &part, err));
    const ws_scoring scoring = {job.pool, &job.progress, job.options.mm_per_pixel,
                                .weed_threshold = job.options.weed_threshold};
    ws_scored result = {0};
    WS_TRY(ws_score_part(model, &part, &scoring, &result, err));
    *scores = result.scores;
    return WS_OK;
}

ws_status ws_evaluate(const ws_model *model, const char *data, const ws_segment_options *options,
                      ws_scores *scores, ws_error *err)
{
    const ws_segment_options chosen = options ? *options : (ws_segment_options){0};
    const ws_eval_options wanted = {chosen.threads, chosen.mm_per_pixel,
                                    .weed_threshold = chosen.weed_threshold};
    return ws_evaluate_masks(model, data, &wanted, scores, err);
}

ws_status ws_evaluate_boxes(const ws_model *model, const char *data, const ws_eval_options *options,
                            ws_detect_scores *scores, ws_error *err)
{
    WS_IN_C_LOCALE;
    *scores = (ws_detect_scores){0};
    WS_SCOPED(end) evaluation job = {0};
    WS_TRY(begin(&job, model, WS_TASK_DETECT, options, err));
    WS_SCOPED(ws_part_free) ws_part part = {0};
    WS_SCOPED(ws_annotations_free) ws_annotations annotations = {0};
    WS_TRY(ws_part_open_plants(data, WS_PART_VAL, &part, &annotations, err));
    const ws_detect_scoring scoring = {
        job.options.mm_per_pixel, job.options.min_score, job.pool, &job.progress,
        .interval = true,         .memory = &job.memory};
    ws_detect_scored result;
    WS_TRY(ws_detect_score_part(model, &part, &annotations, &scoring, &result, err));
    *scores = result.scores;
    return WS_OK;
}

ws_status ws_evaluate_weights(const ws_model *model, const char *data, const ws_eval_options *options,
                              ws_weighing_scores *scores, ws_error *err)
{
    WS_IN_C_LOCALE;
    *scores = (ws_weighing_scores){0};
    WS_SCOPED(end) evaluation job = {0};
    WS_TRY(begin(&job, model, WS_TASK_WEIGH, options, err));
    if (job.options.detector)
        WS_TRY(ws_model_require(job.options.detector, WS_TASK_DETECT, err));
    WS_SCOPED(ws_specimens_free) ws_specimens set = {0};
    WS_TRY(ws_specimens_add(&set, data, WS_PART_VAL, WS_ROLE_CROP, err));
    const ws_weigh_scoring scoring = {.detector = job.options.detector,
                                      .min_score = job.options.min_score,
                                      .pool = job.pool,
                                      .stop = job.progress.stop,
                                      .memory = &job.memory};
    ws_weigh_result result;
    WS_TRY(ws_weigh_evaluate(model, &set, &scoring, &result, err));
    *scores = (ws_weighing_scores){result.scores, result.missed, .synthetic = result.synthetic};
    memcpy(scores->not_weighed, result.unweighed, sizeof scores->not_weighed);
    return WS_OK;
}
