/* How far the controller's beliefs are from the truth: its odometry, and its aim. */
#ifndef WS_SIM_ACCURACY_H
#define WS_SIM_ACCURACY_H

#include <stdint.h>

#include "control/geometry/machine.h"
#include "control/geometry/pose.h"

enum { WS_ERROR_BINS = 4096, WS_GLIMPSES = 512 };

/* Errors in millimetres, counted in tenths. Start with {0}. */
typedef struct ws_errors {
    uint64_t bins[WS_ERROR_BINS], count;
    double sum_mm, worst_mm;
} ws_errors;

/* That `share` of them are within; NaN without any. */
double ws_errors_within_mm(const ws_errors *errors, double share);

/* One frame: where the machine was believed to be, and where it was. */
typedef struct ws_glimpse {
    ws_pose believed, actual;
    double scale; /* the camera's true height over its believed one */
} ws_glimpse;

/* Start with {0}. */
typedef struct ws_accuracy {
    struct ws_glimpses {
        ws_glimpse ring[WS_GLIMPSES];
        int count, newest;
    } cameras[WS_MAX_CAMERAS];
    ws_glimpse metre_start;
    /* Where the machine is after each metre, as seen from its start. That includes the error of its heading.
     */
    ws_errors odometry;
    /* From the middle of where a pulse landed to the soil that the camera saw at the place it was meant for.
     */
    ws_errors aim;
} ws_accuracy;

void ws_accuracy_frame(ws_accuracy *accuracy, int camera, ws_glimpse glimpse);
/* `meant` is in the controller's map, and `landed` on the true ground. */
void ws_accuracy_pulse(ws_accuracy *accuracy, const ws_machine *machine, int tool, ws_xy meant, ws_xy landed);

#endif
