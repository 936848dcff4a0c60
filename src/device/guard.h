/* The guard: a small process that drives the tools' lines, and only for as long as it holds a fresh lease.
 * It outlives a crash of the program. The program keeps a copy of the lines' descriptors, and uses it only to
 * make them safe when the guard itself dies or freezes. */
#ifndef WS_DEVICE_GUARD_H
#define WS_DEVICE_GUARD_H

#include "device/guard_process.h"

/* Both leave room within the 100 ms in which every tool must be safe. */
#define WS_LEASE_S 0.06
#define WS_GUARD_SILENCE_S 0.06

typedef struct ws_guard_settings {
    ws_pin tools[WS_GUARD_TOOLS];
    int tool_count;
    ws_pin emergency_stop; /* a closed contact holds it low, so a cut wire stops the machine too */
    ws_pin heartbeat;      /* toggles while the guard and the program are both well */
} ws_guard_settings;

/* A clause for people. */
const char *ws_trip_text(ws_trip trip);

/* One thread drives a guard at a time. */
typedef struct ws_guard ws_guard;

/* Takes the lines, makes them safe and starts the process. */
ws_status ws_guard_open(const ws_guard_settings *settings, ws_guard **guard, ws_error *err);
void ws_guard_close(ws_guard *guard);

/* Asks for each tool's duty and frequency, as in a ws_pulse, for the next WS_LEASE_S; call it every few
 * milliseconds. Never blocks. `arming` is 0 while the machine is disarmed, and another number each time that
 * it is armed: after a trip the guard refuses that arming for good. Returns the trip that is in force. A lost
 * guard is replaced at a later call with `arming` 0. */
ws_trip ws_guard_drive(ws_guard *guard, uint32_t arming, const float *duties, const float *pwm_hz);

/* Takes the lines, makes them safe and releases them: for when both processes were killed at once. A
 * line that cannot be taken is a failure, but does not keep it from the others. */
ws_status ws_guard_make_safe(const ws_guard_settings *settings, ws_error *err);

#endif
