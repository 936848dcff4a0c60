/* A camera's latency, from a lamp in its view that is switched at known times. */
#ifndef WS_MACHINE_CALIBRATION_FLASHES_H
#define WS_MACHINE_CALIBRATION_FLASHES_H

#include "base/memory.h"
#include "image/image.h"

#define WS_FLASH_S 0.5 /* for which the lamp is on, and the least for which it is off */

enum { WS_MOST_FLASHES = 100 };

/* Start with {0}. Times are on the clock of the frames' stamps. */
typedef struct ws_flashes {
    double on_s[WS_MOST_FLASHES]; /* the caller fills these two in */
    int count;

    struct ws_flash_frame *newest;
    int frame_count;
    ws_image grey;
    ws_region memory;
} ws_flashes;

void ws_flashes_free(ws_flashes *flashes);

ws_status ws_flashes_add_frame(ws_flashes *flashes, const ws_frame *frame, double stamp_s, ws_error *err);

/* Finds the lamp, and the time from the middle of an exposure to its stamp. Fails with the remedy. */
ws_status ws_flashes_latency(ws_flashes *flashes, double *latency_ms, ws_error *err);

#endif
