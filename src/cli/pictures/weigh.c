#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/path.h"
#include "batch/weigh_batch.h"
#include "cli/common/batch.h"
#include "data/formats/given_boxes.h"
#include "vision/dose/dose_json.h"
#include "vision/weigh/weigh_model.h"

typedef struct weigh_settings {
    cli_list models;
    const char *output, *detector, *boxes, *species, *dose;
    double min_score;
    int views;
    bool no_overlays, ply;
} weigh_settings;

#define AT(field) CLI_FIELD(weigh_settings, field)

static const cli_option options[] = {
    {.name = "model",
     .letter = 'm',
     .value = "MODEL...",
     AT(models),
     .required = true,
     .help = "a file from 'weedsight train weigh', or one for each species"},
    {.name = "detector", .value = "MODEL", AT(detector), .help = "finds the plants and names their species"},
    CLI_MIN_SCORE_OPTION(weigh_settings, "the detector's least score (default: its own)"),
    {.name = "boxes",
     .value = "FILE",
     AT(boxes),
     .help = "a COCO file with the plants' boxes and species (default: the annotations.json beside images/, "
             "if there is one)"},
    {.name = "species",
     .value = "NAME",
     AT(species),
     .help = "of the plant, where each picture is one plant"},
    {.name = "dose",
     .value = "FILE",
     AT(dose),
     .help = "a product file with your rates, to give each weed a dose and report the saving"},
    {.name = "views",
     .value = "N",
     AT(views),
     .min = 1,
     .max = WS_VIEWS,
     .help = "turned and mirrored views to average (default: the model's own, for which its intervals hold)"},
    {.name = "ply", AT(ply), .help = "also write each picture as coloured points, in clouds/STEM.ply"},
    CLI_BATCH_OPTIONS(weigh_settings),
};

static void warn_of_crops_with_rates(const ws_dose_setup *setup, const char *path)
{
    const ws_model_info *info = ws_model_describe(setup->detector);
    for (const ws_species *at = info->species; at < info->species + info->species_count; at++)
        if (at->role == WS_ROLE_CROP && ws_product_covers(setup->product, at->name))
            cli_warn("'%s' has rates but gets no dose, since it is a crop to %s", at->name, path);
}

static ws_status load(const weigh_settings *chosen, ws_dose_setup *setup, ws_error *err)
{
    if ((chosen->detector != NULL) + (chosen->boxes != NULL) + (chosen->species != NULL) > 1)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "give only one of --detector, --boxes and --species");
    if (chosen->min_score > 0 && !chosen->detector)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "--min-score needs --detector");
    *setup =
        (ws_dose_setup){.views = chosen->views, .min_score = chosen->min_score, .species = chosen->species};
    const ws_status status = ws_dose_setup_load(setup, chosen->models.items, chosen->models.count,
                                                chosen->detector, chosen->dose, err);
    if (setup->detector && setup->product)
        warn_of_crops_with_rates(setup, chosen->detector);
    return status;
}

static void show_species(const cli_call *call, const ws_dose_tally *tally, bool dosed)
{
    cli_print(call, "%-20s %7s %8s %10s %10s %9s %s", "Species", "Plants", "Weighed", "Grams", "Plants/m2",
              "g/m2", dosed ? " Microlitres" : "");
    for (int i = 0; i < tally->species_count; i++) {
        const ws_species_total *total = &tally->species[i];
        char per_m2[48] = "         -         -", dose[32] = "";
        if (tally->ground_m2 > 0)
            snprintf(per_m2, sizeof per_m2, "%10.4g %9.4g", ws_plants_per_m2(tally, i),
                     ws_grams_per_m2(tally, i));
        if (dosed)
            snprintf(dose, sizeof dose, isnan(total->microlitres) ? "           -" : "%12.4g",
                     total->microlitres);
        cli_print(call, "%-20s %7" PRId64 " %8" PRId64 " %10.5g %s %s", total->species, total->plants,
                  total->weighed, total->grams, per_m2, dose);
    }
}

static void show_saving(const cli_call *call, const ws_product *product, const ws_dose_tally *tally)
{
    const ws_dose_summary summary = ws_dose_summarise(product, tally);
    cli_print(call,
              "%s: of %" PRId64 " weeds, %" PRId64 " are flagged and get the full rate, and %" PRId64
              " get none because they may be crop.",
              ws_product_name(product), summary.weeds, summary.flagged, summary.spared);
    if (isnan(summary.microlitres))
        cli_warn(
            "there are rates but no volumes, which need depth and camera.json for the size of each spot");
    else
        cli_print(call, "They take %.4g microlitres.", summary.microlitres);
    if (isfinite(summary.saving_percent))
        cli_print(call, "That saves %.1f%% against %g L/ha on all %.3g m2.", summary.saving_percent,
                  ws_product_full_l_per_ha(product), tally->ground_m2);
    if (isfinite(summary.saving_on_spots_percent))
        cli_print(call, "Against the full rate on the same spots, it saves %.1f%%.",
                  summary.saving_on_spots_percent);
}

static void show(cli_call *call, const cli_batch *run, const ws_weigh_batch *batch)
{
    static const char *const causes[WS_WEIGH_OUTCOMES] = {
        [WS_WEIGH_UNKNOWN_SPECIES] =
            "no model knows their species, or they need a name from --species or --detector",
        [WS_WEIGH_NO_DEPTH] = "less than half of their depth was measured",
        [WS_WEIGH_IMPLAUSIBLE_DEPTH] = "the ground under them is far nearer or farther than in training",
        [WS_WEIGH_BAD_BOX] = "their box is empty or too large (many plants in a picture need --detector)",
        [WS_WEIGH_CUT_OFF] = "the picture's edge cuts them off",
        [WS_WEIGH_UNFAMILIAR] =
            "they show no leaf, or the model knows only cut-outs on black (train one on your own plants)"};
    json_t *outcomes = json_object();
    for (ws_weigh_outcome outcome = 0; outcome < WS_WEIGH_OUTCOMES; outcome++) {
        json_object_set_new(outcomes, ws_weigh_outcome_name(outcome), json_integer(batch->outcomes[outcome]));
        if (causes[outcome] && batch->outcomes[outcome] > 0)
            cli_warn("plants not weighed because %s: %" PRId64, causes[outcome], batch->outcomes[outcome]);
    }
    json_object_set_new(call->result, "outcomes", outcomes);
    json_object_update_new(call->result, ws_dose_tally_json(batch->setup.product, &batch->tally));
    const int64_t pictures = run->totals.pictures;
    if (pictures == 0)
        return;
    cli_print(call, "Weighed %" PRId64 " plant%s in %" PRId64 " picture%s, in %.2f s.",
              batch->outcomes[WS_WEIGHED], batch->outcomes[WS_WEIGHED] == 1 ? "" : "s", pictures,
              pictures == 1 ? "" : "s", run->seconds);
    show_species(call, &batch->tally, batch->setup.product != NULL);
    if (batch->setup.product)
        show_saving(call, batch->setup.product, &batch->tally);
    cli_print(call, "Results are in %s: weights.csv, %s%ssummary.csv, trial.csv", run->options.folder,
              run->options.overlays ? "overlays/, " : "", batch->clouds ? "clouds/, " : "");
}

/* In "-m MODEL DATA", the list takes the data too. */
static ws_status find_data(cli_call *call, cli_list *models, ws_error *err)
{
    if (call->operand_count > 0)
        return WS_OK;
    int count = 1;
    while (count < models->count && strcasestr(ws_path_name(models->items[count]), ".onnx"))
        count++;
    call->operands = models->items + count;
    call->operand_count = models->count - count;
    models->count = count;
    return call->operand_count > 0 ? WS_OK : WS_FAIL(err, WS_ERR_ARGUMENT, "name the DATA to weigh");
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    weigh_settings chosen = *(const weigh_settings *)values;
    WS_TRY(find_data(call, &chosen.models, err));
    WS_TRY(cli_batch_check_operands(call, err));
    WS_SCOPED(ws_dose_setup_unload) ws_dose_setup setup = {0};
    WS_TRY(load(&chosen, &setup, err));
    ws_weigh_batch weighing = {.setup = setup, .clouds = chosen.ply};
    WS_SCOPED(cli_batch_free) cli_batch batch = {.options.overlays = !chosen.no_overlays};
    WS_TRY(cli_batch_begin(call, "weigh", chosen.output, &batch, err));
    if (!chosen.detector && !chosen.species)
        WS_TRY(ws_given_boxes(&batch.inputs, chosen.boxes, &weighing.given, err));
    ws_status status = ws_batch_weigh(&weighing, &batch.inputs, &batch.options, &batch.totals, err);
    status = cli_batch_end(call, &batch, status, err);
    show(call, &batch, &weighing);
    ws_dose_tally_free(&weighing.tally);
    return status;
}

const cli_command cli_weigh = {
    .name = "weigh",
    .operands = "DATA...",
    .finds_operands = true,
    .summary = "estimate each plant's fresh weight, and dose the weeds",
    .details = "Gives each plant's grams with a 90% interval. DATA is a folder with images/, depth/ and "
               "camera.json, a picture in such a folder, or a raw RGB-D stream (- for standard input). "
               "Without a detector or boxes, a picture is one plant.\n\n"
               "Writes weights.csv (a line for each plant), overlays/STEM.jpg and summary.csv. A crop plant "
               "never gets a dose. A weed that cannot be weighed gets the full rate, and is flagged.",
    .example = "weedsight weigh pass/ -m weights.onnx --detector weeds.onnx --dose product.ini -o results",
    CLI_SETTINGS(weigh_settings, options),
    .uses_ranks = true,
    .run = run,
};
