#include "train/segment/quantize.h"
#include "cli/common/train_common.h"
#include "cli/pictures/scores.h"
#include "train/loop/run.h"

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
     .offset = offsetof(ws_quantization, int8.tolerance),
     .preset = CLI_TEXT_OF(WS_USUAL_INT8_TOLERANCE),
     .min = -100,
     .max = 100,
     .help = "fine-tune if calibration loses more mIoU, or mAP50-95, than this on training images; -100 "
             "always does"},
    {.name = "steps",
     .value = "N",
     .type = CLI_INT,
     .offset = offsetof(ws_quantization, int8.steps),
     .preset = CLI_TEXT_OF(WS_USUAL_INT8_STEPS),
     .max = 1e7,
     .help = "the length of that fine-tuning; 0 for none"},
    {.name = "crop-budget",
     .value = "PERCENT",
     .type = CLI_NUMBER,
     .offset = offsetof(ws_quantization, int8.crop_budget),
     .min = 0.001,
     .max = 100,
     .help = "the share of crop plants that the weed threshold may harm (default: the model's own, or "
             "else " CLI_TEXT_OF(WS_USUAL_CROP_BUDGET) ")"},
};

static ws_status quantize_detector(cli_call *call, const ws_quantization *chosen, ws_pool *pool,
                                   ws_error *err)
{
    if (chosen->int8.crop_budget > 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s is a detector, and --crop-budget is for segmentation",
                       chosen->model);
    const ws_progress progress = cli_follow();
    ws_detect_quantized result;
    WS_TRY(ws_detect_quantize(chosen, pool, &progress, &result, err));
    cli_detect_quantized_show(call, &result, call->result);
    return WS_OK;
}

static ws_status quantize_segmenter(cli_call *call, const ws_quantization *chosen, ws_pool *pool,
                                    ws_error *err)
{
    const ws_progress progress = cli_follow();
    ws_quantized result;
    WS_TRY(ws_quantize(chosen, pool, &progress, &result, err));
    cli_quantized_show(call, &result, call->result);
    cli_threshold_show(call, &result.threshold);
    return WS_OK;
}

static ws_status read_task(const char *path, ws_model_task *task, ws_error *err)
{
    ws_graph graph;
    ws_model_info info = {0};
    const ws_status status = ws_float_model_read(path, &graph, &info, err);
    *task = info.task;
    ws_graph_free(&graph);
    return status;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    ws_quantization chosen = *(const ws_quantization *)values;
    chosen.model = call->operands[0];
    chosen.data = call->operands + 1;
    chosen.data_count = call->operand_count - 1;
    ws_model_task task = WS_TASK_SEGMENT;
    WS_TRY(read_task(chosen.model, &task, err));
    if (task == WS_TASK_WEIGH)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "%s: a weight model gets its precision in 'weedsight train weigh'", chosen.model);
    WS_TRY(cli_model_output(chosen.output, "quantize", &chosen.output, err));
    ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    const ws_status status =
        (task == WS_TASK_DETECT ? quantize_detector : quantize_segmenter)(call, &chosen, pool, err);
    if (status == WS_OK) {
        json_object_set_new(call->result, "model", ws_json_text(chosen.output));
        cli_print(call, "Model: %s", chosen.output);
    }
    ws_pool_free(pool);
    return status;
}

const cli_command cli_quantize = {
    .name = "quantize",
    .operands = "MODEL DATA...",
    .summary = "turn a float model into a faster int8 one",
    .details = "Calibrates a float model on the train parts of DATA, and writes it as int8 (standard QDQ "
               "ONNX). Give it "
               "the data that the model was trained on: a segmentation model's weed threshold is chosen "
               "again, on the same "
               "slice set aside. val is never read.",
    .example = "weedsight quantize mine.onnx data/peanut data/bean -o mine-int8.onnx",
    .options = options,
    .option_count = WS_COUNT(options),
    .settings_size = sizeof(ws_quantization),
    .run = run,
};
