/* The distance by a wheel or by GNSS speed, and how far vision says that it can be believed. */
#ifndef WS_CONTROL_ODOMETRY_WHEEL_H
#define WS_CONTROL_ODOMETRY_WHEEL_H

#include <stdbool.h>
#include <stdint.h>

enum { WS_WHEEL_READINGS = 64 };

/* Start with {0}. */
typedef struct ws_wheel {
    struct {
        int64_t time_us;
        double mm;
    } readings[WS_WHEEL_READINGS]; /* a ring */
    int count, newest;
    double seen_mm, rolled_mm; /* by vision and by the wheel, over the last metres */
} ws_wheel;

/* It has rolled `step_mm` since its last reading. */
void ws_wheel_roll(ws_wheel *wheel, int64_t time_us, double step_mm);
/* The time of its last reading, or INT64_MIN / 2 without one. */
int64_t ws_wheel_read_us(const ws_wheel *wheel);

/* All that it had rolled by a time between two of its readings. NaN if they are not near, or forgotten. */
double ws_wheel_rolled_mm(const ws_wheel *wheel, int64_t time_us);

/* Vision has measured `seen_mm` between two times. */
void ws_wheel_compare(ws_wheel *wheel, int64_t from_us, int64_t to_us, double seen_mm);
/* The share by which it reads too far. */
double ws_wheel_slip(const ws_wheel *wheel);

/* Whether it has readings up to about then, and has not been contradicted as a broken wheel would be. */
bool ws_wheel_knows(const ws_wheel *wheel, int64_t time_us);
/* The share of a distance by which it may still be wrong. Much more until vision has measured the slip. */
double ws_wheel_doubt(const ws_wheel *wheel);
/* Less its slip. */
double ws_wheel_distance_mm(const ws_wheel *wheel, int64_t from_us, int64_t to_us);

#endif
