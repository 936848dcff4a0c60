/* Where the machine is, from every camera and the wheel. Vision decides where it can, since a wheel slips.
 * The wheel, less the slip that vision has measured, carries on through frames that cannot be followed.
 * Or else the caller tells the poses, and they take the place of both. */
#ifndef WS_CONTROL_ODOMETRY_ODOMETRY_H
#define WS_CONTROL_ODOMETRY_ODOMETRY_H

#include "control/geometry/pose.h"
#include "control/odometry/wheel.h"

typedef struct ws_motion {
    int64_t time_us;
    ws_pose pose; /* on the ground */
    ws_pose path; /* all steps added up in the machine's own frame: y is the distance travelled */
    ws_pose rate; /* of the path, per second */
    double acceleration_mm_s2;
    double doubt_mm; /* how far the ground between cameras and tools may have shifted, unseen */
} ws_motion;

/* How far a point at `x_mm` across the machine has travelled, which in a turn is not the same for all. */
static inline double ws_path_at(ws_pose path, double x_mm)
{
    return path.y_mm + path.turn_rad * x_mm;
}

enum { WS_PAST_POSES = 32, WS_FASTEST_MM_S = 30000 };

/* Start with ws_odometry_start. */
typedef struct ws_odometry {
    ws_motion last; /* at the newest frame */
    double covariance[3][3];
    struct {
        int64_t time_us;
        ws_pose pose, path;
    } past[WS_PAST_POSES]; /* the newest first */
    int past_count;
    ws_wheel wheel;
    bool by_poses;
    ws_pose origin; /* of the ground that `pose` is on, in the frame of the caller's poses */
    bool started, reversing;
    int64_t seen_us; /* when vision last followed the ground, or of the last pose */
    double seen_path_mm;
    double gap_doubt_mm; /* from the time since then */
    double old_doubt_mm; /* from earlier gaps, which holds until the machine has travelled to: */
    double doubt_ends_mm;
    double reach_mm; /* from the front of the view to the last tool */
    bool lost; /* set when ground has passed unmeasured, so that the map is void; the caller clears it */
} ws_odometry;

void ws_odometry_start(ws_odometry *odometry, double reach_mm, bool by_poses);

/* At a time near that of the newest frame. */
ws_motion ws_odometry_at(const ws_odometry *odometry, int64_t time_us);
/* The time of the newest measurement that can be believed. */
int64_t ws_odometry_known_us(const ws_odometry *odometry);

/* A camera at `foot` on the machine has followed the ground since `key_us`, and says that the foot is now at
 * `pose`. False, with nothing changed, if no machine could have got there. */
bool ws_odometry_see(ws_odometry *odometry, int64_t time_us, int64_t key_us, ws_xy foot, ws_pose pose);
/* A frame could not be followed. */
void ws_odometry_miss(ws_odometry *odometry, int64_t time_us);
/* `step_mm` since the wheel's last reading. One without a sign goes the way that vision last saw. */
void ws_odometry_roll(ws_odometry *odometry, int64_t time_us, double step_mm, bool has_sign);

/* The caller says that the machine is at `pose`. After a gap or a jump, the ground is lost. */
void ws_odometry_tell(ws_odometry *odometry, int64_t time_us, ws_pose pose);
/* Whether the caller's poses place a frame of that time: it lies among them, or just after the last. */
bool ws_odometry_places(const ws_odometry *odometry, int64_t time_us);

#endif
