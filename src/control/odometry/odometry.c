#include "control/odometry/odometry.h"

#include <string.h>

#include "base/num.h"

/* A wheel's pulses are coarse, so for moments shorter than COAST_US the last speed is the better guide. */
enum { COAST_US = 120000, PAST_SPACING_US = 15000, SWAY_SPAN_US = 25000, SPEED_SPAN_US = 150000 };

static const double coasting_doubt = 0.1; /* of the distance */
/* Standard deviations of x, y and turn: of one camera's measurement, and of a second's unforeseen motion. */
static const double measuring_noise[3] = {0.25, 0.25, 6e-4}, motion_noise[3] = {12, 12, 0.024};

void ws_odometry_start(ws_odometry *odometry, double reach_mm, bool by_poses)
{
    *odometry = (ws_odometry){.reach_mm = reach_mm, .by_poses = by_poses, .seen_us = INT64_MIN / 2};
}

int64_t ws_odometry_known_us(const ws_odometry *o)
{
    const int64_t wheel_us = ws_wheel_read_us(&o->wheel);
    return wheel_us > o->seen_us && ws_wheel_knows(&o->wheel, wheel_us) ? wheel_us : o->seen_us;
}

static void take_step(ws_motion *m, ws_pose step)
{
    m->pose = ws_pose_then(m->pose, step);
    m->path = (ws_pose){m->path.x_mm + step.x_mm, m->path.y_mm + step.y_mm, m->path.turn_rad + step.turn_rad};
}

static bool goes_by_wheel(const ws_odometry *o, int64_t time_us)
{
    return o->started && time_us - o->seen_us > COAST_US && ws_wheel_knows(&o->wheel, time_us);
}

static ws_pose blend(ws_pose from, ws_pose to, double share)
{
    return (ws_pose){from.x_mm + share * (to.x_mm - from.x_mm), from.y_mm + share * (to.y_mm - from.y_mm),
                     from.turn_rad + share * (to.turn_rad - from.turn_rad)};
}

/* Between the two poses around a time that is before the last. */
static ws_motion among_poses(const ws_odometry *o, int64_t time_us)
{
    int early = 1;
    while (early + 1 < o->past_count && o->past[early].time_us > time_us)
        early++;
    const double share = (double)(time_us - o->past[early].time_us) /
                         (double)(o->past[early - 1].time_us - o->past[early].time_us);
    ws_motion m = o->last;
    m.time_us = time_us;
    m.pose = blend(o->past[early].pose, o->past[early - 1].pose, share);
    m.path = blend(o->past[early].path, o->past[early - 1].path, share);
    return m;
}

ws_motion ws_odometry_at(const ws_odometry *o, int64_t time_us)
{
    if (o->by_poses && o->past_count >= 2 && time_us < o->last.time_us)
        return among_poses(o, time_us);
    ws_motion m = o->last;
    const double seconds = ws_limit((double)(time_us - m.time_us), -WS_STALE_US, WS_STALE_US) * 1e-6;
    ws_pose step = ws_pose_scaled(m.rate, seconds);
    if (goes_by_wheel(o, time_us)) {
        /* The wheel says nothing of sway. The curve that the machine was on fades out over a metre. */
        const double curvature = fabs(m.rate.y_mm) > 100 ? m.rate.turn_rad / m.rate.y_mm : 0;
        const double distance_mm = ws_wheel_distance_mm(&o->wheel, m.time_us, time_us);
        const double speed =
            ws_wheel_distance_mm(&o->wheel, time_us - 2 * COAST_US, time_us) / (2e-6 * COAST_US);
        step = (ws_pose){0, distance_mm, curvature * distance_mm};
        m.rate = (ws_pose){0, speed, curvature * speed * exp(-fabs(distance_mm) / 1000)};
        m.acceleration_mm_s2 = 0;
    } else {
        step.y_mm += m.acceleration_mm_s2 * seconds * seconds / 2;
        m.rate.y_mm += m.acceleration_mm_s2 * seconds;
    }
    step.x_mm -= step.y_mm * step.turn_rad / 2; /* along an arc */
    take_step(&m, step);
    m.time_us = time_us;
    m.doubt_mm = o->old_doubt_mm + o->gap_doubt_mm;
    return m;
}

static void advance(ws_odometry *o, int64_t time_us)
{
    if (o->started && time_us <= o->last.time_us)
        return;
    const double seconds = o->started ? fmin((double)(time_us - o->last.time_us) * 1e-6, 1) : 0;
    for (int i = 0; i < 3; i++)
        o->covariance[i][i] = fmin(o->covariance[i][i] + motion_noise[i] * motion_noise[i] * seconds,
                                   motion_noise[i] * motion_noise[i]);
    o->last = ws_odometry_at(o, time_us);
    o->started = true;
    if (o->last.path.y_mm > o->doubt_ends_mm)
        o->old_doubt_mm = 0;
}

/* A Kalman update of the pose. It weighs the cameras' own turns against what their steps say together, which
 * on a wide machine is far more exact. Returns the correction. */
static ws_pose weigh_in(ws_odometry *o, ws_xy foot, ws_pose surprise)
{
    const double rows[3][3] = {{1, 0, -foot.y}, {0, 1, foot.x}, {0, 0, 1}};
    const double measured[3] = {surprise.x_mm, surprise.y_mm, surprise.turn_rad};
    double correction[3] = {0};
    for (int m = 0; m < 3; m++) {
        double with_measured[3] = {0}, variance = measuring_noise[m] * measuring_noise[m], left = measured[m];
        for (int i = 0; i < 3; i++) {
            for (int j = 0; j < 3; j++)
                with_measured[i] += o->covariance[i][j] * rows[m][j];
            variance += rows[m][i] * with_measured[i];
            left -= rows[m][i] * correction[i];
        }
        for (int i = 0; i < 3; i++) {
            correction[i] += with_measured[i] / variance * left;
            for (int j = 0; j < 3; j++)
                o->covariance[i][j] -= with_measured[i] * with_measured[j] / variance;
        }
    }
    return (ws_pose){correction[0], correction[1], correction[2]};
}

/* The first entry after `from` that is `span_us` older, or else the oldest. */
static int entry_before(const ws_odometry *o, int from, int64_t span_us)
{
    int at = from;
    while (at + 1 < o->past_count && o->past[from].time_us - o->past[at].time_us < span_us)
        at++;
    return at;
}

static double seconds_between(const ws_odometry *o, int late, int early)
{
    return (double)(o->past[late].time_us - o->past[early].time_us) * 1e-6;
}

static ws_pose rate_between(const ws_odometry *o, int late, int early)
{
    const ws_pose to = o->past[late].path, from = o->past[early].path;
    return ws_pose_scaled((ws_pose){to.x_mm - from.x_mm, to.y_mm - from.y_mm, to.turn_rad - from.turn_rad},
                          1 / seconds_between(o, late, early));
}

static void remember_last(ws_odometry *o)
{
    o->past[0].time_us = o->last.time_us;
    o->past[0].pose = o->last.pose;
    o->past[0].path = o->last.path;
}

/* Sway changes quickly, and is taken from the last frames. Speed changes slowly and suffers from jitter in
 * the stamps, so it is taken over a longer span, and brought up to date by how it differs from the span
 * before. */
static void measure_rate(ws_odometry *o)
{
    if (o->past_count < 2 || o->past[0].time_us - o->past[1].time_us >= PAST_SPACING_US) {
        o->past_count = ws_min(o->past_count + 1, WS_PAST_POSES);
        memmove(o->past + 1, o->past, (size_t)(o->past_count - 1) * sizeof *o->past);
    }
    remember_last(o);
    const int middle = entry_before(o, 0, SPEED_SPAN_US), early = entry_before(o, middle, SPEED_SPAN_US);
    const double late_s = seconds_between(o, 0, middle), early_s = seconds_between(o, middle, early);
    if (late_s < PAST_SPACING_US * 1e-6)
        return;
    const double speed = rate_between(o, 0, middle).y_mm;
    const double before = early_s >= SPEED_SPAN_US * 1e-6 ? rate_between(o, middle, early).y_mm : speed;
    o->last.acceleration_mm_s2 = 2 * (speed - before) / (late_s + early_s);
    o->last.rate = rate_between(o, 0, entry_before(o, 0, SWAY_SPAN_US));
    o->last.rate.y_mm = speed + o->last.acceleration_mm_s2 * late_s / 2;
    if (fabs(o->last.rate.y_mm) > 20)
        o->reversing = o->last.rate.y_mm < 0;
}

/* A camera whose key is from before a gap has measured across it. Otherwise the gap's doubt stays. */
static void close_gap(ws_odometry *o, int64_t key_us)
{
    if (key_us > o->seen_us) {
        o->old_doubt_mm += o->gap_doubt_mm;
        o->doubt_ends_mm = o->last.path.y_mm + o->reach_mm;
        o->past_count = 1;
        remember_last(o);
    }
    o->gap_doubt_mm = 0;
}

/* Whether a point can be `surprise_mm` from where it was expected: by a jolt, and then 1 g. */
static bool is_possible(const ws_odometry *o, int64_t time_us, double surprise_mm)
{
    const double unseen_s = fabs((double)(time_us - o->seen_us)) * 1e-6;
    return o->past_count <= 2 ||
           surprise_mm <= 15 + 0.005 * fabs(o->last.rate.y_mm) + 10000 * unseen_s * unseen_s;
}

bool ws_odometry_see(ws_odometry *o, int64_t time_us, int64_t key_us, ws_xy foot, ws_pose pose)
{
    const ws_pose expected = ws_pose_then(ws_odometry_at(o, time_us).pose, (ws_pose){foot.x, foot.y, 0});
    const ws_pose surprise = ws_pose_between(expected, pose);
    /* This catches a camera that repeats one picture while the others move on. */
    if (!is_possible(o, time_us, hypot(surprise.x_mm, surprise.y_mm)))
        return false;
    close_gap(o, key_us);
    advance(o, time_us);
    take_step(&o->last, weigh_in(o, foot, surprise));
    measure_rate(o);
    if (o->last.time_us > o->seen_us) {
        ws_wheel_compare(&o->wheel, o->seen_us, o->last.time_us, o->last.path.y_mm - o->seen_path_mm);
        o->seen_us = o->last.time_us;
        o->seen_path_mm = o->last.path.y_mm;
    }
    return true;
}

void ws_odometry_miss(ws_odometry *o, int64_t time_us)
{
    const double from_mm = o->last.path.y_mm;
    const double doubt = goes_by_wheel(o, time_us) ? ws_wheel_doubt(&o->wheel) : coasting_doubt;
    if (time_us - ws_odometry_known_us(o) > WS_STALE_US) {
        o->lost = true;
        o->last.rate = (ws_pose){0};
        o->last.acceleration_mm_s2 = o->gap_doubt_mm = o->old_doubt_mm = 0;
    }
    advance(o, time_us);
    /* Ground that has passed the tools no longer matters. */
    o->gap_doubt_mm = fmin(o->gap_doubt_mm + doubt * fabs(o->last.path.y_mm - from_mm), doubt * o->reach_mm);
}

void ws_odometry_roll(ws_odometry *o, int64_t time_us, double step_mm, bool has_sign)
{
    ws_wheel_roll(&o->wheel, time_us, !has_sign && o->reversing ? -step_mm : step_mm);
    /* Without any frames, the pose must keep within the time that the wheel remembers. */
    if (o->started && time_us - o->last.time_us > 2 * WS_STALE_US)
        ws_odometry_miss(o, time_us - WS_STALE_US);
}

void ws_odometry_tell(ws_odometry *o, int64_t time_us, ws_pose pose)
{
    if (time_us <= o->seen_us)
        return;
    const ws_pose local = ws_pose_between(o->origin, pose);
    ws_pose step = ws_pose_between(o->last.pose, local);
    step.turn_rad = remainder(step.turn_rad, 2 * M_PI);
    const ws_motion expected = ws_odometry_at(o, time_us);
    const ws_pose surprise = ws_pose_between(expected.pose, ws_pose_then(o->last.pose, step));
    const double surprise_mm = hypot(surprise.x_mm, surprise.y_mm) + fabs(surprise.turn_rad) * o->reach_mm;
    const double farthest_mm = WS_FASTEST_MM_S * 1e-6 * (double)(time_us - o->seen_us + PAST_SPACING_US);
    if (time_us - o->seen_us <= WS_STALE_US && hypot(step.x_mm, step.y_mm) < farthest_mm &&
        is_possible(o, time_us, surprise_mm)) {
        const double sideways_mm =
            step.y_mm * step.turn_rad / 2; /* that an arc explains, and so is not sway */
        take_step(&o->last, step);
        o->last.path.x_mm += sideways_mm;
    } else {
        /* Our ground is moved to fit, so that no jump enters the speed or the distance. */
        o->last = (ws_motion){.pose = expected.pose, .path = expected.path};
        o->origin = ws_pose_then(pose, ws_pose_between(o->last.pose, (ws_pose){0}));
        o->past_count = 0;
        o->lost = true;
    }
    o->last.time_us = o->seen_us = time_us;
    measure_rate(o);
}

bool ws_odometry_places(const ws_odometry *o, int64_t time_us)
{
    return o->past_count > 2 && time_us >= o->past[o->past_count - 1].time_us &&
           time_us - o->seen_us <= WS_POSE_REACH_US;
}
