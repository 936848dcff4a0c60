/* Whether the plants that are to be treated stand in a row, as weeds do not: a sign that the model takes the
 * crop for weeds. */
#ifndef WS_CONTROL_MAP_ROW_WATCH_H
#define WS_CONTROL_MAP_ROW_WATCH_H

#include "control/map/ground_map.h"

enum { WS_ROW_WATCH_LANES = 64, WS_ROW_WATCH_STRETCHES = 8 };

/* Start with {0}. */
typedef struct ws_row_watch {
    int holding; /* above 0 while a row is being treated, and for some stretches after */

    bool started;
    double counted_at_mm;
    /* Samples of the map, in a ring of stretches along the way, for each lane across the view. */
    struct {
        uint8_t treated, guarded;
    } counts[WS_ROW_WATCH_STRETCHES][WS_ROW_WATCH_LANES];
    int next;
} ws_row_watch;

/* The ground behind `decided.front_mm` has been decided on. That line has travelled `travel_mm`, and the box
 * is in the frame of the machine, which is at `pose`. */
void ws_row_watch_see(ws_row_watch *watch, const ws_machine *machine, const ws_ground_map *map, ws_pose pose,
                      ws_ground_box decided, double travel_mm);

#endif
