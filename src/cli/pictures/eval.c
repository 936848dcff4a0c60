#include <string.h>
#include <strings.h>

#include "base/path.h"
#include "cli/common/batch.h"
#include "cli/common/decision.h"
#include "cli/common/train_common.h"
#include "cli/pictures/scores.h"
#include "eval/evaluate.h"
#include "train/loop/output.h"
#include "vision/model/model.h"

typedef struct eval_settings {
    const char *output, *detector;
    double mm_per_pixel, min_score;
    cli_decision decision;
} eval_settings;

static const cli_option options[] = {
    CLI_OUTPUT_OPTION(
        eval_settings, output, "REPORT",
        "also write an HTML report: to this file if it ends in .html, or else to report.html in this "
        "folder"),
    CLI_CROP_OPTION(eval_settings),
    CLI_GROUND_SCALE_OPTION(eval_settings),
    CLI_MIN_SCORE_OPTION(
        eval_settings,
        "for a detector: the least score of a box that counts, in all but AP (default: the model's own)"),
    {.name = "detector",
     .value = "MODEL",
     CLI_FIELD(eval_settings, detector),
     .help = "for a weight model: take boxes and species from this detector, not from the labels"},
    CLI_THRESHOLD_OPTION(eval_settings),
    CLI_MOST_LIKELY_OPTION(eval_settings),
};

static ws_path report_path(const char *output)
{
    const char *dot = strrchr(output, '.');
    const bool is_file = dot && (strcasecmp(dot, ".html") == 0 || strcasecmp(dot, ".htm") == 0);
    return ws_path_of("%s%s", output, is_file ? "" : "/report.html");
}

static ws_status evaluate_masks(cli_call *call, const ws_model *model, const ws_scoring *scoring,
                                const char *report, ws_error *err)
{
    WS_SCOPED(ws_part_free) ws_part part = {0};
    WS_TRY(ws_part_open(call->operands[1], WS_PART_VAL, &part, err));
    ws_scored result = {.data = part.name, .part = part.role};
    WS_TRY(ws_score_part(model, &part, scoring, &result, err));
    cli_decision_show(call, model, scoring->weed_threshold);
    cli_scores_json(&result, call->result);
    cli_scores_table(call, &result);
    const ws_report page = {call->operands[0], ws_model_describe(model), .results = &result,
                            .result_count = 1};
    return report ? ws_report_write(report, &page, err) : WS_OK;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const eval_settings *chosen = values;
    const char *path = call->operands[0];
    double weed_threshold = 0;
    WS_TRY(cli_decision_read(&chosen->decision, &weed_threshold, err));
    WS_SCOPED(ws_model_free_at) ws_model *model = NULL;
    WS_TRY(ws_model_load_for_crop(path, chosen->decision.crop, &model, err));
    const ws_model_info *info = ws_model_describe(model);
    if (weed_threshold != 0 && info->task != WS_TASK_SEGMENT)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s does not segment, so it has no weed threshold to set", path);
    if (chosen->min_score > 0 && info->task == WS_TASK_SEGMENT)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s segments, and --min-score is for a detector", path);
    if (chosen->detector && info->task != WS_TASK_WEIGH)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s does not weigh, and --detector is for a weight model", path);
    cli_ground_scale_warn(path, model, chosen->mm_per_pixel);
    const ws_path output = report_path(chosen->output ? chosen->output : "");
    const char *report = chosen->output ? output.text : NULL;
    if (report)
        WS_TRY(ws_output_check(report, path, err));
    WS_SCOPED(ws_pool_free_at) ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    json_object_set_new(call->result, "model", ws_json_text(path));
    const ws_progress progress = cli_follow();
    if (info->task == WS_TASK_DETECT) {
        const ws_detect_scoring scoring = {
            chosen->mm_per_pixel,       chosen->min_score,      pool, &progress, .interval = true,
            .pictures = report != NULL, .memory = &call->memory};
        WS_TRY(cli_detect_eval(call, model, &scoring, report, err));
    } else if (info->task == WS_TASK_WEIGH) {
        const ws_weigh_scoring scoring = {
            .min_score = chosen->min_score, .pool = pool, .stop = progress.stop, .memory = &call->memory};
        WS_TRY(cli_weigh_eval(call, model, chosen->detector, scoring, report, err));
    } else {
        const ws_scoring scoring = {pool, &progress, chosen->mm_per_pixel, weed_threshold,
                                    report ? &call->memory : NULL};
        WS_TRY(evaluate_masks(call, model, &scoring, report, err));
    }
    if (report) {
        json_object_set_new(call->result, "report", ws_json_text(report));
        cli_print(call, "Report: %s", report);
    }
    return WS_OK;
}

const cli_command cli_eval = {
    .name = "eval",
    .operands = "MODEL DATA",
    .summary = "score a model on labelled images",
    .details =
        "Segments DATA/val, or DATA itself if it holds images/ and masks/, and compares the result with the "
        "labels at their own size. A weed is found if a quarter of it is treated, and a crop plant is harmed "
        "if over 5% of it is. Pixels labelled 255 are left out. Intervals hold the middle 95% of 1,000 "
        "seeded resamples of the images.\n"
        "A detector's boxes are compared with the labelled plants, by species and as crop and weed, with "
        "COCO's AP. A weight model's grams are compared with weights.csv.",
    .example = "weedsight eval models/field.onnx data/peanut -o peanut.html",
    CLI_SETTINGS(eval_settings, options),
    .run = run,
};
