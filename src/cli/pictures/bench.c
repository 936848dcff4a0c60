#include "cli/common/console.h"
#include "cli/pictures/computer.h"
#include "data/formats/given_boxes.h"
#include "vision/load/load.h"
#include "vision/model/crop_heads.h"
#include "vision/model/model.h"
#include "vision/timing/timing.h"
#include "vision/weigh/rgbd_picture.h"

typedef struct bench_settings {
    cli_size size, frame;
    double seconds;
    int backend;
    const char *input, *detector, *dose;
} bench_settings;

static const char *const backends[] = {
    [WS_BACKEND_AUTO] = "auto", [WS_BACKEND_NATIVE] = "native", [WS_BACKEND_DNNL] = "dnnl", NULL};

static const cli_option options[] = {
    {CLI_SIZE_OPTION(bench_settings, size),
     .help = "the network's input, padded as the network needs (default: 4:3 at the model's working size)"},
    {CLI_SIZE_OPTION(bench_settings, frame), .preset = "640x480", .help = "the camera frame"},
    {.name = "seconds",
     .value = "S",
     CLI_FIELD(bench_settings, seconds),
     .min = 0.001,
     .max = 3600,
     .preset = "1",
     .help = "the time to spend on each of the two timings"},
    {.name = "backend",
     .value = "NAME",
     CLI_CHOICE_FIELD(bench_settings, backend, backends),
     .preset = "auto",
     .help = "what runs float convolutions"},
    {.name = "input",
     .value = "IMAGE",
     CLI_FIELD(bench_settings, input),
     .help = "for a weight model: time this picture with its depth, not ten made-up boxes"},
    {.name = "detector",
     .value = "MODEL",
     CLI_FIELD(bench_settings, detector),
     .help = "with --input: time finding the plants too"},
    {.name = "dose",
     .value = "FILE",
     CLI_FIELD(bench_settings, dose),
     .help = "with --input: time dosing them by this product file too"},
};

static void show_timing(cli_call *call, const char *label, const char *key, const ws_timing *timing)
{
    cli_print(call, "%-8s %8.3f ms  (%.0f a second; 80%% of %d runs took %.3f to %.3f)", label,
              timing->median_ms, 1e3 / timing->median_ms, timing->runs, timing->p10_ms, timing->p90_ms);
    char name[32];
    snprintf(name, sizeof name, "%s_ms", key);
    json_object_set_new(call->result, name, json_real(timing->median_ms));
    json_object_set_new(
        call->result, key,
        json_pack("{sf sf si}", "p10_ms", timing->p10_ms, "p90_ms", timing->p90_ms, "runs", timing->runs));
}

static void show(cli_call *call, const char *name, const char *backend, const ws_bench_result *result,
                 const ws_error *no_frame)
{
    cli_print(call, "Timed %s: %s, %s, %d thread%s", name, result->precision, result->isa, result->threads,
              result->threads == 1 ? "" : "s");
    WS_JSON_ADD(call->result, "{so ss ss ss si si si sI}", "model", ws_json_text(name), "precision",
                result->precision, "isa", result->isa, "backend", backend, "threads", result->threads,
                "width", result->width, "height", result->height, "macs", (json_int_t)result->macs);
    show_timing(call, "Network", "network", &result->network);
    cli_print(call, "%22s%dx%d, %.1f M multiply-accumulates", "", result->width, result->height,
              (double)result->macs / 1e6);
    if (result->frame.runs == 0) {
        cli_warn("no frame was timed: %s", no_frame->message);
        json_object_set_new(call->result, "frame_ms", json_null());
        return;
    }
    show_timing(call, "Frame", "frame", &result->frame);
    if (result->task == WS_TASK_WEIGH) {
        cli_print(call, "%22s%dx%d to the weights of %d plants", "", result->frame_width,
                  result->frame_height, result->weighed);
        WS_JSON_ADD(json_object_get(call->result, "frame"), "{si si si}", "width", result->frame_width,
                    "height", result->frame_height, "weighed", result->weighed);
        return;
    }
    cli_print(call, "%22s%dx%d YUV420 to %s, with the network at %dx%d", "", result->frame_width,
              result->frame_height, result->task == WS_TASK_DETECT ? "plants" : "class map",
              result->frame_network_width, result->frame_network_height);
    WS_JSON_ADD(json_object_get(call->result, "frame"), "{si si si si}", "width", result->frame_width,
                "height", result->frame_height, "network_width", result->frame_network_width,
                "network_height", result->frame_network_height);
}

/* Times the picture of --input, with its depth and boxes, into result->frame. */
static ws_status time_input(cli_call *call, const bench_settings *chosen, ws_bench_result *result,
                            ws_error *err)
{
    WS_SCOPED(ws_dose_setup_unload) ws_dose_setup setup = {0};
    WS_TRY(ws_dose_setup_load(&setup, call->operands, 1, chosen->detector, chosen->dose, err));
    WS_SCOPED(ws_rgbd_picture_free) ws_rgbd_picture picture = {0};
    WS_TRY(ws_rgbd_picture_read(&picture, chosen->input, WS_DEPTH_IF_PRESENT, err));
    WS_SCOPED(ws_inputs_free) ws_inputs inputs = {0};
    const ws_given_plants *const *given = NULL;
    if (!setup.detector) {
        WS_TRY(ws_inputs_collect(&chosen->input, 1, &inputs, err));
        WS_TRY(ws_given_boxes(&inputs, NULL, &given, err));
        if (inputs.items[0].problem)
            return WS_FAIL(err, WS_ERR_FORMAT, "%s", inputs.items[0].problem);
    }
    WS_SCOPED(ws_pool_free_at) ws_pool *pool = NULL;
    WS_TRY(ws_pool_create(call->threads, &pool, err));
    return ws_bench_doses(&setup, &picture.input, given ? given[0] : NULL, pool, chosen->seconds, result,
                          err);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const bench_settings *chosen = values;
    const char *path = call->operand_count ? call->operands[0] : NULL;
    const ws_bench_options bench = {.threads = call->threads,
                                    .width = chosen->size.width,
                                    .height = chosen->size.height,
                                    .frame_width = chosen->frame.width,
                                    .frame_height = chosen->frame.height,
                                    .seconds = chosen->seconds};
    if (chosen->input ? !path : chosen->detector || chosen->dose)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "--input needs a weight model, and --detector and --dose need --input");
    ws_graph graph;
    WS_TRY(ws_model_read_graph(path, &graph, err));
    ws_bench_result result;
    ws_error no_frame;
    ws_status status = ws_crop_head_keep(&graph, WS_ANY_CROP, err);
    if (status == WS_OK)
        status = ws_bench_graph(&graph, &bench, (ws_backend)chosen->backend, &result, &no_frame, err);
    ws_graph_free(&graph);
    WS_TRY(WS_WITHIN(status, err, "%s", ws_model_name(path)));
    if (chosen->input)
        WS_TRY(time_input(call, chosen, &result, err));
    show(call, ws_model_name(path), backends[chosen->backend], &result, &no_frame);
    cli_show_computer(call);
    return WS_OK;
}

const cli_command cli_bench = {
    .name = "bench",
    .operands = "[MODEL]",
    .summary = "time a model on this computer",
    .details =
        "Times an ONNX file, or the built-in model, in two ways: the network alone at --size, and a YUV420 "
        "camera frame through to its class map or plants, resized as 'segment' or 'detect' would. Times are "
        "medians. "
        "WEEDSIGHT_ISA in the environment caps the instruction set.",
    .example = "weedsight bench models/field.onnx --size 320x112 --threads 1",
    CLI_SETTINGS(bench_settings, options),
    .run = run,
};
