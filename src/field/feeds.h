/* A thread for each camera and one for the sensors. They collect what the control thread has not taken yet,
 * and of a camera only the newest frame, so a slow controller never works on old ones. */
#ifndef WS_FIELD_FEEDS_H
#define WS_FIELD_FEEDS_H

#include "field/controller.h"
#include "field/safety.h"

enum { WS_MAX_READINGS = 256 };

typedef struct ws_feeds ws_feeds;

/* Tells `safety` what it hears, and makes it quit at the end of a recording. Both must outlive the feeds. */
ws_status ws_feeds_start(const ws_machine_file *file, ws_safety *safety, ws_feeds **feeds, ws_error *err);
void ws_feeds_free(ws_feeds *feeds);

/* The frames' pixels hold until the next take. */
typedef struct ws_arrivals {
    ws_reading readings[WS_MAX_READINGS];
    ws_input frames[WS_MAX_CAMERAS]; /* the oldest first */
    int reading_count, frame_count;
} ws_arrivals;

/* Waits until a frame has come, or `until_s`. Fails once a camera cannot go on. */
ws_status ws_feeds_take(ws_feeds *feeds, double until_s, ws_arrivals *arrivals, ws_error *err);

/* From any thread. */
void ws_feeds_problems(ws_feeds *feeds, char problems[WS_MAX_CAMERAS][WS_PROBLEM_BYTES]);

#endif
