/* Travel that is made up from numbers, with a wheel whose slip wanders at random. */
#include <math.h>

#include "base/random.h"
#include "control/odometry/cross_check.h"
#include "support/check.h"

typedef struct journey {
    double latency_s, ratio;
    double surge;  /* as a share of the speed */
    double wander; /* of the slip, over about a metre */
} journey;

static double travel_mm(journey j, double seconds)
{
    return 2000 * (seconds + j.surge * (sin(seconds) + 0.2 * sin(2.3 * seconds)));
}

static ws_cross_check drive(journey j, uint64_t seed)
{
    enum { TICK_US = 10000, SECONDS = 40 };
    ws_random random = ws_random_stream(seed, 0);
    ws_wheel wheel = {0};
    ws_cross_check check;
    ws_cross_check_start(&check, 100);
    double slip = 0;
    for (int64_t now_us = 0; now_us < SECONDS * 1000000; now_us += TICK_US) {
        const double now_s = (double)now_us * 1e-6;
        slip = 0.98 * slip + 0.2 * j.wander * ws_random_normal(&random);
        ws_wheel_roll(&wheel, now_us, (j.ratio + slip) * (travel_mm(j, now_s) - travel_mm(j, now_s - 0.01)));
        /* The wheel's reading for a frame comes after it. */
        const int64_t stamp_us = now_us + 25000;
        const double taken_s = (double)stamp_us * 1e-6 - j.latency_s + 0.0005 * ws_random_normal(&random);
        if (now_us % (3 * TICK_US) == 0)
            ws_cross_check_see(&check, (ws_travel_sample){stamp_us, travel_mm(j, taken_s), 0}, &wheel);
    }
    return check;
}

static void a_good_wheel_gives_latency_and_ratio(void **state)
{
    (void)state;
    for (int latency_ms = -20; latency_ms <= 100; latency_ms += 60) {
        const ws_cross_check check = drive((journey){latency_ms * 1e-3, 1.05, 0.1, 0}, 1);
        assert_float_equal(1000 * check.latency_s.value, latency_ms, 2);
        assert_float_equal(check.ratio.value, 1.05, 0.002);
        assert_true(check.latency_s.doubt < 0.005 && check.unsteadiness < 0.01);
    }
}

/* Jitter in the stamps makes the speed seem to vary, and must not pass for a latency of 0. */
static void a_steady_speed_gives_no_latency(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++)
        assert_true(isinf(drive((journey){0.08, 1, 0, 0}, seed).latency_s.doubt));
}

static void the_doubt_covers_what_slip_does(void **state)
{
    (void)state;
    int measured = 0, covered = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        const ws_measured found = drive((journey){0.06, 1, 0.1, 0.004}, seed).latency_s;
        measured += found.doubt < 0.04;
        covered += fabs(found.value - 0.06) <= found.doubt;
    }
    assert_in_range(measured, 50, 100);
    assert_in_range(covered, 97, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_good_wheel_gives_latency_and_ratio),
                                       cmocka_unit_test(a_steady_speed_gives_no_latency),
                                       cmocka_unit_test(the_doubt_covers_what_slip_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
