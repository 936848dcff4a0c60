/* A small square of the overhead view, and finding it again under another exposure. */
#ifndef WS_CONTROL_ODOMETRY_PATCH_H
#define WS_CONTROL_ODOMETRY_PATCH_H

#include "control/odometry/overhead.h"

enum { WS_PATCH_SIDE = 16, WS_PATCH_CELLS = WS_PATCH_SIDE * WS_PATCH_SIDE };

typedef struct ws_ground_patch {
    int column, row;                /* of its first cell */
    bool soil;                      /* leaves stand higher, and so seem to move faster */
    int16_t levels[WS_PATCH_CELLS]; /* less their mean */
    int16_t slope_x[WS_PATCH_CELLS], slope_y[WS_PATCH_CELLS]; /* over two cells */
} ws_ground_patch;

/* How well the square at a cell, which is at least 1 from the edges, would hold: 0 if not at all. */
double ws_patch_merit(const ws_overhead *view, int column, int row, bool *soil);
void ws_patch_take(const ws_overhead *view, int column, int row, bool soil, ws_ground_patch *patch);

/* Looks within a few cells of `corner`, a column and a row, and corrects it. */
bool ws_patch_find(const ws_overhead *view, const ws_ground_patch *patch, ws_xy *corner);

#endif
