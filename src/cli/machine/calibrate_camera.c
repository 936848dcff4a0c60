/* calibrate lens, ground and offset. */
#include "cli/machine/calibrate.h"

typedef struct camera_step_settings {
    cli_camera_choice choice;
    double ruler_mm, ahead_mm, right_mm;
    int tool;
} camera_step_settings;

#define AT(field) CLI_FIELD(camera_step_settings, field)
#define CAMERA_COMMAND                                                                                       \
    .operands = "MACHINE.ini [PHOTO...]", .base = &cli_calibrate_base,                                       \
    .settings_size = sizeof(camera_step_settings)
#define PHOTOS "\nWithout photos, or folders of them, it watches the camera and takes its own."

static ws_status fit_lens(const void *values, const ws_machine_file *file,
                          const ws_target_sighting *sightings, int count, ws_camera_settings *camera,
                          ws_fit_report *report, ws_error *err)
{
    (void)values, (void)file;
    return ws_fit_lens(sightings, count, camera, report, err);
}

static ws_status run_lens(cli_call *call, const void *values, ws_error *err)
{
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(ws_machine_file_read(call->operands[0], &file, err));
    static const cli_camera_step step = {
        "Hold the target still in the middle, at each edge and in each corner of the view, each time at "
        "another tilt.",
        .rest_s = 0.3, .wanted = 15, .fit = fit_lens};
    int index = 0;
    WS_TRY(cli_camera_step_run(call, values, &step, file, &index, err));
    const ws_camera_settings *camera = &file->machine.cameras[index];
    const ws_lens *l = &camera->lens;
    const ws_amendment changes[] = {
        {.key = "view_width"},
        ws_amendment_of("focal", "%.2f, %.2f px", l->focal_x_px, l->focal_y_px),
        ws_amendment_of("centre", "%.2f, %.2f px", l->centre_x_px, l->centre_y_px),
        ws_amendment_of("distortion", "%.6f, %.6f, %.6f, %.6f, %.6f", l->k1, l->k2, l->p1, l->p2, l->k3),
        ws_amendment_of("calibrated_size", "%dx%d", camera->width, camera->height)};
    WS_JSON_ADD(call->result, "{s[ff] s[ff] s[fffff]}", "focal_px", l->focal_x_px, l->focal_y_px, "centre_px",
                l->centre_x_px, l->centre_y_px, "distortion", l->k1, l->k2, l->p1, l->p2, l->k3);
    WS_TRY(cli_amend(call, "camera", index, changes, WS_COUNT(changes), err));
    cli_print(call, "Next come 'calibrate ground' and 'calibrate offset', even if they were done before.");
    return WS_OK;
}

const cli_command cli_calibrate_lens = {
    .name = "calibrate lens",
    CAMERA_COMMAND,
    .summary = "measure a lens's focal length and distortion",
    .details =
        "Fits the lens to about 15 pictures of the target, held at different tilts and reaching every edge "
        "and corner, and writes it into MACHINE.ini. A poor fit is refused." PHOTOS,
    .example = "weedsight calibrate lens machine.ini",
    .run = run_lens,
};

static ws_status fit_ground(const void *values, const ws_machine_file *file,
                            const ws_target_sighting *sightings, int count, ws_camera_settings *camera,
                            ws_fit_report *report, ws_error *err)
{
    (void)file;
    return ws_fit_ground(sightings, count, ((const camera_step_settings *)values)->ruler_mm, camera, report,
                         err);
}

static ws_status run_ground(cli_call *call, const void *values, ws_error *err)
{
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(ws_machine_file_read(call->operands[0], &file, err));
    static const cli_camera_step step = {"Lay the target flat in the middle of the view, and then towards "
                                         "each corner, and let go of it each time.",
                                         .rest_s = 1, .wanted = 5, .fit = fit_ground};
    int index = 0;
    WS_TRY(cli_camera_step_run(call, values, &step, file, &index, err));
    const ws_camera_settings *camera = &file->machine.cameras[index];
    /* 'view_width' would make another lens of the new height. */
    const ws_amendment changes[] = {
        {.key = "view_width"},
        ws_amendment_of("focal", "%.2f, %.2f px", camera->lens.focal_x_px, camera->lens.focal_y_px),
        ws_amendment_of("calibrated_size", "%dx%d", camera->width, camera->height),
        ws_amendment_of("height", "%.1f mm", camera->height_mm),
        ws_amendment_of("pitch", "%.3f deg", camera->pitch_deg),
        ws_amendment_of("roll", "%.3f deg", camera->roll_deg)};
    WS_JSON_ADD(call->result, "{sf sf sf}", "height_mm", camera->height_mm, "pitch_deg", camera->pitch_deg,
                "roll_deg", camera->roll_deg);
    WS_TRY(cli_amend(call, "camera", index, changes, WS_COUNT(changes), err));
    cli_print(call, "Next comes 'calibrate offset', even if it was done before.");
    return WS_OK;
}

static const cli_option ground_options[] = {
    {.name = "ruler",
     .value = "MM",
     AT(ruler_mm),
     .min = 100,
     .max = 2000,
     .required = true,
     .help = "the measured length of the ruler on the print, because printers often shrink a page"}};

const cli_command cli_calibrate_ground = {
    .name = "calibrate ground",
    CAMERA_COMMAND,
    .summary = "measure a camera's height and tilt",
    .details =
        "Fits the ground to about 5 pictures of the target lying flat in different places, with the machine "
        "at its working height, and writes height, pitch and roll into MACHINE.ini. A poor fit is "
        "refused." PHOTOS,
    .example = "weedsight calibrate ground machine.ini --ruler 240",
    CLI_OPTIONS(ground_options),
    .run = run_ground,
};

static ws_status fit_offset(const void *values, const ws_machine_file *file,
                            const ws_target_sighting *sightings, int count, ws_camera_settings *camera,
                            ws_fit_report *report, ws_error *err)
{
    const camera_step_settings *chosen = values;
    const ws_tool_settings *tool = &file->machine.tools[chosen->tool - 1];
    const ws_xy cross_mm = {tool->x_mm + chosen->right_mm, tool->y_mm + chosen->ahead_mm};
    return ws_fit_offset(sightings, count, cross_mm, camera, report, err);
}

static ws_status run_offset(cli_call *call, const void *values, ws_error *err)
{
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *file = NULL;
    WS_TRY(ws_machine_file_read(call->operands[0], &file, err));
    static const cli_camera_step step = {
        "Stand still where you measured, and then drive slowly straight ahead, over the target.",
        .fit = fit_offset};
    int index = 0;
    WS_TRY(cli_check_tool(file, ((const camera_step_settings *)values)->tool, err));
    WS_TRY(cli_camera_step_run(call, values, &step, file, &index, err));
    const ws_camera_settings *camera = &file->machine.cameras[index];
    const ws_amendment changes[] = {ws_amendment_of("x", "%.1f mm", camera->x_mm),
                                    ws_amendment_of("y", "%.1f mm", camera->y_mm),
                                    ws_amendment_of("yaw", "%.3f deg", camera->yaw_deg)};
    WS_JSON_ADD(call->result, "{sf sf sf}", "x_mm", camera->x_mm, "y_mm", camera->y_mm, "yaw_deg",
                camera->yaw_deg);
    return cli_amend(call, "camera", index, changes, WS_COUNT(changes), err);
}

static const cli_option offset_options[] = {
    {.name = "tool",
     .value = "N",
     AT(tool),
     .min = 1,
     .max = WS_MAX_TOOLS,
     .required = true,
     .help = "the tool that you measured from"},
    {.name = "ahead",
     .value = "MM",
     AT(ahead_mm),
     .min = 20,
     .max = 10000,
     .required = true,
     .help = "how far the target's cross lies ahead of where that tool meets the ground"},
    {.name = "right",
     .value = "MM",
     AT(right_mm),
     .min = -5000,
     .max = 5000,
     .required = true,
     .help = "how far it lies to the driver's right of that; negative for left"}};

const cli_command cli_calibrate_offset = {
    .name = "calibrate offset",
    CAMERA_COMMAND,
    .summary = "place a camera relative to the tools",
    .details =
        "Lay the target at the front of the view, and measure from a tool to its white cross. Then drive "
        "straight over it, which shows how the camera is turned. Writes x, y and yaw into MACHINE.ini. The "
        "first photo must be of the place that you measured." PHOTOS,
    .example = "weedsight calibrate offset machine.ini --tool 11 --ahead 1150 --right 8",
    CLI_OPTIONS(offset_options),
    .run = run_offset,
};
