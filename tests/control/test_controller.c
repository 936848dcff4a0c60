/* The controller's inputs, plans and reports. */
#include <string.h>

#include "base/num.h"
#include "control/field_rig.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {rig_test(a_plan_ends_soon_after_the_last_frame),
                                       rig_test(a_slow_computer_is_not_blamed_on_the_camera),
                                       rig_test(arming_and_sections_gate_the_tools),
                                       rig_test(the_rate_is_kept_between_a_hold_and_a_warning),
                                       rig_test(too_fast_is_said_and_logged),
                                       rig_test(decisions_do_not_depend_on_threads),
                                       rig_test(fallow_treats_the_crop_too),
                                       rig_test(the_overlay_shows_the_map_under_the_frame),
                                       rig_test(real_outputs_need_a_crop_that_the_model_knows),
                                       rig_test(inputs_from_a_clock_that_is_ahead_hold_fire),
                                       rig_test(wrong_inputs_are_refused),
                                       rig_test(a_warning_is_reported_once_and_stops_nothing)};
    return cmocka_run_group_tests(tests, make_terrain, free_terrain);
}
