/* One camera's travel against that of the wheel or the GNSS speed. Their ratio shows an error in the camera's
 * height, or slip. And a camera whose frames are older than their stamps falls behind the wheel by its
 * latency times the speed, which shows whenever the speed changes. */
#ifndef WS_CONTROL_ODOMETRY_CROSS_CHECK_H
#define WS_CONTROL_ODOMETRY_CROSS_CHECK_H

#include "control/odometry/wheel.h"

enum { WS_CROSS_WAITING = 64, WS_CROSS_BLOCKS = 128 };

/* The truth lies within `doubt` of `value`. The doubt is infinite until something has been measured. */
typedef struct ws_measured {
    double value, doubt;
} ws_measured;

typedef struct ws_travel_sample {
    int64_t stamp_us;
    double seen_mm, turn_rad; /* so far, by the camera */
} ws_travel_sample;

/* Over a short piece of the way. */
typedef struct ws_travel_block {
    double lead_mm; /* of the wheel over the camera */
    double speed_mm_s;
} ws_travel_block;

typedef struct ws_cross_check {
    ws_measured latency_s;
    ws_measured ratio;   /* of the wheel's distance to the camera's */
    double unsteadiness; /* the root mean square by which the ratio wanders; NaN over the first metres */

    double slowest_mm_s;
    ws_travel_sample waiting[WS_CROSS_WAITING]; /* for a later reading of the wheel */
    int waiting_count;
    bool running;
    ws_travel_sample last;
    double last_lead_mm, first_turn_rad;
    ws_travel_block sum; /* of the block that is being driven, weighted by distance */
    double summed_mm;
    ws_travel_block blocks[WS_CROSS_BLOCKS]; /* of one unbroken run */
    int block_count;
    double weight, weighted_s; /* of the latencies that earlier runs gave */
} ws_cross_check;

/* Below `slowest_mm_s`, nothing is compared. */
void ws_cross_check_start(ws_cross_check *check, double slowest_mm_s);
/* The camera has followed the ground to a frame, whose stamp has had no measured latency taken off. */
void ws_cross_check_see(ws_cross_check *check, ws_travel_sample sample, const ws_wheel *wheel);
/* It has lost the ground, so that its travel does not join up with what came before. */
void ws_cross_check_break(ws_cross_check *check);

#endif
