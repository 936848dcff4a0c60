#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/decision.h"
#include "vision/batch.h"
#include "vision/layout.h"
#include "vision/model.h"

typedef struct settings {
    const char *model, *output;
    double mm_per_pixel;
    bool probabilities, no_overlays;
    cli_decision decision;
} settings;

static const cli_option options[] = {
    {.name = "model",
     .letter = 'm',
     .value = "MODEL",
     .type = CLI_TEXT,
     .offset = offsetof(settings, model),
     .help = "an ONNX file from 'weedsight train' (default: the built-in model)"},
    {.name = "output",
     .letter = 'o',
     .value = "DIR",
     .type = CLI_TEXT,
     .offset = offsetof(settings, output),
     .help = "the folder for the results (default: a new one under runs/)"},
    {.name = "no-overlays",
     .type = CLI_FLAG,
     .offset = offsetof(settings, no_overlays),
     .help = "leave out the overlays, to save time and space"},
    {.name = "probabilities",
     .type = CLI_FLAG,
     .offset = offsetof(settings, probabilities),
     .help = "also write the network's class probabilities, as probabilities/STEM.npy"},
    {.name = "mm-per-pixel",
     .value = "X",
     .type = CLI_NUMBER,
     .offset = offsetof(settings, mm_per_pixel),
     .min = 0.001,
     .max = 1000,
     .help = "the pictures' ground scale, to show plants to the model at the size that it learnt"},
    CLI_THRESHOLD_OPTION(settings),
    CLI_MOST_LIKELY_OPTION(settings),
};

static void on_report(void *problems, const ws_batch_totals *totals, const char *problem)
{
    if (problem) {
        cli_note("weedsight: %s", problem);
        json_array_append_new(problems, cli_json_text(problem));
    }
    cli_progress(totals->fraction, "%" PRId64 " done", totals->pictures);
}

static void show_model(cli_call *call, const settings *chosen, const ws_model_info *info)
{
    const char *name = ws_model_name(chosen->model);
    if (*info->crops)
        cli_print(call, "Crops that %s knows: %s. Any other crop may be called weed.", name, info->crops);
    else
        cli_warn("%s does not say which crops it knows; any other crop may be called weed", name);
    if (chosen->mm_per_pixel > 0 && !ws_layout_by_ground_scale(info, chosen->mm_per_pixel))
        cli_warn("%s has no ground scale, so --mm-per-pixel changes nothing", name);
    json_object_update_new(call->result, json_pack("{so so}", "model", cli_json_text(name), "crops",
                                                   cli_json_text(info->crops)));
}

static void show_totals(cli_call *call, const ws_batch_options *batch, const ws_batch_totals *totals,
                        double seconds)
{
    json_object_update_new(call->result, json_pack("{so sI si sf}", "output", cli_json_text(batch->folder),
                                                   "images", (json_int_t)totals->pictures, "failed",
                                                   totals->failed, "seconds", seconds));
    if (totals->pictures == 0)
        return;
    const double *cover = totals->cover_percent;
    json_object_update_new(call->result,
                           json_pack("{sf sf sf}", "soil_percent", cover[WS_SOIL], "crop_percent",
                                     cover[WS_CROP], "weed_percent", cover[WS_WEED]));
    cli_print(call, "Segmented %" PRId64 " picture%s in %.2f s: %.1f%% crop and %.1f%% weed.",
              totals->pictures, totals->pictures == 1 ? "" : "s", seconds, cover[WS_CROP], cover[WS_WEED]);
    cli_print(call, "Results are in %s: masks/, %s%ssummary.csv", batch->folder,
              batch->overlays ? "overlays/, " : "", batch->probabilities ? "probabilities/, " : "");
}

static ws_status segment(cli_call *call, const settings *chosen, const ws_model *model, ws_inputs *inputs,
                         ws_error *err)
{
    const double start_s = ws_clock_s();
    WS_TRY(ws_inputs_collect(call->operands, call->operand_count, inputs, err));
    ws_batch_options batch = {.overlays = !chosen->no_overlays,
                              .probabilities = chosen->probabilities,
                              .segmenting = {.threads = call->threads, .mm_per_pixel = chosen->mm_per_pixel},
                              .stop = cli_catch_interrupt(),
                              .report = on_report};
    WS_TRY(cli_decision_read(&chosen->decision, &batch.segmenting.weed_threshold, err));
    WS_TRY(cli_output_folder(chosen->output, "segment", &batch.folder, err));
    show_model(call, chosen, ws_model_describe(model));
    cli_decision_show(call, model, batch.segmenting.weed_threshold);
    if (inputs->renamed > 0)
        cli_warn(
            "inputs share a name, so %d of them got a number added; summary.csv says which mask is whose",
            inputs->renamed);

    batch.context = json_array();
    ws_batch_totals totals;
    const ws_status status = ws_batch_segment(model, inputs, &batch, &totals, err);
    show_totals(call, &batch, &totals, ws_clock_s() - start_s);
    json_object_set_new(call->result, "problems", batch.context);
    if (status == WS_OK && totals.failed > 0) {
        call->failure_told = inputs->count == 1;
        return WS_FAIL(err, WS_ERR_IO, "%d of %d inputs failed", totals.failed, inputs->count);
    }
    return status;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const settings *chosen = values;
    /* Other commands take the model first. Here that would segment with the built-in one. */
    for (int i = 0; i < call->operand_count; i++) {
        const char *extension = strrchr(call->operands[i], '.');
        if (extension && strcmp(extension, ".onnx") == 0)
            return WS_FAIL(err, WS_ERR_ARGUMENT, "%s is a model: put -m in front of it", call->operands[i]);
    }
    ws_model *model = NULL;
    WS_TRY(ws_model_load(chosen->model, &model, err));
    ws_inputs inputs = {0};
    const ws_status status = segment(call, chosen, model, &inputs, err);
    ws_inputs_free(&inputs);
    ws_model_free(model);
    return status;
}

const cli_command cli_segment = {
    .name = "segment",
    .operands = "INPUT...",
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .summary = "find crop, weed and soil in images and video",
    .details =
        "Finds crop, weed and soil. An INPUT is an image, a video, a folder of them (with its subfolders), "
        "or - for a Y4M stream on standard input.\n\n"
        "Writes masks/STEM.png (0 soil, 1 crop, 2 weed), overlays/STEM.jpg (crop green, weeds red) and "
        "summary.csv (the cover in each picture). A video's frames are STEM_000000 and so on.",
    .example = "weedsight segment photos/ -o results",
    .options = options,
    .option_count = WS_COUNT(options),
    .settings_size = sizeof(settings),
    .run = run,
};
