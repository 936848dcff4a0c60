/* The controller over a small generated field, with one thing at a time going wrong. */
#include <stdlib.h>
#include <string.h>

#include "base/num.h"
#include "sim/film.h"
#include "support/check.h"

enum { WIDTH = 192, HEIGHT = 144, FRAME_US = 40000, LATENCY_US = 30000 };

static ws_terrain terrain;

typedef enum spoiling { CLEAN, VEILED, BLOTCHED, GREY, FALSE_COLOUR } spoiling;

typedef struct rig {
    ws_machine machine;
    ws_controller *controller;
    ws_film film;
    ws_plan plan;
    ws_controller_status status;
    int64_t time_us;
    double travel_mm, speed_mm_s, gain, smear_mm, wheel_gain;
    spoiling spoilt;
    bool crop_as_weed, weed_as_crop;
    bool silent, by_gnss, posing;
    ws_pose world;            /* of the field, in the frame of the poses */
    int64_t plan_lag_us;      /* of the plans' clock, behind that of the inputs */
    int64_t pose_lead_us;     /* of each pose before its frame */
    double farthest_event_mm; /* from the field's origin */
    uint64_t fired, digest;
    int missed[WS_HOLD_COUNT];
    int weed_count, warning_events;
    uint64_t warnings;
} rig;

static rig r;

static int make_terrain(void **state)
{
    (void)state;
    return ws_terrain_generate(&(ws_terrain_request){500, 2000, 2.3, 3, 0}, &terrain, NULL);
}

static int free_terrain(void **state)
{
    (void)state;
    ws_terrain_free(&terrain);
    return 0;
}

static void copy_truth(void *context, int camera, const ws_frame *frame, ws_pixel_box box, uint8_t *classes)
{
    (void)context, (void)camera;
    for (int y = 0; y < box.height; y++)
        memcpy(classes + y * box.width, r.film.classes + (box.top + y) * frame->width + box.left,
               (size_t)box.width);
    for (int i = 0; r.crop_as_weed && i < box.width * box.height; i++)
        classes[i] = classes[i] == WS_MASK_CROP ? WS_MASK_WEED : WS_MASK_SOIL;
    for (int i = 0; r.weed_as_crop && i < box.width * box.height; i++)
        classes[i] = classes[i] == WS_MASK_WEED ? WS_MASK_CROP : classes[i];
}

static void take_event(void *context, const ws_event *event)
{
    (void)context;
    if (event->kind == WS_EVENT_PULSE) {
        r.farthest_event_mm = fmax(
            r.farthest_event_mm, hypot(event->ground_mm.x - r.world.x_mm, event->ground_mm.y - r.world.y_mm));
        r.fired |= UINT64_C(1) << event->pulse.tool;
        r.digest =
            r.digest * 31 + (uint64_t)(event->pulse.on_us + 7 * event->pulse.off_us + event->pulse.tool);
    } else if (event->kind == WS_EVENT_MISSED) {
        r.missed[event->missed.reason] += (int)event->length_mm;
    } else if (event->kind == WS_EVENT_WARNING) {
        r.warning_events++;
        r.warnings = event->warnings;
    } else if (event->kind == WS_EVENT_WEED) {
        assert_int_equal(event->weed.number, ++r.weed_count);
    }
}

static void feed(ws_control_input input)
{
    assert_ok(ws_controller_feed(r.controller, &input, &test_error));
}

/* Change r.machine between this and start(). */
static int describe(void **state)
{
    (void)state;
    r = (rig){.speed_mm_s = 1000, .gain = 1};
    ws_camera_settings camera = ws_camera_looking_down(WIDTH, HEIGHT, 800, 2.3);
    camera.frames_per_s = 1e6 / FRAME_US;
    ws_machine_typical(&r.machine, &camera, 1, 30, 100);
    for (int i = 0; i < r.machine.tool_count; i++) {
        r.machine.tools[i].y_mm = -400;
        r.machine.tools[i].section = 1 + (i >= r.machine.tool_count / 2);
    }
    return 0;
}

/* With 0 threads, true masks stand in for the model. */
static void start(int threads)
{
    const ws_controller_options options = {threads, .dry_run = true, .events = {take_event, NULL},
                                           .stand_in = {threads ? NULL : copy_truth, NULL}};
    assert_ok(ws_controller_create(&r.machine, &options, &r.controller, &test_error));
    assert_ok(ws_film_init(&r.film, &terrain, &r.machine.cameras[0], &test_error));
    feed((ws_control_input){WS_INPUT_ARM, .armed = true});
}

static int stop(void **state)
{
    (void)state;
    ws_controller_free(r.controller);
    ws_film_free(&r.film);
    return 0;
}

static void spoil_frame(void)
{
    for (int i = 0; r.spoilt && i < WIDTH * HEIGHT; i++) {
        uint8_t *rgb = (uint8_t *)&r.film.colours[i];
        const uint8_t red = rgb[0], green = rgb[1];
        const bool under_mud = hypot(i % WIDTH - 60, (double)i / WIDTH - 60) < 25;
        for (int channel = 0; channel < 3; channel++)
            rgb[channel] = r.spoilt == VEILED                  ? (uint8_t)(0.3 * rgb[channel] + 130)
                           : r.spoilt == BLOTCHED && under_mud ? 50
                           : r.spoilt == GREY                  ? green
                                                               : rgb[channel];
        if (r.spoilt == FALSE_COLOUR) {
            rgb[0] = green;
            rgb[1] = rgb[2];
            rgb[2] = red;
        }
    }
}

static void drive(int frames)
{
    for (int i = 0; i < frames; i++) {
        r.time_us += FRAME_US;
        r.travel_mm += r.speed_mm_s * FRAME_US * 1e-6;
        if (r.wheel_gain > 0 && r.by_gnss)
            feed((ws_control_input){WS_INPUT_SPEED, r.time_us, .speed_mm_s = r.speed_mm_s * r.wheel_gain});
        else if (r.wheel_gain > 0)
            feed((ws_control_input){WS_INPUT_WHEEL, r.time_us,
                                    .wheel_pulses = (int64_t)(r.travel_mm * r.wheel_gain / 2)});
        if (r.posing) {
            ws_pose pose = ws_pose_then(
                r.world, (ws_pose){0, r.travel_mm + r.speed_mm_s * (double)r.pose_lead_us * 1e-6, 0});
            pose.turn_rad += 2 * M_PI * (i % 2); /* the same heading */
            feed((ws_control_input){WS_INPUT_POSE, r.time_us + r.pose_lead_us, .pose = pose});
        }
        if (!r.silent) {
            ws_film_shoot(&r.film,
                          &(ws_shot){{0, r.travel_mm, 0}, 0, r.smear_mm, r.gain, (uint64_t)r.time_us});
            spoil_frame();
            feed((ws_control_input){WS_INPUT_FRAME, r.time_us, .frame.colour = r.film.frame});
        }
        ws_controller_plan(r.controller, r.time_us + LATENCY_US - r.plan_lag_us, &r.plan);
    }
    ws_controller_describe(r.controller, &r.status);
}

static ws_pass_summary finish(void)
{
    ws_controller_finish(r.controller, r.time_us + LATENCY_US);
    ws_controller_describe(r.controller, &r.status);
    return r.status.summary;
}

static int planned_pulses(void)
{
    int count = 0;
    for (int i = 0; i < r.plan.tool_count; i++)
        count += r.plan.tools[i].count;
    return count;
}

static void assert_held(ws_hold reason)
{
    assert_int_equal(r.status.holds, 1U << reason);
    assert_int_equal(planned_pulses(), 0);
}

static void assert_working(void)
{
    assert_int_equal(r.status.holds, 0);
    assert_true(planned_pulses() > 0);
}

/* The first frame is the origin. */
static double position_error_mm(void)
{
    return hypot(r.status.cameras[0].pose.x_mm, r.status.cameras[0].pose.y_mm - (r.travel_mm - 40));
}

static void a_bad_frame_holds_fire_and_says_why(void **state)
{
    (void)state;
    start(0);
    const struct {
        double gain, smear_mm;
        ws_hold reason;
    } faults[] = {{0.1, 0, WS_HOLD_DARK}, {5, 0, WS_HOLD_GLARE}, {1, 40, WS_HOLD_BLUR}};
    drive(14);
    for (int i = 0; i < WS_COUNT(faults); i++) {
        assert_working();
        r.gain = faults[i].gain;
        r.smear_mm = faults[i].smear_mm;
        drive(1);
        assert_held(faults[i].reason);
        r.gain = 1;
        r.smear_mm = 0;
        drive(2);
    }
    assert_int_equal(r.status.summary.frames_held, 3);
    assert_true(r.status.summary.missed_m2 == 0 && position_error_mm() < 3);
}

static void a_plan_ends_soon_after_the_last_frame(void **state)
{
    (void)state;
    r.wheel_gain = 1;
    r.machine.tools[3].dwell_ms = 2000;
    start(0);
    drive(20);
    assert_working();
    const int64_t last_frame_us = r.time_us;
    r.silent = true;
    for (int i = 0; i < 7; i++) {
        const ws_tool_states states = ws_plan_at(&r.plan, last_frame_us + WS_STALE_US + 1);
        assert_true(!memchr(states.on, true, sizeof states.on) && states.next_change_us == INT64_MAX);
        drive(1);
    }
    assert_held(WS_HOLD_NO_FRAMES);
}

static void a_slow_computer_is_not_blamed_on_the_camera(void **state)
{
    (void)state;
    start(0);
    drive(3);
    feed((ws_control_input){WS_INPUT_FRAME, r.time_us + FRAME_US, .frame.colour = r.film.frame});
    ws_controller_plan(r.controller, r.time_us + FRAME_US + WS_STALE_US, &r.plan);
    ws_controller_describe(r.controller, &r.status);
    assert_int_equal(r.status.cameras[0].holds, 1U << WS_HOLD_TOO_SLOW);
    r.silent = true; /* and then the reason is another */
    drive(15);
    assert_int_equal(r.status.cameras[0].holds, 1U << WS_HOLD_NO_FRAMES);
}

static void arming_and_sections_gate_the_tools(void **state)
{
    (void)state;
    start(0);
    feed((ws_control_input){WS_INPUT_SECTIONS, .sections = 2});
    drive(30);
    assert_int_equal(r.status.holds, 1U << WS_HOLD_SECTION);
    assert_true(r.fired != 0 && r.fired % (UINT64_C(1) << r.machine.tool_count / 2) == 0);
    feed((ws_control_input){WS_INPUT_SECTIONS, .sections = 3});
    feed((ws_control_input){WS_INPUT_ARM, .armed = false});
    drive(1);
    assert_held(WS_HOLD_DISARMED);
}

static void a_slipping_wheel_or_gnss_carries_on_through_the_dark(void **state)
{
    for (int by_gnss = 0; by_gnss < 2; by_gnss++) {
        stop(state);
        describe(state);
        r.wheel_gain = by_gnss ? 1 : 1.1;
        r.machine.wheel.calibrated = false;
        r.by_gnss = by_gnss;
        r.machine.wheel.pulses_per_m *= !by_gnss;
        start(0);
        drive(40);
        assert_float_equal(r.status.wheel_slip, r.wheel_gain - 1, 0.015);
        r.gain = 0.1;
        r.speed_mm_s = 800;
        drive(20);
        r.gain = 1;
        drive(3);
        assert_true(position_error_mm() < 35); /* of 640 mm unseen; the wheel's own count is 64 mm out */
        assert_in_range(r.missed[WS_HOLD_DARK], 350, 550);
    }
}

static void without_any_odometry_the_map_is_dropped(void **state)
{
    (void)state;
    start(0);
    drive(20);
    r.gain = 0.1;
    drive(8);
    assert_true(r.status.holds >> WS_HOLD_NO_ODOMETRY & 1);
    assert_false(r.status.odometry_failed);
    r.gain = 1;
    r.fired = 0;
    drive(1);
    assert_false(r.status.odometry_failed);
    drive(5); /* the tools have not reached the ground that is seen now */
    assert_true(r.status.holds == 0 && r.fired == 0);
    drive(12);
    assert_true(r.fired != 0);
    r.speed_mm_s = 10000; /* sharp frames that share no ground */
    drive(7);
    assert_true(r.status.odometry_failed);
}

/* The tools wait for the ground that is seen from now on. */
static void assert_map_was_dropped(void)
{
    r.fired = 0;
    drive(6);
    assert_true(r.status.holds == 0 && r.fired == 0 && !r.status.odometry_failed);
    drive(14);
    assert_true(r.fired != 0);
}

static void sound_and_drive(double height_mm, int frames)
{
    for (int i = 0; i < frames; i++) {
        feed((ws_control_input){WS_INPUT_HEIGHT, r.time_us, -1, .height_mm = height_mm});
        drive(1);
    }
}

static void a_work_switch_lifts_the_boom(void **state)
{
    (void)state;
    start(0);
    drive(20);
    feed((ws_control_input){WS_INPUT_LIFTED, r.time_us, .lifted = true});
    drive(1);
    assert_held(WS_HOLD_LIFTED);
    feed((ws_control_input){WS_INPUT_LIFTED, r.time_us, .lifted = false});
    assert_map_was_dropped();
}

static void a_height_sensor_lifts_the_boom_but_a_stray_echo_does_not(void **state)
{
    (void)state;
    r.wheel_gain = 1;
    start(0);
    sound_and_drive(800, 18);
    sound_and_drive(5000, 2);
    sound_and_drive(800, 2);
    assert_working();
    sound_and_drive(1100, 4);
    assert_held(WS_HOLD_LIFTED);
    sound_and_drive(800, 4); /* leaves */
    sound_and_drive(1100, 1);
    drive(10); /* silence */
    assert_held(WS_HOLD_LIFTED);
    assert_false(r.status.odometry_failed);
    sound_and_drive(800, 8);
    feed((ws_control_input){WS_INPUT_HEIGHT, r.time_us, -1, .height_mm = 800});
    assert_map_was_dropped();
}

/* It is lifted out of focus, and its wheel stops. */
static void a_still_wheel_alone_does_not_keep_the_map(void **state)
{
    (void)state;
    r.wheel_gain = 1;
    start(0);
    drive(20);
    r.speed_mm_s = 0;
    r.smear_mm = 40;
    drive(15);
    r.speed_mm_s = 1000;
    r.smear_mm = 0;
    assert_map_was_dropped();
}

static void the_rate_is_kept_between_a_hold_and_a_warning(void **state)
{
    (void)state;
    for (int i = 0; i < r.machine.tool_count; i++) { /* each gives 1,111 L/ha at 1 m/s */
        r.machine.tools[i].l_per_ha = 1400;
        r.machine.tools[i].highest_l_per_ha = 1500;
    }
    start(0);
    drive(20);
    assert_working();
    assert_true(r.status.warnings >> WS_WARNING_UNDER_RATE & 1);
    while (r.speed_mm_s > 700) {
        drive(1);
        r.speed_mm_s -= 20;
    }
    drive(50);
    assert_held(WS_HOLD_OVER_RATE);
    assert_false(r.status.warnings >> WS_WARNING_UNDER_RATE & 1);
}

static void too_fast_is_said_and_logged(void **state)
{
    (void)state;
    r.wheel_gain = 1;
    r.speed_mm_s = 10000;
    start(0);
    drive(12);
    assert_true(r.status.holds >> WS_HOLD_TOO_FAST & 1);
    assert_true(r.missed[WS_HOLD_TOO_FAST] > 500 && r.status.summary.missed_m2 > 0.2);
}

static void stopping_and_reversing_count_and_treat_nothing_twice(void **state)
{
    start(0);
    drive(50);
    const ws_pass_summary straight = finish();
    stop(state);
    describe(state);
    start(0);
    drive(25);
    for (int i = 1; i <= 60;
         i++) { /* a triangle from full speed ahead to full astern and back adds up to 0 */
        r.speed_mm_s = 1000 * (abs(i - 30) - 15) / 15.0;
        drive(1);
        if (i == 30)
            assert_held(WS_HOLD_REVERSING);
        if (i == 45) {
            drive(12);
            assert_held(WS_HOLD_STOPPED);
        }
    }
    drive(25);
    assert_true(position_error_mm() < 6);
    const ws_pass_summary halting = finish();
    assert_true(straight.weeds > 30);
    assert_float_equal(halting.area_m2, straight.area_m2, 0.01);
    assert_float_equal((float)halting.weeds / (float)straight.weeds, 1, 0.15);
    assert_float_equal(halting.treated_m2 / straight.treated_m2, 1, 0.15);
}

static void a_turned_and_tilted_camera_with_a_masked_part_tracks(void **state)
{
    (void)state;
    ws_camera_settings *camera = &r.machine.cameras[0];
    camera->yaw_deg = 95;
    camera->roll_deg = 12;
    camera->lens.k1 = -0.25;
    camera->parts[camera->part_count++] = (ws_pixel_box){0, 50, 30, 40};
    start(0);
    drive(30);
    assert_true(r.status.cameras[0].tracking && position_error_mm() < 4);
    assert_true(r.fired != 0);
}

static void decisions_do_not_depend_on_threads(void **state)
{
    uint64_t digests[2];
    for (int threads = 1; threads <= 2; threads++) {
        stop(state);
        describe(state);
        r.machine.mode = WS_MODE_FALLOW;
        start(threads);
        drive(14);
        digests[threads - 1] = r.digest;
    }
    assert_true(digests[0] != 0 && digests[0] == digests[1]);
}

static void fallow_treats_the_crop_too(void **state)
{
    int weeds[2];
    for (int fallow = 0; fallow < 2; fallow++) {
        stop(state);
        describe(state);
        r.machine.mode = fallow ? WS_MODE_FALLOW : WS_MODE_IN_CROP;
        start(0);
        drive(12);
        static uint8_t classes[WIDTH * HEIGHT];
        ws_controller_classes(r.controller, 0, WIDTH, HEIGHT, classes);
        assert_int_equal(!memchr(classes, WS_MASK_CROP, sizeof classes), fallow);
        weeds[fallow] = 0;
        for (size_t i = 0; i < sizeof classes; i++)
            weeds[fallow] += classes[i] == WS_MASK_WEED && r.film.classes[i] == WS_MASK_CROP;
    }
    assert_true(weeds[1] > 500 + 10 * weeds[0]);
}

static void the_overlay_shows_the_map_under_the_frame(void **state)
{
    (void)state;
    r.machine.crop_height_mm = 0;
    start(0);
    drive(8);
    static uint8_t classes[WIDTH * HEIGHT];
    ws_controller_classes(r.controller, 0, WIDTH, HEIGHT, classes);
    int plants = 0, agreed = 0;
    for (int i = WIDTH * HEIGHT / 2; i < WIDTH * HEIGHT; i++) {
        plants += r.film.classes[i] != WS_MASK_SOIL;
        agreed += r.film.classes[i] != WS_MASK_SOIL && classes[i] == r.film.classes[i];
    }
    assert_true(plants > 500 &&
                agreed > 0.7 * plants); /* leaves are two pixels wide, and shift with the view */
}

static void real_outputs_need_a_crop_that_the_model_knows(void **state)
{
    (void)state;
    const ws_controller_options real = {.threads = 1};
    assert_fails(ws_controller_create(&r.machine, &real, &r.controller, &test_error), "names no crop");
    strcpy(r.machine.crop, "pea");
    assert_fails(ws_controller_create(&r.machine, &real, &r.controller, &test_error),
                 "not trained on \"pea\"");
    r.machine.mode = WS_MODE_FALLOW;
    assert_fails(ws_controller_create(&r.machine, &real, &r.controller, &test_error),
                 "would destroy the crop");
    r.machine.crop[0] = 0;
    assert_ok(ws_controller_create(&r.machine, &real, &r.controller, &test_error));
    ws_controller_free(r.controller);
    r.machine.mode = WS_MODE_IN_CROP;
    strcpy(r.machine.crop, "Soy");
    assert_ok(ws_controller_create(&r.machine, &real, &r.controller, &test_error));
    const uint8_t pixels[100 * 100] = {0};
    const ws_control_input small = {WS_INPUT_FRAME,
                                    .frame.colour = ws_frame_packed(WS_PIXEL_GREY, 100, 100, pixels)};
    assert_fails(ws_controller_feed(r.controller, &small, &test_error), "set up for 192x144");
}

static void start_with_poses(int64_t lead_us)
{
    r.machine.takes_poses = r.posing = true;
    r.pose_lead_us = lead_us;
    r.world = (ws_pose){6.9e8, 5.3e9, 3.1}; /* as in UTM */
    start(0);
}

static void frames_are_placed_between_the_callers_poses(void **state)
{
    start(0);
    drive(50);
    const ws_pass_summary own = finish();
    for (int64_t lead_us = -25000; lead_us < 30000; lead_us += 50000) {
        stop(state);
        describe(state);
        start_with_poses(lead_us);
        drive(50);
        assert_working();
        const ws_pose error = ws_pose_between(r.world, r.status.cameras[0].pose);
        assert_true(hypot(error.x_mm, error.y_mm - r.travel_mm) < 0.01);
        assert_float_equal(r.status.speed_mm_s, 1000, 0.1);
        assert_true(r.farthest_event_mm > 1000 && r.farthest_event_mm < r.travel_mm);
        /* Without poses, nothing checks the height, so the margin is wider. */
        assert_float_equal(finish().treated_m2 / own.treated_m2, 1.1, 0.1);
    }
}

static void stale_poses_hold_fire(void **state)
{
    (void)state;
    start_with_poses(0);
    drive(25);
    assert_working();
    const int64_t last_pose_us = r.time_us;
    r.posing = false;
    for (int i = 0; i < 8; i++) {
        const ws_tool_states states = ws_plan_at(&r.plan, last_pose_us + WS_STALE_US + 1);
        assert_true(!memchr(states.on, true, sizeof states.on) && states.next_change_us == INT64_MAX);
        drive(1);
    }
    assert_held(WS_HOLD_NO_ODOMETRY);
    r.posing = true;
    drive(20);
    assert_int_equal(r.status.holds, 0);
    r.posing = false;
    drive(3);
    r.posing = true;
    r.pose_lead_us = -100000; /* fresh enough to plan on, but too old to place a frame */
    drive(8);
    assert_held(WS_HOLD_NO_ODOMETRY);
}

static void a_jump_in_the_poses_drops_the_map(void **state)
{
    (void)state;
    start_with_poses(0);
    drive(20);
    r.world.x_mm += 100;
    drive(1);
    r.fired = 0;
    drive(6); /* the tools have not reached the ground that is seen now */
    assert_true(r.fired == 0);
    drive(14);
    assert_true(r.fired != 0);
    assert_float_equal(r.status.summary.distance_m, 1.6, 0.01);
}

static void inputs_from_a_clock_that_is_ahead_hold_fire(void **state)
{
    for (int posing = 0; posing < 2; posing++) {
        stop(state);
        describe(state);
        r.plan_lag_us = 400000;
        if (posing)
            start_with_poses(0);
        else
            start(0);
        drive(40);
        assert_int_equal(r.fired, 0);
        assert_int_equal(r.status.holds, 1U << WS_HOLD_NO_ODOMETRY | 1U << WS_HOLD_NO_FRAMES);
    }
}

static void wrong_inputs_are_refused(void **state)
{
    ws_control_input input = {WS_INPUT_POSE, .pose.y_mm = NAN};
    start(0);
    assert_fails(ws_controller_feed(r.controller, &input, &test_error), "odometry = poses");
    stop(state);
    start_with_poses(0);
    assert_fails(ws_controller_feed(r.controller, &input, &test_error), "not a place");
    input = (ws_control_input){WS_INPUT_POSE, .time_us = INT64_MAX};
    assert_fails(ws_controller_feed(r.controller, &input, &test_error), "in microseconds");
    drive(25);
    input = (ws_control_input){WS_INPUT_FRAME, r.time_us + 1, .camera = 1, .frame.colour = r.film.frame};
    assert_fails(ws_controller_feed(r.controller, &input, &test_error), "no camera 2");
    input.camera = 0;
    input.frame.colour.planes[0] = NULL;
    assert_int_equal(ws_controller_feed(r.controller, &input, &test_error), WS_ERR_ARGUMENT);
    uint8_t shown = WS_MASK_WEED;
    ws_controller_classes(r.controller, WS_MAX_CAMERAS, 1, 1, &shown);
    assert_int_equal(shown, WS_MASK_SOIL);
    drive(1);
    assert_working();
}

static void a_warning_is_reported_once_and_stops_nothing(void **state)
{
    (void)state;
    start(0);
    ws_controller_warn(r.controller, UINT64_C(1) << WS_WARNING_NO_PRIORITY);
    drive(20);
    assert_working();
    assert_true(r.warnings >> WS_WARNING_NO_PRIORITY & 1 && r.status.warnings == r.warnings);
    ws_controller_warn(r.controller, 0);
    drive(1);
    assert_false(r.status.warnings >> WS_WARNING_NO_PRIORITY & 1);
    assert_int_equal(r.warning_events, 2);
    for (ws_warning warning = 0; warning < WS_WARNING_COUNT; warning++)
        assert_true(*ws_warning_name(warning) && *ws_warning_text(warning) && *ws_warning_remedy(warning));
    for (ws_hold hold = 0; hold < WS_HOLD_COUNT; hold++)
        assert_true(*ws_hold_name(hold) && *ws_hold_text(hold) && *ws_hold_remedy(hold));
}

enum { TWO_METRES = 50 }; /* in frames */

static void spoilt_pictures_hold_fire_or_warn_in_fallow(void **state)
{
    static const struct {
        spoiling how;
        ws_hold reason;
        ws_warning warning;
    } kinds[] = {{VEILED, WS_HOLD_DIRTY_LENS, WS_WARNING_DIRTY_LENS},
                 {BLOTCHED, WS_HOLD_DIRTY_LENS, WS_WARNING_DIRTY_LENS},
                 {GREY, WS_HOLD_NO_COLOUR, WS_WARNING_NO_COLOUR}};
    for (int i = 0; i < 2 * WS_COUNT(kinds); i++) {
        const bool fallow = i % 2;
        stop(state);
        describe(state);
        r.machine.mode = fallow ? WS_MODE_FALLOW : WS_MODE_IN_CROP;
        start(0);
        drive(TWO_METRES / 2);
        assert_true(r.status.holds == 0 && r.status.warnings == 0);
        r.spoilt = kinds[i / 2].how;
        drive(TWO_METRES);
        assert_int_equal(r.status.holds, fallow ? 0 : 1U << kinds[i / 2].reason);
        assert_int_equal(r.status.warnings, (uint64_t)fallow << kinds[i / 2].warning);
        r.fired = 0;
        drive(15);
        assert_int_equal(r.fired != 0, fallow);
        r.spoilt = CLEAN;
        drive(TWO_METRES);
        assert_true(r.status.holds == 0 && r.status.warnings == 0);
    }
}

static void a_strange_field_holds_fire_but_an_odd_patch_does_not(void **state)
{
    for (int fallow = 0; fallow < 2; fallow++) {
        stop(state);
        describe(state);
        r.machine.mode = fallow ? WS_MODE_FALLOW : WS_MODE_IN_CROP;
        r.speed_mm_s = 2000;
        start(1);
        drive(8);
        r.spoilt = FALSE_COLOUR;
        drive(6);
        r.spoilt = CLEAN;
        drive(12);
        assert_int_equal(r.status.summary.frames_held, 0);
        assert_int_equal(r.status.warnings, UINT64_C(1) << WS_WARNING_COARSE_PICTURE);
        r.spoilt = FALSE_COLOUR;
        drive(TWO_METRES / 2);
        assert_int_equal(r.status.holds >> WS_HOLD_UNFAMILIAR & 1, !fallow);
        assert_int_equal(r.status.warnings >> WS_WARNING_UNFAMILIAR & 1, fallow);
    }
}

static void a_crop_that_is_taken_for_weeds_shows_by_its_rows(void **state)
{
    (void)state;
    start(0);
    drive(2 * TWO_METRES);
    assert_int_equal(r.status.summary.frames_held, 0);
    r.crop_as_weed = true;
    drive(TWO_METRES);
    assert_held(WS_HOLD_ROWS_TREATED);
    r.crop_as_weed = false;
    drive(2 * TWO_METRES);
    assert_int_equal(r.status.holds, 0);

    /* Plenty of crop ends the hold sooner. */
    r.crop_as_weed = true;
    drive(2 * TWO_METRES);
    assert_held(WS_HOLD_ROWS_TREATED);
    r.crop_as_weed = false;
    r.weed_as_crop = true;
    drive(3 * TWO_METRES / 4);
    assert_int_equal(r.status.holds, 0);
}

#define rig_test(test) cmocka_unit_test_setup_teardown(test, describe, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {rig_test(a_bad_frame_holds_fire_and_says_why),
                                       rig_test(spoilt_pictures_hold_fire_or_warn_in_fallow),
                                       rig_test(a_strange_field_holds_fire_but_an_odd_patch_does_not),
                                       rig_test(a_crop_that_is_taken_for_weeds_shows_by_its_rows),
                                       rig_test(a_plan_ends_soon_after_the_last_frame),
                                       rig_test(arming_and_sections_gate_the_tools),
                                       rig_test(a_slow_computer_is_not_blamed_on_the_camera),
                                       rig_test(a_slipping_wheel_or_gnss_carries_on_through_the_dark),
                                       rig_test(without_any_odometry_the_map_is_dropped),
                                       rig_test(a_work_switch_lifts_the_boom),
                                       rig_test(a_height_sensor_lifts_the_boom_but_a_stray_echo_does_not),
                                       rig_test(a_still_wheel_alone_does_not_keep_the_map),
                                       rig_test(the_rate_is_kept_between_a_hold_and_a_warning),
                                       rig_test(too_fast_is_said_and_logged),
                                       rig_test(frames_are_placed_between_the_callers_poses),
                                       rig_test(stale_poses_hold_fire),
                                       rig_test(a_jump_in_the_poses_drops_the_map),
                                       rig_test(inputs_from_a_clock_that_is_ahead_hold_fire),
                                       rig_test(wrong_inputs_are_refused),
                                       rig_test(stopping_and_reversing_count_and_treat_nothing_twice),
                                       rig_test(a_turned_and_tilted_camera_with_a_masked_part_tracks),
                                       rig_test(decisions_do_not_depend_on_threads),
                                       rig_test(a_warning_is_reported_once_and_stops_nothing),
                                       rig_test(fallow_treats_the_crop_too),
                                       rig_test(the_overlay_shows_the_map_under_the_frame),
                                       rig_test(real_outputs_need_a_crop_that_the_model_knows)};
    return cmocka_run_group_tests(tests, make_terrain, free_terrain);
}
