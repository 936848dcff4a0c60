/* How a simulated machine truly moves. Everything is a formula of time, so any moment can be asked for. */
#ifndef WS_SIM_DRIVE_H
#define WS_SIM_DRIVE_H

#include <stdbool.h>
#include <stdint.h>

#include "control/geometry/pose.h"

typedef struct ws_drive {
    double speed_mm_s; /* the mean; it varies by a tenth */
    double sway_mm;    /* to either side, over 5 m; the machine turns with it */
    double bounce_mm;  /* up and down */
    double slip;       /* the mean share by which the wheel reads too far; it varies by half of that */
    bool stops;        /* every 10 s it halts, reverses for a moment, and goes on */
    double start_mm;
    uint64_t seed;
} ws_drive;

ws_pose ws_drive_pose(const ws_drive *drive, int64_t time_us);
/* Of the cameras, above their set height. */
double ws_drive_rise_mm(const ws_drive *drive, int64_t time_us);
double ws_drive_wheel_mm(const ws_drive *drive, int64_t time_us);
/* The furthest that it ever reverses. */
double ws_drive_reverse_mm(const ws_drive *drive);

#endif
