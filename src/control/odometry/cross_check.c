#include "control/odometry/cross_check.h"

#include <math.h>
#include <string.h>

#include <weedsight/control.h>

#include "base/num.h"
#include "control/odometry/delay_fit.h"

enum { BLOCK_MM = 200, SAMPLE_SPACING_US = 25000 };
/* In blocks. */
enum { RATIO_FEWEST = 4, STEADINESS_FEWEST = 20, RATIO_MOST = 64, LATENCY_FEWEST = 48, LATENCY_EVERY = 4 };

/* Standard errors in a doubt. They are many, because the error is itself estimated from few numbers. */
static const double errors_in_doubt = 4;
static const double least_error_s = 0.0004, straight_rad = 0.3;

void ws_cross_check_start(ws_cross_check *check, double slowest_mm_s)
{
    *check = (ws_cross_check){{0, INFINITY}, {1, INFINITY}, NAN, .slowest_mm_s = slowest_mm_s};
}

static void measure_ratio(ws_cross_check *c)
{
    const int count = ws_min(c->block_count, RATIO_MOST);
    if (count < RATIO_FEWEST)
        return;
    /* While the speed changes, any latency that is not known looks like another ratio. */
    const ws_measured latency_s = c->latency_s.doubt < 0.05 ? c->latency_s : (ws_measured){0, 0.1};
    const ws_travel_block *blocks = c->blocks + c->block_count - count;
    double leads_mm[RATIO_MOST], speeds[RATIO_MOST];
    for (int i = 0; i < count; i++) {
        leads_mm[i] = blocks[i].lead_mm - latency_s.value * blocks[i].speed_mm_s;
        speeds[i] = blocks[i].speed_mm_s;
    }
    const double slope = ws_detrend(leads_mm, NULL, count), speeding = ws_detrend(speeds, NULL, count);
    double squares = 0, step_squares = 0;
    for (int i = 1; i < count; i++) {
        squares += leads_mm[i] * leads_mm[i] / count;
        step_squares += (leads_mm[i] - leads_mm[i - 1]) * (leads_mm[i] - leads_mm[i - 1]) / count;
    }
    const double doubt = (latency_s.doubt * fabs(speeding) + 3.5 * sqrt(squares) / count) / BLOCK_MM;
    if (count >= STEADINESS_FEWEST)
        c->unsteadiness = sqrt(step_squares) / BLOCK_MM;
    if (count >= STEADINESS_FEWEST || isnan(c->unsteadiness))
        c->ratio = (ws_measured){1 + slope / BLOCK_MM, doubt};
}

/* With `keep`, the run's result counts from now on, and otherwise until the next. */
static void measure_latency(ws_cross_check *c, bool keep)
{
    if (c->block_count < LATENCY_FEWEST || !(c->ratio.value > 0.5))
        return;
    double leads_mm[WS_CROSS_BLOCKS], speeds[WS_CROSS_BLOCKS];
    for (int i = 0; i < c->block_count; i++) {
        leads_mm[i] = c->blocks[i].lead_mm / c->ratio.value;
        /* The lead is made over the latency, so the speed that counts is that of half a latency later. */
        const int before = ws_max(i - 1, 0), after = ws_min(i + 1, c->block_count - 1);
        const double gain_per_s =
            (c->blocks[after].speed_mm_s - c->blocks[before].speed_mm_s) / ((after - before) * BLOCK_MM);
        speeds[i] = c->blocks[i].speed_mm_s * (1 + gain_per_s * c->latency_s.value / 2);
    }
    const ws_delay fit = ws_delay_fit(leads_mm, speeds, c->block_count, BLOCK_MM);
    if (!(fabs(fit.seconds) < WS_STALE_US * 1e-6 && fit.error_s < 0.05))
        return;
    /* Runs overlap by half, and old ones give way to new, so that a change is followed. */
    const double own = 1 / (fit.error_s * fit.error_s + least_error_s * least_error_s);
    const double weight = 0.75 * c->weight + own, weighted_s = 0.75 * c->weighted_s + own * fit.seconds;
    const ws_measured joined = {weighted_s / weight, errors_in_doubt / sqrt(weight)};
    if (keep) {
        c->weight = weight;
        c->weighted_s = weighted_s;
    }
    if (joined.doubt <= c->latency_s.doubt || fabs(joined.value - c->latency_s.value) > c->latency_s.doubt)
        c->latency_s = joined;
}

static void end_run(ws_cross_check *c)
{
    measure_latency(c, true);
    c->running = false;
    c->block_count = 0;
}

static void end_block(ws_cross_check *c)
{
    const ws_travel_block block = {c->sum.lead_mm / BLOCK_MM, c->sum.speed_mm_s / BLOCK_MM};
    c->sum = (ws_travel_block){0};
    c->summed_mm = 0;
    c->blocks[c->block_count++] = block;
    measure_ratio(c);
    if (c->block_count == WS_CROSS_BLOCKS) {
        measure_latency(c, true);
        c->block_count /= 2;
        memcpy(c->blocks, c->blocks + c->block_count, (size_t)c->block_count * sizeof block);
        c->first_turn_rad = c->last.turn_rad;
    } else if (c->block_count % LATENCY_EVERY == 0 && c->weight == 0) {
        measure_latency(c, false);
    }
}

/* In a turn, a camera and a wheel or an antenna go different ways. */
static bool goes_on(const ws_cross_check *c, ws_travel_sample sample)
{
    const int64_t elapsed_us = sample.stamp_us - c->last.stamp_us;
    return elapsed_us < WS_STALE_US && fabs(sample.turn_rad - c->first_turn_rad) < straight_rad &&
           sample.seen_mm - c->last.seen_mm > c->slowest_mm_s * 1e-6 * (double)elapsed_us;
}

static void add_sample(ws_cross_check *c, ws_travel_sample sample, double lead_mm)
{
    if (c->running && !goes_on(c, sample))
        end_run(c);
    if (!c->running) {
        c->sum = (ws_travel_block){0};
        c->summed_mm = 0;
        c->first_turn_rad = sample.turn_rad;
    }
    const double step_mm = c->running ? sample.seen_mm - c->last.seen_mm : 0;
    for (double done_mm = 0; step_mm - done_mm > 1e-6;) {
        const double part_mm = fmin(step_mm - done_mm, BLOCK_MM - c->summed_mm);
        const double share = (done_mm + part_mm / 2) / step_mm;
        c->sum.lead_mm += part_mm * (c->last_lead_mm + share * (lead_mm - c->last_lead_mm));
        c->sum.speed_mm_s += part_mm * step_mm * 1e6 / (double)(sample.stamp_us - c->last.stamp_us);
        c->summed_mm += part_mm;
        done_mm += part_mm;
        if (c->summed_mm > BLOCK_MM - 1e-6)
            end_block(c);
    }
    c->running = true;
    c->last = sample;
    c->last_lead_mm = lead_mm;
}

void ws_cross_check_see(ws_cross_check *c, ws_travel_sample sample, const ws_wheel *wheel)
{
    if (c->waiting_count == WS_CROSS_WAITING)
        ws_cross_check_break(c);
    const ws_travel_sample *before = c->waiting_count > 0 ? &c->waiting[c->waiting_count - 1] : &c->last;
    if ((!c->running && c->waiting_count == 0) || sample.stamp_us - before->stamp_us >= SAMPLE_SPACING_US)
        c->waiting[c->waiting_count++] = sample;
    int taken = 0;
    for (; taken < c->waiting_count && c->waiting[taken].stamp_us <= ws_wheel_read_us(wheel); taken++) {
        const double rolled_mm = ws_wheel_rolled_mm(wheel, c->waiting[taken].stamp_us);
        if (isnan(rolled_mm))
            end_run(c);
        else
            add_sample(c, c->waiting[taken], rolled_mm - c->waiting[taken].seen_mm);
    }
    c->waiting_count -= taken;
    memmove(c->waiting, c->waiting + taken, (size_t)c->waiting_count * sizeof sample);
}

void ws_cross_check_break(ws_cross_check *check)
{
    end_run(check);
    check->waiting_count = 0;
}
