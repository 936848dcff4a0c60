/* The guard's own side, and what the two processes tell each other. */
#ifndef WS_DEVICE_GUARD_PROCESS_H
#define WS_DEVICE_GUARD_PROCESS_H

#include "device/gpio.h"

/* The kernel hands out up to 64 lines at a time, so the tools are in banks of that many. */
enum { WS_GUARD_BANKS = 4, WS_GUARD_TOOLS = WS_GUARD_BANKS * WS_MAX_OUTPUTS };

typedef enum ws_trip {
    WS_TRIP_NONE,
    WS_TRIP_EMERGENCY_STOP,
    WS_TRIP_LEASE_EXPIRED,
    WS_TRIP_LINE_FAILED,
    WS_TRIP_GUARD_LOST,
    WS_TRIP_TERMINATED /* the guard was sent a signal to end */
} ws_trip;

/* Each is answered with a ws_trip. */
typedef struct ws_lease {
    double until_s; /* absolute, so that a lease that waited in the socket is worth no more */
    uint32_t arming;
    float duties[WS_GUARD_TOOLS], pwm_hz[WS_GUARD_TOOLS];
} ws_lease;

typedef struct ws_guard_lines {
    ws_outputs banks[WS_GUARD_BANKS], heartbeat;
    int tool_count;
    int emergency_stop; /* -1 without one */
} ws_guard_lines;

/* Async-signal-safe. */
void ws_guard_tools_off(const ws_guard_lines *lines);
/* Never returns. Runs after a fork in a program with threads, so it makes only system calls. */
_Noreturn void ws_guard_serve(const ws_guard_lines *lines, int link);

#endif
