/* Whether the boom is lifted, by a work switch or by any height sensor. */
#ifndef WS_CONTROL_BOOM_H
#define WS_CONTROL_BOOM_H

#include <weedsight/control.h>

typedef struct ws_boom_sensor {
    bool high;
    int against; /* readings in a row that say otherwise, the first of them at: */
    int64_t since_us;
} ws_boom_sensor;

/* Start with {0}, which is lowered. */
typedef struct ws_boom {
    bool switched;                              /* the work switch says that it is lifted */
    ws_boom_sensor sensors[1 + WS_MAX_CAMERAS]; /* the first is for all cameras */
} ws_boom;

/* A reading of the sensor of `camera`, or of -1 for all. A sensor that falls silent keeps its last word. */
void ws_boom_sound(ws_boom *boom, int camera, int64_t time_us, bool high);
bool ws_boom_is_lifted(const ws_boom *boom);

#endif
