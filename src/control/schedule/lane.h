/* What lies in a tool's way: stretches of weed, and stretches where it must be off. Places are distances
 * along the tool's track, from where its middle is now. */
#ifndef WS_CONTROL_SCHEDULE_LANE_H
#define WS_CONTROL_SCHEDULE_LANE_H

#include "control/map/weed_list.h"
#include "control/odometry/self_calibration.h"

enum { WS_LANE_STEPS = 2048 };

typedef struct ws_stretch {
    double from_mm, to_mm;
    double l_per_ha; /* of weed: the highest rate, or 0 for the full flow */
} ws_stretch;

typedef struct ws_lane {
    ws_stretch weeds[WS_LANE_STEPS], barred[WS_LANE_STEPS]; /* each in order, and apart */
    int weed_count, barred_count;
    double from_mm, to_mm; /* the part that they are complete for */
} ws_lane;

typedef struct ws_lane_request {
    ws_pose track;
    double from_mm, to_mm;      /* the far end is brought in if the lane cannot hold so much */
    double width_mm, length_mm; /* of the tool */
    bool guarding;              /* in fallow nothing is barred */
    double margin_mm;           /* from guarded ground, and from unseen ground, which may hold crop */
    ws_aim_doubt doubt;
} ws_lane_request;

/* Leaves out weed that has been treated. */
void ws_lane_scan(ws_lane *lane, const ws_lane_request *request, const ws_weed_list *weed_list);

#endif
