/* The weeds between the cameras and the tools. Each is entered once, and reported once. */
#ifndef WS_CONTROL_MAP_WEED_LIST_H
#define WS_CONTROL_MAP_WEED_LIST_H

#include <weedsight/plant.h>

#include "control/map/ground_map.h"
#include "control/odometry/odometry.h"

typedef struct ws_mapped_weed {
    ws_plant plant; /* a dose of 0 L/ha stands for the tool's full flow */
    ws_xy centre;   /* on the ground, in one of its cells */
    double width_mm, length_mm;
} ws_mapped_weed;

/* Where events go, and the totals that they add up to. */
typedef struct ws_reporter {
    ws_event_sink sink;
    ws_pass_summary summary;
} ws_reporter;

/* Fills in the event's time and its place from the machine, and passes it on. */
void ws_report_event(const ws_reporter *reporter, const ws_motion *now, ws_event event);

typedef struct ws_weed_list {
    ws_mapped_weed *weeds; /* a ring */
    int capacity, oldest, count;
    ws_ground_map *map;
    ws_reporter *reporter;
} ws_weed_list;

/* Borrows the map and the reporter. */
ws_status ws_weed_list_init(ws_weed_list *list, ws_ground_map *map, ws_reporter *reporter, double area_mm2,
                            ws_error *err);
void ws_weed_list_free(ws_weed_list *list);

/* Returns the value for its cells' `target`. A full list reports its oldest weed early. */
uint16_t ws_weed_list_add(ws_weed_list *list, const ws_mapped_weed *weed, const ws_motion *now);

static inline ws_mapped_weed *ws_weed_list_weed(const ws_weed_list *list, uint16_t target)
{
    return &list->weeds[target - 1];
}

/* Reports the weeds that lie behind `behind_mm` on the machine, or that it has turned away from: further than
 * `far_mm` from its origin. */
void ws_weed_list_report(ws_weed_list *list, const ws_motion *now, double behind_mm, double far_mm);

#endif
