#include "control/map/weed_list.h"

#include <stdlib.h>

#include "base/num.h"

void ws_report_event(const ws_reporter *reporter, const ws_motion *now, ws_event event)
{
    event.time_us = now->time_us;
    event.from_machine_mm = ws_pose_undo(now->pose, event.ground_mm);
    if (reporter->sink.take)
        reporter->sink.take(reporter->sink.context, &event);
}

ws_status ws_weed_list_init(ws_weed_list *list, ws_ground_map *map, ws_reporter *reporter, double area_mm2,
                            ws_error *err)
{
    enum { LEAST_GROUND_MM2 = 1000 }; /* for each weed: a thousand to the square metre */
    const int capacity = (int)ws_limit(area_mm2 / LEAST_GROUND_MM2, 16, UINT16_MAX);
    *list = (ws_weed_list){calloc((size_t)capacity, sizeof(ws_mapped_weed)), capacity, .map = map,
                           .reporter = reporter};
    return list->weeds ? WS_OK : WS_FAIL_MEMORY(err);
}

void ws_weed_list_free(ws_weed_list *list)
{
    free(list->weeds);
}

static void report_oldest(ws_weed_list *list, const ws_motion *now)
{
    const ws_mapped_weed *weed = &list->weeds[list->oldest];
    const ws_plant *plant = &weed->plant;
    const ws_cell *cell = ws_ground_map_cell(list->map, ws_ground_map_index(list->map, weed->centre));
    const bool treated = cell && (cell->flags & WS_CELL_TREATED);
    ws_pass_summary *summary = &list->reporter->summary;
    summary->weeds++;
    summary->weeds_treated += treated;
    ws_report_event(list->reporter, now,
                    (ws_event){.kind = WS_EVENT_WEED,
                               .ground_mm = weed->centre,
                               .width_mm = weed->width_mm,
                               .length_mm = weed->length_mm,
                               .weed = {summary->weeds, 100.0 * plant->area_cm2, treated, plant->species,
                                        plant->weight.grams, plant->dose.microlitres / 1000}});
    list->oldest = (list->oldest + 1) % list->capacity;
    list->count--;
}

uint16_t ws_weed_list_add(ws_weed_list *list, const ws_mapped_weed *weed, const ws_motion *now)
{
    if (list->count == list->capacity)
        report_oldest(list, now);
    const int place = (list->oldest + list->count++) % list->capacity;
    list->weeds[place] = *weed;
    return (uint16_t)(place + 1);
}

void ws_weed_list_report(ws_weed_list *list, const ws_motion *now, double behind_mm, double far_mm)
{
    while (list->count > 0) {
        const ws_xy place = ws_pose_undo(now->pose, list->weeds[list->oldest].centre);
        if (place.y >= behind_mm && hypot(place.x, place.y) <= far_mm)
            return;
        report_oldest(list, now);
    }
}
