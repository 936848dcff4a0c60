#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/common/console.h"
#include "cli/common/decision.h"
#include "cli/machine/pass_summary.h"
#include "eval/metrics.h"
#include "machine/log/pass_log.h"
#include "sim/pass.h"

typedef struct simulate_settings {
    const char *output, *ground, *model, *detector;
    double speed_kmh, metres, mm_per_pixel, sway_mm, slip, tool_width_mm, sensitivity;
    ws_sim_errors errors;
    int masks, cameras, sensors;
    bool stops, camera_only;
    cli_decision decision;
    bool frames;
    uint64_t seed;
} simulate_settings;

static const char *const mask_sources[] = {"model", "true", "colour", NULL};

enum { SENSORS_OWN, SENSORS_WHEEL, SENSORS_GNSS };
static const char *const sensor_sets[] = {"own", "wheel", "gnss", NULL};

#define NUMBER(option, field, unit, least, most)                                                             \
    .name = (option), .value = (unit), CLI_FIELD(simulate_settings, field), .min = (least), .max = (most)

static const cli_option options[] = {
    CLI_OUTPUT_OPTION(simulate_settings, output, "DIR",
                      "the folder for pass.jpg (default: a new one under runs/)"),
    {.name = "ground",
     .value = "DATA",
     CLI_FIELD(simulate_settings, ground),
     .help = "drive over the labelled images of DATA/val, or of DATA itself (default: generated ground)"},
    {NUMBER("mm-per-pixel", mm_per_pixel, "MM", 0.2, 10), .preset = "1.15", .help = "the ground's scale"},
    {NUMBER("speed-kmh", speed_kmh, "V", 0.3, 40), .preset = "4", .help = "the mean speed"},
    {NUMBER("metres", metres, "M", 1, 1e6),
     .help = "how far to drive; the ground repeats (default: all the images, or 10)"},
    CLI_SEED_OPTION(simulate_settings, seed,
                    "decides the ground or the images' order, and every disturbance"),
    {.name = "masks",
     .value = "FROM",
     CLI_CHOICE_FIELD(simulate_settings, masks, mask_sources),
     .preset = "model",
     .help =
         "what tells weed from crop: the network, the labels, or a baseline that fires on all that is green"},
    CLI_MODEL_OPTION(simulate_settings, model,
                     "for segmentation (default: the machine's, or the built-in one)"),
    {.name = "detector",
     .value = "MODEL",
     CLI_FIELD(simulate_settings, detector),
     .help = "whose boxes drive the tools (default: the machine's, or none)"},
    CLI_CROP_OPTION(simulate_settings),
    CLI_THRESHOLD_OPTION(simulate_settings),
    CLI_MOST_LIKELY_OPTION(simulate_settings),
    {NUMBER("sensitivity", sensitivity, "S", 0.01, 1),
     .help = "higher treats smaller and less certain weeds (default: the machine's, or 0.5)"},
    {NUMBER("sway-mm", sway_mm, "MM", 0, 200), .preset = "15",
     .help = "how far the machine wanders to either side, turning as it goes"},
    {NUMBER("slip", slip, "PERCENT", -30, 100), .tells_absence = true,
     .help = "by which the wheel reads too far (default: 10, or 1 with MACHINE.ini or --sensors wheel)"},
    {NUMBER("latency-error-ms", errors.latency_ms, "MS", -50, 150),
     .help = "by which frames are older than the machine is told"},
    {NUMBER("height-error", errors.height, "PERCENT", -50, 100),
     .help = "by which the cameras are higher than the machine is told"},
    {NUMBER("tilt-error-deg", errors.pitch_deg, "DEG", -20, 20),
     .help = "by which their pitch is more than it is told"},
    {NUMBER("lag-error-ms", errors.valve_lag_ms, "MS", -100, 200),
     .help = "by which the valves are slower than it is told"},
    {.name = "sensors",
     .value = "WHICH",
     CLI_CHOICE_FIELD(simulate_settings, sensors, sensor_sets),
     .preset = "own",
     .help = "beside the cameras: the machine's own, only a wheel, or only the GNSS speed"},
    {.name = "stops", CLI_FIELD(simulate_settings, stops), .help = "halt and reverse every 10 seconds"},
    {.name = "camera-only",
     CLI_FIELD(simulate_settings, camera_only),
     .help = "drive with no sensor but the cameras"},
    {.name = "frames",
     CLI_FIELD(simulate_settings, frames),
     .help = "save the frames that a dry run would, for 'weedsight teach'"},
    {.name = "cameras",
     .value = "N",
     CLI_FIELD(simulate_settings, cameras),
     .min = 1,
     .max = WS_MAX_CAMERAS,
     .help = "side by side, without a MACHINE.ini (default: 1)"},
    {NUMBER("tool-width-mm", tool_width_mm, "MM", 5, 1000),
     .help = "of each nozzle, without a MACHINE.ini (default: 30)"},
};

/* A simulation is a dry run, in which the controller lets any crop pass. */
static ws_status name_crop(ws_machine *machine, const char *crop, ws_error *err)
{
    const char *path = machine->detector[0] ? machine->detector : machine->model;
    ws_model *model = NULL;
    WS_TRY(ws_model_load_for_crop(path[0] ? path : NULL, crop, &model, err));
    ws_model_free(model);
    snprintf(machine->crop, sizeof machine->crop, "%s", crop);
    return WS_OK;
}

/* The paper's camera, or one that sees the whole of each photograph. */
static void choose_machine(const simulate_settings *chosen, const ws_terrain *terrain, ws_machine *machine)
{
    const bool photos = terrain->picture_width > 0;
    ws_camera_settings camera =
        ws_camera_looking_down(photos ? terrain->picture_width : 640, photos ? terrain->picture_height : 480,
                               800, chosen->mm_per_pixel);
    camera.latency_unknown = chosen->errors.latency_ms != 0;
    const double crop_height_mm =
        chosen->ground ? 0 : 100; /* in a photograph, a leaf is where its label is */
    ws_machine_typical(machine, &camera, ws_max(chosen->cameras, 1),
                       chosen->tool_width_mm > 0 ? chosen->tool_width_mm : 30, crop_height_mm);
}

static double width_under(const ws_machine *machine)
{
    double half_mm = 0;
    for (int i = 0; i < machine->tool_count; i++)
        half_mm = fmax(half_mm, fabs(machine->tools[i].x_mm) + machine->tools[i].width_mm / 2);
    return 2 * half_mm;
}

static ws_status read_machine(const char *path, const simulate_settings *chosen, ws_machine *machine,
                              ws_sim_setup *setup, ws_error *err)
{
    if (chosen->cameras > 0 || chosen->tool_width_mm > 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "%s describes the cameras and tools; leave out --cameras and --tool-width-mm", path);
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(ws_machine_file_read(path, &file, err));
    *machine = file->machine;
    setup->wheel = machine->wheel.pulses_per_m > 0;
    setup->gnss = file->gnss.gives_speed;
    setup->height_sensor = file->sensors.height.path[0];
    return WS_OK;
}

static void choose_sensors(const simulate_settings *chosen, ws_machine *machine, ws_sim_setup *setup)
{
    if (chosen->sensors == SENSORS_OWN && !chosen->camera_only)
        return;
    setup->wheel = chosen->sensors == SENSORS_WHEEL && !chosen->camera_only;
    setup->gnss = chosen->sensors == SENSORS_GNSS && !chosen->camera_only;
    setup->height_sensor = false;
    if (!setup->wheel || machine->wheel.pulses_per_m == 0)
        machine->wheel = (ws_wheel_settings){
            .pulses_per_m = setup->wheel ? 500 : 0, .quadrature = true, .calibrated = true};
}

static ws_status name_model(char setting[WS_SETTING_BYTES], const char *path, ws_error *err)
{
    if (path && snprintf(setting, WS_SETTING_BYTES, "%s", path) >= WS_SETTING_BYTES)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the model's path is longer than %d bytes",
                       WS_SETTING_BYTES - 1);
    return WS_OK;
}

static ws_status prepare(const cli_call *call, const simulate_settings *chosen, ws_machine *machine,
                         ws_terrain *terrain, ws_sim_setup *setup, ws_error *err)
{
    enum { VERGE_MM = 75, GENERATED_METRES = 10 };
    if (call->operand_count > 0)
        WS_TRY(read_machine(call->operands[0], chosen, machine, setup, err));
    else
        choose_machine(chosen, terrain, machine);
    ws_terrain_request request = {width_under(machine), 1000 * chosen->metres, chosen->mm_per_pixel,
                                  chosen->seed, 0};
    if (chosen->ground) {
        request.length_mm = chosen->metres > 0 ? request.length_mm : INFINITY;
        request.pictures_across = call->operand_count > 0 ? 0 : machine->camera_count;
        WS_TRY(ws_terrain_lay(chosen->ground, &request, terrain, err));
        if (call->operand_count == 0)
            choose_machine(chosen, terrain, machine);
    } else {
        request.width_mm += 2 * (VERGE_MM + chosen->sway_mm);
        request.length_mm = chosen->metres > 0 ? request.length_mm : 1000 * GENERATED_METRES;
        WS_TRY(ws_terrain_generate(&request, terrain, err));
    }
    choose_sensors(chosen, machine, setup);
    WS_TRY(name_model(machine->model, chosen->model, err));
    WS_TRY(name_model(machine->detector, chosen->detector, err));
    if (chosen->decision.crop)
        WS_TRY(name_crop(machine, chosen->decision.crop, err));
    machine->sensitivity = chosen->sensitivity > 0 ? chosen->sensitivity : machine->sensitivity;
    double threshold = 0;
    WS_TRY(cli_decision_read(&chosen->decision, &threshold, err));
    machine->weed_threshold = threshold != 0 ? threshold : machine->weed_threshold;
    return WS_OK;
}

static void put_numbers(cli_call *call, const ws_sim_result *r)
{
    const ws_hits *hits = &r->hits;
    const struct {
        const char *key;
        double value;
    } numbers[] = {{"weeds_hit", ws_percent(hits->fair_weeds_hit, hits->fair_weeds)},
                   {"weeds_hit_all", ws_percent(hits->weeds_hit, hits->weeds)},
                   {"weeds_hit_after_20_m", ws_percent(hits->late_weeds_hit, hits->late_weeds)},
                   {"crops_hit", ws_percent(hits->crops_hit, hits->crops)},
                   {"ground_treated", 100 * hits->treated_m2 / hits->ground_m2},
                   {"odometry_error_mm_per_m", r->odometry_mm_per_m},
                   {"odometry_error_mm_per_m_worst", r->worst_odometry_mm_per_m},
                   {"aim_error_mm_p95", r->aim_mm_p95},
                   {"ground_m2", hits->ground_m2},
                   {"missed_m2", r->summary.missed_m2},
                   {"ground_held", 100 * r->held},
                   {"latency_found_ms", r->extra_latency_ms},
                   {"height_found", 100 * r->extra_height},
                   {"slip_found", 100 * r->wheel_slip},
                   {"litres", r->summary.litres},
                   {"seconds", r->summary.seconds},
                   {"segmented", 100 * r->segmented},
                   {"cores", r->cores}};
    for (int i = 0; i < WS_COUNT(numbers); i++)
        json_object_set_new(call->result, numbers[i].key, cli_json_number(numbers[i].value));
    WS_JSON_ADD(call->result, "{sI sI sI sI sI sI sI}", "weeds", (json_int_t)hits->fair_weeds, "weeds_all",
                (json_int_t)hits->weeds, "crops", (json_int_t)hits->crops, "weeds_reported",
                (json_int_t)r->summary.weeds, "pulses", (json_int_t)r->summary.pulses, "frames",
                (json_int_t)r->summary.frames, "frames_held", (json_int_t)r->summary.frames_held);
}

static void show_share(const cli_call *call, const char *title, uint64_t part, uint64_t whole,
                       const char *of_what)
{
    cli_print(call, "%-16s%7s  (%llu of %llu%s)", title, ws_percent_label(ws_percent(part, whole), 1).text,
              (unsigned long long)part, (unsigned long long)whole, of_what);
}

static void show(cli_call *call, const ws_sim_setup *setup, const ws_sim_result *r)
{
    const ws_hits *hits = &r->hits;
    cli_print(call, "Simulated %.1f m at %g km/h over %s, with %d tool%s.", setup->length_mm / 1000,
              setup->drive.speed_mm_s * 0.0036,
              setup->terrain->synthetic ? "synthetic ground" : "photographs", setup->machine->tool_count,
              setup->machine->tool_count == 1 ? "" : "s");
    show_share(call, "Weeds hit", hits->fair_weeds_hit, hits->fair_weeds, " of 1 cm² or more, within reach");
    show_share(call, "All weeds hit", hits->weeds_hit, hits->weeds, "");
    show_share(call, "Crop plants hit", hits->crops_hit, hits->crops, "");
    cli_print(call, "%-16s%6.1f%%  (%.3f litres)", "Ground treated", 100 * hits->treated_m2 / hits->ground_m2,
              r->summary.litres);
    if (!isnan(r->odometry_mm_per_m))
        cli_print(call, "%-16s%6.1f mm per metre", "Odometry error", r->odometry_mm_per_m);
    if (!isnan(r->aim_mm_p95))
        cli_print(call, "%-16s%6.1f mm, for 95%% of pulses", "Aim within", r->aim_mm_p95);
    cli_print(call, "%-16s%6.2f cores, segmenting %.0f%% of the pixels", "Control took", r->cores,
              100 * r->segmented);
    if (r->extra_latency_ms != 0 || r->extra_height != 0)
        cli_print(call, "It corrected its latency by %+.0f ms, and its height by %+.1f%%.",
                  r->extra_latency_ms, 100 * r->extra_height);
    if (r->summary.frames_held > 0)
        cli_print(call, "It held fire on %llu of %llu frames, and %.1f%% of the way.",
                  (unsigned long long)r->summary.frames_held, (unsigned long long)r->summary.frames,
                  100 * r->held);
    if (r->summary.missed_m2 > 0)
        cli_print(call, "It missed %.2f m² of ground.", r->summary.missed_m2);
    for (ws_hold hold = 0; hold < WS_HOLD_COUNT; hold++)
        if (r->holds >> hold & 1)
            cli_print(call, "Held: %s %s", ws_hold_text(hold), ws_hold_remedy(hold));
    cli_show_warnings(call, r->warnings, 0);
    cli_print(call, "Picture: %s", setup->picture);
    WS_JSON_ADD(call->result, "{so so sb sf}", "holds", ws_hold_names_json(r->holds), "picture",
                ws_json_text(setup->picture), "synthetic", setup->terrain->synthetic, "metres",
                setup->length_mm / 1000);
    put_numbers(call, r);
}

static bool show_progress(void *interrupted, double share)
{
    cli_progress(share, "driving");
    return !atomic_load((const atomic_bool *)interrupted);
}

static ws_status simulate_saving_frames(ws_sim_setup setup, const char *folder, ws_sim_result *result,
                                        ws_error *err)
{
    if (setup.machine->mode != WS_MODE_IN_CROP)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "--frames is for a machine that works in crop");
    if (ws_is_folder(ws_path_join(folder, "images").text))
        return WS_FAIL(err, WS_ERR_IO, "%s already holds images/; choose another folder", folder);
    WS_TRY(ws_teaching_frames_start(setup.machine, true, folder, true, &setup.teaching_frames, err));
    const ws_status status = ws_pass_simulate(&setup, result, err);
    char problem[sizeof err->message] = "";
    ws_teaching_frames_finish(setup.teaching_frames, problem, sizeof problem);
    return status == WS_OK && *problem ? WS_FAIL(err, WS_ERR_IO, "%s", problem) : status;
}

static ws_status run(cli_call *call, const void *values, ws_error *err)
{
    enum { BOUNCE_MM = 20 };
    const simulate_settings *chosen = values;
    ws_machine *machine = WS_TRY_ALLOC(ws_region_alloc(&call->memory, 1, sizeof *machine), err);
    WS_SCOPED(ws_terrain_free) ws_terrain terrain = {0};
    const bool calibrated_wheel = call->operand_count > 0 || chosen->sensors == SENSORS_WHEEL;
    const double slip = !isnan(chosen->slip) ? chosen->slip : calibrated_wheel ? 1 : 10;
    ws_sim_setup setup = {.machine = machine,
                          .terrain = &terrain,
                          .drive = {chosen->speed_kmh / 0.0036, chosen->sway_mm, BOUNCE_MM, slip / 100,
                                    chosen->stops, .seed = chosen->seed},
                          .masks = (ws_mask_source)chosen->masks,
                          .wheel = true,
                          .height_sensor = true,
                          .errors = chosen->errors,
                          .threads = call->threads,
                          .progress = show_progress};
    setup.errors.height /= 100;
    WS_TRY(prepare(call, chosen, machine, &terrain, &setup, err));
    const char *folder = NULL;
    WS_TRY(cli_output_folder(chosen->output, "simulate", &folder, err));
    const ws_path picture = ws_path_join(folder, "pass.jpg");
    setup.length_mm = chosen->metres > 0 ? 1000 * chosen->metres : ws_terrain_length_mm(&terrain);
    setup.picture = picture.text;
    setup.context = (void *)cli_catch_interrupt();
    ws_sim_result result;
    WS_TRY(chosen->frames ? simulate_saving_frames(setup, folder, &result, err)
                          : ws_pass_simulate(&setup, &result, err));
    show(call, &setup, &result);
    return WS_OK;
}

const cli_command cli_simulate = {
    .name = "simulate",
    .operands = "[MACHINE.ini]",
    .summary = "drive a simulated machine along a row, and score it",
    .details =
        "Runs the machine's own control code with simulated cameras, sensors and valves, which sway, slip, "
        "blur, drop "
        "frames and lag. It scores what the tools hit against the truth, and draws the end of the pass. "
        "Without a "
        "file, the machine is a camera 1 m ahead of a bar of nozzles, with a 15 mm margin around the crop.",
    .example = "weedsight simulate --ground data/peanut --speed-kmh 6",
    CLI_SETTINGS(simulate_settings, options),
    .run = run,
};
