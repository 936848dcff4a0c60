#include <inttypes.h>

#include "batch/segment_batch.h"
#include "cli/common/batch.h"
#include "cli/common/decision.h"
#include "vision/load/load.h"
#include "vision/model/model.h"

typedef struct segment_settings {
    const char *model, *output;
    double mm_per_pixel;
    bool probabilities, no_overlays;
    cli_decision decision;
} segment_settings;

static const cli_option options[] = {
    CLI_MODEL_OPTION(segment_settings, model,
                     "an ONNX file from 'weedsight train' (default: the built-in model)"),
    CLI_BATCH_OPTIONS(segment_settings),
    {.name = "probabilities",
     CLI_FIELD(segment_settings, probabilities),
     .help = "also write the network's class probabilities, as probabilities/STEM.npy"},
    CLI_CROP_OPTION(segment_settings),
    CLI_GROUND_SCALE_OPTION(segment_settings),
    CLI_THRESHOLD_OPTION(segment_settings),
    CLI_MOST_LIKELY_OPTION(segment_settings),
};

static void show_model(cli_call *call, const segment_settings *chosen, const ws_model_info *info)
{
    const char *name = ws_model_name(chosen->model);
    if (*info->crops)
        cli_print(call, "Crops that %s knows: %s. Any other crop may be called weed.", name, info->crops);
    else
        cli_warn("%s does not say which crops it knows; any other crop may be called weed", name);
    json_object_set_new(call->result, "crops", ws_json_text(info->crops));
}

static void show_totals(cli_call *call, const cli_batch *batch, const ws_segment_batch *segmenting)
{
    const int64_t pictures = batch->totals.pictures;
    const ws_ground_cover cover = segmenting->cover;
    const int64_t *plants = segmenting->plants;
    WS_JSON_ADD(call->result, "{sf sf sf sf sf sI sI sI}", "soil_percent", cover.soil, "crop_percent",
                cover.crop, "weed_percent", cover.weed, "unsure_percent", cover.unsure, "target_percent",
                segmenting->target_percent, "weeds", (json_int_t)plants[WS_TREAT], "crop_plants",
                (json_int_t)plants[WS_SPARE], "unsure_plants", (json_int_t)plants[WS_UNSURE]);
    cli_print(call, "Segmented %" PRId64 " picture%s in %.2f s: %.1f%% crop and %.1f%% weed.", pictures,
              pictures == 1 ? "" : "s", batch->seconds, cover.crop, cover.weed);
    cli_print(call,
              "Plants: %" PRId64 " to treat, %" PRId64 " to spare and %" PRId64
              " unsure. %.1f%% of the ground is marked for treatment.",
              plants[WS_TREAT], plants[WS_SPARE], plants[WS_UNSURE], segmenting->target_percent);
    cli_print(call, "Results are in %s: masks/, %s%ssummary.csv, plants.csv, trial.csv",
              batch->options.folder, batch->options.overlays ? "overlays/, " : "",
              segmenting->probabilities ? "probabilities/, " : "");
}

static ws_status segment(cli_call *call, const void *values, const ws_model *model, cli_batch *batch,
                         ws_error *err)
{
    const segment_settings *chosen = values;
    ws_segment_batch segmenting = {
        .model = model, .mm_per_pixel = chosen->mm_per_pixel, .probabilities = chosen->probabilities};
    batch->options.overlays = !chosen->no_overlays;
    WS_TRY(cli_decision_read(&chosen->decision, &segmenting.weed_threshold, err));
    WS_TRY(cli_batch_begin(call, "segment", chosen->output, batch, err));
    show_model(call, chosen, ws_model_describe(model));
    cli_ground_scale_warn(chosen->model, model, chosen->mm_per_pixel);
    cli_decision_show(call, model, segmenting.weed_threshold);
    ws_status status = ws_batch_segment(&segmenting, &batch->inputs, &batch->options, &batch->totals, err);
    cli_shrunk_warn(call, model, segmenting.shrunk);
    status = cli_batch_end(call, batch, status, err);
    if (batch->totals.pictures > 0)
        show_totals(call, batch, &segmenting);
    return status;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const segment_settings *chosen = values;
    return cli_batch_with_model(call, chosen->model, chosen->decision.crop, WS_TASK_SEGMENT, segment, values,
                                err);
}

const cli_command cli_segment = {
    .name = "segment",
    .operands = "INPUT...",
    .summary = "find crop, weed and soil in images and video",
    .details =
        "Finds crop, weed and soil. An INPUT is an image, a video, a folder of them (with its subfolders), "
        "or - for a Y4M stream on standard input.\n\n"
        "Writes masks/STEM.png (0 soil, 1 crop, 2 weed to treat, 255 a plant that the model is unsure of), "
        "overlays/STEM.jpg (crop green, weeds red, unsure blue), summary.csv (the cover in each picture) and "
        "plants.csv (a line for each plant). A video's frames are STEM_000000 and so on.",
    .example = "weedsight segment photos/ -o results",
    CLI_SETTINGS(segment_settings, options),
    .uses_ranks = true,
    .run = run,
};
