#include "control/schedule/scheduler.h"

#include <string.h>

#include "base/num.h"

static const double slowest_mm_s = 20;
/* What a pulse may land early or late by. It is added at both ends of a weed, as far as the tool's own length
 * does not cover it. */
static const double aim_mm = 3, aim_s = 0.002;

void ws_scheduler_init(ws_scheduler *s, const ws_machine *machine, ws_weed_list *weed_list)
{
    memset(s, 0, sizeof *s);
    s->machine = machine;
    s->weed_list = weed_list;
    s->plan.tool_count = machine->tool_count;
    s->starved_us = INT64_MIN / 2;
    for (int i = 0; i < machine->tool_count; i++)
        s->courses[i].ended_us = INT64_MIN / 2;
}

/* From switching a tool off until it stops acting on the ground. */
static double trail_s(const ws_tool_settings *tool)
{
    return (tool->close_lag_ms + tool->flight_ms) / 1000;
}

static double landing_mm(const ws_track *track, int64_t time_us, double lag_s)
{
    return track->speed_mm_s * ((double)(time_us - track->time_us) * 1e-6 + lag_s);
}

static int64_t switching_us(const ws_track *track, double place_mm, double lag_s)
{
    return track->time_us + llround(1e6 * (place_mm / track->speed_mm_s - lag_s));
}

static void count_flow(ws_tool_course *course, int64_t until_us)
{
    if (until_us <= course->counted_us)
        return;
    course->flowed_us += course->purposes[0].share * (double)(until_us - course->counted_us);
    course->counted_us = until_us;
}

static void end_pulse(ws_scheduler *s, int index, const ws_motion *now)
{
    const ws_tool_settings *tool = &s->machine->tools[index];
    ws_tool_course *course = &s->courses[index];
    ws_tool_plan *plan = &s->plan.tools[index];
    const ws_pulse pulse = plan->pulses[0];
    const double serves_mm = course->purposes[0].serves_mm;
    count_flow(course, pulse.off_us);
    const double share = course->flowed_us / (double)(course->counted_us - pulse.on_us);
    plan->count--;
    memmove(plan->pulses, plan->pulses + 1, (size_t)plan->count * sizeof pulse);
    memmove(course->purposes, course->purposes + 1, (size_t)plan->count * sizeof *course->purposes);
    course->running = false;
    course->ended_us = pulse.off_us;

    const ws_pose track = course->track.pose;
    const double to_mm = landing_mm(&course->track, pulse.off_us, trail_s(tool));
    const double from_mm = fmin(ws_pose_undo(track, course->start).y, to_mm);
    const double beyond_mm = tool->length_mm / 2;
    ws_ground_map_flag(s->weed_list->map, track,
                       (ws_ground_box){-tool->width_mm / 2, tool->width_mm / 2, from_mm - beyond_mm,
                                       to_mm + beyond_mm + serves_mm},
                       WS_CELL_TREATED);

    const double open_ms =
        (double)(pulse.off_us - pulse.on_us) / 1000 + tool->close_lag_ms - tool->open_lag_ms;
    const ws_xy end = ws_pose_apply(track, (ws_xy){0, to_mm});
    const ws_event event = {.kind = WS_EVENT_PULSE,
                            .ground_mm = {(course->start.x + end.x) / 2, (course->start.y + end.y) / 2},
                            .width_mm = tool->width_mm,
                            .length_mm = to_mm - from_mm + tool->length_mm,
                            .pulse = {index, pulse.on_us, pulse.off_us, share,
                                      tool->flow_ml_min * share * fmax(open_ms, 0) / 60000}};
    ws_reporter *reporter = s->weed_list->reporter;
    reporter->summary.pulses++;
    reporter->summary.litres += event.pulse.ml / 1000;
    reporter->summary.treated_m2 += event.width_mm * event.length_mm * 1e-6;
    ws_report_event(reporter, now, event);
}

void ws_scheduler_settle(ws_scheduler *s, const ws_motion *now)
{
    for (int i = 0; i < s->plan.tool_count; i++) {
        const ws_tool_plan *plan = &s->plan.tools[i];
        ws_tool_course *course = &s->courses[i];
        while (plan->count > 0 && plan->pulses[0].on_us <= now->time_us) {
            if (!course->running) {
                const double lead_s = ws_tool_lead_s(&s->machine->tools[i]);
                course->start =
                    ws_pose_apply(course->track.pose,
                                  (ws_xy){0, landing_mm(&course->track, plan->pulses[0].on_us, lead_s)});
                course->running = true;
                /* The first period is not changed by later plans. */
                const double hz = plan->pulses[0].pwm_hz;
                course->flowed_us = 0;
                course->counted_us = plan->pulses[0].on_us;
                count_flow(course, course->counted_us + (hz > 0 ? llround(1e6 / hz) : 1));
            }
            if (plan->pulses[0].off_us > now->time_us)
                break;
            end_pulse(s, i, now);
        }
    }
}

/* In a turn, and in a sideways slide, a tool does not go the way that it faces. */
static ws_track track_of(const ws_tool_settings *tool, const ws_motion *now)
{
    const double ahead =
        ws_path_at(now->rate, tool->x_mm) + now->acceleration_mm_s2 * ws_tool_lead_s(tool) / 2;
    const double aside = now->rate.x_mm - now->rate.turn_rad * tool->y_mm;
    const double drift_rad = ws_limit(atan2(-aside, fmax(ahead, 100)), -0.4, 0.4);
    return (ws_track){ws_pose_then(now->pose, (ws_pose){tool->x_mm, tool->y_mm, drift_rad}), now->time_us,
                      ahead / cos(drift_rad)};
}

bool ws_scheduler_crawls(ws_scheduler *s, int index, const ws_motion *now)
{
    const ws_tool_settings *tool = &s->machine->tools[index];
    ws_tool_course *course = &s->courses[index];
    /* Under braking, what leaves the nozzle until the next plan lands at a lower speed. */
    const double speed_mm_s =
        ws_path_at(now->rate, tool->x_mm) + fmin(now->acceleration_mm_s2, 0) * (trail_s(tool) + 0.05);
    const double lowest_mm_s = ws_nozzle_lowest_mm_s(tool);
    course->crawling = lowest_mm_s > 0 && speed_mm_s < (course->crawling ? 1.05 : 1) * lowest_mm_s;
    return course->crawling;
}

typedef struct span {
    double from_mm, to_mm;
    double l_per_ha;  /* of liquid; 0 for the full flow */
    double serves_mm; /* the end of the weed, where the pulse is shorter on purpose */
} span;

/* One tool's plan in the making, as stretches of its lane. */
typedef struct draft {
    const ws_tool_settings *tool;
    double speed_mm_s, tank_strength;
    double shortest_mm; /* that a pulse can land on */
    double earliest_mm; /* where the next pulse can begin to land */
    span spans[WS_PLAN_PULSES];
    int count;
} draft;

/* The share of its full flow that would give the rate, which may be more than it has. */
static double flow_share(const draft *d, double l_per_ha)
{
    return l_per_ha > 0 && d->tool->flow_ml_min > 0 ? l_per_ha / ws_nozzle_l_per_ha(d->tool, d->speed_mm_s)
                                                    : 1;
}

/* A pulse with PWM spans the ground that one shortest burst is enough for, so that weeds within it share that
 * burst. It grows alike at both ends, as the burst lies in its middle. */
static void widen_for_a_burst(const draft *d, span *part, ws_stretch room)
{
    const double pitch_mm = fmin(d->shortest_mm / flow_share(d, part->l_per_ha), WS_LONGEST_PITCH_MM);
    const double spare_mm = fmin(part->from_mm - room.from_mm, room.to_mm - part->to_mm);
    const double growth_mm = fmax(fmin((pitch_mm - (part->to_mm - part->from_mm)) / 2, spare_mm), 0);
    part->from_mm -= growth_mm;
    part->to_mm += growth_mm;
}

/* The stretch that a weed calls for, cut to `room`. Where that leaves too little for a pulse, it slides. */
static span fit_pulse(const draft *d, ws_stretch weed, ws_stretch room)
{
    const ws_tool_settings *tool = d->tool;
    const bool dosed = weed.l_per_ha > 0;
    const double l_per_ha = dosed ? weed.l_per_ha / d->tank_strength : tool->l_per_ha;
    const double share = dosed && tool->pwm_hz == 0 ? fmin(flow_share(d, l_per_ha), 1) : 1;
    const double pad_mm = dosed ? 0 : fmax(aim_mm + aim_s * d->speed_mm_s - tool->length_mm / 2, 0);
    const double half_mm =
        fmax(share * (weed.to_mm - weed.from_mm) / 2 + pad_mm, d->speed_mm_s * tool->dwell_ms / 2000);
    const double middle_mm = (weed.from_mm + weed.to_mm) / 2;
    const double from_mm = ws_limit(middle_mm - half_mm, room.from_mm, room.to_mm);
    const double to_mm = ws_limit(middle_mm + half_mm, room.from_mm, room.to_mm);
    const double length_mm = fmax(to_mm - from_mm, d->shortest_mm);
    const double start_mm = ws_limit((from_mm + to_mm - length_mm) / 2, room.from_mm, room.to_mm - length_mm);
    span part = {start_mm, start_mm + length_mm, l_per_ha, share < 1 ? weed.to_mm : -INFINITY};
    if (tool->pwm_hz > 0)
        widen_for_a_burst(d, &part, room);
    return part;
}

/* Plans the weeds in one stretch that is clear of the crop. Spans from `first` on lie in it, and can be
 * joined: a valve that has no time to close between two weeds stays open. */
static void fill_room(draft *d, const ws_lane *lane, ws_stretch room, int first)
{
    const ws_tool_settings *tool = d->tool;
    const double pause_mm = d->speed_mm_s * fmax(tool->shortest_pulse_ms, tool->open_lag_ms) / 1000;
    if (room.to_mm - room.from_mm < d->shortest_mm)
        return;
    for (const ws_stretch *weed = lane->weeds; weed < lane->weeds + lane->weed_count; weed++) {
        if (weed->to_mm + tool->length_mm / 2 <= room.from_mm ||
            weed->from_mm - tool->length_mm / 2 >= room.to_mm)
            continue;
        const span next = fit_pulse(d, *weed, room);
        span *last = &d->spans[ws_max(d->count - 1, 0)];
        if (d->count > first && next.from_mm <= last->to_mm + pause_mm)
            *last = (span){last->from_mm, fmax(last->to_mm, next.to_mm), fmax(last->l_per_ha, next.l_per_ha),
                           next.serves_mm};
        else if (d->count < WS_PLAN_PULSES)
            d->spans[d->count++] = next;
    }
}

static ws_stretch room_before(const ws_lane *lane, int bar)
{
    return (ws_stretch){bar > 0 ? fmax(lane->barred[bar - 1].to_mm, lane->from_mm) : lane->from_mm,
                        bar < lane->barred_count ? fmin(lane->barred[bar].from_mm, lane->to_mm) : lane->to_mm,
                        0};
}

/* A running pulse is the first span. It goes on in the room that it is about to land in, or else stops now.
 */
static void draft_pulses(draft *d, const ws_lane *lane, const ws_tool_course *course)
{
    const ws_tool_settings *tool = d->tool;
    const double start_mm = ws_pose_undo(course->track.pose, course->start).y;
    const double stop_mm = d->speed_mm_s * trail_s(tool);
    const double landing = fmax(stop_mm, start_mm);
    if (course->running) {
        d->spans[0] = (span){start_mm, stop_mm, course->purposes[0].l_per_ha, -INFINITY};
        d->count = 1;
    }
    for (int bar = 0; bar <= lane->barred_count; bar++) {
        ws_stretch room = room_before(lane, bar);
        const bool goes_on = course->running && room.from_mm <= landing + aim_mm / 2 && room.to_mm >= landing;
        if (goes_on)
            d->spans[0].to_mm = ws_limit(start_mm + d->shortest_mm, stop_mm, room.to_mm);
        else if (d->count > 0)
            d->earliest_mm = d->spans[d->count - 1].to_mm + d->speed_mm_s * tool->open_lag_ms / 1000;
        if (!goes_on)
            room.from_mm = fmax(room.from_mm, d->earliest_mm);
        fill_room(d, lane, room, goes_on ? 0 : d->count);
    }
}

/* The margin grows with what the plan cannot know: gaps in the odometry, braking, the curve of a turn, and
 * the corners of a tool that slides sideways. */
static double margin_of(const ws_machine *machine, const ws_tool_settings *tool, const ws_motion *now,
                        const ws_track *track)
{
    const double ahead_s = fmax(ws_tool_lead_s(tool), trail_s(tool)) + 0.05;
    const double bending = fabs(now->acceleration_mm_s2) + fabs(now->rate.turn_rad) * track->speed_mm_s;
    const double drift_rad = fabs(track->pose.turn_rad - now->pose.turn_rad);
    return fmax(machine->margin_mm, tool->margin_mm) + now->doubt_mm + bending * ahead_s * ahead_s / 2 +
           drift_rad * fmax(tool->width_mm, tool->length_mm) / 2;
}

/* Without PWM a pulse is fully on. One that has begun follows the speed from its next period. */
static ws_modulation modulate(const draft *d, const span *part, const ws_pulse *running)
{
    if (d->tool->pwm_hz == 0)
        return (ws_modulation){1, 1, 0};
    const double share = flow_share(d, part->l_per_ha);
    return running ? ws_modulation_go_on(d->tool, share, running->pwm_hz)
                   : ws_modulation_fit(d->tool, share, (part->to_mm - part->from_mm) / d->speed_mm_s);
}

static void plan_tool(ws_scheduler *s, int index, const ws_motion *now, int64_t deadline_us)
{
    const ws_tool_settings *tool = &s->machine->tools[index];
    ws_tool_course *course = &s->courses[index];
    ws_tool_plan *plan = &s->plan.tools[index];
    const ws_track *track = &course->track;
    const double speed = track->speed_mm_s, lead_s = ws_tool_lead_s(tool);
    /* The lane starts behind the tool, so that a weed keeps its length and middle while it is being treated.
     * It goes on beyond the deadline, or else a long pulse would never find room. Later plans finish such a
     * one. */
    const double beyond_s =
        trail_s(tool) + (fmax(tool->shortest_pulse_ms, tool->open_lag_ms) + tool->dwell_ms / 2) / 1000;
    const double back_mm = (s->machine->detector[0] || s->machine->mode == WS_MODE_DOSE ? 250 : 40) +
                           (tool->pwm_hz > 0 ? WS_LONGEST_PITCH_MM / 2.0 : 0) + speed * tool->dwell_ms / 2000;
    const ws_lane_request request = {track->pose,
                                     -back_mm,
                                     landing_mm(track, deadline_us, beyond_s),
                                     tool->width_mm,
                                     tool->length_mm,
                                     s->machine->mode != WS_MODE_FALLOW,
                                     margin_of(s->machine, tool, now, track),
                                     s->doubts[index]};
    ws_lane_scan(&s->lane, &request, s->weed_list);
    const int64_t closed_us = course->ended_us + llround(1000 * tool->close_lag_ms);
    draft d = {.tool = tool,
               .speed_mm_s = speed,
               .tank_strength = s->machine->tank_strength,
               .shortest_mm = speed * ws_tool_shortest_s(tool),
               .earliest_mm = landing_mm(track, closed_us > now->time_us ? closed_us : now->time_us, lead_s)};
    draft_pulses(&d, &s->lane, course);
    if (course->running)
        count_flow(course, now->time_us);
    plan->count = 0;
    for (int i = 0; i < d.count; i++) {
        const bool running = i == 0 && course->running;
        const int64_t on_us =
            running ? plan->pulses[0].on_us : switching_us(track, d.spans[i].from_mm, lead_s);
        const int64_t off_us = switching_us(track, d.spans[i].to_mm, trail_s(tool));
        if (on_us >= deadline_us)
            return;
        const span *part = &d.spans[i];
        const ws_modulation pwm = modulate(&d, part, running ? plan->pulses : NULL);
        plan->pulses[plan->count++] = (ws_pulse){on_us, off_us < deadline_us ? off_us : deadline_us,
                                                 (float)pwm.duty, (float)pwm.pwm_hz};
        course->purposes[i] = (ws_pulse_purpose){
            part->l_per_ha, pwm.share, off_us < deadline_us ? fmax(part->serves_mm - part->to_mm, 0) : 0};
        if (!tool->rate_is_assumed && WS_LEAST_RATE_SHARE * flow_share(&d, part->l_per_ha) > 1)
            s->starved_us = now->time_us;
    }
}

void ws_scheduler_plan(ws_scheduler *s, const ws_motion *now, const int64_t *deadlines_us)
{
    ws_scheduler_settle(s, now);
    for (int i = 0; i < s->plan.tool_count; i++) {
        const ws_track track = track_of(&s->machine->tools[i], now);
        if (deadlines_us[i] > now->time_us && track.speed_mm_s >= slowest_mm_s) {
            s->courses[i].track = track;
            plan_tool(s, i, now, deadlines_us[i]);
            continue;
        }
        s->plan.tools[i].count = s->courses[i].running;
        s->plan.tools[i].pulses[0].off_us = now->time_us;
        s->courses[i].purposes[0].serves_mm = 0;
        if (s->courses[i].running)
            end_pulse(s, i, now);
    }
}
