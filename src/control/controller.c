#include "control/controller.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/num.h"
#include "control/camera_pipeline.h"
#include "control/schedule/scheduler.h"
#include "vision/segment/segmenter.h"

enum {
    REPLAN_US = 20000,
    PLANS_AHEAD = 4,      /* for which a plan lasts. Its cost grows with its length. */
    WARNING_US = 2000000, /* for which the driver is told of missed ground */
    STANDSTILL_MM_S = 40,
    REVERSING_MM = 1500,   /* that the map remembers behind the tools */
    LONGEST_MISS_MM = 2000 /* in one report */
};

struct ws_controller {
    ws_machine machine;
    ws_pool *pool;
    ws_model *model;
    ws_shared_ground ground;
    ws_camera_pipeline eyes[WS_MAX_CAMERAS];
    ws_scheduler scheduler;
    ws_ground_box extent; /* of the views and the tools */
    double tools_width_mm;

    bool armed, started;
    uint64_t sections;
    int64_t wheel_pulses, started_us, planned_us;
    double gnss_mm_s, furthest_mm;
    double plan_gap_us;  /* the longest lately */
    uint64_t free_tools; /* that nothing held in the last plan */
    ws_motion motion;    /* as of the last plan */
    unsigned holds;
};

/* `crops` has commas between its names. */
static bool names_crop(const char *crops, const char *crop)
{
    const size_t length = strlen(crop);
    for (const char *at = crops; length > 0 && *at; at += strcspn(at, ",")) {
        at += strspn(at, ", ");
        if (strncasecmp(at, crop, length) == 0 && strchr(",", at[length + strspn(at + length, " ")]))
            return true;
    }
    return false;
}

static bool knows_crop(const ws_model *model, const char *crop)
{
    const ws_model_info *info = ws_model_describe(model);
    for (int i = 0; i < info->species_count; i++)
        if (info->species[i].role == WS_ROLE_CROP && strcasecmp(info->species[i].name, crop) == 0)
            return true;
    return names_crop(info->crops, crop);
}

static ws_status check_crop(const ws_machine *machine, const ws_model *model, const char *path, ws_error *err)
{
    if (!machine->crop[0])
        return WS_FAIL(
            err, WS_ERR_ARGUMENT,
            "the machine's file names no crop, so nothing says that the model can tell it from weeds; "
            "name the crop, or choose fallow mode or a dry run");
    if (!model || knows_crop(model, machine->crop))
        return WS_OK;
    const char *crops = ws_model_describe(model)->crops;
    return WS_FAIL(
        err, WS_ERR_ARGUMENT,
        "%s was not trained on \"%.100s\" (its crops: %.200s) and may destroy it as a weed; train a model "
        "on that crop, or make a dry run",
        path[0] ? path : "the built-in model", machine->crop, crops[0] ? crops : "none named");
}

static ws_status load_models(ws_controller *c, const ws_controller_options *options, ws_error *err)
{
    const ws_machine *machine = &c->machine;
    const bool checked = options->real_outputs && machine->mode != WS_MODE_FALLOW;
    if (!options->stand_in.classify) {
        WS_TRY(ws_model_load(machine->model[0] ? machine->model : NULL, &c->model, err));
        WS_TRY(ws_pool_create(options->threads, &c->pool, err));
    }
    if (machine->mode != WS_MODE_DOSE)
        return checked ? check_crop(machine, c->model, machine->model, err) : WS_OK;
    WS_TRY(ws_dosing_init(&c->ground.dosing, machine, options->threads, err));
    /* Segmentation is a second guard for a crop that the detector overlooks, if it knows that crop. */
    if (c->model && !knows_crop(c->model, machine->crop)) {
        ws_model_free(c->model);
        c->model = NULL;
    }
    return checked ? check_crop(machine, c->ground.dosing.detector_model, machine->detector, err) : WS_OK;
}

/* Tools in two ranks may share ground, which counts once. */
static double width_of_tools(const ws_machine *machine)
{
    double width_mm = 0, covered_mm = -INFINITY;
    for (;;) {
        double left_mm = INFINITY, right_mm = 0;
        for (const ws_tool_settings *tool = machine->tools; tool < machine->tools + machine->tool_count;
             tool++)
            if (tool->x_mm + tool->width_mm / 2 > covered_mm && tool->x_mm - tool->width_mm / 2 < left_mm) {
                left_mm = tool->x_mm - tool->width_mm / 2;
                right_mm = tool->x_mm + tool->width_mm / 2;
            }
        if (isinf(left_mm))
            return width_mm;
        width_mm += right_mm - fmax(left_mm, covered_mm);
        covered_mm = right_mm;
    }
}

static ws_status lay_out_ground(ws_controller *c, ws_error *err)
{
    enum { SWAY_MM = 250, FINEST_MM = 2 };
    ws_ground_box *extent = &c->extent;
    *extent = (ws_ground_box){INFINITY, -INFINITY, INFINITY, -INFINITY};
    double cell_mm = INFINITY, width_mm = 0;
    for (int i = 0; i < c->machine.camera_count; i++) {
        const ws_ground_box view = ws_camera_pipeline_view(&c->eyes[i]);
        ws_ground_box_include(extent, (ws_xy){view.left_mm, view.rear_mm});
        ws_ground_box_include(extent, (ws_xy){view.right_mm, view.front_mm});
        cell_mm = fmin(cell_mm, fmax(c->eyes[i].view.pitch_mm, FINEST_MM));
        width_mm += view.right_mm - view.left_mm + SWAY_MM;
    }
    for (int i = 0; i < c->machine.tool_count; i++)
        ws_ground_box_include(extent, (ws_xy){c->machine.tools[i].x_mm, c->machine.tools[i].y_mm});
    const double across_mm = extent->right_mm - extent->left_mm + SWAY_MM;
    const double length_mm = extent->front_mm - extent->rear_mm, kept_mm = length_mm + REVERSING_MM;
    width_mm = fmin(width_mm, across_mm);
    ws_shared_ground *ground = &c->ground;
    ws_odometry_start(&ground->odometry, length_mm);
    WS_TRY(ws_ground_map_create(cell_mm, hypot(across_mm, kept_mm), width_mm * kept_mm, &ground->map, err));
    WS_TRY(ws_weed_list_init(&ground->roster, ground->map, &ground->reporter, width_mm * kept_mm, err));
    const double threshold = c->model ? ws_weed_threshold(c->model, c->machine.weed_threshold) : 0;
    return ws_judge_init(&ground->judge, &c->machine, threshold, &ground->roster, err);
}

static ws_status set_up(ws_controller *c, const ws_controller_options *options, ws_error *err)
{
    const ws_machine *machine = &c->machine;
    if (machine->camera_count < 1 || machine->camera_count > WS_MAX_CAMERAS || machine->tool_count < 1 ||
        machine->tool_count > WS_MAX_TOOLS)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a machine needs 1 to %d cameras and 1 to %d tools",
                       WS_MAX_CAMERAS, WS_MAX_TOOLS);
    WS_TRY(load_models(c, options, err));
    for (int i = 0; i < machine->camera_count; i++)
        WS_TRY(ws_camera_pipeline_init(
            &c->eyes[i], (ws_strip_evidence_setup){machine, i, NULL, c->model, options->stand_in, c->pool},
            err));
    WS_TRY(lay_out_ground(c, err));
    ws_scheduler_init(&c->scheduler, machine, &c->ground.roster);
    c->ground.reporter.sink = options->events;
    c->tools_width_mm = width_of_tools(machine);
    c->sections = UINT64_MAX;
    return WS_OK;
}

ws_status ws_controller_create(const ws_machine *machine, const ws_controller_options *options,
                               ws_controller **controller, ws_error *err)
{
    *controller = NULL;
    ws_controller *c = calloc(1, sizeof *c);
    if (!c)
        return WS_FAIL_MEMORY(err);
    c->machine = *machine;
    const ws_status status = set_up(c, options, err);
    if (status == WS_OK)
        *controller = c;
    else
        ws_controller_free(c);
    return status;
}

void ws_controller_free(ws_controller *c)
{
    if (!c)
        return;
    for (int i = 0; i < WS_MAX_CAMERAS; i++)
        ws_camera_pipeline_free(&c->eyes[i]);
    ws_judge_free(&c->ground.judge);
    ws_weed_list_free(&c->ground.roster);
    ws_ground_map_free(c->ground.map);
    ws_dosing_free(&c->ground.dosing);
    ws_model_free(c->model);
    ws_pool_free(c->pool);
    free(c);
}

/* Nothing in the map can be placed any more, so the tools wait for fresh ground. */
static void start_map_afresh(ws_controller *c)
{
    ws_weed_list_report(&c->ground.roster, &c->ground.odometry.last, INFINITY, 0);
    ws_ground_map_clear(c->ground.map);
    for (int i = 0; i < c->machine.camera_count; i++)
        c->eyes[i].strips.started = false;
    c->ground.odometry.lost = false;
}

static void feed_wheel(ws_controller *c, const ws_input *input)
{
    ws_odometry *odometry = &c->ground.odometry;
    const ws_wheel_settings *wheel = &c->machine.wheel;
    const bool counts = input->kind == WS_INPUT_WHEEL, first = odometry->wheel.count == 0;
    if (counts != (wheel->pulses_per_m > 0) || input->time_us <= ws_wheel_read_us(&odometry->wheel))
        return;
    if (counts) {
        const double step_mm =
            ((double)input->wheel_pulses - (double)c->wheel_pulses) * 1000 / wheel->pulses_per_m;
        ws_odometry_roll(odometry, input->time_us, first ? 0 : step_mm, wheel->quadrature);
        c->wheel_pulses = input->wheel_pulses;
    } else if (input->speed_mm_s >= 0 && input->speed_mm_s < 30000) {
        const double seconds =
            first ? 0 : (double)(input->time_us - ws_wheel_read_us(&odometry->wheel)) * 1e-6;
        ws_odometry_roll(odometry, input->time_us, fmin(seconds, 2) * (c->gnss_mm_s + input->speed_mm_s) / 2,
                         false);
        c->gnss_mm_s = input->speed_mm_s;
    }
}

static void feed_height(ws_controller *c, const ws_input *input)
{
    const double rise_mm = input->height_mm - c->machine.cameras[ws_max(input->camera, 0)].height_mm;
    for (int i = 0; i < c->machine.camera_count; i++)
        if (input->camera < 0 || input->camera == i)
            ws_altimeter_read(&c->eyes[i].altimeter, input->time_us,
                              1 + rise_mm / c->machine.cameras[i].height_mm);
}

ws_status ws_controller_feed(ws_controller *c, const ws_input *input, ws_error *err)
{
    const bool frame = input->kind == WS_INPUT_FRAME, height = input->kind == WS_INPUT_HEIGHT;
    if ((frame || height) && (input->camera < -height || input->camera >= c->machine.camera_count))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the machine has no camera %d", input->camera + 1);
    ws_status status = WS_OK;
    switch (input->kind) {
    case WS_INPUT_FRAME:
        if (input->time_us > c->eyes[input->camera].status.frame_us)
            status = ws_camera_pipeline_see(&c->eyes[input->camera], input, &c->ground, err);
        break;
    case WS_INPUT_WHEEL:
    case WS_INPUT_SPEED:
        feed_wheel(c, input);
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
            c->ground.judge.sensitivity = input->sensitivity;
        break;
    }
    if (c->ground.odometry.lost)
        start_map_afresh(c);
    return status;
}

static unsigned holds_of_machine(const ws_controller *c, const ws_motion *now)
{
    unsigned holds = c->armed ? 0 : 1U << WS_HOLD_DISARMED;
    if (now->time_us - ws_odometry_known_us(&c->ground.odometry) >= WS_STALE_US)
        return holds | 1U << WS_HOLD_NO_ODOMETRY;
    if (now->rate.y < STANDSTILL_MM_S)
        holds |= 1U << (now->rate.y < -STANDSTILL_MM_S ? WS_HOLD_REVERSING : WS_HOLD_STOPPED);
    return holds;
}

static unsigned holds_of_camera(const ws_camera_pipeline *eye, int64_t now_us)
{
    if (now_us - eye->status.frame_us < WS_STALE_US)
        return eye->status.holds;
    return 1U << (eye->late ? WS_HOLD_TOO_SLOW : WS_HOLD_NO_FRAMES);
}

/* Sets each tool's deadline, which is now for one that is held, and returns the reasons. */
static unsigned gate_tools(const ws_controller *c, const ws_motion *now, int64_t *deadlines_us,
                           uint64_t *free_tools)
{
    const unsigned common = holds_of_machine(c, now);
    const int64_t known_us = ws_odometry_known_us(&c->ground.odometry);
    const int64_t latest_us = now->time_us + llround(PLANS_AHEAD * fmax(c->plan_gap_us, REPLAN_US));
    unsigned all = 0;
    *free_tools = 0;
    for (int i = 0; i < c->machine.tool_count; i++) {
        const int section = c->machine.tools[i].section;
        unsigned holds =
            common | (section > 0 && !(c->sections >> (section - 1) & 1) ? 1U << WS_HOLD_SECTION : 0);
        int64_t newest_us = known_us < now->time_us ? known_us : now->time_us;
        for (const ws_camera_pipeline *eye = c->eyes; eye < c->eyes + c->machine.camera_count; eye++)
            if (eye->tools >> i & 1) {
                holds |= holds_of_camera(eye, now->time_us);
                newest_us = eye->status.frame_us < newest_us ? eye->status.frame_us : newest_us;
            }
        deadlines_us[i] = holds                                 ? now->time_us
                          : newest_us + WS_STALE_US < latest_us ? newest_us + WS_STALE_US
                                                                : latest_us;
        *free_tools |= (uint64_t)!holds << i;
        all |= holds;
    }
    return all;
}

/* Returns the warning for the driver, if there is one. */
static unsigned watch_cameras(ws_controller *c, const ws_motion *now)
{
    unsigned warning = 0;
    for (ws_camera_pipeline *eye = c->eyes; eye < c->eyes + c->machine.camera_count; eye++) {
        if (eye->status.frame_us != eye->planned_frame_us) {
            const int64_t age_us = now->time_us - eye->status.frame_us;
            eye->latency_s += 0.2 * (ws_limit((double)age_us * 1e-6, 0, 1) - eye->latency_s);
            eye->late = age_us >= WS_STALE_US;
        }
        eye->planned_frame_us = eye->status.frame_us;
        ws_camera_pipeline_report_missed(eye, now, LONGEST_MISS_MM, &c->ground.reporter);
        warning |= now->time_us - eye->too_fast_us < WARNING_US ? 1U << WS_HOLD_TOO_FAST : 0;
    }
    return warning;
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
    c->furthest_mm = fmax(c->furthest_mm, c->ground.odometry.last.path.y);
    ws_pass_summary *summary = &c->ground.reporter.summary;
    summary->seconds = (double)(now_us - c->started_us) * 1e-6;
    summary->distance_m = c->furthest_mm / 1000;
    summary->area_m2 = c->furthest_mm * c->tools_width_mm * 1e-6;
    return &c->motion;
}

void ws_controller_plan(ws_controller *c, int64_t now_us, ws_plan *plan)
{
    const ws_motion *now = move_to(c, now_us);
    c->plan_gap_us = fmax(c->plan_gap_us, fmin((double)(now->time_us - c->planned_us), WS_STALE_US));
    int64_t deadlines_us[WS_MAX_TOOLS];
    uint64_t free_tools = 0;
    const unsigned warning = watch_cameras(c, now);
    const unsigned holds = warning | gate_tools(c, now, deadlines_us, &free_tools);
    if (free_tools != c->free_tools || now->time_us - c->planned_us >= REPLAN_US) {
        ws_scheduler_plan(&c->scheduler, now, deadlines_us);
        c->plan_gap_us *= 0.999;
        c->planned_us = now->time_us;
        c->free_tools = free_tools;
    } else {
        ws_scheduler_settle(&c->scheduler, now);
    }
    const ws_ground_box *extent = &c->extent;
    const double far_mm =
        hypot(fmax(-extent->left_mm, extent->right_mm), fmax(-extent->rear_mm, extent->front_mm));
    ws_weed_list_report(&c->ground.roster, now, extent->rear_mm - REVERSING_MM / 2.0,
                        far_mm + 10 * REVERSING_MM);
    if (holds != c->holds)
        ws_report_event(
            &c->ground.reporter, now,
            (ws_event){.kind = WS_EVENT_HOLD, .ground = {now->pose.x, now->pose.y}, .holds = holds});
    c->holds = holds;
    *plan = c->scheduler.plan;
}

bool ws_controller_odometry_failed(const ws_controller *c)
{
    const int64_t known_us = ws_odometry_known_us(&c->ground.odometry);
    for (const ws_camera_pipeline *eye = c->eyes; eye < c->eyes + c->machine.camera_count; eye++)
        if (eye->status.frame_us - (known_us > eye->good_since_us ? known_us : eye->good_since_us) >
            WS_STALE_US)
            return true;
    return false;
}

void ws_controller_finish(ws_controller *c, int64_t now_us)
{
    ws_plan plan;
    c->armed = false;
    ws_controller_plan(c, now_us, &plan);
    for (ws_camera_pipeline *eye = c->eyes; eye < c->eyes + c->machine.camera_count; eye++)
        if (holds_of_camera(eye, now_us))
            ws_camera_pipeline_report_missed(eye, &c->motion, eye->view.pitch_mm, &c->ground.reporter);
    ws_weed_list_report(&c->ground.roster, &c->motion, INFINITY, 0);
}

ws_pass_summary ws_controller_summary(const ws_controller *controller)
{
    return controller->ground.reporter.summary;
}

void ws_controller_describe(const ws_controller *c, ws_controller_status *status)
{
    const ws_wheel *wheel = &c->ground.odometry.wheel;
    *status = (ws_controller_status){.armed = c->armed,
                                     .holds = c->holds,
                                     .speed_mm_s = c->motion.rate.y,
                                     .wheel_slip = ws_wheel_slip(wheel),
                                     .sensitivity = c->ground.judge.sensitivity,
                                     .tools_on = ws_plan_at(&c->scheduler.plan, c->motion.time_us).on,
                                     .summary = c->ground.reporter.summary};
    for (int i = 0; i < c->machine.camera_count; i++) {
        status->cameras[i] = c->eyes[i].status;
        status->cameras[i].holds = holds_of_camera(&c->eyes[i], c->motion.time_us);
    }
}

void ws_controller_classes(const ws_controller *c, int camera, int width, int height, uint8_t *classes)
{
    ws_camera_pipeline_classes(&c->eyes[camera], c->ground.map, width, height, classes);
}
