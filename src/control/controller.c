#include "control/controller.h"

#include <stdlib.h>
#include <string.h>

#include "base/num.h"

enum {
    REPLAN_US = 20000,
    PLANS_AHEAD = 4,      /* for which a plan lasts. Its cost grows with its length. */
    WARNING_US = 2000000, /* for which the driver is told of missed ground */
    STANDSTILL_MM_S = 40,

    LONGEST_MISS_MM = 2000 /* in one report */
};

/* Nothing in the map can be placed any more, so the tools wait for fresh ground. */
static void start_map_afresh(ws_controller *c)
{
    ws_weed_list_report(&c->ground.weed_list, &c->ground.odometry.last, INFINITY, 0);
    ws_ground_map_clear(c->ground.map);
    for (int i = 0; i < c->machine.camera_count; i++)
        c->pipelines[i].strips.started = false;
    c->ground.odometry.lost = false;
}

static void feed_wheel(ws_controller *c, const ws_control_input *input)
{
    ws_odometry *odometry = &c->ground.odometry;
    const ws_wheel_settings *wheel = &c->machine.wheel;
    const bool counts = input->kind == WS_INPUT_WHEEL, first = odometry->wheel.count == 0;
    if (odometry->by_poses || counts != (wheel->pulses_per_m > 0) ||
        input->time_us <= ws_wheel_read_us(&odometry->wheel))
        return;
    if (counts) {
        const double step_mm =
            ((double)input->wheel_pulses - (double)c->wheel_pulses) * 1000 / wheel->pulses_per_m;
        ws_odometry_roll(odometry, input->time_us, first ? 0 : step_mm, wheel->quadrature);
        c->wheel_pulses = input->wheel_pulses;
    } else if (input->speed_mm_s >= 0 && input->speed_mm_s < WS_FASTEST_MM_S) {
        const double seconds =
            first ? 0 : (double)(input->time_us - ws_wheel_read_us(&odometry->wheel)) * 1e-6;
        ws_odometry_roll(odometry, input->time_us, fmin(seconds, 2) * (c->gnss_mm_s + input->speed_mm_s) / 2,
                         false);
        c->gnss_mm_s = input->speed_mm_s;
    }
}

static void feed_height(ws_controller *c, const ws_control_input *input)
{
    const double set_mm = c->machine.cameras[ws_max(input->camera, 0)].height_mm,
                 rise_mm = input->height_mm - set_mm;
    const double lifted_mm = c->machine.lifted_rise_mm > 0 ? c->machine.lifted_rise_mm : set_mm / 4;
    ws_boom_sound(&c->boom, input->camera, input->time_us, rise_mm > lifted_mm);
    for (int i = 0; i < c->machine.camera_count && !ws_boom_is_lifted(&c->boom); i++)
        if (input->camera < 0 || input->camera == i)
            ws_altimeter_read(&c->pipelines[i].altimeter, input->time_us,
                              1 + rise_mm / c->machine.cameras[i].height_mm);
}

static ws_status check_input(const ws_controller *c, const ws_control_input *input, ws_error *err)
{
    const bool frame = input->kind == WS_INPUT_FRAME, height = input->kind == WS_INPUT_HEIGHT;
    if ((frame || height) && (input->camera < -height || input->camera >= c->machine.camera_count))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the machine has no camera %d", input->camera + 1);
    if ((unsigned)input->kind > WS_INPUT_LIFTED || input->time_us < -WS_LATEST_US ||
        input->time_us > WS_LATEST_US)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "an input needs a known kind, and a time in microseconds");
    if (frame && input->frame.depth && !(input->frame.depth_unit_mm > 0))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a frame with depth needs its depth_unit_mm");
    if (input->kind != WS_INPUT_POSE)
        return WS_OK;
    if (!c->machine.takes_poses)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "the machine takes no poses; write 'odometry = poses' under [machine]");
    if (!(hypot(input->pose.x_mm, input->pose.y_mm) < 1e12 && fabs(input->pose.turn_rad) < 1e9))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "a pose is not a place on the ground; send none while it is unknown");
    return WS_OK;
}

ws_status ws_controller_feed(ws_controller *c, const ws_control_input *input, ws_error *err)
{
    WS_TRY(check_input(c, input, err));
    ws_status status = WS_OK;
    const bool was_lifted = ws_boom_is_lifted(&c->boom);
    switch (input->kind) {
    case WS_INPUT_LIFTED:
        c->boom.switched = input->lifted;
        break;
    case WS_INPUT_FRAME:
        c->frame_fed_us[input->camera] = INT64_MAX;
        if (!was_lifted)
            status = ws_camera_pipeline_see(&c->pipelines[input->camera], input, &c->ground, err);
        break;
    case WS_INPUT_WHEEL:
    case WS_INPUT_SPEED:
        feed_wheel(c, input);
        break;
    case WS_INPUT_POSE:
        ws_odometry_tell(&c->ground.odometry, input->time_us, input->pose);
        break;
    case WS_INPUT_HEIGHT:
        feed_height(c, input);
        break;
    case WS_INPUT_SECTIONS:
        c->sections = input->sections;
        break;
    case WS_INPUT_ARM:
        c->armed = input->armed;
        break;
    case WS_INPUT_SENSITIVITY:
        if (input->sensitivity >= 0 && input->sensitivity <= 1)
            c->ground.plants.sensitivity = input->sensitivity;
        break;
    }
    const bool moved = was_lifted != ws_boom_is_lifted(&c->boom);
    for (int i = 0; moved && i < c->machine.camera_count; i++)
        c->pipelines[i].good_since_us = input->time_us;
    if (c->ground.odometry.lost || moved)
        start_map_afresh(c);
    return status;
}

/* A time far ahead is from another clock, and would otherwise never grow stale. */
static bool is_fresh(int64_t time_us, int64_t now_us)
{
    return llabs(now_us - time_us) < WS_STALE_US;
}

static unsigned holds_of_machine(const ws_controller *c, const ws_motion *now)
{
    unsigned holds = c->armed ? 0 : 1U << WS_HOLD_DISARMED;
    if (ws_boom_is_lifted(&c->boom))
        return holds | 1U << WS_HOLD_LIFTED;
    if (!is_fresh(ws_odometry_known_us(&c->ground.odometry), now->time_us))
        return holds | 1U << WS_HOLD_NO_ODOMETRY;
    if (now->rate.y_mm < STANDSTILL_MM_S)
        holds |= 1U << (now->rate.y_mm < -STANDSTILL_MM_S ? WS_HOLD_REVERSING : WS_HOLD_STOPPED);
    return holds;
}

static unsigned holds_of_camera(const ws_controller *c, const ws_camera_pipeline *pipeline, int64_t now_us)
{
    if (ws_boom_is_lifted(&c->boom))
        return 0;
    if (is_fresh(pipeline->status.frame_us, now_us))
        return pipeline->status.holds;
    return 1U << ws_camera_pipeline_why_stale(pipeline);
}

/* Sets each tool's deadline, which is now for one that is held, and returns the reasons. */
static unsigned gate_tools(ws_controller *c, const ws_motion *now, int64_t *deadlines_us, bool *changed)
{
    const unsigned common = holds_of_machine(c, now);
    const int64_t known_us = ws_odometry_known_us(&c->ground.odometry);
    const int64_t latest_us = now->time_us + llround(PLANS_AHEAD * fmax(c->plan_gap_us, REPLAN_US));
    unsigned all = 0;
    for (int i = 0; i < c->machine.tool_count; i++) {
        const int section = c->machine.tools[i].section;
        unsigned holds =
            common | (section > 0 && !(c->sections >> (section - 1) & 1) ? 1U << WS_HOLD_SECTION : 0);
        if (ws_scheduler_crawls(&c->scheduler, i, now) && !(common & ~(1U << WS_HOLD_DISARMED)))
            holds |= 1U << WS_HOLD_OVER_RATE;
        int64_t newest_us = known_us < now->time_us ? known_us : now->time_us;
        for (const ws_camera_pipeline *pipeline = c->pipelines;
             pipeline < c->pipelines + c->machine.camera_count; pipeline++)
            if (pipeline->tools[i]) {
                holds |= holds_of_camera(c, pipeline, now->time_us);
                newest_us = pipeline->status.frame_us < newest_us ? pipeline->status.frame_us : newest_us;
            }
        deadlines_us[i] = holds                                 ? now->time_us
                          : newest_us + WS_STALE_US < latest_us ? newest_us + WS_STALE_US
                                                                : latest_us;
        *changed |= c->free_tools[i] != !holds;
        c->free_tools[i] = !holds;
        all |= holds;
    }
    return all;
}

/* Returns the warning for the driver, if there is one. */
static unsigned check_cameras(ws_controller *c, const ws_motion *now)
{
    unsigned warning = 0;
    for (ws_camera_pipeline *pipeline = c->pipelines; pipeline < c->pipelines + c->machine.camera_count;
         pipeline++) {
        if (pipeline->status.frame_us != pipeline->planned_frame_us) {
            const int64_t age_us = now->time_us - pipeline->status.frame_us;
            pipeline->latency_s += 0.2 * (ws_limit((double)age_us * 1e-6, 0, 1) - pipeline->latency_s);
            pipeline->late = age_us >= WS_STALE_US;
        }
        pipeline->planned_frame_us = pipeline->status.frame_us;
        /* What was wrong with a camera's last frame is no reason once it sends none. */
        int64_t *fed_us = &c->frame_fed_us[pipeline - c->pipelines];
        *fed_us = *fed_us == INT64_MAX ? now->time_us : *fed_us;
        if (now->time_us - *fed_us > WS_STALE_US)
            pipeline->late = pipeline->unplaced = false;
        ws_camera_pipeline_report_missed(pipeline, now, LONGEST_MISS_MM, &c->ground.reporter);
        warning |= now->time_us - pipeline->too_fast_us < WARNING_US ? 1U << WS_HOLD_TOO_FAST : 0;
    }
    return now->rate.y_mm < STANDSTILL_MM_S || ws_boom_is_lifted(&c->boom) ? 0 : warning;
}

/* A wheel stands still on a lifted machine too. So where no camera confirms that the ground has stayed, the
 * map may be of another place. */
static void check_standstill(ws_controller *c, const ws_motion *now)
{
    const bool blind = now->time_us - c->ground.odometry.seen_us > WS_STALE_US;
    const bool stands_blind = blind && fabs(now->rate.y_mm) < STANDSTILL_MM_S;
    if (stands_blind && !c->stood_blind)
        start_map_afresh(c);
    c->stood_blind = stands_blind;
}

/* Returns what the cameras warn of. */
static uint64_t take_doubts(ws_controller *c, const ws_motion *now)
{
    uint64_t warnings = 0;
    memset(c->scheduler.doubts, 0, (size_t)c->machine.tool_count * sizeof *c->scheduler.doubts);
    for (const ws_camera_pipeline *pipeline = c->pipelines; pipeline < c->pipelines + c->machine.camera_count;
         pipeline++) {
        for (int i = 0; i < c->machine.tool_count; i++)
            if (pipeline->tools[i])
                ws_self_calibration_doubt(&pipeline->calibration, &c->machine.tools[i],
                                          fabs(ws_path_at(now->rate, c->machine.tools[i].x_mm)),
                                          &c->scheduler.doubts[i]);
        warnings |= ws_camera_pipeline_warnings(pipeline);
    }
    return warnings;
}

/* Ground that is driven over again after reversing counts once. */
static const ws_motion *move_to(ws_controller *c, int64_t now_us)
{
    if (!c->started)
        c->started_us = c->planned_us = now_us;
    else if (now_us < c->motion.time_us)
        now_us = c->motion.time_us;
    c->started = true;
    c->motion = ws_odometry_at(&c->ground.odometry, now_us);
    c->furthest_mm = fmax(c->furthest_mm, c->ground.odometry.last.path.y_mm);
    ws_pass_summary *summary = &c->ground.reporter.summary;
    summary->seconds = (double)(now_us - c->started_us) * 1e-6;
    summary->distance_m = c->furthest_mm / 1000;
    summary->area_m2 = c->furthest_mm * c->tools_width_mm * 1e-6;
    return &c->motion;
}

void ws_controller_warn(ws_controller *c, uint64_t warnings)
{
    c->callers_warnings = warnings & UINT64_MAX >> (64 - WS_WARNING_COUNT);
}

static void report_changes(ws_controller *c, unsigned holds, bool first)
{
    const ws_motion *now = &c->motion;
    const ws_xy here = {now->pose.x_mm, now->pose.y_mm};
    const uint64_t warnings = c->warnings | c->cameras_warnings | c->callers_warnings;
    if (holds != c->holds)
        ws_report_event(&c->ground.reporter, now,
                        (ws_event){.kind = WS_EVENT_HOLD, .ground_mm = here, .holds = holds});
    if (warnings != (first ? 0 : c->reported_warnings))
        ws_report_event(&c->ground.reporter, now,
                        (ws_event){.kind = WS_EVENT_WARNING, .ground_mm = here, .warnings = warnings});
    c->holds = holds;
    c->reported_warnings = warnings;
}

void ws_controller_plan(ws_controller *c, int64_t now_us, ws_plan *plan)
{
    const bool first = !c->started;
    const ws_motion *now = move_to(c, now_us);
    c->plan_gap_us = fmax(c->plan_gap_us, fmin((double)(now->time_us - c->planned_us), WS_STALE_US));
    int64_t deadlines_us[WS_MAX_TOOLS];
    bool gates_changed = false;
    check_standstill(c, now);
    const unsigned warning = check_cameras(c, now);
    const unsigned holds = warning | gate_tools(c, now, deadlines_us, &gates_changed);
    if (gates_changed || now->time_us - c->planned_us >= REPLAN_US) {
        c->cameras_warnings = take_doubts(c, now);
        ws_scheduler_plan(&c->scheduler, now, deadlines_us);
        c->plan_gap_us *= 0.999;
        c->planned_us = now->time_us;
    } else {
        ws_scheduler_settle(&c->scheduler, now);
    }
    const ws_ground_box *extent = &c->extent;
    const double far_mm =
        hypot(fmax(-extent->left_mm, extent->right_mm), fmax(-extent->rear_mm, extent->front_mm));
    ws_weed_list_report(&c->ground.weed_list, now, extent->rear_mm - WS_REVERSING_MM / 2.0,
                        far_mm + 10 * WS_REVERSING_MM);
    ws_warnings_set(&c->warnings, WS_WARNING_UNDER_RATE, now->time_us - c->scheduler.starved_us < WARNING_US);
    report_changes(c, holds, first);
    *plan = c->scheduler.plan;
}

static bool odometry_failed(const ws_controller *c)
{
    const int64_t known_us = ws_odometry_known_us(&c->ground.odometry);
    for (const ws_camera_pipeline *pipeline = c->pipelines; pipeline < c->pipelines + c->machine.camera_count;
         pipeline++)
        if (pipeline->status.frame_us -
                (known_us > pipeline->good_since_us ? known_us : pipeline->good_since_us) >
            WS_STALE_US)
            return true;
    return false;
}

void ws_controller_finish(ws_controller *c, int64_t now_us)
{
    ws_plan plan;
    c->armed = false;
    ws_controller_plan(c, now_us, &plan);
    for (ws_camera_pipeline *pipeline = c->pipelines; pipeline < c->pipelines + c->machine.camera_count;
         pipeline++)
        if (holds_of_camera(c, pipeline, now_us))
            ws_camera_pipeline_report_missed(pipeline, &c->motion, pipeline->view.pitch_mm,
                                             &c->ground.reporter);
    ws_weed_list_report(&c->ground.weed_list, &c->motion, INFINITY, 0);
}

void ws_controller_describe(const ws_controller *c, ws_controller_status *status)
{
    const ws_wheel *wheel = &c->ground.odometry.wheel;
    *status = (ws_controller_status){.armed = c->armed,
                                     .holds = c->holds,
                                     .warnings = c->reported_warnings,
                                     .odometry_failed = !ws_boom_is_lifted(&c->boom) && odometry_failed(c),
                                     .speed_mm_s = c->motion.rate.y_mm,
                                     .wheel_slip = ws_wheel_slip(wheel),
                                     .sensitivity = c->ground.plants.sensitivity,
                                     .summary = c->ground.reporter.summary};
    for (int i = 0; i < c->machine.camera_count; i++) {
        status->cameras[i] = c->pipelines[i].status;
        status->cameras[i].pose = ws_pose_then(c->ground.odometry.origin, c->pipelines[i].status.pose);
        status->cameras[i].holds = holds_of_camera(c, &c->pipelines[i], c->motion.time_us);
    }
}

void ws_controller_classes(const ws_controller *c, int camera, int width, int height, uint8_t *classes)
{
    if (camera >= 0 && camera < c->machine.camera_count)
        ws_camera_pipeline_classes(&c->pipelines[camera], c->ground.map, width, height, classes);
    else if (width > 0 && height > 0)
        memset(classes, WS_SOIL, (size_t)width * (size_t)height);
}
