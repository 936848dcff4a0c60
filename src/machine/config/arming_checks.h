/* What the driver should know before arming, worked out from the machine's file alone. */
#ifndef WS_MACHINE_CONFIG_ARMING_CHECKS_H
#define WS_MACHINE_CONFIG_ARMING_CHECKS_H

#include <jansson.h>

#include "machine/config/machine_file.h"

/* A nozzle without a 'rate' is taken to be chosen for this speed. */
#define WS_USUAL_KMH 4.0

typedef struct ws_speed_range {
    double lowest_mm_s, top_mm_s; /* at which every tool works */
    const char *top_cause;        /* a clause on what happens above the top speed */
} ws_speed_range;

/* The top speed is an estimate, for a computer that keeps up with the cameras. */
ws_speed_range ws_speed_range_of(const ws_machine_file *file);

/* The speeds and the rates, and the same as sentences under "lines". The caller owns the result. */
json_t *ws_arming_checks_json(const ws_machine_file *file);

#endif
