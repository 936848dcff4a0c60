/* How the controller keeps or drops its map as the machine drives, stops and lifts its boom. */
#include <stdlib.h>

#include "base/num.h"
#include "control/field_rig.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {rig_test(a_slipping_wheel_or_gnss_carries_on_through_the_dark),
                                       rig_test(without_any_odometry_the_map_is_dropped),
                                       rig_test(a_work_switch_lifts_the_boom),
                                       rig_test(a_height_sensor_lifts_the_boom_but_a_stray_echo_does_not),
                                       rig_test(a_still_wheel_alone_does_not_keep_the_map),
                                       rig_test(stopping_and_reversing_count_and_treat_nothing_twice),
                                       rig_test(a_turned_and_tilted_camera_with_a_masked_part_tracks)};
    return cmocka_run_group_tests(tests, make_terrain, free_terrain);
}
