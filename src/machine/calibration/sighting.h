/* Finding the target in a picture. */
#ifndef WS_MACHINE_CALIBRATION_SIGHTING_H
#define WS_MACHINE_CALIBRATION_SIGHTING_H

#include <weedsight/frame.h>

#include "control/geometry/pose.h"
#include "machine/calibration/target.h"

enum { WS_FEWEST_DOTS = 24 };

typedef struct ws_target_sighting {
    ws_xy places[WS_TARGET_DOTS]; /* on the sheet */
    ws_xy pixels[WS_TARGET_DOTS];
    int count;
} ws_target_sighting;

/* Leaves a count of 0 unless the three large dots and WS_FEWEST_DOTS in all are in view. Fails for a mirror
 * image, with which the machine would mix up left and right. */
ws_status ws_sighting_find(const ws_frame *frame, ws_target_sighting *sighting, ws_error *err);

/* The mean distance in pixels between the same dots of two sightings; infinite if they share none. */
double ws_sighting_shift(const ws_target_sighting *a, const ws_target_sighting *b);

#endif
