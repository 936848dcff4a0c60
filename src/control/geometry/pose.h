/* Places on the ground, and the machine's place among them. */
#ifndef WS_CONTROL_GEOMETRY_POSE_H
#define WS_CONTROL_GEOMETRY_POSE_H

#include <math.h>

#include <weedsight/control.h>

/* From the pose's own frame to the one that it lies in. */
static inline ws_xy ws_pose_apply(ws_pose pose, ws_xy p)
{
    const double c = cos(pose.turn_rad), s = sin(pose.turn_rad);
    return (ws_xy){pose.x_mm + c * p.x - s * p.y, pose.y_mm + s * p.x + c * p.y};
}

static inline ws_xy ws_pose_undo(ws_pose pose, ws_xy p)
{
    return ws_pose_apply((ws_pose){0, 0, -pose.turn_rad}, (ws_xy){p.x - pose.x_mm, p.y - pose.y_mm});
}

/* Where `pose` is after a `step` that is given in its own frame. */
static inline ws_pose ws_pose_then(ws_pose pose, ws_pose step)
{
    const ws_xy p = ws_pose_apply(pose, (ws_xy){step.x_mm, step.y_mm});
    return (ws_pose){p.x, p.y, pose.turn_rad + step.turn_rad};
}

/* The step that leads from one pose to another. */
static inline ws_pose ws_pose_between(ws_pose from, ws_pose to)
{
    const ws_xy p = ws_pose_undo(from, (ws_xy){to.x_mm, to.y_mm});
    return (ws_pose){p.x, p.y, to.turn_rad - from.turn_rad};
}

static inline ws_pose ws_pose_scaled(ws_pose step, double factor)
{
    return (ws_pose){step.x_mm * factor, step.y_mm * factor, step.turn_rad * factor};
}

typedef struct ws_match {
    ws_xy from, to;
} ws_match;

/* The pose that takes each `from`, times *scale, nearest to its `to`, by least squares. */
ws_pose ws_pose_fit(const ws_match *matches, int count, double *scale);

#endif
