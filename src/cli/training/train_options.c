/* What all commands that train share. */
#include "cli/training/train.h"

#include <stdlib.h>
#include <string.h>

#include "data/sampling/augment.h"

#define AT(field) .offset = offsetof(cli_training, field)

static const cli_option any_options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "MODEL",
     .type = CLI_TEXT,
     AT(training.output),
     .help = "the ONNX file to write; the HTML report goes beside it (default: in a new folder under runs/)"},
    {.name = "minutes",
     .value = "M",
     .type = CLI_NUMBER,
     AT(minutes),
     .min = 0.001,
     .max = 1e6,
     .help = "fit the schedule to this time; the result then depends on the computer's speed"},
    {.name = "seed",
     .value = "S",
     .type = CLI_SEED,
     AT(training.schedule.seed),
     .preset = "1",
     .help = "decides the first weights and every sample"},
    {.name = "optimizer",
     .value = "NAME",
     .type = CLI_CHOICE,
     AT(training.schedule.optimizer),
     .choices = (const char *const[]){"adamw", "muon", NULL},
     .preset = "muon",
     .help = "AdamW for all weights, or Muon for the dense convolutions, which learns in fewer steps"},
    {.name = "weight-decay",
     .value = "X",
     .type = CLI_NUMBER,
     AT(training.schedule.weight_decay),
     .preset = "0.02",
     .max = 1,
     .help = "the decay of convolution weights"},
    {.name = "fp32",
     .type = CLI_FLAG,
     AT(fp32),
     .help = "do not multiply in bf16, even where the processor can"},
    {.name = "checkpoint-seconds",
     .value = "S",
     .type = CLI_NUMBER,
     AT(training.schedule.checkpoint_every_s),
     .preset = "20",
     .max = 1e6,
     .help = "the time between checkpoints"},
    {.name = "credit",
     .value = "TEXT",
     .type = CLI_TEXT,
     AT(training.credits),
     .help = "who made and labelled the data; stored in the model"},
    {.name = "licence",
     .value = "TEXT",
     .type = CLI_TEXT,
     AT(training.licence),
     .help = "the model's licence"},
};

static const cli_option image_options[] = {
    {.name = "size",
     .value = "PIXELS",
     .type = CLI_INT,
     AT(training.data.working_size),
     .min = 16,
     .max = 4096,
     .help = "the working size: images are resized until their shorter side has this many pixels (default: "
             "that of the architecture or of --from)"},
    {.name = "crop-size",
     .value = "PIXELS",
     .type = CLI_INT,
     AT(training.crop_size),
     .min = 32,
     .max = WS_MAX_CROP,
     .help = "the side of a training sample, a multiple of 32 (default: two thirds of the working size)"},
    {.name = "batch",
     .value = "N",
     .type = CLI_INT,
     AT(training.batch),
     .preset = "8",
     .min = 1,
     .max = 1024,
     .help = "samples in a step"},
    {.name = "weights",
     .value = "A,B,...",
     .type = CLI_TEXT,
     AT(weights),
     .help = "how often to sample each DATA (default: equally often, whatever their sizes)"},
    {.name = "memory",
     .value = "MB",
     .type = CLI_NUMBER,
     AT(training.data.memory_mb),
     .preset = CLI_TEXT_OF(WS_USUAL_PICTURE_MEMORY_MB),
     .min = 0.001,
     .max = 1e7,
     .help = "how much of the images to hold in memory; the rest are read as they are needed"},
    {.name = "leave-out",
     .value = "STEM,...",
     .type = CLI_TEXT,
     AT(training.data.left_out),
     .help = "images with wrong labels, to be neither trained on nor set aside; the model records them"},
    {.name = "mm-per-pixel",
     .value = "MM,...",
     .type = CLI_TEXT,
     AT(scales),
     .help = "the ground scale of the images as they are stored: one for all DATA, or one for each"},
    {.name = "model-scale",
     .value = "MM",
     .type = CLI_NUMBER,
     AT(training.data.variety.mm_per_pixel),
     .min = 0.001,
     .max = 1000,
     .help =
         "the model's ground scale, where those of the images differ; it also trains at half to twice this"},
};

const cli_command cli_training_any = {.options = any_options, .option_count = WS_COUNT(any_options)};
const cli_command cli_training_on_images = {
    .options = image_options, .option_count = WS_COUNT(image_options), .base = &cli_training_any};

static ws_status parse_list(const char *option, const char *text, int count, double most, double *values,
                            ws_error *err)
{
    const char *at = text;
    for (int i = 0; i < count; i++) {
        char *end = NULL;
        values[i] = strtod(at, &end);
        if (!(values[i] > 0 && values[i] <= most) || *end != (i + 1 < count ? ',' : 0))
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "--%s takes one positive number for each DATA (%d), with commas between, not '%s'",
                           option, count, text);
        at = end + 1;
    }
    return WS_OK;
}

static ws_status gather_scales(cli_training *chosen, ws_error *err)
{
    ws_corpus_options *data = &chosen->training.data;
    if (!chosen->scales && data->variety.mm_per_pixel > 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "--model-scale needs the images' own scale; give --mm-per-pixel");
    if (!chosen->scales)
        return WS_OK;
    const int given = strchr(chosen->scales, ',') ? data->count : 1;
    WS_TRY(parse_list("mm-per-pixel", chosen->scales, given, 1000, chosen->scale_values, err));
    for (int i = given; i < data->count; i++)
        chosen->scale_values[i] = chosen->scale_values[0];
    data->mm_per_pixel = chosen->scale_values;
    return WS_OK;
}

ws_status cli_training_gather(const cli_call *call, cli_training *chosen, ws_error *err)
{
    ws_training *training = &chosen->training;
    training->data.data = call->operands;
    training->data.count = call->operand_count;
    training->data.aside_share = chosen->aside_percent / 100;
    training->net.seed = training->schedule.seed;
    training->schedule.seconds = chosen->minutes * 60;
    training->schedule.bf16 = !chosen->fp32;
    if (chosen->weights) {
        WS_TRY(parse_list("weights", chosen->weights, call->operand_count, 1e9, chosen->weight_values, err));
        training->data.weights = chosen->weight_values;
    }
    return gather_scales(chosen, err);
}

ws_status cli_training_output(const char *command, ws_training *training, ws_error *err)
{
    const char *named = training->output;
    WS_TRY(cli_model_output(named, command, &training->output, err));
    if (!named)
        cli_note("To resume this run after a stop, add -o %s", training->output);
    return WS_OK;
}

void cli_history_show(cli_call *call, const ws_history *history)
{
    json_object_set_new(call->result, "device", json_string(history->on_gpu ? "cuda" : "cpu"));
    const int32_t *shape = history->batch_shape;
    json_object_set_new(call->result, "batch_shape",
                        json_pack("[iiii]", shape[0], shape[1], shape[2], shape[3]));
    const double images_per_second = (double)history->steps * shape[0] / history->step_seconds;
    json_object_update_new(call->result, json_pack("{si si si sf so}", "steps", history->steps, "best_step",
                                                   ws_history_kept_step(history), "resumed_at_step",
                                                   history->resumed_at, "seconds", history->seconds,
                                                   "images_per_second", cli_json_number(images_per_second)));
    if (history->steps > 0)
        cli_print(call, "Trained for %d steps in %.1f minutes, at %.0f images a second, and kept step %d.",
                  history->steps, history->seconds / 60, images_per_second, ws_history_kept_step(history));
}

void cli_files_show(cli_call *call, const ws_training *training, const char *float_model, const char *report)
{
    json_object_update_new(call->result,
                           json_pack("{so so ss so}", "model", ws_json_text(training->output), "report",
                                     ws_json_text(report), "precision", training->int8 ? "int8" : "float32",
                                     "float_model", ws_json_text(float_model)));
    cli_print(call, "Model:  %s%s", training->output, training->int8 ? " (int8)" : "");
    if (training->int8)
        cli_print(call, "Float:  %s", float_model);
    cli_print(call, "Report: %s", report);
}
