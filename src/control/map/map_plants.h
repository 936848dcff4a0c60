/* Finds and decides the plants on the ground map, as in a picture, and enters those to treat in the weed
 * list.
 */
#ifndef WS_CONTROL_MAP_MAP_PLANTS_H
#define WS_CONTROL_MAP_MAP_PLANTS_H

#include "control/map/weed_list.h"
#include "vision/plants/finder.h"

typedef struct ws_map_plants {
    const ws_machine *machine;
    ws_weed_list *weeds;
    double threshold, sensitivity;
    ws_plant_finder finder; /* its evidence is a copy of a piece of the map */
} ws_map_plants;

/* Borrows the machine and the list. `threshold` is as for ws_decide. The caller frees `plants`, on failure
 * too. */
ws_status ws_map_plants_init(ws_map_plants *plants, const ws_machine *machine, double threshold,
                             ws_weed_list *weeds, ws_error *err);
void ws_map_plants_free(ws_map_plants *plants);

/* Decides on each plant that reaches into `box`, which is in the machine's frame. */
void ws_map_plants_decide(ws_map_plants *plants, const ws_motion *now, ws_ground_box box);

#endif
