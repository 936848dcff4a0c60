/* Finding the parts of the machine that are in view. They stand still while the ground moves, whatever their
 * colour. The machine's shadow stands still too, but the soil's grain moves through it. */
#ifndef WS_MACHINE_CALIBRATION_FIXTURES_H
#define WS_MACHINE_CALIBRATION_FIXTURES_H

#include "base/memory.h"
#include "image/image.h"

enum { WS_FEWEST_MOVES = 20, WS_ENOUGH_MOVES = 150 };

/* Start with {0}. */
typedef struct ws_fixtures {
    int moves; /* frames in which the ground had moved on */
    int width, height;
    float *grain, *last_grain; /* two slopes for each cell */
    float *change;             /* of the grain, summed over the moves */
    ws_image grey, photo;
    ws_region memory;
} ws_fixtures;

void ws_fixtures_free(ws_fixtures *fixtures);

/* All frames have one size. Those in which the ground stood still are passed over. */
ws_status ws_fixtures_add(ws_fixtures *fixtures, const ws_frame *frame, ws_error *err);

/* Makes `photo` a camera's mask: a frame, lightened, and black over the parts and a margin around them. */
ws_status ws_fixtures_paint(ws_fixtures *fixtures, double *masked_share, ws_error *err);

#endif
