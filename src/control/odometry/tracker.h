/* Visual odometry for one camera. Patches of soil in a key frame are found again in later frames, to a small
 * fraction of a cell. Measuring from a key, and not from frame to frame, keeps the error per metre from
 * growing at a crawl, and adds none at rest. */
#ifndef WS_CONTROL_ODOMETRY_TRACKER_H
#define WS_CONTROL_ODOMETRY_TRACKER_H

#include "control/odometry/overhead.h"

typedef struct ws_tracker ws_tracker;

/* Takes a place in the present frame to the same ground in the key: scaled by `zoom`, then through `step`.
 * Both places are from the camera's foot, in the overhead view's millimetres. */
typedef struct ws_image_motion {
    ws_pose step;
    double zoom;
} ws_image_motion;

/* `view` must outlive the tracker, which always works on the last frame drawn there. */
ws_status ws_tracker_create(const ws_overhead *view, ws_tracker **tracker, ws_error *err);
void ws_tracker_free(ws_tracker *tracker);

void ws_tracker_set_key(ws_tracker *tracker);
/* `motion` comes in as a guess, which may be far out, and is only changed on success. */
bool ws_tracker_follow(ws_tracker *tracker, ws_image_motion *motion);
/* Whether the key has moved or turned so far that the present frame should replace it. */
bool ws_tracker_key_is_spent(const ws_tracker *tracker, const ws_image_motion *motion);
/* By how much the ground that it has lately followed says that the camera is pitched forward, beyond its
 * setting. The false zoom that this causes has been taken off each motion. 0 until enough has been seen. */
double ws_tracker_pitch_rad(const ws_tracker *tracker);

#endif
