/* Decides plant by plant what to treat. The model's weed threshold is strict, to spare the crop, and a real
 * weed often passes it only in places. So a plant is the whole of a patch that looks like weed, and is
 * treated if its sums of weed and crop, over all its sightings, pass the threshold. In fallow, any patch is.
 */
#ifndef WS_CONTROL_MAP_MAP_PLANTS_H
#define WS_CONTROL_MAP_MAP_PLANTS_H

#include "control/map/weed_list.h"

typedef struct ws_judge {
    const ws_machine *machine;
    ws_weed_list *roster;
    double threshold, sensitivity;
    ws_cell_index *patches; /* room for the cells of one plant, and of its parts */
} ws_judge;

/* Borrows the machine and the roster. `threshold` is the share of weed, against crop, that a plant must pass.
 */
ws_status ws_judge_init(ws_judge *judge, const ws_machine *machine, double threshold, ws_weed_list *roster,
                        ws_error *err);
void ws_judge_free(ws_judge *judge);

/* Decides on each plant that reaches into `box`, which is in the machine's frame. */
void ws_judge_plants(ws_judge *judge, const ws_motion *now, ws_ground_box box);

#endif
