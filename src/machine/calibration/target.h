/* The printed target: a grid of dots. Three are larger, and tell which dot is which even when part of the
 * sheet is out of view. Places on it are in pitches from the middle dot, x to the right and y up. */
#ifndef WS_MACHINE_CALIBRATION_TARGET_H
#define WS_MACHINE_CALIBRATION_TARGET_H

#include <stdbool.h>

#include "base/error.h"

enum {
    WS_TARGET_REACH_X = 5,
    WS_TARGET_REACH_Y = 3,
    WS_TARGET_DOTS = (2 * WS_TARGET_REACH_X + 1) * (2 * WS_TARGET_REACH_Y + 1),
    WS_RULER_PITCHES = 2 * WS_TARGET_REACH_X
};

#define WS_SMALL_DOT_RADIUS 0.21
#define WS_LARGE_DOT_RADIUS 0.33

static inline double ws_target_radius(int x, int y)
{
    return (x == 0 && (y == 0 || y == 1)) || (x == 2 && y == 0) ? WS_LARGE_DOT_RADIUS : WS_SMALL_DOT_RADIUS;
}

typedef enum ws_paper { WS_PAPER_A4, WS_PAPER_LETTER, WS_PAPER_A3, WS_PAPER_TABLOID, WS_PAPER_A2 } ws_paper;

int ws_target_ruler_mm(ws_paper paper);
/* A PDF of one page. */
ws_status ws_target_write(const char *path, ws_paper paper, ws_error *err);

#endif
