#include "cli/pictures/scores.h"
#include "cli/training/train.h"
#include "train/detect/detect.h"

enum { DEFAULT_STEPS = 6000 };

typedef struct train_detect_settings {
    cli_training common;
    int mosaic_percent;
    ws_detect_training detect;
} train_detect_settings;

#define AT(field) CLI_FIELD(train_detect_settings, field)

static const cli_option options[] = {
    {.name = "from",
     .value = "MODEL",
     AT(common.training.from),
     .help = "start from this float detector, whose species may differ, or from a segmentation model such as "
             "models/field-float.onnx"},
    {.name = "steps",
     .value = "N",
     AT(common.training.schedule.steps),
     .min = 1,
     .max = 1e8,
     .help = "train for this many batches (default: 6000, unless --minutes is given)"},
    {.name = "arch",
     .value = "NAME",
     AT(common.training.net.arch),
     .help = "the architecture: field (the default: light, and gives stems) or yolov4"},
    {.name = "alpha",
     .value = "X",
     AT(common.training.net.alpha),
     .min = 0.01,
     .max = 8,
     .help = "scales every layer's width (default: 1, or that of --from)"},
    {.name = "int8",
     AT(common.training.int8),
     .help =
         "write MODEL as int8, and the float model beside it, ending in -float.onnx (the default for field)"},
    {.name = "float",
     AT(detect.float_only),
     .help = "write MODEL as float, and no int8 model (the default for yolov4)"},
    {.name = "lr",
     .value = "RATE",
     AT(common.training.schedule.rate),
     .min = 1e-8,
     .max = 10,
     .help = "the top learning rate (default: 0.01, or 0.003 for yolov4; 0.3 times that from a detector)"},
    {.name = "set-aside",
     .value = "PERCENT",
     AT(common.aside_percent),
     .preset = CLI_TEXT_OF(WS_USUAL_SET_ASIDE),
     .max = 50,
     .help =
         "of each train part, to choose the best model and its least score by; 0 trains on all and keeps the "
         "last"},
    {.name = "mosaic",
     .value = "PERCENT",
     AT(mosaic_percent),
     .tells_absence = true,
     .max = 100,
     .help = "of the samples, that are made of four pictures (default: 30, or 75 for yolov4)"},
    {.name = "turns",
     .value = "PERCENT",
     AT(detect.changes.turn_percent),
     .preset = "50",
     .max = 100,
     .help = "of the pictures in samples, that are turned; all may be mirrored"},
    {.name = "paste",
     .value = "N",
     AT(detect.changes.pasted),
     .preset = "4",
     .max = WS_MAX_PASTED,
     .help = "paste up to this many plants into a sample, cut out by their outlines"},
    {.name = "outline-loss",
     .value = "WEIGHT",
     AT(detect.cover_weight),
     .preset = "2",
     .max = 100,
     .help = "how much the field network also learns soil, crop and weed from the outlines"},
    {.name = "stem-loss",
     .value = "WEIGHT",
     AT(detect.stem_weight),
     .preset = "5",
     .min = 0.1,
     .max = 100,
     .help = "how much it cares about stems, against boxes and species"},
};

static void show(cli_call *call, const ws_training *training, const ws_detect_trained *trained)
{
    json_t *entries = json_array();
    for (int i = 0; i < trained->result_count; i++) {
        json_t *entry = json_object();
        cli_detect_scores_show(call, &trained->results[i], entry);
        json_array_append_new(entries, entry);
    }
    json_object_update_new(call->result,
                           json_pack("{so sf}", "results", entries, "min_score", trained->min_score));
    cli_history_show(call, &trained->history);
    if (training->int8) {
        json_t *quantized = json_object();
        cli_detect_quantized_show(call, &trained->quantized, quantized);
        json_object_set_new(call->result, "quantized", quantized);
    }
    cli_files_show(call, training, trained->files.float_model, trained->files.report);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    train_detect_settings chosen = *(const train_detect_settings *)values;
    ws_training *training = chosen.detect.common = &chosen.common.training;
    if (training->int8 && chosen.detect.float_only)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "give --int8 or --float, not both");
    WS_TRY(cli_training_gather(call, &chosen.common, err));
    if (training->schedule.steps == 0 && training->schedule.seconds == 0)
        training->schedule.steps = DEFAULT_STEPS;
    chosen.detect.changes.mosaic_percent = chosen.mosaic_percent;
    WS_TRY(cli_training_output("train", training, err));
    ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    const ws_progress progress = cli_follow();
    ws_detect_trained trained;
    const ws_status status = ws_train_detect(&chosen.detect, pool, &progress, &trained, err);
    if (status == WS_OK)
        show(call, training, &trained);
    ws_region_free(&trained.memory);
    ws_pool_free(pool);
    return status;
}

const cli_command cli_train_detect = {
    .name = "train detect",
    .operands = "DATA...",
    .max_operands = CLI_MAX_DATA_SETS,
    .summary = "train a detector on labelled plants",
    .details =
        "Trains a model to find each plant, with its species and, where the labels have them, its stem. "
        "DATA is a folder with train/ and val/, or one such part. A part holds images/ and annotations.json "
        "(COCO), or another tool's boxes.\n"
        "The best model is chosen on a slice set aside from train; val is only reported. After Ctrl-C, a "
        "crash or a power cut, the same command goes on from MODEL.checkpoint.",
    .example = "weedsight train detect data/bean --from models/field-float.onnx --minutes 10 -o mine.onnx",
    .options = options,
    .option_count = WS_COUNT(options),
    .base = &cli_training_on_images,
    .settings_size = sizeof(train_detect_settings),
    .run = run,
};
