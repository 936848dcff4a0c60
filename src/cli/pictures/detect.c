#include <inttypes.h>

#include "batch/detect_batch.h"
#include "cli/common/batch.h"
#include "vision/detect/detector.h"

typedef struct detect_settings {
    const char *model, *output;
    double mm_per_pixel, min_score;
    bool no_overlays;
} detect_settings;

static const cli_option options[] = {
    {.name = "model",
     .letter = 'm',
     .value = "MODEL",
     CLI_FIELD(detect_settings, model),
     .required = true,
     .help = "an ONNX file from 'weedsight train detect', or a YOLOv8 or YOLO11 one from Ultralytics"},
    CLI_MIN_SCORE_OPTION(detect_settings, "leave out plants with a lower score (default: the model's own)"),
    CLI_BATCH_OPTIONS(detect_settings),
    CLI_GROUND_SCALE_OPTION(detect_settings),
};

static void show_totals(cli_call *call, const cli_batch *batch, const ws_detect_batch *detecting)
{
    const ws_model_info *info = ws_model_describe(detecting->model);
    const int64_t pictures = batch->totals.pictures;
    const double min_score = ws_min_score(info, detecting->min_score);
    cli_print(call, "Plants with a score of at least %.3g, in %" PRId64 " picture%s (%.2f s):", min_score,
              pictures, pictures == 1 ? "" : "s", batch->seconds);
    json_t *list = json_array();
    int64_t plants = 0;
    bool knows_weeds = false;
    for (int i = 0; i < info->species_count; i++) {
        const ws_species *species = &info->species[i];
        cli_print(call, "%10" PRId64 "  %s (%s)", detecting->plants[i], species->name,
                  ws_role_name(species->role));
        WS_JSON_APPEND(list, "{so ss sI}", "name", ws_json_text(species->name), "role",
                       ws_role_name(species->role), "plants", (json_int_t)detecting->plants[i]);
        knows_weeds |= species->role == WS_ROLE_WEED;
        plants += detecting->plants[i];
    }
    WS_JSON_ADD(call->result, "{sf sI so}", "min_score", min_score, "plants", (json_int_t)plants, "species",
                list);
    if (!knows_weeds && info->fit_width > 0)
        cli_warn("the model does not say which classes are weeds, so all count as crop; list them as "
                 "NAME,weed in a classes.csv beside it");
    else
        cli_print(call, "The model knows no other species, so any other crop may be called a weed.");
    cli_print(call, "Results are in %s: detections.json, plants.csv, %ssummary.csv, trial.csv",
              batch->options.folder, batch->options.overlays ? "overlays/, " : "");
}

static ws_status detect(cli_call *call, const void *values, const ws_model *model, cli_batch *batch,
                        ws_error *err)
{
    const detect_settings *chosen = values;
    ws_detect_batch detecting = {
        .model = model, .mm_per_pixel = chosen->mm_per_pixel, .min_score = chosen->min_score};
    batch->options.overlays = !chosen->no_overlays;
    WS_TRY(cli_batch_begin(call, "detect", chosen->output, batch, err));
    cli_ground_scale_warn(chosen->model, model, chosen->mm_per_pixel);
    ws_status status = ws_batch_detect(&detecting, &batch->inputs, &batch->options, &batch->totals, err);
    cli_shrunk_warn(call, model, detecting.shrunk);
    status = cli_batch_end(call, batch, status, err);
    if (batch->totals.pictures > 0)
        show_totals(call, batch, &detecting);
    return status;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    return cli_batch_with_model(call, ((const detect_settings *)values)->model, NULL, WS_TASK_DETECT, detect,
                                values, err);
}

const cli_command cli_detect = {
    .name = "detect",
    .operands = "INPUT...",
    .summary = "find each plant, with its species and stem",
    .details =
        "Finds plants. An INPUT is an image, a video, a folder of them (with its subfolders), or - for a "
        "Y4M stream on standard input.\n\n"
        "Writes detections.json (a COCO file with boxes, species, scores, stems and verdicts), plants.csv (a "
        "line for each plant), overlays/STEM.jpg (crop in green, unsure plants in blue) and summary.csv (the "
        "crop and weed plants in each picture).",
    .example = "weedsight detect photos/ -m models/bean-detector.onnx -o results",
    CLI_SETTINGS(detect_settings, options),
    .uses_ranks = true,
    .run = run,
};
