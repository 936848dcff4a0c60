#include <string.h>
#include <strings.h>

#include "cli/common/batch.h"
#include "cli/common/decision.h"
#include "cli/common/train_common.h"
#include "cli/pictures/detect_scores.h"
#include "cli/pictures/weigh_scores.h"
#include "eval/evaluate.h"
#include "train/loop/output.h"

typedef struct eval_settings {
    const char *output, *detector;
    double mm_per_pixel, min_score;
    cli_decision decision;
} eval_settings;

static const cli_option options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "REPORT",
     .type = CLI_TEXT,
     .offset = offsetof(eval_settings, output),
     .help = "also write an HTML report: to this file if it ends in .html, or else to report.html in this "
             "folder"},
    CLI_GROUND_SCALE_OPTION(eval_settings),
    {.name = "min-score",
     .value = "S",
     .type = CLI_NUMBER,
     .offset = offsetof(eval_settings, min_score),
     .min = WS_LEAST_SCORE,
     .max = 1,
     .help =
         "for a detector: the least score of a box that counts, in all but AP (default: the model's own)"},
    {.name = "detector",
     .value = "MODEL",
     .type = CLI_TEXT,
     .offset = offsetof(eval_settings, detector),
     .help = "for a weight model: take boxes and species from this detector, not from the labels"},
    CLI_THRESHOLD_OPTION(eval_settings),
    CLI_MOST_LIKELY_OPTION(eval_settings),
};

typedef struct eval_command {
    ws_model *model;
    double weed_threshold;
    ws_part part;
    ws_pool *pool;
    ws_region memory;
    char report[PATH_MAX + 16];
} eval_command;

static ws_status choose_report(eval_command *work, const char *output, const char *model, ws_error *err)
{
    const char *dot = strrchr(output, '.');
    const bool is_file = dot && (strcasecmp(dot, ".html") == 0 || strcasecmp(dot, ".htm") == 0);
    snprintf(work->report, sizeof work->report, "%s%s", output, is_file ? "" : "/report.html");
    return ws_output_check(work->report, model, err);
}

static ws_status evaluate_masks(cli_call *call, const eval_settings *chosen, eval_command *work,
                                ws_error *err)
{
    const ws_progress progress = cli_follow();
    ws_scoring scoring = {.mm_per_pixel = chosen->mm_per_pixel,
                          .weed_threshold = work->weed_threshold,
                          .pool = work->pool,
                          .watch = &progress,
                          .memory = chosen->output ? &work->memory : NULL};
    WS_TRY(ws_part_open(call->operands[1], WS_PART_VAL, &work->part, err));
    ws_scored result = {.data = work->part.name, .part = work->part.role};
    WS_TRY(ws_score_part(work->model, &work->part, &scoring, &result, err));
    cli_decision_show(call, work->model, scoring.weed_threshold);
    cli_scores_json(&result, call->result);
    cli_scores_table(call, &result);
    const ws_report report = {.model = call->operands[0],
                              .info = ws_model_describe(work->model),
                              .results = &result,
                              .result_count = 1};
    return chosen->output ? ws_report_write(work->report, &report, err) : WS_OK;
}

static ws_status evaluate_boxes(cli_call *call, const eval_settings *chosen, const eval_command *work,
                                ws_error *err)
{
    const ws_progress progress = cli_follow();
    const ws_detect_scoring scoring = {.mm_per_pixel = chosen->mm_per_pixel,
                                       .min_score = chosen->min_score,
                                       .pool = work->pool,
                                       .progress = &progress};
    return cli_detect_eval(call, work->model, scoring, chosen->output ? work->report : NULL, err);
}

static ws_status evaluate_weights(cli_call *call, const eval_settings *chosen, eval_command *work,
                                  ws_error *err)
{
    const ws_weigh_scoring scoring = {.min_score = chosen->min_score,
                                      .pool = work->pool,
                                      .stop = cli_catch_interrupt(),
                                      .memory = &work->memory};
    return cli_weigh_eval(call, work->model, chosen->detector, scoring, chosen->output ? work->report : NULL,
                          err);
}

static ws_status evaluate(cli_call *call, const eval_settings *chosen, eval_command *work, ws_error *err)
{
    const char *model = call->operands[0];
    WS_TRY(cli_decision_read(&chosen->decision, &work->weed_threshold, err));
    WS_TRY(ws_model_load(model, &work->model, err));
    const ws_model_info *info = ws_model_describe(work->model);
    if (work->weed_threshold != 0 && info->task != WS_TASK_SEGMENT)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s does not segment, so it has no weed threshold to set",
                       model);
    if (chosen->min_score > 0 && info->task == WS_TASK_SEGMENT)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s segments, and --min-score is for a detector", model);
    if (chosen->detector && info->task != WS_TASK_WEIGH)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s does not weigh, and --detector is for a weight model",
                       model);
    cli_ground_scale_warn(model, work->model, chosen->mm_per_pixel);
    if (chosen->output)
        WS_TRY(choose_report(work, chosen->output, model, err));
    WS_TRY(ws_pool_create(call->threads, &work->pool, err));
    json_object_set_new(call->result, "model", cli_json_text(model));
    if (info->task == WS_TASK_DETECT)
        WS_TRY(evaluate_boxes(call, chosen, work, err));
    else if (info->task == WS_TASK_WEIGH)
        WS_TRY(evaluate_weights(call, chosen, work, err));
    else
        WS_TRY(evaluate_masks(call, chosen, work, err));
    if (chosen->output) {
        json_object_set_new(call->result, "report", cli_json_text(work->report));
        cli_print(call, "Report: %s", work->report);
    }
    return WS_OK;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    eval_command work = {0};
    const ws_status status = evaluate(call, values, &work, err);
    ws_region_free(&work.memory);
    ws_pool_free(work.pool);
    ws_part_free(&work.part);
    ws_model_free(work.model);
    return status;
}

const cli_command cli_eval = {
    .name = "eval",
    .operands = "MODEL DATA",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "score a model on labelled images",
    .details =
        "Segments DATA/val, or DATA itself if it holds images/ and masks/, and compares the result with the "
        "labels at their own size. A weed is found if a quarter of it is treated, and a crop plant is harmed "
        "if over 5% of it is. Pixels labelled 255 are left out. Intervals hold the middle 95% of 1,000 "
        "seeded resamples of the images.\n"
        "A detector's boxes are compared with the labelled plants, by species and as crop and weed, with "
        "COCO's AP. A weight model's grams are compared with weights.csv.",
    .example = "weedsight eval models/field.onnx data/peanut -o peanut.html",
    .options = options,
    .option_count = WS_COUNT(options),
    .settings_size = sizeof(eval_settings),
    .run = run,
};
