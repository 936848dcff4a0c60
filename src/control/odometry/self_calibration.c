#include "control/odometry/self_calibration.h"

#include <math.h>
#include <string.h>

#include "base/num.h"

/* What a latency that nobody has measured may be. */
static const double least_latency_s = -0.01, most_latency_s = 0.12;
/* A measured latency is used once its doubt is below the first, and counts as known below the second. */
static const double useful_doubt_s = 0.04, known_doubt_s = 0.02, latency_tolerance_s = 0.005;
static const double told_pitch_rad = 0.75 * M_PI / 180;

/* Shares of a distance. */
static const double wheel_tolerance = 0.015, true_tolerance = 0.005, told_from = 0.03, heavy_slip = 0.2;
static const double likely_height_error = 0.06, most_height_error = 0.25, stuck_below = 0.15;
/* A wheel whose ratio wanders by more is slipping. Its mean slip may be several times what it wanders by. */
static const double most_unsteadiness = 0.015, slip_per_unsteadiness = 4;

/* The margin itself is meant for errors up to the first. No pulse is lengthened by more than the second. */
static const double usual_error_mm = 5, longest_addition_mm = 60;

/* A doubtful pulse falls on ground that may hold crop which the model has missed. That risk is taken only for
 * a weed whose side is this share of the doubt. */
static const double least_weed_share = 0.15;

typedef struct belief {
    double best, low, high;
} belief;

static bool goes_by_gnss(const ws_machine *machine)
{
    return machine->wheel.pulses_per_m == 0;
}

void ws_self_calibration_start(ws_self_calibration *own, const ws_machine *machine, int camera,
                               double reach_mm)
{
    *own = (ws_self_calibration){
        .gain = 1, .machine = machine, .camera = &machine->cameras[camera], .reach_mm = reach_mm};
    /* A receiver's speed is poor at a crawl. */
    ws_cross_check_start(&own->check, goes_by_gnss(machine) ? 400 : 100);
    ws_self_calibration_update(own, 0, 0, false, 0);
}

static belief judge_latency(ws_self_calibration *own)
{
    const bool unknown = own->camera->latency_unknown;
    /* Against a receiver that is late by an unknown time, only the difference of the two would be found. */
    const ws_measured found =
        own->machine->wheel.speed_latency_unknown ? (ws_measured){0, INFINITY} : own->check.latency_s;
    const bool differs = fabs(found.value) > found.doubt + latency_tolerance_s;
    own->corrects_latency |= found.doubt < useful_doubt_s && (unknown || differs);
    ws_warnings_set(&own->warnings, WS_WARNING_LATENCY_UNMEASURED, unknown && found.doubt > known_doubt_s);
    ws_warnings_set(&own->warnings, WS_WARNING_LATENCY_OFF, !unknown && differs);
    /* Half of the doubt is two standard errors. The margin itself takes what is rarer than that. */
    if (own->corrects_latency)
        return (belief){found.value, found.value - found.doubt / 2, found.value + found.doubt / 2};
    if (unknown)
        return (belief){0, least_latency_s, most_latency_s};
    const bool suspect = fabs(found.value) > found.doubt / 2 + latency_tolerance_s;
    return suspect
               ? (belief){0, fmin(found.value - found.doubt / 2, 0), fmax(found.value + found.doubt / 2, 0)}
               : (belief){0};
}

/* The GNSS speed, or a calibrated wheel that rolls steadily, gives the true distance. */
static belief judge_by_truth(ws_self_calibration *own, ws_measured ratio, bool height_is_read)
{
    const double off = ratio.value - 1;
    if (own->gain == 1 && fabs(off) < ratio.doubt + true_tolerance)
        return (belief){1, 1, 1};
    own->contradicted = fabs(off) > most_height_error + ratio.doubt;
    if (fabs(off) > most_height_error)
        return (belief){1, 1 - likely_height_error, 1 + likely_height_error};
    const bool told = fabs(off) > told_from + ratio.doubt;
    ws_warnings_set(&own->warnings, height_is_read ? WS_WARNING_SENSORS_DISAGREE : WS_WARNING_HEIGHT_OFF,
                    told);
    /* Against two witnesses, it may be the receiver that is wrong. */
    const double other = height_is_read && told ? 1 : ratio.value;
    return (belief){ratio.value, fmin(ratio.value - ratio.doubt, other),
                    fmax(ratio.value + ratio.doubt, other)};
}

/* A wrong height, a wrong number of pulses and steady slip all look the same, so both sides are covered. */
static belief judge_by_wheel(ws_self_calibration *own, ws_measured ratio, bool height_is_read)
{
    const double off = ratio.value - 1, unsteadiness = own->check.unsteadiness;
    const bool stuck = ratio.value < stuck_below, settled = !isnan(unsteadiness);
    ws_warnings_set(&own->warnings, WS_WARNING_WHEEL_SLIP,
                    stuck || (settled && height_is_read && fabs(off) > heavy_slip + ratio.doubt));
    const double excused = height_is_read ? slip_per_unsteadiness * unsteadiness : 0;
    if (stuck || !(fabs(off) > excused + ratio.doubt + wheel_tolerance) ||
        (height_is_read && fabs(off) > heavy_slip))
        return (belief){1, 1, 1};
    own->contradicted = fabs(off) > most_height_error + ratio.doubt;
    ws_warnings_set(&own->warnings, WS_WARNING_SENSORS_DISAGREE, settled);
    if (unsteadiness < most_unsteadiness && fabs(off) <= most_height_error)
        return (belief){height_is_read ? 1 : ratio.value, fmin(ratio.value, 1), fmax(ratio.value, 1)};
    const double either_way = fmin(fabs(off), likely_height_error);
    return (belief){1, 1 - either_way, 1 + either_way};
}

static ws_leeway wider(ws_leeway a, ws_leeway b)
{
    return (ws_leeway){fmax(a.early, b.early), fmax(a.late, b.late)};
}

static ws_camera_doubt wider_doubt(ws_camera_doubt a, ws_camera_doubt b)
{
    return (ws_camera_doubt){wider(a.seconds, b.seconds), wider(a.share, b.share), wider(a.mm, b.mm)};
}

void ws_self_calibration_update(ws_self_calibration *own, double travel_mm, double interval_s,
                                bool height_is_read, double pitch_rad)
{
    own->warnings = 0;
    own->contradicted = false;
    const belief latency = judge_latency(own);
    const bool is_true = goes_by_gnss(own->machine) || (own->machine->wheel.calibrated && !height_is_read &&
                                                        own->check.unsteadiness < most_unsteadiness &&
                                                        own->check.ratio.value > stuck_below);
    const belief gain = (is_true ? judge_by_truth : judge_by_wheel)(own, own->check.ratio, height_is_read);
    if (travel_mm - own->newest_from_mm > own->reach_mm / (WS_RECENT_DOUBTS - 1)) {
        memmove(own->recent + 1, own->recent, sizeof own->recent - sizeof *own->recent);
        own->recent[0] = (ws_camera_doubt){0};
        own->newest_from_mm = travel_mm;
    }
    /* The whole machine may be pitched, tools and all, so the place is doubted and not corrected. */
    const double ahead_mm = own->camera->height_mm * pitch_rad;
    ws_warnings_set(&own->warnings, WS_WARNING_TILTED, fabs(pitch_rad) > told_pitch_rad && travel_mm > 2000);
    const ws_camera_doubt now = {{latency.high - own->latency_s, own->latency_s - latency.low},
                                 {gain.high / own->gain - 1, 1 - gain.low / own->gain},
                                 {-ahead_mm, ahead_mm}};
    own->recent[0] = wider_doubt(own->recent[0], now);
    own->height_unchecked = !height_is_read && !own->machine->takes_poses && isinf(own->check.ratio.doubt);
    own->latency_s = ws_limit(latency.best, own->latency_s - interval_s / 4, own->latency_s + interval_s / 4);
    own->gain = ws_limit(gain.best, own->gain - 0.01, own->gain + 0.01);
}

static ws_leeway in_mm(ws_camera_doubt doubt, double speed_mm_s, double way_mm, double most_mm)
{
    const double early_mm = doubt.seconds.early * speed_mm_s + doubt.share.early * way_mm + doubt.mm.early;
    const double late_mm = doubt.seconds.late * speed_mm_s + doubt.share.late * way_mm + doubt.mm.late;
    return (ws_leeway){fmin(early_mm - usual_error_mm, most_mm), fmin(late_mm - usual_error_mm, most_mm)};
}

void ws_self_calibration_doubt(const ws_self_calibration *own, const ws_tool_settings *tool,
                               double speed_mm_s, ws_aim_doubt *doubt)
{
    ws_camera_doubt all = own->recent[0];
    for (int i = 1; i < WS_RECENT_DOUBTS; i++)
        all = wider_doubt(all, own->recent[i]);
    const double way_mm = fabs(own->camera->y_mm - tool->y_mm);
    if (own->machine->mode != WS_MODE_FALLOW) {
        ws_camera_doubt crop = all;
        if (own->height_unchecked)
            crop.share = wider(crop.share, (ws_leeway){likely_height_error, likely_height_error});
        const double aside_mm =
            fmax(crop.share.early, crop.share.late) * fabs(own->camera->x_mm - tool->x_mm);
        doubt->crop_mm = wider(doubt->crop_mm, in_mm(crop, speed_mm_s, way_mm, INFINITY));
        doubt->aside_mm = fmax(doubt->aside_mm, aside_mm - usual_error_mm);
        const ws_leeway off_mm = in_mm(all, speed_mm_s, way_mm, INFINITY);
        const double side_cm = least_weed_share * (fmax(off_mm.early, 0) + fmax(off_mm.late, 0)) / 10;
        doubt->least_weed_cm2 = fmax(doubt->least_weed_cm2, side_cm * side_cm);
    }
    /* To cover every latency that a camera may have would wet most of the ground. */
    const double timed_mm_s = all.seconds.early + all.seconds.late <= 1.5 * useful_doubt_s ? speed_mm_s : 0;
    doubt->weed_mm = wider(doubt->weed_mm, in_mm(all, timed_mm_s, way_mm, longest_addition_mm));
}
