#include "base/clock.h"
#include "cli/machine/calibrate.h"
#include "machine/calibration/flashes.h"

typedef struct latency_settings {
    cli_camera_choice choice;
    int tool, flashes;
} latency_settings;

static const cli_option options[] = {{.name = "tool",
                                      .value = "N",
                                      CLI_FIELD(latency_settings, tool),
                                      .min = 1,
                                      .max = WS_MAX_TOOLS,
                                      .required = true,
                                      .help = "whose output lights the lamp"},
                                     {.name = "flashes",
                                      .value = "N",
                                      CLI_FIELD(latency_settings, flashes),
                                      .preset = "20",
                                      .min = 5,
                                      .max = WS_MOST_FLASHES,
                                      .help = "of about a second each"}};

/* The flashes fall evenly among the frames, so that together they tell time more finely than a frame does. */
static ws_status film_flashes(const latency_settings *chosen, double frame_s, ws_camera *camera,
                              ws_safety *safety, ws_flashes *flashes, ws_error *err)
{
    const double period_s = frame_s * (ceil(2 * WS_FLASH_S / frame_s) + 1 + 1.0 / chosen->flashes);
    for (double start_s = NAN;;) {
        const ws_capture *capture = NULL;
        WS_TRY(ws_camera_next(camera, &capture, err));
        if (!capture)
            return WS_FAIL(err, WS_ERR_IO, "its frames have ended; this step needs the live camera");
        WS_TRY(ws_flashes_add_frame(flashes, &capture->frame, capture->time_s, err));
        start_s = isnan(start_s) ? ws_clock_s() + 1 : start_s; /* for the exposure to settle */
        double due_s = start_s + flashes->count * period_s;
        /* After a slow disk has held up a flash, the lamp still gets its time off. */
        if (flashes->count > 0)
            due_s = fmax(due_s, flashes->on_s[flashes->count - 1] + 2 * WS_FLASH_S);
        const double wait_s = due_s - ws_clock_s();
        bool testing = false;
        WS_TRY(cli_attend_tools(safety, wait_s > 0 && wait_s < frame_s ? (int)(1000 * wait_s) : 0, &testing,
                                err));
        if (wait_s >= frame_s)
            continue;
        if (flashes->count == chosen->flashes)
            return WS_OK;
        WS_TRY(ws_safety_test(safety, chosen->tool - 1, WS_FLASH_S, err));
        flashes->on_s[flashes->count++] = ws_clock_s();
        cli_progress((double)flashes->count / chosen->flashes, "flashing");
    }
}

static ws_status measure(const latency_settings *chosen, const ws_machine_file *file, int index,
                         ws_safety *safety, double *latency_ms, ws_error *err)
{
    WS_TRY(cli_confirm_tools(file, chosen->tool - 1, chosen->tool - 1, err));
    ws_source_settings source = file->sources[index];
    source.latency_ms = 0;
    WS_SCOPED(ws_flashes_free) ws_flashes flashes = {0};
    ws_camera *camera = NULL;
    WS_TRY(WS_WITHIN(ws_camera_open(&source, &camera, err), err, "camera %d", index + 1));
    const ws_status status = film_flashes(chosen, 1 / source.frames_per_s, camera, safety, &flashes, err);
    ws_camera_close(camera);
    WS_TRY(status);
    return ws_flashes_latency(&flashes, latency_ms, err);
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    const latency_settings *chosen = values;
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(ws_machine_file_read(call->operands[0], &file, err));
    int camera = 0;
    WS_TRY(cli_chosen_camera(chosen, file, &camera, err));
    WS_TRY(cli_check_tool(file, chosen->tool, err));
    if (file->outputs != WS_OUTPUTS_GPIO)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s is for a dry run, which lights no lamp; write 'outputs = gpio'",
                       call->operands[0]);
    file->start_armed = false;
    ws_safety *safety = NULL;
    WS_TRY(ws_safety_start(file, cli_catch_interrupt(), &safety, err));
    double latency_ms = 0;
    const ws_status status = measure(chosen, file, camera, safety, &latency_ms, err);
    ws_safety_free(safety);
    WS_TRY(status);
    if (latency_ms < WS_LEAST_LATENCY_MS || latency_ms > WS_MOST_LATENCY_MS)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the latency is %.0f ms, and only %d to %d can be allowed for; choose a smaller size or a "
            "higher rate",
            latency_ms, WS_LEAST_LATENCY_MS, WS_MOST_LATENCY_MS);
    json_object_set_new(call->result, "latency_ms", cli_json_number(latency_ms));
    cli_print(call, "The camera's frames are stamped %.0f ms after their exposure.", latency_ms);
    const ws_amendment change = ws_amendment_of("latency", "%ld ms", lround(latency_ms));
    return cli_amend(call, "camera", camera, &change, 1, err);
}

const cli_command cli_calibrate_latency = {
    .name = "calibrate latency",
    .operands = "MACHINE.ini",
    .summary = "measure a camera's latency with a flashing lamp",
    .details =
        "Wire an LED to a tool's output, before any relay, and lay it in the middle of the camera's view. "
        "Keep the machine still, and shut off the liquid. Nothing fires until you type fire. Writes "
        "latency into MACHINE.ini.",
    .example = "weedsight calibrate latency machine.ini --tool 1",
    .base = &cli_calibrate_base,
    CLI_SETTINGS(latency_settings, options),
    .run = run,
};
