/* What the lamps and the buzzer show. */
#ifndef WS_MACHINE_CONTROLS_LAMPS_H
#define WS_MACHINE_CONTROLS_LAMPS_H

#include "machine/run/rig.h"

/* Start with {0}. */
typedef struct ws_lamp_memory {
    ws_arm_state state;
    double changed_s;
    uint64_t warnings;
    double held_s, alerted_s; /* the last time without a hold that needs the driver, and the last two beeps */
} ws_lamp_memory;

/* Bit i is set if ws_lamp i is on now. Call it every few hundredths of a second. */
unsigned ws_lamps_lit(ws_lamp_memory *memory, const ws_rig_status *status, double now_s);

#endif
