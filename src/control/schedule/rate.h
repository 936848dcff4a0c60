/* How much a nozzle puts on the ground, and how its valve is pulsed to give less. A rate is in litres of the
 * tank's liquid on a hectare of the ground that a pulse passes over. */
#ifndef WS_CONTROL_SCHEDULE_RATE_H
#define WS_CONTROL_SCHEDULE_RATE_H

#include "control/geometry/machine.h"

#define WS_MM_S_PER_KMH (1e6 / 3600)
/* A nozzle that gives under this share of its rate is said to fall short. */
#define WS_LEAST_RATE_SHARE 0.85

/* Bursts that lie further apart than this leave stripes, and not a rate. */
enum { WS_LONGEST_PITCH_MM = 100 };

/* Fully open: its rate at a speed, and the speed at which it gives a rate. */
double ws_nozzle_l_per_ha(const ws_tool_settings *tool, double speed_mm_s);
double ws_nozzle_mm_s(const ws_tool_settings *tool, double l_per_ha);
/* Under this speed the tool holds, or it could pass its highest rate. 0 if it has none, or has PWM. */
double ws_nozzle_lowest_mm_s(const ws_tool_settings *tool);

/* For how long the shortest pulse leaves the tool acting. No pulse ends before the valve has opened. */
double ws_tool_shortest_s(const ws_tool_settings *tool);

typedef struct ws_modulation {
    double share;        /* of the full flow, which comes out */
    double duty, pwm_hz; /* which the output is driven with; 1 and 0 for fully on */
} ws_modulation;

/* For a pulse that acts for `seconds` and should give `share` of the full flow. It gets whole periods, which
 * are lengthened where the valve could not open or close in them. It gives at least one shortest burst. */
ws_modulation ws_modulation_fit(const ws_tool_settings *tool, double share, double seconds);
/* For the coming periods of a pulse that has begun at `pwm_hz`. */
ws_modulation ws_modulation_go_on(const ws_tool_settings *tool, double share, double pwm_hz);

#endif
