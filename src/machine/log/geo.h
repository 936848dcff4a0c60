/* From places on the machine to places on the Earth. */
#ifndef WS_MACHINE_LOG_GEO_H
#define WS_MACHINE_LOG_GEO_H

#include <stdint.h>

#include "control/geometry/pose.h"
#include "device/protocols.h"

typedef struct ws_place {
    double longitude_deg, latitude_deg; /* WGS 84 */
} ws_place;

/* Start with only `antenna` set. */
typedef struct ws_geo {
    ws_xy antenna; /* in the machine's frame */
    bool has_course;
    ws_place place, anchor; /* the newest fix, and one from some way back */
    int64_t place_us, anchor_us;
    int64_t told_speed_us, told_course_us, told_heading_us; /* when the receiver last gave these itself */
    double speed_mm_s, course_rad, heading_rad;
} ws_geo;

void ws_geo_add(ws_geo *geo, int64_t time_us, const ws_fix *fix);
/* Where a point in the frame of a machine that drives forward is at `time_us`. False without a recent fix,
 * and until a heading or the machine's motion has shown which way it faces. */
bool ws_geo_locate(const ws_geo *geo, int64_t time_us, ws_xy point, ws_place *place);

#endif
