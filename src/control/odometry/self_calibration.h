/* What a camera makes of its cross-check: the corrections to its stamps and its height, how wrong the aim may
 * still be, and what the driver is told. */
#ifndef WS_CONTROL_ODOMETRY_SELF_CALIBRATION_H
#define WS_CONTROL_ODOMETRY_SELF_CALIBRATION_H

#include "control/geometry/machine.h"
#include "control/odometry/cross_check.h"

/* By how much ground may reach a tool before and after it is expected. */
typedef struct ws_leeway {
    double early, late;
} ws_leeway;

typedef struct ws_camera_doubt {
    ws_leeway seconds;
    ws_leeway share; /* of the way from the camera to the tool */
    ws_leeway mm;
} ws_camera_doubt;

/* The same for one tool. */
typedef struct ws_aim_doubt {
    ws_leeway crop_mm;     /* that is kept clear, beyond the margin */
    ws_leeway weed_mm;     /* that pulses are lengthened by */
    double aside_mm;       /* that the margin grows by */
    double least_weed_cm2; /* smaller ones are left alone */
} ws_aim_doubt;

enum { WS_RECENT_DOUBTS = 5 };

typedef struct ws_self_calibration {
    double latency_s; /* to take off the stamps */
    double gain;      /* to multiply the height by */
    uint64_t warnings;
    bool contradicted; /* the camera and the wheel are so far apart that neither can be believed */

    const ws_machine *machine;
    const ws_camera_settings *camera;
    ws_cross_check check;
    bool corrects_latency;
    bool height_unchecked; /* by any sensor so far */
    /* Ground is mapped well before it reaches the tools, and keeps the doubt that it was mapped with. */
    ws_camera_doubt recent[WS_RECENT_DOUBTS]; /* the newest first */
    double reach_mm, newest_from_mm;
} ws_self_calibration;

/* Borrows the machine. `reach_mm` is from where the camera maps the ground to its last tool. */
void ws_self_calibration_start(ws_self_calibration *own, const ws_machine *machine, int camera,
                               double reach_mm);
/* Call it after each frame. It moves the corrections by a small step. `height_is_read` says that a sensor or
 * depth gives the camera's height, and `pitch_rad` is as ws_tracker_pitch_rad gives it. */
void ws_self_calibration_update(ws_self_calibration *own, double travel_mm, double interval_s,
                                bool height_is_read, double pitch_rad);
/* Widens `doubt` to what this camera leaves open for a tool. */
void ws_self_calibration_doubt(const ws_self_calibration *own, const ws_tool_settings *tool,
                               double speed_mm_s, ws_aim_doubt *doubt);

#endif
