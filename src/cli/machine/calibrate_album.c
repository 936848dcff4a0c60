/* Collecting sightings of the target, from photos or from a camera while a person moves the sheet. */
#include "cli/machine/calibrate.h"

/* As shares of the picture's width. */
#define RESTING (1.0 / 640)
#define NEW_PLACE 0.05
#define NEXT_STEP 0.02

#define START_REST_S 0.3
#define GONE_S 1.5

typedef struct album {
    cli_call *call;
    const void *settings;
    const cli_camera_step *step;
    const ws_machine_file *file;
    const ws_camera_settings *camera;
    ws_target_sighting sightings[WS_MAX_SIGHTINGS];
    const char *names[WS_MAX_SIGHTINGS];
    int count;
    ws_target_sighting resting;
    double resting_since_s, seen_s;
    bool ever_seen;
} album;

static ws_status keep(album *a, const ws_target_sighting *sighting, const cli_shot *shot, ws_error *err)
{
    if (a->count == WS_MAX_SIGHTINGS)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "give at most %d photos of the target", WS_MAX_SIGHTINGS);
    a->names[a->count] = shot->path ? ws_region_strdup(&a->call->memory, shot->path)
                                    : ws_region_printf(&a->call->memory, "picture %d", a->count + 1);
    a->sightings[a->count] = *sighting;
    return a->names[a->count++] ? WS_OK : WS_FAIL_MEMORY(err);
}

static double rested_s(album *a, const ws_target_sighting *sighting, double now_s)
{
    if (ws_sighting_shift(sighting, &a->resting) > RESTING * a->camera->width) {
        a->resting = *sighting;
        a->resting_since_s = now_s;
    }
    return now_s - a->resting_since_s;
}

static bool is_new(const album *a, const ws_target_sighting *sighting, double share)
{
    for (int i = 0; i < a->count; i++)
        if (ws_sighting_shift(sighting, &a->sightings[i]) < share * a->camera->width)
            return false;
    return true;
}

/* Tells the person what is still missing. */
static bool is_complete(const album *a)
{
    ws_camera_settings camera = *a->camera;
    ws_fit_report report;
    ws_error problem = {0};
    const bool early = a->count < a->step->wanted;
    if (!early)
        a->step->fit(a->settings, a->file, a->sightings, a->count, &camera, &report, &problem);
    const bool complete = !early && problem.status == WS_OK;
    cli_note("Took picture %d%s%s.", a->count,
             early      ? ". Move the target on"
             : complete ? ""
                        : ", but ",
             problem.message);
    return complete;
}

static ws_status take_frame(album *a, const ws_target_sighting *sighting, const cli_shot *shot, bool *enough,
                            ws_error *err)
{
    const bool following = a->step->rest_s == 0;
    if (sighting->count == 0) {
        a->resting.count = 0;
        *enough = following && a->count > 1 && shot->time_s - a->seen_s > GONE_S;
        return WS_OK;
    }
    if (!a->ever_seen)
        cli_note("The target is in view.");
    a->ever_seen = true;
    a->seen_s = shot->time_s;
    const double needed_s = following && a->count == 0 ? START_REST_S : a->step->rest_s;
    if (rested_s(a, sighting, shot->time_s) < needed_s ||
        !is_new(a, sighting, following ? NEXT_STEP : NEW_PLACE))
        return WS_OK;
    WS_TRY(keep(a, sighting, shot, err));
    if (following && a->count == 1)
        cli_note("Took the starting place. Now drive.");
    *enough = (!following && is_complete(a)) || a->count == WS_MAX_SIGHTINGS;
    return WS_OK;
}

static ws_status take(void *context, const cli_shot *shot, bool *enough, ws_error *err)
{
    album *a = context;
    ws_target_sighting sighting;
    WS_TRY(ws_sighting_find(shot->frame, &sighting, err));
    if (!shot->path)
        return take_frame(a, &sighting, shot, enough, err);
    if (sighting.count > 0)
        return keep(a, &sighting, shot, err);
    /* The measurements are of the place in the first photo, so no other can stand in for it. */
    if (a->step->rest_s == 0 && a->count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "the target was not found, and the first photo must show it");
    cli_warn("%s: the target was not found", shot->path);
    return WS_OK;
}

ws_status cli_camera_step_run(cli_call *call, const void *settings, const cli_camera_step *step,
                              ws_machine_file *file, int *camera, ws_error *err)
{
    WS_TRY(cli_chosen_camera(settings, file, camera, err));
    album *a = WS_TRY_ALLOC(ws_region_alloc(&call->memory, 1, sizeof *a), err);
    a->call = call;
    a->settings = settings;
    a->step = step;
    a->file = file;
    a->camera = &file->machine.cameras[*camera];
    WS_TRY(cli_take_shots(call, file, *camera, step->instructions, take, a, err));
    ws_fit_report report;
    WS_TRY(step->fit(settings, file, a->sightings, a->count, &file->machine.cameras[*camera], &report, err));
    int used = a->count;
    for (int i = 0; i < a->count; i++)
        if (report.left_out[i]) {
            cli_warn("%s is left out: the target was bent, raised or moving", a->names[i]);
            used--;
        }
    WS_JSON_ADD(call->result, "{si si si sf sf}", "camera", *camera + 1, "pictures", used, "dots",
                report.dots, "residual_mm", report.residual_mm, "residual_px", report.residual_px);
    cli_print(call, "Residual: %.2f mm on the ground (%.2f pixels), over %d dots in %d pictures.",
              report.residual_mm, report.residual_px, report.dots, used);
    return WS_OK;
}
