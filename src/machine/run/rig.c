/* The control thread: it takes what has arrived, feeds the controller, and hands each plan on. */
#include "machine/run/rig.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"

#include "base/thread.h"
#include "machine/run/input_threads.h"

#define PLAN_EVERY_S 0.02

struct ws_rig {
    const ws_machine_file *file;
    ws_safety *safety;
    ws_input_threads *inputs;
    ws_thread thread;

    /* The control thread's, while it runs. */
    ws_pass *pass;
    ws_arrivals arrivals;
    ws_rig_status own;
    uint32_t changes; /* of the safety's state, as the controller knows it */
    double fed_sensitivity;
    ws_error failure;

    ws_monitor shared;
    ws_rig_status published;
    double sensitivity;

    ws_monitor viewers; /* lets in one at a time */
    ws_view_requests views;
};

static ws_status feed_reading(ws_rig *rig, const ws_reading *reading, ws_error *err)
{
    const ws_machine_file *file = rig->file;
    ws_control_input input = {.time_us = (int64_t)(reading->time_s * 1e6)};
    if (reading->kind == WS_READING_WHEEL) {
        input.kind = WS_INPUT_WHEEL;
        input.wheel_pulses = rig->own.wheel_pulses = reading->pulses;
    } else if (reading->kind == WS_READING_HEIGHT) {
        input.kind = WS_INPUT_HEIGHT;
        input.camera = file->height_camera;
        input.height_mm = rig->own.height_mm = reading->height_mm + file->height_offset_mm;
    } else if (reading->kind == WS_READING_WORK_SWITCH) {
        input.kind = WS_INPUT_LIFTED;
        input.lifted = reading->lifted;
    } else if (reading->kind == WS_READING_SECTIONS) {
        input.kind = WS_INPUT_SECTIONS;
        input.sections = reading->sections;
    } else {
        input.time_us -= (int64_t)(file->gnss.latency_ms * 1000);
        ws_fix_update(&rig->own.fix, &reading->fix);
        ws_pass_fix(rig->pass, input.time_us, &reading->fix);
        if (!file->gnss.gives_speed || isnan(reading->fix.speed_mm_s))
            return WS_OK;
        input.kind = WS_INPUT_SPEED;
        input.speed_mm_s = reading->fix.speed_mm_s;
    }
    return ws_pass_feed(rig->pass, &input, err);
}

static ws_status feed_commands(ws_rig *rig, int64_t now_us, ws_error *err)
{
    ws_safety_status *safety = &rig->own.safety;
    ws_safety_describe(rig->safety, safety);
    ws_pass_warn(rig->pass, safety->warnings);
    if (safety->changes != rig->changes) {
        rig->changes = safety->changes;
        ws_pass_note(rig->pass, "state", now_us,
                     json_pack("{ss so*}", "state", ws_arm_state_name(safety->state), "fault",
                               *safety->fault ? ws_json_text(safety->fault) : NULL));
        WS_TRY(ws_pass_feed(
            rig->pass, &(ws_control_input){WS_INPUT_ARM, now_us, .armed = safety->state == WS_ARMED}, err));
    }
    ws_monitor_enter(&rig->shared);
    const double sensitivity = rig->sensitivity;
    ws_monitor_leave(&rig->shared);
    if (sensitivity == rig->fed_sensitivity)
        return WS_OK;
    rig->fed_sensitivity = sensitivity;
    ws_pass_note(rig->pass, "sensitivity", now_us, json_pack("{sf}", "percent", 100 * sensitivity));
    return ws_pass_feed(rig->pass,
                        &(ws_control_input){WS_INPUT_SENSITIVITY, now_us, .sensitivity = sensitivity}, err);
}

static void note_camera_problems(ws_rig *rig, int64_t now_us)
{
    char problems[WS_MAX_CAMERAS][WS_PROBLEM_BYTES];
    ws_input_threads_problems(rig->inputs, problems);
    for (int i = 0; i < rig->file->machine.camera_count; i++)
        if (!*problems[i] != !*rig->own.camera_problems[i])
            ws_pass_note(rig->pass, "camera", now_us,
                         json_pack("{si so}", "camera", i + 1, "problem",
                                   *problems[i] ? ws_json_text(problems[i]) : json_null()));
    memcpy(rig->own.camera_problems, problems, sizeof problems);
}

static void publish(ws_rig *rig)
{
    ws_monitor_enter(&rig->shared);
    rig->published = rig->own;
    ws_monitor_leave(&rig->shared);
}

static ws_status step(ws_rig *rig, ws_error *err)
{
    ws_arrivals *arrivals = &rig->arrivals;
    WS_TRY(ws_input_threads_take(rig->inputs, ws_clock_s() + PLAN_EVERY_S, arrivals, err));
    for (int i = 0; i < arrivals->reading_count; i++)
        WS_TRY(feed_reading(rig, &arrivals->readings[i], err));
    for (int i = 0; i < arrivals->frame_count; i++)
        WS_TRY(ws_pass_feed(rig->pass, &arrivals->frames[i], err));
    const int64_t now_us = ws_clock_us();
    WS_TRY(feed_commands(rig, now_us, err));
    const ws_plan *plan = ws_pass_plan(rig->pass, now_us);
    ws_controller_describe(ws_pass_controller(rig->pass), &rig->own.control);
    ws_safety_follow(rig->safety, plan, rig->own.control.holds, rig->changes);
    if (rig->own.safety.state == WS_ARMED && rig->own.control.odometry_failed)
        ws_safety_fault(rig->safety, "neither the cameras nor a wheel could follow the ground");
    for (int i = 0; i < arrivals->frame_count; i++)
        ws_view_requests_serve(&rig->views, ws_pass_controller(rig->pass), &arrivals->frames[i]);
    note_camera_problems(rig, now_us);
    return WS_OK;
}

static void *control(void *context)
{
    ws_rig *rig = context;
    /* Until the guidance system has spoken, every section is closed. */
    const bool guided = rig->file->sensors.guidance.sin_port != 0;
    ws_status status =
        ws_pass_feed(rig->pass, &(ws_control_input){WS_INPUT_SECTIONS, .sections = guided ? 0 : UINT64_MAX},
                     &rig->failure);
    while (status == WS_OK && !rig->own.safety.quitting) {
        status = step(rig, &rig->failure);
        publish(rig);
    }
    if (status != WS_OK) {
        ws_safety_fault(rig->safety, rig->failure.message);
        ws_safety_quit(rig->safety);
        feed_commands(rig, ws_clock_us(), NULL);
    }
    return NULL;
}

static ws_status start(ws_rig *rig, const ws_rig_options *options, ws_error *err)
{
    WS_TRY(ws_safety_start(rig->file, options->quit, &rig->safety, err));
    if (rig->file->machine.takes_poses)
        return WS_FAIL(
            err, WS_ERR_ARGUMENT,
            "'odometry = poses' is for a program of your own that feeds the poses; delete the line");
    WS_TRY(ws_pass_create(rig->file, options->threads, &rig->pass, err));
    WS_TRY(ws_input_threads_start(rig->file, rig->safety, &rig->inputs, err));
    WS_TRY(ws_pass_begin(rig->pass, &(ws_pass_options){options->folder, .start_us = ws_clock_us()}, err));
    ws_controller_describe(ws_pass_controller(rig->pass), &rig->own.control);
    publish(rig);
    return ws_thread_start(&rig->thread, "ws-control", control, rig, err);
}

ws_status ws_rig_start(const ws_machine_file *file, const ws_rig_options *options, ws_rig **rig,
                       ws_error *err)
{
    ws_rig *r = *rig = calloc(1, sizeof *r);
    if (!r)
        return WS_FAIL_MEMORY(err);
    r->file = file;
    r->sensitivity = r->fed_sensitivity = file->machine.sensitivity;
    r->own.height_mm = NAN;
    r->own.fix = WS_NO_FIX;
    ws_monitor_init(&r->shared);
    ws_monitor_init(&r->viewers);
    ws_monitor_init(&r->views.shared);
    const ws_status status = start(r, options, err);
    if (status != WS_OK) {
        ws_rig_finish(r, &(ws_pass_result){0}, NULL);
        *rig = NULL;
    }
    return status;
}

ws_status ws_rig_finish(ws_rig *rig, ws_pass_result *result, ws_error *err)
{
    if (rig->safety)
        ws_safety_quit(rig->safety);
    ws_thread_join(&rig->thread);
    const int64_t now_us = ws_clock_us();
    ws_input_threads_free(rig->inputs);
    ws_safety_free(rig->safety);
    ws_pass_finish(rig->pass, now_us, result);
    const ws_status status = rig->failure.status;
    if (status != WS_OK)
        ws_error_set(err, status, "%s", rig->failure.message);
    ws_monitor_destroy(&rig->shared);
    ws_monitor_destroy(&rig->viewers);
    ws_monitor_destroy(&rig->views.shared);
    free(rig);
    return status;
}

void ws_rig_describe(ws_rig *rig, ws_rig_status *status)
{
    ws_monitor_enter(&rig->shared);
    *status = rig->published;
    status->control.sensitivity = rig->sensitivity;
    ws_monitor_leave(&rig->shared);
    ws_safety_describe(rig->safety, &status->safety);
    if (status->safety.control_hangs) { /* what it said last no longer holds */
        status->control.holds = 1U << WS_HOLD_TOO_SLOW;
        status->control.warnings = status->safety.warnings;
    }
    ws_pass_problem(rig->pass, status->log_problem);
    status->teaching_frames = ws_pass_teaching_frames(rig->pass);
    status->saving_frames = ws_pass_is_saving_frames(rig->pass);
    status->over = status->safety.quitting;
}

const ws_machine_file *ws_rig_file(const ws_rig *rig)
{
    return rig->file;
}

ws_safety *ws_rig_safety(const ws_rig *rig)
{
    return rig->safety;
}

ws_status ws_rig_set_sensitivity(ws_rig *rig, double sensitivity, ws_error *err)
{
    if (!(sensitivity >= 0 && sensitivity <= 1))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the sensitivity must be from 0 to 1");
    ws_monitor_enter(&rig->shared);
    rig->sensitivity = sensitivity;
    ws_monitor_leave(&rig->shared);
    return WS_OK;
}

void ws_rig_save_frames(ws_rig *rig, bool saving)
{
    ws_pass_save_frames(rig->pass, saving);
}

void ws_rig_add_fix(ws_rig *rig, const ws_fix *fix)
{
    ws_input_threads_add(rig->inputs, &(ws_reading){WS_READING_FIX, ws_clock_s(), .fix = *fix});
}

ws_status ws_rig_look(ws_rig *rig, int camera, ws_rig_view *view, ws_error *err)
{
    if (camera < 0 || camera >= rig->file->machine.camera_count)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the cameras are numbered 1 to %d",
                       rig->file->machine.camera_count);
    ws_monitor_enter(&rig->viewers);
    /* Viewers that are still queueing must not hold up the end. */
    ws_safety_status safety;
    ws_safety_describe(rig->safety, &safety);
    const ws_status status = safety.quitting ? WS_FAIL(err, WS_ERR_IO, "the pass is over")
                                             : ws_view_requests_ask(&rig->views, camera, view, err);
    ws_monitor_leave(&rig->viewers);
    return status;
}
