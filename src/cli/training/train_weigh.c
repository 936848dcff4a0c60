#include <math.h>

#include "cli/pictures/scores.h"
#include "cli/training/train.h"
#include "data/sampling/weigh_augment.h"
#include "train/weigh/weigh.h"

#define DEFAULT_STEPS 2000

typedef struct train_weigh_settings {
    cli_training common;
    ws_weigh_training training;
    const char *augment;
    bool rgb, weeds;
} train_weigh_settings;

#define AT(field) CLI_FIELD(train_weigh_settings, field)

static const cli_option options[] = {
    {.name = "method",
     .value = "NAME",
     .type = CLI_CHOICE,
     .offset = offsetof(train_weigh_settings, training.method),
     .choices = (const char *const[]){"best", "size", "network", NULL},
     .preset = "best",
     .help = "a fit to canopy area, volume and height, a network, or the better of the two on plants that "
             "are held out; "
             "--from, --arch and --alpha ask for a network"},
    {.name = "from",
     .value = "MODEL",
     AT(training.from),
     .help = "fine-tune this weight model, which then decides the network and the scale"},
    {.name = "steps",
     .value = "N",
     AT(common.training.schedule.steps),
     .min = 1,
     .max = 1e8,
     .help = "train each model for this many batches (default: " CLI_TEXT_OF(
         DEFAULT_STEPS) ", unless --minutes is given)"},
    {.name = "folds",
     .value = "K",
     AT(training.folds),
     .min = 2,
     .max = WS_MAX_FOLDS,
     .help = "cross-validate: K more trainings give the intervals and test them, and the model learns from "
             "every plant"},
    {.name = "set-aside",
     .value = "PERCENT",
     AT(common.aside_percent),
     .preset = "15",
     .min = 1,
     .max = 50,
     .help = "of the plants, to give the intervals where there are no folds"},
    {.name = "species",
     .value = "NAME,...",
     AT(training.species),
     .help = "train on these alone, as for one model per species (default: all weeds, or all plants if none "
             "is a weed)"},
    {.name = "weeds",
     AT(weeds),
     .help = "plants without a box are weeds; otherwise they count as crop, which is never dosed"},
    {.name = "arch",
     .value = "NAME",
     .type = CLI_CHOICE,
     .offset = offsetof(train_weigh_settings, training.net.backbone),
     .choices = ws_backbone_names,
     .preset = "light",
     .help = "the colour stream"},
    {.name = "alpha",
     .value = "X",
     AT(training.net.alpha),
     .preset = "1",
     .min = 0.01,
     .max = 8,
     .help = "scales every layer's width"},
    {.name = "rgb", AT(rgb), .help = "weigh from colour alone, without the depth stream"},
    {.name = "loss",
     .value = "NAME",
     .type = CLI_CHOICE,
     .offset = offsetof(train_weigh_settings, training.loss),
     .choices = (const char *const[]){"relative", "mse", "mixed", NULL},
     .preset = "relative",
     .help = "the error as a share of the weight, squared grams as in the paper, or their sum"},
    {.name = "augment",
     .value = "PART,...",
     AT(augment),
     .preset = "all",
     .help = "any of turns, flips, brightness and depth (together: paper), jitter, spin and ground; or none; "
             "all,-PART leaves one out"},
    {.name = "views",
     .value = "N",
     AT(training.views),
     .min = 1,
     .max = WS_VIEWS,
     .help = "turned and mirrored views that the model averages (default: 8 where each picture is one plant, "
             "or else 1)"},
    {.name = "size",
     .value = "PIXELS",
     AT(training.most_canvas),
     .preset = "256",
     .min = 32,
     .max = WS_MAX_CANVAS,
     .help = "all crops are shrunk by one factor until the largest fits in this"},
    {.name = "batch",
     .value = "N",
     AT(training.batch),
     .preset = "32",
     .min = 2,
     .max = 1024,
     .help = "plants in a step"},
    {.name = "lr",
     .value = "RATE",
     AT(common.training.schedule.rate),
     .min = 1e-8,
     .max = 10,
     .help = "the top learning rate (default: 0.01 for light and 0.002 for the others; 0.003 with --from)"},
};

static ws_status complete(const cli_call *call, const train_weigh_settings *chosen,
                          ws_weigh_training *training, ws_error *err)
{
    *training = chosen->training;
    if (training->from &&
        (training->net.backbone != WS_BACKBONE_LIGHT || training->net.alpha != 1 || chosen->rgb))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "--from keeps that model's network; leave out --arch, --alpha and --rgb");
    const bool names_network =
        training->from || training->net.backbone != WS_BACKBONE_LIGHT || training->net.alpha != 1;
    if (names_network && training->method == WS_WEIGH_BY_SIZE)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "--method size has no network; leave out --from, --arch and --alpha");
    training->method = names_network ? WS_WEIGH_BY_NETWORK : training->method;
    WS_TRY(ws_augment_parse(chosen->augment, &training->augment, err));
    cli_training common = chosen->common;
    WS_TRY(cli_training_gather(call, &common, err));
    WS_TRY(cli_training_output("train", &common.training, err));
    training->data = call->operands;
    training->data_count = call->operand_count;
    training->output = common.training.output;
    training->credits = common.training.credits;
    training->licence = common.training.licence;
    training->aside_share = common.training.data.aside_share;
    training->schedule = common.training.schedule;
    if (training->schedule.steps == 0 && common.minutes == 0)
        training->schedule.steps = DEFAULT_STEPS;
    training->unboxed_role = chosen->weeds ? WS_ROLE_WEED : WS_ROLE_CROP;
    training->net.depth = !chosen->rgb;
    training->net.seed = training->schedule.seed;
    return WS_OK;
}

static void show(cli_call *call, const ws_weigh_training *training, const ws_weigh_trained *trained)
{
    json_t *results = json_array();
    for (int i = 0; i < trained->result_count; i++) {
        json_t *entry = json_object();
        cli_weigh_result_show(call, &trained->results[i], entry);
        json_array_append_new(results, entry);
    }
    WS_JSON_ADD(call->result, "{so si si sf si}", "results", results, "train_plants", trained->train_plants,
                "left_out_plants", trained->left_out_plants, "scale", trained->spec.scale, "canvas",
                trained->spec.canvas);
    cli_print(call, "The model learnt from %d plants, seen at %.0f%% of their size.", trained->train_plants,
              100 * trained->spec.scale);
    const bool by_size = trained->spec.fit.powers != NULL;
    WS_JSON_ADD(call->result, "{ss so so}", "method", by_size ? "size" : "network", "size_mape",
                cli_json_number(trained->size_mape), "network_mape", cli_json_number(trained->network_mape));
    if (!isnan(trained->size_mape))
        cli_print(
            call,
            "On the same plants held out, the MAPE is %.1f%% for a fit to size and %.1f%% for the network.",
            trained->size_mape, trained->network_mape);
    cli_print(call, "The model is %s.", by_size ? "a fit of weight to size" : "a network");
    cli_history_show(call, &trained->history);
    cli_files_show(call, &(ws_training){.output = training->output}, training->output, trained->files.report);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    ws_weigh_training training;
    WS_TRY(complete(call, values, &training, err));
    ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    const ws_progress progress = cli_follow();
    ws_weigh_trained trained;
    const ws_status status = ws_train_weigh(&training, pool, &progress, &trained, err);
    if (status == WS_OK)
        show(call, &training, &trained);
    ws_region_free(&trained.memory);
    ws_pool_free(pool);
    return status;
}

const cli_command cli_train_weigh = {
    .name = "train weigh",
    .operands = "DATA...",
    .max_operands = CLI_MAX_DATA_SETS,
    .summary = "train a model on weighed plants",
    .details = "Trains a model to give a plant's fresh weight, with a 90% interval, from about ten plants or "
               "more. DATA is a folder with "
               "train/ and val/, or one such part. "
               "A part holds images/, depth/, camera.json and weights.csv, and annotations.json where a "
               "picture shows several plants.\n"
               "The intervals come from plants of train that are held out; val is only reported. After "
               "Ctrl-C, a crash or a power cut, the same command goes on where it stopped.",
    .example = "weedsight train weigh data/lettuce --folds 5 -o lettuce.onnx",
    .options = options,
    .option_count = WS_COUNT(options),
    .base = &cli_training_any,
    .settings_size = sizeof(train_weigh_settings),
    .run = run,
};
