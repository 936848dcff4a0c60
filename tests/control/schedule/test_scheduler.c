/* The scheduler alone, on maps drawn by hand. The tools' work is worked out here from the plans. */
#include <stdlib.h>

#include "base/num.h"
#include "base/random.h"
#include "control/schedule/scheduler.h"
#include "support/check.h"

enum { MOST_STROKES = 400 };

/* From where to where a tool's middle acted, along the way. */
typedef struct stroke {
    int tool;
    double from_mm, to_mm, duty, switched_ms;
} stroke;

typedef struct bench {
    ws_machine machine;
    ws_ground_map *map;
    ws_reporter reporter;
    ws_weed_list roster;
    ws_scheduler scheduler;
    ws_pose start;
    double speed_mm_s, acceleration_mm_s2;
    double curvature, slide; /* the turn and the step to the right, for each millimetre ahead */
    ws_ground_box late_crop; /* which becomes known when it is `warning_mm` ahead */
    double warning_mm;
    stroke strokes[MOST_STROKES];
    int stroke_count;
} bench;

/* The ground is seen from just behind the start to `seen_mm` ahead of it. */
static bench *open_bench(ws_tool_settings tool, int tools, ws_pose start, double seen_mm)
{
    bench *b = calloc(1, sizeof *b);
    assert_non_null(b);
    ws_machine_init(&b->machine);
    b->machine.tool_count = tools;
    for (int i = 0; i < tools; i++) {
        tool.x_mm = (i - (tools - 1) / 2.0) * tool.width_mm;
        b->machine.tools[i] = tool;
    }
    b->start = start;
    b->speed_mm_s = 1000;
    assert_ok(ws_ground_map_create(2.5, 4000, 4e6, &b->map, &test_error));
    assert_ok(ws_weed_list_init(&b->roster, b->map, &b->reporter, 1e6, &test_error));
    ws_scheduler_init(&b->scheduler, &b->machine, &b->roster);
    for (ws_map_walk w = ws_map_walk_over(b->map, start, (ws_ground_box){-250, 250, -400, seen_mm}, true);
         ws_map_walk_next(&w);)
        for (int i = 0; i < w.count; i++)
            w.cells[i].sightings = 2;
    return b;
}

static void close_bench(bench *b)
{
    ws_weed_list_free(&b->roster);
    ws_ground_map_free(b->map);
    free(b);
}

static void plant_weed(bench *b, ws_ground_box box, double l_per_ha)
{
    const ws_xy centre = {(box.left_mm + box.right_mm) / 2, (box.rear_mm + box.front_mm) / 2};
    const ws_mapped_weed weed = {.centre = ws_pose_apply(b->start, centre), .plant.dose.l_per_ha = l_per_ha};
    const uint16_t target = ws_weed_list_add(&b->roster, &weed, &(ws_motion){0});
    for (ws_map_walk w = ws_map_walk_over(b->map, b->start, box, true); ws_map_walk_next(&w);)
        for (int i = 0; i < w.count; i++)
            w.cells[i].target = target;
}

static double travel_mm(const bench *b, double ms)
{
    return (b->speed_mm_s + b->acceleration_mm_s2 * ms / 2000) * ms / 1000;
}

static ws_pose pose_after(const bench *b, double way_mm)
{
    const double half_rad = b->curvature * way_mm / 2;
    const double chord_mm = half_rad == 0 ? way_mm : way_mm * sin(half_rad) / half_rad;
    const ws_xy step = ws_pose_apply((ws_pose){.turn_rad = half_rad}, (ws_xy){b->slide * chord_mm, chord_mm});
    return ws_pose_then(b->start, (ws_pose){step.x, step.y, 2 * half_rad});
}

static void work_tools(bench *b, int64_t from_us, int64_t until_us, int *open)
{
    for (int64_t now_us = from_us; now_us < until_us;) {
        const ws_tool_states states = ws_plan_at(&b->scheduler.plan, now_us);
        for (int i = 0; i < b->machine.tool_count; i++) {
            const ws_tool_settings *tool = &b->machine.tools[i];
            const double ms = (double)now_us / 1000;
            if (states.on[i] && open[i] < 0) {
                assert_true(b->stroke_count < MOST_STROKES);
                open[i] = b->stroke_count++;
                b->strokes[open[i]] = (stroke){i, travel_mm(b, ms + tool->open_lag_ms + tool->flight_ms), 0,
                                               states.duty[i], -ms};
            } else if (!states.on[i] && open[i] >= 0) {
                b->strokes[open[i]].to_mm = travel_mm(b, ms + tool->close_lag_ms + tool->flight_ms);
                b->strokes[open[i]].switched_ms += ms;
                open[i] = -1;
            }
        }
        now_us = states.next_change_us;
    }
}

static ws_motion motion_at(const bench *b, int64_t now_us)
{
    const double ms = (double)now_us / 1000;
    return (ws_motion){now_us, pose_after(b, travel_mm(b, ms)),
                       .rate = ws_pose_scaled((ws_pose){b->slide, 1, b->curvature},
                                              b->speed_mm_s + b->acceleration_mm_s2 * ms / 1000),
                       .acceleration_mm_s2 = b->acceleration_mm_s2};
}

/* Plans at uneven times, and lets the last plan run out. */
static void drive(bench *b, double length_mm, ws_random *random)
{
    int open[WS_MAX_TOOLS];
    int64_t deadlines_us[WS_MAX_TOOLS] = {0};
    for (int i = 0; i < WS_MAX_TOOLS; i++)
        open[i] = -1;
    for (int64_t now_us = 0; now_us < INT64_MAX;) {
        const double ms = (double)now_us / 1000;
        const ws_motion now = motion_at(b, now_us);
        if (b->late_crop.front_mm > 0 && travel_mm(b, ms) > b->late_crop.rear_mm - b->warning_mm)
            ws_ground_map_flag(b->map, b->start, b->late_crop, WS_CELL_GUARDED);
        for (int i = 0; i < b->machine.tool_count; i++)
            deadlines_us[i] = now_us + (ws_scheduler_crawls(&b->scheduler, i, &now) ? 0 : 200000);
        ws_scheduler_plan(&b->scheduler, &now, deadlines_us);
        for (const ws_tool_plan *plan = b->scheduler.plan.tools;
             plan < b->scheduler.plan.tools + b->machine.tool_count; plan++)
            assert_true(plan->count == 0 || plan->pulses[plan->count - 1].off_us <= deadlines_us[0]);
        const int64_t next_us =
            travel_mm(b, ms) < length_mm ? now_us + 5000 + ws_random_below(random, 45000) : INT64_MAX;
        work_tools(b, now_us, next_us, open);
        now_us = next_us;
    }
}

static double gap_mm(double low, double high, double other_low, double other_high)
{
    return fmax(fmax(other_low - high, low - other_high), 0);
}

static ws_ground_box random_box(ws_random *random, float largest_mm)
{
    const double x = ws_random_uniform(random, -150, 130), y = ws_random_uniform(random, 0, 1200);
    return (ws_ground_box){x, x + ws_random_uniform(random, 4, largest_mm), y,
                           y + ws_random_uniform(random, 4, largest_mm)};
}

static ws_tool_settings random_tool(ws_random *random)
{
    ws_tool_settings tool = ws_tool_typical((ws_tool_kind)ws_random_below(random, 3));
    tool.width_mm = ws_random_uniform(random, 10, 70);
    tool.length_mm *= ws_random_uniform(random, 0.2F, 1.2F);
    tool.margin_mm *= ws_random_uniform(random, 0, 1);
    tool.open_lag_ms *= ws_random_uniform(random, 0, 2);
    tool.close_lag_ms *= ws_random_uniform(random, 0, 2);
    tool.shortest_pulse_ms *= ws_random_uniform(random, 0, 1.5F);
    tool.pwm_hz = 50 * ws_random_below(random, 2);
    tool.l_per_ha = 300;
    return tool;
}

/* The nearest that a stroke comes to the middle of a guarded or unseen cell, taken in short steps. */
static double clearance_mm(const bench *b, const stroke *s)
{
    const ws_tool_settings *tool = &b->machine.tools[s->tool];
    const int steps = b->curvature == 0 ? 1 : (int)((s->to_mm - s->from_mm) / 8) + 1;
    const double step_mm = (s->to_mm - s->from_mm) / steps, half_mm = (step_mm + tool->length_mm) / 2;
    const double reach_mm = fmax(b->machine.margin_mm, tool->margin_mm) + 5;
    const ws_ground_box acted = {tool->x_mm - tool->width_mm / 2, tool->x_mm + tool->width_mm / 2,
                                 tool->y_mm - half_mm, tool->y_mm + half_mm};
    const ws_ground_box around = {acted.left_mm - reach_mm, acted.right_mm + reach_mm,
                                  acted.rear_mm - reach_mm, acted.front_mm + reach_mm};
    double nearest_mm = INFINITY;
    for (int step = 0; step < steps; step++) {
        const ws_pose machine = pose_after(b, s->from_mm + (step + 0.5) * step_mm);
        for (ws_map_walk w = ws_map_walk_over(b->map, machine, around, false); ws_map_walk_next(&w);)
            for (int i = 0; i < w.count; i++)
                if (!w.cells || !w.cells[i].sightings || (w.cells[i].flags & WS_CELL_GUARDED)) {
                    const ws_xy p = ws_map_walk_place(&w, i);
                    nearest_mm = fmin(nearest_mm, hypot(gap_mm(acted.left_mm, acted.right_mm, p.x, p.x),
                                                        gap_mm(acted.rear_mm, acted.front_mm, p.y, p.y)));
                }
    }
    return nearest_mm;
}

/* Half of the machines turn, by a radius of 5 m or more, and slide. One crop plant is seen at the last
 * moment. */
static void disturb(bench *b, uint64_t seed, ws_random *random)
{
    if (seed % 4 >= 2) {
        b->curvature = ws_random_uniform(random, -2e-4F, 2e-4F);
        b->slide = ws_random_uniform(random, -0.08F, 0.08F);
    }
    const ws_tool_settings *tool = &b->machine.tools[0];
    const double lags_ms =
        fmax(tool->open_lag_ms, tool->close_lag_ms) + tool->flight_ms + tool->shortest_pulse_ms;
    b->late_crop = (ws_ground_box){-30, 10, 800, 830};
    b->warning_mm = 1.4 * b->speed_mm_s * (lags_ms + 50) / 1000 + 90;
}

static void no_tool_ever_enters_the_margin_of_known_crop(void **state)
{
    (void)state;
    int strokes = 0, close_calls = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        ws_random random = ws_random_stream(seed, 0);
        const ws_pose start = {ws_random_uniform(&random, -1e5F, 1e5F), 77,
                               ws_random_uniform(&random, -4, 4)};
        bench *b = open_bench(random_tool(&random), 4, start, 1100);
        b->machine.mode = seed % 3 ? WS_MODE_IN_CROP : WS_MODE_DOSE;
        b->machine.margin_mm = ws_random_uniform(&random, 0, 25);
        b->speed_mm_s = ws_random_uniform(&random, 700, 3500);
        b->acceleration_mm_s2 =
            seed % 2 ? ws_random_uniform(&random, -0.25F, 0.6F) * b->speed_mm_s * b->speed_mm_s / 1000 : 0;
        for (int i = 0; i < 40; i++)
            plant_weed(b, random_box(&random, 80), seed % 3 ? 0 : ws_random_uniform(&random, 10, 2000));
        for (int i = 0; i < 7; i++)
            ws_ground_map_flag(b->map, start, random_box(&random, 50), WS_CELL_GUARDED);
        disturb(b, seed, &random);
        drive(b, 1200, &random);
        const ws_tool_settings *tool = &b->machine.tools[0];
        const double margin_mm = fmax(b->machine.margin_mm, tool->margin_mm);
        for (const stroke *s = b->strokes; s < b->strokes + b->stroke_count; s++) {
            const double spare_mm = clearance_mm(b, s) - margin_mm;
            if (spare_mm <= 0)
                fail_msg("seed %d: tool %d is %.1f mm inside the margin", (int)seed, s->tool, -spare_mm);
            if (b->acceleration_mm_s2 == 0 && b->curvature == 0 &&
                s->switched_ms < fmax(tool->shortest_pulse_ms, tool->open_lag_ms) - 0.01)
                fail_msg("seed %d: a pulse of %.2f ms is too short", (int)seed, s->switched_ms);
            close_calls += spare_mm < 4;
        }
        strokes += b->stroke_count;
        close_bench(b);
    }
    assert_true(strokes > 1000 && close_calls > 200); /* or else it would pass by doing nothing */
}

static bench *open_with(ws_tool_kind kind)
{
    return open_bench(ws_tool_typical(kind), 1, (ws_pose){0}, 1500);
}

static void assert_stroke(const stroke *s, double from_mm, double to_mm)
{
    assert_float_equal(s->from_mm, from_mm, 2);
    assert_float_equal(s->to_mm, to_mm, 2);
}

static void pulses_land_on_their_weeds_despite_lag(void **state)
{
    (void)state;
    bench *b = open_with(WS_TOOL_NOZZLE);
    plant_weed(b, (ws_ground_box){-5, 5, 300, 340}, 0);
    plant_weed(b, (ws_ground_box){-5, 5, 600, 620}, 0);
    plant_weed(b, (ws_ground_box){-5, 5, 630, 660}, 0); /* too close for the valve to shut */
    plant_weed(b, (ws_ground_box){20, 40, 800, 840}, 0);
    drive(b, 1000, &(ws_random){1});
    assert_int_equal(b->stroke_count, 2);
    assert_stroke(&b->strokes[0], 300, 340);
    assert_stroke(&b->strokes[1], 600, 660);
    ws_weed_list_report(&b->roster, &(ws_motion){0}, INFINITY, 0);
    assert_int_equal(b->reporter.summary.weeds, 4);
    assert_int_equal(b->reporter.summary.weeds_treated, 3);
    assert_float_equal(b->reporter.summary.litres * 1e6, 0.105 * 200 / 60 * 1e3,
                       10); /* 105 ms at 200 ml/min */
    close_bench(b);
}

static void steam_dwells_and_fallow_knows_no_margin(void **state)
{
    (void)state;
    for (int fallow = 0; fallow < 2; fallow++) {
        bench *b = open_with(WS_TOOL_STEAM);
        b->machine.mode = fallow ? WS_MODE_FALLOW : WS_MODE_IN_CROP;
        plant_weed(b, (ws_ground_box){-5, 5, 490, 510}, 0);
        ws_ground_map_flag(b->map, b->start, (ws_ground_box){-5, 5, 650, 660}, WS_CELL_GUARDED);
        drive(b, 1000, &(ws_random){1});
        assert_int_equal(b->stroke_count, 1);
        assert_stroke(&b->strokes[0], 350, fallow ? 650 : 650 - 40 - 25 - 1);
        close_bench(b);
    }
}

static void a_pulse_may_outlast_a_plan(void **state)
{
    (void)state;
    bench *b = open_with(WS_TOOL_HOE);
    b->machine.tools[0].shortest_pulse_ms = 400;
    plant_weed(b, (ws_ground_box){-5, 5, 490, 510}, 0);
    drive(b, 1000, &(ws_random){1});
    assert_int_equal(b->stroke_count, 1);
    assert_stroke(&b->strokes[0], 300, 700);
    close_bench(b);
}

static void a_speck_gets_the_shortest_pulse(void **state)
{
    (void)state;
    bench *b = open_with(WS_TOOL_NOZZLE);
    ws_ground_map_flag(b->map, b->start, (ws_ground_box){-1, 1, 499, 501}, WS_CELL_SPECK);
    drive(b, 1000, &(ws_random){1});
    assert_int_equal(b->stroke_count, 1);
    assert_stroke(&b->strokes[0], 496, 504);
    close_bench(b);
}

/* At 1 m/s, 200 ml/min over 30 mm is 1,111 litres a hectare. */
static void a_dose_sets_the_duty_or_else_the_length(void **state)
{
    (void)state;
    for (int pwm = 0; pwm < 2; pwm++) {
        bench *b = open_with(WS_TOOL_NOZZLE);
        b->machine.mode = WS_MODE_DOSE;
        b->machine.tools[0].pwm_hz = 20 * pwm;
        b->machine.tank_strength = 0.01;
        plant_weed(b, (ws_ground_box){-15, 15, 400, 520}, 11.111 / 4);
        drive(b, 1000, &(ws_random){1});
        assert_int_equal(b->stroke_count, 1);
        assert_stroke(&b->strokes[0], pwm ? 400 : 445, pwm ? 520 : 475);
        /* Three bursts, each 4 ms longer than the valve is open. */
        assert_float_equal(b->strokes[0].duty, pwm ? (30 + 3 * 4) / 124.0 : 1, 0.01);
        close_bench(b);
    }
}

static void no_duty_is_too_short_to_open_the_valve(void **state)
{
    (void)state;
    bench *b = open_with(WS_TOOL_NOZZLE);
    b->machine.mode = WS_MODE_DOSE;
    b->machine.tools[0].pwm_hz = 20;
    plant_weed(b, (ws_ground_box){-15, 15, 400, 520}, 4);
    drive(b, 1000, &(ws_random){1});
    assert_int_equal(b->stroke_count, 1);
    assert_float_equal(b->strokes[0].duty * b->strokes[0].switched_ms, 12,
                       0.5); /* once, for the opening lag */
    close_bench(b);
}

/* What a valve gives, worked out from the plans alone: the output is switched as the guard does it, and the
 * valve opens and closes after its lags. */
typedef struct valve {
    int64_t start_us, end_us; /* of the period */
    double duty;
    bool driven, pulsing;
    int64_t switched_us;
    double open_ms, passed_mm; /* for which it was open, and over which its pulses passed */
    int bursts;
} valve;

static void work_valve(const bench *b, valve *v, int64_t now_us, int64_t step_us)
{
    const ws_tool_settings *tool = &b->machine.tools[0];
    const ws_tool_states states = ws_plan_at(&b->scheduler.plan, now_us);
    if (!states.on[0] || now_us >= v->end_us) {
        v->duty = states.duty[0];
        v->start_us = now_us;
        v->end_us = now_us + (states.pwm_hz[0] > 0 ? llround(1e6 / states.pwm_hz[0]) : 1);
    }
    const double phase = ((double)(now_us - v->start_us) + 0.5) / (double)(v->end_us - v->start_us);
    const bool driven = fabs(phase - 0.5) < v->duty / 2;
    const double lost_ms = tool->open_lag_ms - tool->close_lag_ms;
    if (v->driven && !driven) {
        const double driven_ms = (double)(now_us - v->switched_us) / 1000;
        v->open_ms += driven_ms > tool->open_lag_ms - 0.3 ? driven_ms - lost_ms : 0;
        v->bursts++;
    }
    const double ms = (double)now_us / 1000;
    if (states.on[0])
        v->passed_mm += travel_mm(b, ms + (double)step_us / 1000) - travel_mm(b, ms);
    else if (v->pulsing)
        v->passed_mm -= travel_mm(b, ms + lost_ms) - travel_mm(b, ms);
    v->switched_us = driven != v->driven ? now_us : v->switched_us;
    v->driven = driven;
    v->pulsing = states.on[0];
}

/* Over weeds from 4 to 150 mm long. Returns the rate on the ground that the pulses passed over. */
static double spray_weeds(bench *b, valve *v)
{
    enum { STEP_US = 100, PLAN_US = 20000 };
    ws_random random = ws_random_stream(7, 0);
    for (double y_mm = 200; y_mm < 3000;) {
        const double length_mm = 4 + 146 * pow(ws_random_uniform(&random, 0, 1), 3);
        plant_weed(b, (ws_ground_box){-5, 5, y_mm, y_mm + length_mm}, 0);
        y_mm += length_mm + ws_random_uniform(&random, 5, 150);
    }
    for (int64_t now_us = 0; travel_mm(b, (double)now_us / 1000) < 3300; now_us += STEP_US) {
        if (now_us % PLAN_US == 0) {
            const ws_motion now = motion_at(b, now_us);
            const int64_t deadline_us =
                now_us + (ws_scheduler_crawls(&b->scheduler, 0, &now) ? 0 : 4 * PLAN_US);
            ws_scheduler_plan(&b->scheduler, &now, &deadline_us);
        }
        work_valve(b, v, now_us, STEP_US);
    }
    const ws_tool_settings *tool = &b->machine.tools[0];
    return v->open_ms * tool->flow_ml_min / 60000 / (1e-7 * tool->width_mm * v->passed_mm);
}

/* Fully open, this nozzle gives 4,000 L/ha at 1 km/h, and 333 at 12. */
static bench *open_at(double kmh, double pwm_hz)
{
    ws_tool_settings nozzle = ws_tool_typical(WS_TOOL_NOZZLE);
    nozzle.pwm_hz = pwm_hz;
    nozzle.l_per_ha = 330;
    nozzle.highest_l_per_ha = 900;
    bench *b = open_bench(nozzle, 1, (ws_pose){0}, 3400);
    b->speed_mm_s = kmh * WS_MM_S_PER_KMH;
    return b;
}

static void with_pwm_the_rate_holds_from_1_to_12_kmh(void **state)
{
    (void)state;
    double least = INFINITY, most = 0;
    for (int pwm_hz = 10; pwm_hz <= 40; pwm_hz *= 2)
        for (int kmh = 1; kmh <= 13; kmh++) {
            bench *b = open_at(ws_min(kmh, 12), pwm_hz);
            b->acceleration_mm_s2 = kmh == 13 ? -1650 : 0; /* from 12 km/h to under 2 */
            valve v = {0};
            const double share = spray_weeds(b, &v) / 330;
            if (!(fabs(share - 1) < 0.15))
                fail_msg("%.0f%% of the rate at %d km/h and %d Hz", 100 * share, kmh, pwm_hz);
            assert_float_equal(b->reporter.summary.litres * 1000 / (v.open_ms * 200 / 60000), 1, 0.15);
            assert_true(b->scheduler.starved_us < 0);
            least = fmin(least, share);
            most = fmax(most, share);
            close_bench(b);
        }
    print_message("from %.1f%% to %.1f%% of the rate\n", 100 * least, 100 * most);
}

static void without_pwm_the_rate_never_passes_its_ceiling(void **state)
{
    (void)state;
    for (int kmh = 1; kmh <= 15; kmh++) {
        bench *b = open_at(kmh, 0);
        valve v = {0};
        const double l_per_ha = spray_weeds(b, &v);
        assert_true(kmh < 5 ? v.bursts == 0 : v.bursts > 10 && l_per_ha < 900);
        assert_int_equal(b->scheduler.starved_us >= 0, kmh == 15); /* under 85% of the rate */
        close_bench(b);
    }
    bench *b = open_at(8, 0);
    b->acceleration_mm_s2 = -1500;
    plant_weed(b, (ws_ground_box){-5, 5, 100, 1600}, 0);
    drive(b, 1600, &(ws_random){1});
    assert_int_equal(b->stroke_count, 1);
    const double last_mm_s = sqrt(b->speed_mm_s * b->speed_mm_s - 2 * 1500 * b->strokes[0].to_mm);
    assert_in_range(ws_nozzle_l_per_ha(&b->machine.tools[0], last_mm_s), 750, 900);
    close_bench(b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_tool_ever_enters_the_margin_of_known_crop),
                                       cmocka_unit_test(pulses_land_on_their_weeds_despite_lag),
                                       cmocka_unit_test(steam_dwells_and_fallow_knows_no_margin),
                                       cmocka_unit_test(a_pulse_may_outlast_a_plan),
                                       cmocka_unit_test(a_speck_gets_the_shortest_pulse),
                                       cmocka_unit_test(a_dose_sets_the_duty_or_else_the_length),
                                       cmocka_unit_test(with_pwm_the_rate_holds_from_1_to_12_kmh),
                                       cmocka_unit_test(without_pwm_the_rate_never_passes_its_ceiling),
                                       cmocka_unit_test(no_duty_is_too_short_to_open_the_valve)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
