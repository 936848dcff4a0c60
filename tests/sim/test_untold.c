/* A small machine whose file is wrong about one thing, over generated ground with true masks. */
#include "sim/pass.h"
#include "support/check.h"

static ws_terrain terrain;
static ws_machine machine;
static ws_sim_setup setup;

static int make_terrain(void **state)
{
    (void)state;
    const ws_status status = ws_terrain_generate(&(ws_terrain_request){600, 4000, 2.3, 3, 0}, &terrain, NULL);
    terrain.heights_mm = NULL; /* flat plants are much quicker to film */
    terrain.soil = NULL;
    return status;
}

static int free_terrain(void **state)
{
    (void)state;
    ws_terrain_free(&terrain);
    return 0;
}

static int describe(void **state)
{
    (void)state;
    ws_camera_settings camera = ws_camera_looking_down(192, 192, 800, 2.3);
    camera.frames_per_s = 20;
    ws_machine_typical(&machine, &camera, 1, 30, 0);
    setup = (ws_sim_setup){.machine = &machine,
                           .terrain = &terrain,
                           .drive = {8 / 0.0036, 15, 20, 0.01, .seed = 1},
                           .length_mm = 10000,
                           .masks = WS_MASKS_TRUE,
                           .threads = 1};
    return 0;
}

static ws_sim_result drive(void)
{
    ws_sim_result result;
    assert_ok(ws_pass_simulate(&setup, &result, &test_error));
    assert_true(result.hits.crops > 20 && result.hits.fair_weeds > 50);
    return result;
}

static void assert_weeds_well(const ws_sim_result *r, double least_share)
{
    assert_int_equal(r->hits.crops_hit, 0);
    assert_in_range(r->hits.fair_weeds_hit, least_share * (double)r->hits.fair_weeds, r->hits.fair_weeds);
}

static void assert_warned(const ws_sim_result *r, ws_warning warning)
{
    assert_int_equal(r->warnings, UINT64_C(1) << warning);
}

static void a_true_machine_is_left_alone(void **state)
{
    (void)state;
    setup.wheel = setup.height_sensor = true;
    setup.drive.slip = 0.1;
    const ws_sim_result r = drive();
    assert_weeds_well(&r, 0.9);
    assert_true(r.warnings == 0 && r.extra_latency_ms == 0 && r.extra_height == 0 && r.held < 0.02);
    assert_float_equal(r.wheel_slip, 0.1, 0.03);
}

static void an_unknown_latency_is_kept_clear_of_the_crop(void **state)
{
    (void)state;
    setup.errors.latency_ms = 80;
    assert_true(drive().hits.crops_hit > 5);
    machine.cameras[0].latency_unknown = true;
    const ws_sim_result r = drive();
    assert_int_equal(r.hits.crops_hit, 0);
    assert_warned(&r, WS_WARNING_LATENCY_UNMEASURED);
}

/* Even if the latency happens to be 0, so that every pulse would hit. */
static void doubtful_aim_leaves_small_weeds_alone_only_in_a_crop(void **state)
{
    (void)state;
    machine.cameras[0].latency_unknown = true;
    const ws_sim_result in_crop = drive();
    assert_true(in_crop.hits.fair_weeds_hit < 0.2 * (double)in_crop.hits.fair_weeds);
    machine.mode = WS_MODE_FALLOW;
    const ws_sim_result fallow = drive();
    assert_true(fallow.hits.fair_weeds_hit > 0.9 * (double)fallow.hits.fair_weeds);
}

static void a_wheel_finds_the_latency_whatever_the_file_says(void **state)
{
    (void)state;
    setup.wheel = setup.height_sensor = true;
    setup.length_mm = 32000;
    for (int unknown = 0; unknown < 2; unknown++) {
        machine.cameras[0].latency_unknown = unknown;
        setup.errors.latency_ms = unknown ? 80 : -30;
        const ws_sim_result r = drive();
        assert_float_equal(r.extra_latency_ms, setup.errors.latency_ms, 10);
        assert_true(r.hits.late_weeds_hit > 0.75 * (double)r.hits.late_weeds);
        assert_true(!unknown || r.hits.crops_hit == 0);
        assert_warned(&r, unknown ? WS_WARNING_LATENCY_UNMEASURED : WS_WARNING_LATENCY_OFF);
    }
}

static void gnss_or_a_calibrated_wheel_finds_the_height(void **state)
{
    (void)state;
    setup.drive.slip = 0;
    for (int by_gnss = 0; by_gnss < 2; by_gnss++) {
        setup.gnss = by_gnss;
        setup.wheel = !by_gnss;
        machine.wheel.pulses_per_m *= !by_gnss;
        setup.errors.height = by_gnss ? 0.05 : -0.05;
        const ws_sim_result r = drive();
        /* It also takes up what the camera has not followed of the boom's bounce, which is 2.5%. */
        assert_float_equal(r.extra_height, setup.errors.height, 0.0125);
        assert_weeds_well(&r, 0.8);
        assert_warned(&r, WS_WARNING_HEIGHT_OFF);
    }
}

/* Nothing says which of the two is wrong. */
static void a_wheel_that_disagrees_widens_the_margin_or_holds(void **state)
{
    (void)state;
    setup.wheel = true;
    machine.wheel.calibrated = false;
    for (int wheel_is_wrong = 0; wheel_is_wrong < 2; wheel_is_wrong++) {
        setup.drive.slip = wheel_is_wrong ? 0.05 : 0;
        setup.errors.height = wheel_is_wrong ? 0 : 0.05;
        const ws_sim_result r = drive();
        assert_weeds_well(&r, 0.6);
        assert_warned(&r, WS_WARNING_SENSORS_DISAGREE);
    }
    setup.drive.slip = 0;
    setup.errors.height = 0.4;
    const ws_sim_result r = drive();
    assert_true(r.holds >> WS_HOLD_SENSORS_DISAGREE & 1 && r.held > 0.9 && r.hits.crops_hit == 0);
}

static void a_camera_alone_keeps_a_wrong_height_clear_of_the_crop(void **state)
{
    (void)state;
    for (int way = -1; way <= 1; way += 2) {
        setup.errors.height = 0.05 * way;
        assert_int_equal(drive().hits.crops_hit, 0);
    }
    setup.errors.height = 0;
    const ws_sim_result r = drive();
    assert_weeds_well(&r, 0.6);
}

static void heavy_slip_is_told(void **state)
{
    (void)state;
    setup.wheel = setup.height_sensor = true;
    setup.drive.slip = 0.35;
    const ws_sim_result r = drive();
    assert_weeds_well(&r, 0.9);
    assert_warned(&r, WS_WARNING_WHEEL_SLIP);
}

static void a_tilt_is_found_by_the_camera_alone(void **state)
{
    (void)state;
    for (int way = -1; way <= 1; way += 2) {
        setup.errors.pitch_deg = 2 * way;
        const ws_sim_result r = drive();
        assert_weeds_well(&r, 0.6);
        assert_warned(&r, WS_WARNING_TILTED);
    }
}

/* No sensor shows this one. */
static void slow_valves_land_late(void **state)
{
    (void)state;
    setup.wheel = setup.height_sensor = true;
    setup.errors.valve_lag_ms = 20;
    assert_float_equal(drive().aim_mm_p95, 0.020 * 1.1 * setup.drive.speed_mm_s, 6);
}

#define untold_test(test) cmocka_unit_test_setup(test, describe)

int main(void)
{
    const struct CMUnitTest tests[] = {untold_test(a_true_machine_is_left_alone),
                                       untold_test(an_unknown_latency_is_kept_clear_of_the_crop),
                                       untold_test(doubtful_aim_leaves_small_weeds_alone_only_in_a_crop),
                                       untold_test(a_wheel_finds_the_latency_whatever_the_file_says),
                                       untold_test(gnss_or_a_calibrated_wheel_finds_the_height),
                                       untold_test(a_wheel_that_disagrees_widens_the_margin_or_holds),
                                       untold_test(a_camera_alone_keeps_a_wrong_height_clear_of_the_crop),
                                       untold_test(heavy_slip_is_told),
                                       untold_test(a_tilt_is_found_by_the_camera_alone),
                                       untold_test(slow_valves_land_late)};
    return cmocka_run_group_tests(tests, make_terrain, free_terrain);
}
