#include "sim/pass.h"

#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "base/random.h"
#include "sim/accuracy.h"
#include "sim/film.h"

enum { LATENCY_US = 40000, WHEEL_US = 20000, GNSS_US = 100000, HEIGHT_US = 50000, SETTLING_US = 500000 };

/* What goes wrong. Noises are standard deviations. */
static const double dropped_share = 0.02, jolted_share = 0.003, jolt_mm = 25, exposure_s = 0.0005;
static const double stamp_noise_us = 300, valve_noise_us = 700;
static const double height_noise_mm = 2, leaf_echo_share = 0.15, gnss_noise_mm_s = 20;

typedef enum chance { CHANCE_FRAME, CHANCE_EXPOSURE, CHANCE_HEIGHT, CHANCE_VALVE } chance;

typedef struct pass {
    ws_sim_setup setup;
    ws_controller *controller;
    ws_film films[WS_MAX_CAMERAS];
    int64_t frames[WS_MAX_CAMERAS]; /* taken so far */
    ws_score score;
    ws_accuracy accuracy;
    ws_plan plan;
    int64_t now_us, wheel_us, height_us; /* the last two are of the next readings */
    int64_t wheel_place, wheel_count;
    bool open[WS_MAX_TOOLS];        /* the tools that are switched on */
    int64_t acted_us[WS_MAX_TOOLS]; /* up to which each of those has been scored */
    unsigned holds;
    bool held; /* now, by the pictures or the sensors */
    double furthest_mm, held_mm;
    uint64_t warnings;
    double controller_s;
} pass;

/* Whatever happens at a moment depends on the seed and that moment alone. */
static ws_random chance_at(const pass *p, chance kind, int index, int64_t time_us)
{
    return ws_random_stream(p->setup.drive.seed, ((uint64_t)time_us * 64 + (uint64_t)index) * 4 + kind);
}

static void classify(void *context, int camera, const ws_frame *frame, ws_pixel_box box, uint8_t *classes)
{
    enum { LEAST_EXCESS_GREEN = 25 };
    const pass *p = context;
    for (int y = box.top; y < box.top + box.height; y++)
        for (int x = box.left; x < box.left + box.width; x++) {
            const uint8_t *rgbx = frame->planes[0] + (size_t)y * frame->strides[0] + 4 * (size_t)x;
            if (p->setup.masks == WS_MASKS_TRUE)
                *classes++ = p->films[camera].classes[y * frame->width + x];
            else
                *classes++ =
                    2 * rgbx[1] - rgbx[0] - rgbx[2] > LEAST_EXCESS_GREEN ? WS_MASK_WEED : WS_MASK_SOIL;
        }
}

/* When a switch takes effect on the ground. */
static int64_t landing_us(const pass *p, int index, int64_t switched_us, bool on)
{
    const ws_tool_settings *tool = &p->setup.machine->tools[index];
    ws_random random = chance_at(p, CHANCE_VALVE, index, switched_us);
    const double lag_ms =
        (on ? tool->open_lag_ms : tool->close_lag_ms) + tool->flight_ms + p->setup.errors.valve_lag_ms;
    return switched_us + llround(1000 * lag_ms + valve_noise_us * ws_random_normal(&random));
}

static void take_event(void *context, const ws_event *event)
{
    const unsigned wanted = 1U << WS_HOLD_DISARMED | 1U << WS_HOLD_STOPPED | 1U << WS_HOLD_REVERSING;
    pass *p = context;
    if (event->kind == WS_EVENT_HOLD)
        p->held = event->holds & ~wanted;
    if (event->kind == WS_EVENT_HOLD && event->time_us > SETTLING_US)
        p->holds |= event->holds & ~(1U << WS_HOLD_DISARMED);
    p->warnings |= event->kind == WS_EVENT_WARNING ? event->warnings : 0;
    if (event->kind != WS_EVENT_PULSE)
        return;
    const int tool = event->pulse.tool;
    const ws_xy mount = {p->setup.machine->tools[tool].x_mm, p->setup.machine->tools[tool].y_mm};
    const ws_xy from =
        ws_pose_apply(ws_drive_pose(&p->setup.drive, landing_us(p, tool, event->pulse.on_us, true)), mount);
    const ws_xy to =
        ws_pose_apply(ws_drive_pose(&p->setup.drive, landing_us(p, tool, event->pulse.off_us, false)), mount);
    if (from.y >= 0)
        ws_accuracy_pulse(&p->accuracy, p->setup.machine, tool, event->ground_mm,
                          (ws_xy){(from.x + to.x) / 2, (from.y + to.y) / 2});
}

static void act_until(pass *p, int tool, int64_t until_us)
{
    if (until_us <= p->acted_us[tool])
        return;
    const ws_drive *drive = &p->setup.drive;
    ws_score_treat(&p->score, tool, ws_drive_pose(drive, p->acted_us[tool]), ws_drive_pose(drive, until_us));
    p->acted_us[tool] = until_us;
}

/* Carries out the plan as the tool thread of a real machine does. */
static void work_tools(pass *p, int64_t until_us)
{
    enum { LONGEST_STROKE_US = 30000 };
    while (p->now_us < until_us) {
        const ws_tool_states states = ws_plan_at(&p->plan, p->now_us);
        for (int tool = 0; tool < p->plan.tool_count; tool++) {
            const bool on = states.on[tool], was_on = p->open[tool];
            p->open[tool] = on;
            if (on && !was_on)
                p->acted_us[tool] = landing_us(p, tool, p->now_us, true);
            else if (was_on && !on)
                act_until(p, tool, landing_us(p, tool, p->now_us, false));
            else if (on && p->now_us - p->acted_us[tool] > LONGEST_STROKE_US)
                act_until(p, tool, p->now_us);
        }
        p->now_us = states.next_change_us < until_us ? states.next_change_us : until_us;
    }
}

static double processor_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* `input` may be NULL. */
static ws_status control(pass *p, const ws_control_input *input, ws_error *err)
{
    const double start_s = processor_s();
    if (input)
        WS_TRY(ws_controller_feed(p->controller, input, err));
    ws_controller_plan(p->controller, p->now_us, &p->plan);
    p->controller_s += processor_s() - start_s;
    if (input && input->kind == WS_INPUT_FRAME)
        ws_teaching_frames_see(p->setup.teaching_frames, input, p->controller);
    return WS_OK;
}

/* Cameras are not in step with each other. */
static int64_t capture_us(const pass *p, int camera)
{
    const ws_machine *machine = p->setup.machine;
    const double frames = (double)p->frames[camera] + (double)camera / machine->camera_count;
    return llround(frames * 1e6 / machine->cameras[camera].frames_per_s);
}

/* The light drifts, and the camera's exposure jumps after it every second or so. */
static double gain_at(const pass *p, int camera, int64_t time_us)
{
    ws_random random = chance_at(p, CHANCE_EXPOSURE, camera, time_us / 1300000);
    return ws_random_uniform(&random, 0.9F, 1.1F) * (1 + 0.08 * sin((double)time_us * 2e-6));
}

static ws_status send_frame(pass *p, int camera, ws_error *err)
{
    const ws_drive *drive = &p->setup.drive;
    const int64_t time_us = capture_us(p, camera);
    ws_random random = chance_at(p, CHANCE_FRAME, camera, time_us);
    p->frames[camera]++;
    if (ws_random_uniform(&random, 0, 1) < dropped_share)
        return WS_OK;
    ws_shot shot = {ws_drive_pose(drive, time_us), ws_drive_rise_mm(drive, time_us),
                    .gain = gain_at(p, camera, time_us), .seed = ws_random_bits(&random)};
    shot.smear_mm = fabs(ws_drive_pose(drive, time_us + llround(1e6 * exposure_s)).y_mm - shot.machine.y_mm);
    shot.smear_mm += ws_random_uniform(&random, 0, 1) < jolted_share ? jolt_mm : 0;
    ws_film *film = &p->films[camera];
    ws_film_shoot(film, &shot);
    const double late_us = 1000 * p->setup.errors.latency_ms + stamp_noise_us * ws_random_normal(&random);
    ws_control_input input = {WS_INPUT_FRAME, time_us + llround(late_us), camera,
                              .frame = {film->frame, NULL, 1}};
    if (p->setup.machine->mode == WS_MODE_DOSE && p->setup.terrain->heights_mm) {
        ws_film_sound(film, &shot);
        input.frame.depth = film->depth_mm;
    }
    WS_TRY(control(p, &input, err));
    ws_controller_status status;
    ws_controller_describe(p->controller, &status);
    const ws_camera_status *believed = &status.cameras[camera];
    if (time_us >= SETTLING_US)
        ws_accuracy_frame(&p->accuracy, camera,
                          (ws_glimpse){believed->pose, shot.machine,
                                       (film->model.height_mm + shot.rise_mm) / believed->height_mm});
    return WS_OK;
}

static ws_status send_wheel(pass *p, ws_error *err)
{
    const double pulses =
        ws_drive_wheel_mm(&p->setup.drive, p->now_us) * p->setup.machine->wheel.pulses_per_m / 1000;
    /* Without quadrature, the count rises whichever way the wheel turns. */
    const int64_t step = (int64_t)floor(pulses) - p->wheel_place;
    p->wheel_count += p->setup.machine->wheel.quadrature ? step : llabs(step);
    p->wheel_place += step;
    const ws_control_input input = {WS_INPUT_WHEEL, p->now_us, .wheel_pulses = p->wheel_count};
    return control(p, p->setup.wheel ? &input : NULL, err);
}

static ws_status send_speed(pass *p, ws_error *err)
{
    enum { SPAN_US = 10000 };
    if (p->now_us % GNSS_US != 0)
        return control(p, NULL, err);
    const ws_pose step = ws_pose_between(ws_drive_pose(&p->setup.drive, p->now_us - SPAN_US / 2),
                                         ws_drive_pose(&p->setup.drive, p->now_us + SPAN_US / 2));
    ws_random random = chance_at(p, CHANCE_HEIGHT, 1, p->now_us);
    const double speed_mm_s =
        hypot(step.x_mm, step.y_mm) * 1e6 / SPAN_US + gnss_noise_mm_s * ws_random_normal(&random);
    return control(p, &(ws_control_input){WS_INPUT_SPEED, p->now_us, .speed_mm_s = fabs(speed_mm_s)}, err);
}

/* A machine that takes poses gets the true ones, as often as a wheel is read. */
static ws_status send_pose(pass *p, ws_error *err)
{
    const ws_pose pose = ws_drive_pose(&p->setup.drive, p->now_us);
    return control(p, &(ws_control_input){WS_INPUT_POSE, p->now_us, .pose = pose}, err);
}

static ws_status send_height(pass *p, ws_error *err)
{
    ws_random random = chance_at(p, CHANCE_HEIGHT, 0, p->now_us);
    double height_mm = p->films[0].model.height_mm + ws_drive_rise_mm(&p->setup.drive, p->now_us);
    height_mm += height_noise_mm * ws_random_normal(&random);
    if (ws_random_uniform(&random, 0, 1) < leaf_echo_share)
        height_mm -= ws_random_uniform(&random, 10, 100);
    return control(p,
                   !p->setup.height_sensor
                       ? NULL
                       : &(ws_control_input){WS_INPUT_HEIGHT, p->now_us, -1, .height_mm = height_mm},
                   err);
}

/* Moves on to the next input, and sends it. */
static ws_status step(pass *p, ws_error *err)
{
    int camera = 0;
    for (int i = 1; i < p->setup.machine->camera_count; i++)
        camera = capture_us(p, i) < capture_us(p, camera) ? i : camera;
    /* No frame arrives before its stamp. */
    const int64_t frame_us =
        capture_us(p, camera) + llround(fmax(LATENCY_US, 1000 * p->setup.errors.latency_ms + 2000));
    const int64_t sensor_us = p->wheel_us < p->height_us ? p->wheel_us : p->height_us;
    work_tools(p, frame_us < sensor_us ? frame_us : sensor_us);
    const ws_pose pose = ws_drive_pose(&p->setup.drive, p->now_us);
    ws_score_move(&p->score, pose);
    const double reached_mm = fmin(pose.y_mm + p->score.bar.rear_mm, p->setup.length_mm);
    p->held_mm += p->held ? fmax(reached_mm - p->furthest_mm, 0) : 0;
    p->furthest_mm = fmax(p->furthest_mm, reached_mm);
    if (p->now_us == p->wheel_us) {
        p->wheel_us += WHEEL_US;
        return p->setup.machine->takes_poses ? send_pose(p, err)
               : p->setup.gnss               ? send_speed(p, err)
                                             : send_wheel(p, err);
    }
    if (p->now_us == p->height_us) {
        p->height_us += HEIGHT_US;
        return send_height(p, err);
    }
    return send_frame(p, camera, err);
}

static ws_status set_up(pass *p, ws_error *err)
{
    ws_sim_setup *setup = &p->setup;
    const ws_machine *machine = setup->machine;
    const ws_controller_options options = {.threads = setup->threads,
                                           .dry_run = true,
                                           .events = {take_event, p},
                                           .stand_in = {setup->masks == WS_MASKS_MODEL ? NULL : classify, p}};
    WS_TRY(ws_controller_create(machine, &options, &p->controller, err));
    double front_mm = -INFINITY;
    for (int i = 0; i < machine->camera_count; i++) {
        ws_camera_settings actual = machine->cameras[i];
        actual.height_mm *= 1 + setup->errors.height;
        actual.pitch_deg += setup->errors.pitch_deg;
        WS_TRY(ws_film_init(&p->films[i], setup->terrain, &actual, err));
        front_mm = fmax(front_mm, p->films[i].view.front_mm);
    }
    /* It is already rolling when the scored ground comes into view. */
    setup->drive.start_mm = -front_mm - setup->drive.speed_mm_s * SETTLING_US * 1e-6;
    WS_TRY(ws_score_init(&p->score, setup->terrain, machine, setup->length_mm,
                         ws_drive_pose(&setup->drive, 0), ws_drive_reverse_mm(&setup->drive), err));
    return control(p, &(ws_control_input){WS_INPUT_ARM, .armed = true}, err);
}

static void sum_up(const pass *p, ws_sim_result *result)
{
    ws_controller_status status;
    ws_controller_describe(p->controller, &status);
    const ws_errors *odometry = &p->accuracy.odometry;
    *result = (ws_sim_result){.hits = p->score.hits,
                              .odometry_mm_per_m =
                                  odometry->count ? odometry->sum_mm / (double)odometry->count : NAN,
                              .worst_odometry_mm_per_m = odometry->count ? odometry->worst_mm : NAN,
                              .aim_mm_p95 = ws_errors_within_mm(&p->accuracy.aim, 0.95),
                              .summary = status.summary,
                              .holds = p->holds,
                              .warnings = p->warnings,
                              .held = p->held_mm / p->setup.length_mm,
                              .extra_latency_ms = status.cameras[0].extra_latency_ms,
                              .extra_height = status.cameras[0].extra_height,
                              .wheel_slip = status.wheel_slip,
                              .cores = p->controller_s / status.summary.seconds};
    for (int i = 0; i < p->setup.machine->camera_count; i++)
        result->segmented += status.cameras[i].segmented / p->setup.machine->camera_count;
}

static ws_status run(pass *p, ws_sim_result *result, ws_error *err)
{
    enum { RUN_OUT_MM = 200 };
    WS_TRY(set_up(p, err));
    const ws_sim_setup *setup = &p->setup;
    const double way_mm = setup->length_mm + RUN_OUT_MM - p->score.bar.rear_mm - setup->drive.start_mm;
    double share = 0;
    while (share < 1) {
        WS_TRY(step(p, err));
        share = (ws_drive_pose(&setup->drive, p->now_us).y_mm - setup->drive.start_mm) / way_mm;
        if (setup->progress && !setup->progress(setup->context, share))
            return WS_FAIL(err, WS_ERR_INTERRUPTED, "the pass was interrupted");
    }
    ws_controller_finish(p->controller, p->now_us);
    for (int tool = 0; tool < p->plan.tool_count; tool++)
        if (p->open[tool])
            act_until(p, tool, p->now_us);
    ws_score_finish(&p->score);
    sum_up(p, result);
    return setup->picture ? ws_score_draw(&p->score, setup->picture, err) : WS_OK;
}

ws_status ws_pass_simulate(const ws_sim_setup *setup, ws_sim_result *result, ws_error *err)
{
    pass *p = WS_TRY_ALLOC(calloc(1, sizeof *p), err);
    p->setup = *setup;
    const ws_status status = run(p, result, err);
    ws_score_free(&p->score);
    for (int i = 0; i < WS_MAX_CAMERAS; i++)
        ws_film_free(&p->films[i]);
    ws_controller_free(p->controller);
    free(p);
    return status;
}
