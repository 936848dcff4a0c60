#include "cli/training/train.h"

#include <string.h>

enum { DEFAULT_STEPS = 4000 };
#define FINE_TUNING_RATE 0.003

enum { BORDERS_USUAL, BORDERS_LEARN, BORDERS_SKIP };
static const char *const border_names[] = {"usual", "learn", "skip", NULL};

#define AT(field) .offset = offsetof(cli_training, field)

static const cli_option options[] = {
    {.name = "from",
     .value = "MODEL",
     .type = CLI_TEXT,
     AT(training.from),
     .help = "fine-tune this float model, which then decides the architecture"},
    {.name = "steps",
     .value = "N",
     .type = CLI_INT,
     AT(training.schedule.steps),
     .tells_absence = true,
     .max = 1e8,
     .help = "train for this many batches (default: 4000, unless --minutes is given); 0 only chooses the "
             "threshold of --from again, and reports"},
    {.name = "crop-budget",
     .value = "PERCENT",
     .type = CLI_NUMBER,
     AT(training.crop_budget),
     .preset = CLI_TEXT_OF(WS_USUAL_CROP_BUDGET),
     .min = 0.001,
     .max = 100,
     .help = "the share of each DATA's crop plants that the weed threshold may harm"},
    {.name = "thresholds-on-all",
     .type = CLI_FLAG,
     AT(training.data.thresholds_on_all),
     .help = "choose thresholds on all of train; only for a model that does no better on the images that it "
             "learnt"},
    {.name = "int8",
     .type = CLI_FLAG,
     AT(training.int8),
     .help = "write MODEL as int8, and the float model beside it, ending in -float.onnx (the default with "
             "--from)"},
    {.name = "float",
     .type = CLI_FLAG,
     AT(float_only),
     .help = "write MODEL as float, and no int8 model (the default without --from)"},
    {.name = "arch",
     .value = "NAME",
     .type = CLI_TEXT,
     AT(training.net.arch),
     .preset = "field",
     .help = "the architecture: field, mobile, unet, resnet-unet or dinov2"},
    {.name = "encoder",
     .value = "FILE",
     .type = CLI_TEXT,
     AT(training.net.encoder),
     .help = "the pretrained ResNet-18 that resnet-unet starts from, as a safetensors file; for dinov2, its "
             "file or folder (default: facebook/dinov2-small, downloaded on first use)"},
    {.name = "alpha",
     .value = "X",
     .type = CLI_NUMBER,
     AT(training.net.alpha),
     .min = 0.01,
     .max = 8,
     .help = "scales every layer's width (default: 1, or 0.3 for unet); with --from, widens a field network"},
    {.name = "block",
     .value = "KIND",
     .type = CLI_CHOICE,
     AT(training.net.block),
     .choices = ws_block_names,
     .preset = "custom",
     .help = "the DenseNet-Mobile block"},
    {.name = "widths",
     .value = "RULE",
     .type = CLI_CHOICE,
     AT(training.net.widths),
     .choices = ws_width_names,
     .preset = "mod8",
     .help = "round widths to multiples of 8, or just down"},
    {.name = "residuals",
     .value = "N",
     .type = CLI_INT,
     AT(training.net.residuals),
     .preset = "2",
     .max = 32,
     .help = "residual layers before the head"},
    {.name = "lr",
     .value = "RATE",
     .type = CLI_NUMBER,
     AT(training.schedule.rate),
     .min = 1e-8,
     .max = 10,
     .help = "the top learning rate (default: 0.01; 0.003 for unet or with --from, 0.001 for resnet-unet)"},
    {.name = "borders",
     .value = "RULE",
     .type = CLI_CHOICE,
     AT(borders),
     .choices = border_names,
     .preset = "usual",
     .help = "what the loss does with cells on the borders between classes, which usually only unet skips"},
    {.name = "heads",
     .value = "CROP,...",
     .type = CLI_TEXT,
     AT(training.heads),
     .help =
         "the crops of the first DATA, in order; each gets a head and a threshold of its own, for --crop"},
    {.name = "mix-sets",
     .type = CLI_FLAG,
     AT(training.data.variety.mix_sets),
     .help = "also set each DATA's plants on the others' soil and beside their weeds; no DATA's weed may be "
             "another's crop"},
    {.name = "any-light",
     .type = CLI_FLAG,
     AT(training.data.variety.any_light),
     .help = "also train under strong colour casts, in false colour and out of focus"},
    {.name = "small-plants",
     .value = "TIMES",
     .type = CLI_NUMBER,
     AT(training.small_plants),
     .preset = "1",
     .min = 1,
     .max = 10,
     .help = "how many times as much the pixels of small and thin plants may count"},
    {.name = "set-aside",
     .value = "PERCENT",
     .type = CLI_NUMBER,
     AT(aside_percent),
     .preset = CLI_TEXT_OF(WS_USUAL_SET_ASIDE),
     .max = 50,
     .help = "of each train part, to choose the best model and its threshold by; 0 trains on all and keeps "
             "the last"},
    {.name = "crops",
     .value = "NAMES",
     .type = CLI_TEXT,
     AT(training.crops),
     .help =
         "the crops that the model will say it knows (default: the names of the folders that label a crop)"},
};

static ws_status check_from(const ws_training *training, ws_error *err)
{
    const ws_net_options *net = &training->net;
    const ws_net_options usual = ws_net_defaults();
    if (training->from && (strcmp(net->arch, usual.arch) != 0 || net->encoder || net->block != usual.block ||
                           net->widths != usual.widths || net->residuals != usual.residuals))
        return WS_FAIL(
            err, WS_ERR_ARGUMENT,
            "--from keeps that model's architecture; leave out --arch, --encoder, --block, --widths "
            "and --residuals");
    return WS_OK;
}

static ws_status choose_length(cli_training *chosen, ws_error *err)
{
    int *steps = &chosen->training.schedule.steps;
    if (*steps == 0 && (!chosen->training.from || chosen->minutes > 0 || chosen->training.teaching))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "--steps 0 trains nothing, so it needs --from, and takes no --minutes and no teacher");
    if (*steps == 0 && (chosen->training.heads || chosen->training.widen))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "--steps 0 keeps the network as it is; leave out --heads and --alpha");
    if (*steps < 0)
        *steps = chosen->minutes > 0 ? 0 : DEFAULT_STEPS;
    return WS_OK;
}

static ws_status choose_precision(cli_training *chosen, ws_error *err)
{
    ws_training *training = &chosen->training;
    if (training->int8 && chosen->float_only)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "give --int8 or --float, not both");
    if (training->int8 && training->data.count == 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "--int8 needs DATA to calibrate on");
    training->int8 |= training->from && !chosen->float_only && training->data.count > 0;
    return WS_OK;
}

ws_status cli_training_complete(const cli_call *call, cli_training *chosen, ws_error *err)
{
    ws_training *training = &chosen->training;
    ws_net_recipe recipe;
    WS_TRY(ws_net_recipe_of(training->net.arch, &recipe, err));
    training->widen = training->from && training->net.alpha > 0;
    if (training->net.alpha == 0)
        training->net.alpha = recipe.alpha;
    training->skip_borders =
        chosen->borders == BORDERS_USUAL ? recipe.skips_borders : chosen->borders == BORDERS_SKIP;
    training->net.classes = WS_CLASS_COUNT;
    ws_schedule *schedule = &training->schedule;
    WS_TRY(cli_training_gather(call, chosen, err));
    if (training->heads && training->crops)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "--heads names the model's crops; leave out --crops");
    WS_TRY(choose_length(chosen, err));
    WS_TRY(choose_precision(chosen, err));
    if (schedule->rate == 0)
        schedule->rate = training->from ? FINE_TUNING_RATE : recipe.rate;
    return check_from(training, err);
}

void cli_results_show(cli_call *call, const ws_scored *results, int count)
{
    json_t *entries = json_array();
    for (int i = 0; i < count; i++) {
        json_t *entry = json_object();
        cli_scores_json(&results[i], entry);
        json_array_append_new(entries, entry);
        cli_scores_table(call, &results[i]);
    }
    json_object_set_new(call->result, "results", entries);
}

void cli_agreement_show(cli_call *call, const char *who, const ws_agreement *agreement)
{
    const ws_scores *scores = &agreement->scores;
    if (scores->images == 0)
        return;
    const char *part = agreement->slice == WS_SLICE_ASIDE ? "set aside" : "trained on";
    json_object_set_new(call->result, "agreement",
                        json_pack("{ss si so so so}", "part", part, "images", scores->images, "dice_error",
                                  cli_json_number(scores->dice_error), "miou", cli_json_number(scores->miou),
                                  "weed_iou", cli_json_number(scores->iou[WS_WEED])));
    cli_print(call, "%s, against each other on %d image%s %s: Dice error %s, mIoU %s, weed IoU %s.", who,
              scores->images, scores->images == 1 ? "" : "s", part,
              ws_percent_label(scores->dice_error, 2).text, ws_percent_label(scores->miou, 2).text,
              ws_percent_label(scores->iou[WS_WEED], 2).text);
}

static void show(cli_call *call, const ws_training *training, const ws_trained *trained)
{
    const ws_history *history = &trained->history;
    cli_results_show(call, trained->results, trained->result_count);
    cli_history_show(call, history);
    json_object_update_new(call->result,
                           json_pack("{si si so}", "train_images", trained->train_images, "set_aside_images",
                                     trained->aside_images, "set_aside_miou",
                                     cli_json_number(history->best.count ? history->best.value : NAN)));
    if (training->int8) {
        json_t *quantized = json_object();
        cli_quantized_show(call, &trained->quantized, quantized);
        json_object_set_new(call->result, "quantized", quantized);
    }
    cli_threshold_show(call, &trained->threshold);
    cli_files_show(call, training, trained->float_model, trained->report);
}

ws_status cli_training_run(cli_call *call, const char *command, ws_training *training, ws_trained *trained,
                           ws_error *err)
{
    *trained = (ws_trained){0};
    WS_TRY(cli_training_output(command, training, err));
    ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    const ws_progress progress = cli_follow();
    const ws_status status = ws_train_segment(training, pool, &progress, trained, err);
    if (status == WS_OK)
        show(call, training, trained);
    ws_pool_free(pool);
    return status;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    cli_training chosen = *(const cli_training *)values;
    WS_TRY(cli_training_complete(call, &chosen, err));
    ws_trained trained;
    const ws_status status = cli_training_run(call, "train", &chosen.training, &trained, err);
    ws_region_free(&trained.memory);
    return status;
}

const cli_command cli_train_segment = {
    .name = "train segment",
    .operands = "DATA...",
    .max_operands = CLI_MAX_DATA_SETS,
    .summary = "train a model on labelled images",
    .details = "Trains a model to tell soil, crop and weed apart. DATA is a folder with train/ and val/, or "
               "one such "
               "part. A part holds images/ and masks/STEM.png: 0 soil, 1 crop, 2 weed, 255 not labelled.\n"
               "The best model, and the threshold that spares the crop, are chosen on a slice set aside from "
               "train; val is only reported. After "
               "Ctrl-C, a crash or "
               "a power cut, the same command goes on from MODEL.checkpoint.",
    .example = "weedsight train segment data/peanut data/bean --minutes 10 -o mine.onnx",
    .options = options,
    .option_count = WS_COUNT(options),
    .base = &cli_training_on_images,
    .settings_size = sizeof(cli_training),
    .run = run,
};
