#include "train/quantize.h"
#include "cli/train_common.h"

/* Beyond this many points of mIoU, the user should know. */
#define WORRYING_LOSS 1.0

static const cli_option options[] = {
    {.name = "output",
     .letter = 'o',
     .value = "MODEL",
     .type = CLI_TEXT,
     .offset = offsetof(ws_quantization, output),
     .help = "the int8 ONNX file to write (default: in a new folder under runs/)"},
    {.name = "tolerance",
     .value = "POINTS",
     .type = CLI_NUMBER,
     .offset = offsetof(ws_quantization, tolerance),
     .preset = "0.3",
     .min = -100,
     .max = 100,
     .help = "fine-tune if calibration loses more mIoU than this on training images; -100 always does"},
    {.name = "steps",
     .value = "N",
     .type = CLI_INT,
     .offset = offsetof(ws_quantization, steps),
     .preset = "400",
     .max = 1e7,
     .help = "the length of that fine-tuning; 0 for none"},
};

static void show(cli_call *call, const char *output, const ws_quantized *result)
{
    json_object_update_new(
        call->result,
        json_pack("{so si sb so so so so}", "model", cli_json_text(output), "images", result->images,
                  "synthetic", result->synthetic, "float_miou", cli_json_number(result->float_miou),
                  "calibrated_miou", cli_json_number(result->calibrated_miou), "tuned_miou",
                  cli_json_number(result->tuned_miou), "int8_miou", cli_json_number(result->miou)));
    cli_print(call, "mIoU on %d training images%s: %.2f%% in float, %.2f%% in int8 (%s).", result->images,
              result->synthetic ? " (with synthetic ones)" : "", result->float_miou, result->miou,
              result->miou > result->calibrated_miou ? "fine-tuned" : "calibrated");
    cli_print(call, "Model: %s", output);
    if (result->float_miou - result->miou > WORRYING_LOSS)
        cli_warn(
            "int8 loses %.1f points of mIoU; try more --steps, and compare both models with 'weedsight eval'",
            result->float_miou - result->miou);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    ws_quantization chosen = *(const ws_quantization *)values;
    chosen.model = call->operands[0];
    chosen.data = call->operands + 1;
    chosen.data_count = call->operand_count - 1;
    WS_TRY(cli_model_output(chosen.output, "quantize", &chosen.output, err));
    ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    const ws_watch watch = cli_watch();
    ws_quantized result;
    const ws_status status = ws_quantize(&chosen, pool, &watch, &result, err);
    if (status == WS_OK)
        show(call, chosen.output, &result);
    ws_pool_free(pool);
    return status;
}

const cli_command cli_quantize = {
    .name = "quantize",
    .operands = "MODEL DATA...",
    .min_operands = 2,
    .max_operands = CLI_ANY_NUMBER,
    .summary = "turn a float model into a faster int8 one",
    .details = "Calibrates a float model on the train parts of DATA, and writes it as int8 (standard QDQ "
               "ONNX). Give it "
               "the data that the model was trained on. val is never read.",
    .example = "weedsight quantize mine.onnx data/peanut data/bean -o mine-int8.onnx",
    .options = options,
    .option_count = WS_COUNT(options),
    .settings_size = sizeof(ws_quantization),
    .run = run,
};
