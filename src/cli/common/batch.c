#include "cli/common/batch.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "batch/results.h"
#include "cli/common/decision.h"
#include "vision/load/load.h"
#include "vision/model/input_layout.h"
#include "vision/model/model.h"

static void on_report(void *problems, const ws_batch_totals *totals, const char *problem)
{
    if (problem) {
        cli_note("weedsight: %s", problem);
        json_array_append_new(problems, ws_json_text(problem));
    }
    cli_progress(totals->fraction, "%" PRId64 " done", totals->pictures);
}

ws_status cli_batch_check_operands(const cli_call *call, ws_error *err)
{
    for (int i = 0; i < call->operand_count; i++) {
        const char *extension = strrchr(call->operands[i], '.');
        if (extension && strcmp(extension, ".onnx") == 0)
            return WS_FAIL(err, WS_ERR_ARGUMENT, "%s is a model: put -m in front of it", call->operands[i]);
    }
    return WS_OK;
}

ws_status cli_batch_with_model(cli_call *call, const char *path, const char *crop, ws_model_task task,
                               cli_batch_fn *run, const void *settings, ws_error *err)
{
    WS_TRY(cli_batch_check_operands(call, err));
    WS_SCOPED(ws_model_free_at) ws_model *model = NULL;
    WS_TRY(ws_model_load_for_crop(path, crop, &model, err));
    json_object_set_new(call->result, "model", ws_json_text(ws_model_name(path)));
    WS_TRY(ws_model_require(model, task, err));
    WS_SCOPED(cli_batch_free) cli_batch batch = {0};
    return run(call, settings, model, &batch, err);
}

void cli_ground_scale_warn(const char *path, const ws_model *model, double mm_per_pixel)
{
    if (mm_per_pixel > 0 && !ws_layout_by_ground_scale(ws_model_describe(model), mm_per_pixel))
        cli_warn("%s has no ground scale, so --mm-per-pixel does not change the size at which it sees the "
                 "pictures",
                 ws_model_name(path));
}

void cli_shrunk_warn(cli_call *call, const ws_model *model, int64_t shrunk)
{
    const ws_model_info *info = ws_model_describe(model);
    json_object_set_new(call->result, "shrunk", json_integer(shrunk));
    if (shrunk > 0)
        cli_warn(
            "%" PRId64
            " large picture%s shrunk to %d pixels on the shorter side, where small plants may vanish; %s",
            shrunk, shrunk == 1 ? " was" : "s were", info->working_size,
            info->mm_per_pixel > 0
                ? "if a picture shows more than about a metre of ground, give its scale with --mm-per-pixel"
                : "the model has no ground scale, so cut them into pieces like its training images");
}

ws_status cli_batch_begin(cli_call *call, const char *command, const char *output, cli_batch *batch,
                          ws_error *err)
{
    batch->start_s = ws_clock_s();
    batch->fresh = !output;
    WS_TRY(ws_inputs_collect(call->operands, call->operand_count, &batch->inputs, err));
    if (ws_ranks_lead(call->ranks)) {
        WS_TRY(cli_output_folder(output, command, &output, err));
        batch->folder = ws_path_of("%s", output);
    }
    WS_TRY(ws_ranks_share(call->ranks, &batch->folder, sizeof batch->folder, err));
    batch->options.folder = batch->folder.text;
    batch->options.ranks = call->ranks;
    batch->options.stamp = call->stamp;
    if (batch->inputs.renamed > 0)
        cli_warn("inputs share a name, so %d of them got a number added; summary.csv lists them in order",
                 batch->inputs.renamed);
    batch->options.threads = call->threads;
    batch->options.stop = cli_catch_interrupt();
    batch->options.report = on_report;
    batch->options.context = json_array();
    json_object_set_new(call->result, "problems", batch->options.context);
    return WS_OK;
}

void cli_batch_free(cli_batch *batch)
{
    ws_inputs_free(&batch->inputs);
}

ws_status cli_batch_end(cli_call *call, cli_batch *batch, ws_status status, ws_error *err)
{
    const ws_batch_totals *totals = &batch->totals;
    batch->seconds = ws_clock_s() - batch->start_s;
    WS_JSON_ADD(call->result, "{so sI si sf}", "output", ws_json_text(batch->options.folder), "images",
                (json_int_t)totals->pictures, "failed", totals->failed, "seconds", batch->seconds);
    if (batch->fresh && ws_ranks_lead(call->ranks) && totals->pictures == 0 &&
        (status != WS_OK || totals->failed > 0))
        ws_results_discard(batch->options.folder);
    if (call->ranks)
        json_object_set_new(call->result, "resumed", json_integer(totals->resumed));
    json_object_set_new(call->result, "unfamiliar", json_integer(totals->unfamiliar));
    cli_unfamiliar_warn(totals->unfamiliar, totals->pictures);
    if (totals->resumed > 0)
        cli_note("An earlier job had finished %" PRId64 " of the pictures.", totals->resumed);
    if (status != WS_OK || totals->failed == 0)
        return status;
    call->failure_told = batch->inputs.count == 1;
    return WS_FAIL(err, WS_ERR_IO, "%d of %d inputs failed", totals->failed, batch->inputs.count);
}
