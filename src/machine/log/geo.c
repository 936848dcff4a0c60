#include "machine/log/geo.h"

#include <stdlib.h>

#define RADIANS (M_PI / 180)
#define EQUATOR_RADIUS_MM 6378137e3
#define ECCENTRICITY_SQUARED 0.00669437999014
#define SLOWEST_COURSE_MM_S 200 /* below this a receiver's course is noise */
#define BASELINE_MM 1000        /* between two fixes that give a course */

enum { RECENT_US = 2500000 };

/* The millimetres in a degree east and in a degree north. */
static ws_xy degree_mm(ws_place place)
{
    const double sine = sin(place.latitude_deg * RADIANS), w = 1 - ECCENTRICITY_SQUARED * sine * sine;
    const double across_mm = EQUATOR_RADIUS_MM / sqrt(w) * RADIANS;
    return (ws_xy){across_mm * cos(place.latitude_deg * RADIANS), across_mm * (1 - ECCENTRICITY_SQUARED) / w};
}

static bool is_recent(int64_t then_us, int64_t now_us)
{
    return then_us != 0 && llabs(now_us - then_us) <= RECENT_US;
}

/* For receivers that send positions alone. */
static void follow_track(ws_geo *geo)
{
    const ws_xy degree = degree_mm(geo->place);
    const double east_mm = remainder(geo->place.longitude_deg - geo->anchor.longitude_deg, 360) * degree.x;
    const double north_mm = (geo->place.latitude_deg - geo->anchor.latitude_deg) * degree.y;
    const double distance_mm = hypot(east_mm, north_mm);
    if (distance_mm < BASELINE_MM || geo->place_us <= geo->anchor_us)
        return;
    if (!is_recent(geo->told_speed_us, geo->place_us))
        geo->speed_mm_s = distance_mm / (double)(geo->place_us - geo->anchor_us) * 1e6;
    if (!is_recent(geo->told_course_us, geo->place_us))
        geo->course_rad = atan2(east_mm, north_mm);
    geo->has_course = true;
    geo->anchor = geo->place;
    geo->anchor_us = geo->place_us;
}

void ws_geo_add(ws_geo *geo, int64_t time_us, const ws_fix *fix)
{
    if (!isnan(fix->speed_mm_s)) {
        geo->speed_mm_s = fix->speed_mm_s;
        geo->told_speed_us = time_us;
    }
    if (!isnan(fix->course_deg) && fix->speed_mm_s >= SLOWEST_COURSE_MM_S) {
        geo->course_rad = fix->course_deg * RADIANS;
        geo->told_course_us = time_us;
        geo->has_course = true;
    }
    if (!isnan(fix->heading_deg)) {
        geo->heading_rad = fix->heading_deg * RADIANS;
        geo->told_heading_us = time_us;
    }
    const ws_place place = {fix->longitude_deg, fix->latitude_deg};
    /* RMC and GGA repeat one fix, and the first of them came nearer to its time. */
    const bool repeated = place.longitude_deg == geo->place.longitude_deg &&
                          place.latitude_deg == geo->place.latitude_deg && time_us - geo->place_us < 200000;
    if (isnan(place.latitude_deg) || repeated)
        return;
    if (!is_recent(geo->place_us, time_us)) {
        geo->anchor = place;
        geo->anchor_us = time_us;
    }
    geo->place = place;
    geo->place_us = time_us;
    follow_track(geo);
}

bool ws_geo_locate(const ws_geo *geo, int64_t time_us, ws_xy point, ws_place *place)
{
    const bool has_heading = is_recent(geo->told_heading_us, time_us);
    if (!(geo->has_course || has_heading) || !is_recent(geo->place_us, time_us))
        return false;
    const double driven_mm = geo->speed_mm_s * (double)(time_us - geo->place_us) * 1e-6;
    /* On a slope the machine points to one side of its course. */
    const double heading_rad = has_heading ? geo->heading_rad : geo->course_rad;
    const double course_rad = geo->has_course ? geo->course_rad : heading_rad;
    const ws_xy offset =
        ws_pose_apply((ws_pose){driven_mm * sin(course_rad), driven_mm * cos(course_rad), -heading_rad},
                      (ws_xy){point.x - geo->antenna.x, point.y - geo->antenna.y});
    const ws_xy degree = degree_mm(geo->place);
    *place = (ws_place){remainder(geo->place.longitude_deg + offset.x / degree.x, 360),
                        geo->place.latitude_deg + offset.y / degree.y};
    return true;
}
