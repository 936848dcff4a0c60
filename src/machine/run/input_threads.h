/* A thread for each camera and one for the sensors. They collect what the control thread has not taken yet,
 * and of a camera only the newest frame, so a slow controller never works on old ones. */
#ifndef WS_MACHINE_RUN_INPUT_THREADS_H
#define WS_MACHINE_RUN_INPUT_THREADS_H

#include "machine/safety/safety.h"

enum { WS_MAX_READINGS = 256 };

typedef struct ws_input_threads ws_input_threads;

/* Tells `safety` what it hears, and makes it quit at the end of a recording. Both must outlive the inputs. */
ws_status ws_input_threads_start(const ws_machine_file *file, ws_safety *safety, ws_input_threads **inputs,
                                 ws_error *err);
void ws_input_threads_free(ws_input_threads *inputs);

/* The frames' pixels hold until the next take. */
typedef struct ws_arrivals {
    ws_reading readings[WS_MAX_READINGS];
    ws_control_input frames[WS_MAX_CAMERAS]; /* the oldest first */
    int reading_count, frame_count;
} ws_arrivals;

/* Waits until a frame has come, or `until_s`. Fails once a camera cannot go on. */
ws_status ws_input_threads_take(ws_input_threads *inputs, double until_s, ws_arrivals *arrivals,
                                ws_error *err);

/* Both from any thread. */
void ws_input_threads_add(ws_input_threads *inputs, const ws_reading *reading);
void ws_input_threads_problems(ws_input_threads *inputs, char problems[WS_MAX_CAMERAS][WS_PROBLEM_BYTES]);

#endif
