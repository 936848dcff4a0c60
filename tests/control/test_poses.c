/* The controller on its caller's own poses. */
#include <string.h>

#include "base/num.h"
#include "control/field_rig.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {rig_test(frames_are_placed_between_the_callers_poses),
                                       rig_test(stale_poses_hold_fire),
                                       rig_test(a_jump_in_the_poses_drops_the_map)};
    return cmocka_run_group_tests(tests, make_terrain, free_terrain);
}
