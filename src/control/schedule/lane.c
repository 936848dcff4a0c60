#include "control/schedule/lane.h"

static void widen(ws_stretch *s, double from_mm, double to_mm)
{
    s->from_mm = from_mm < s->from_mm ? from_mm : s->from_mm;
    s->to_mm = to_mm > s->to_mm ? to_mm : s->to_mm;
}

/* Joins the stretches that touch, in place, and returns how many are left. */
static int join(ws_stretch *stretches, int steps)
{
    int count = 0;
    for (int i = 0; i < steps; i++) {
        ws_stretch s = stretches[i];
        if (s.from_mm > s.to_mm)
            continue;
        while (count > 0 && stretches[count - 1].to_mm >= s.from_mm) {
            count--;
            widen(&s, stretches[count].from_mm, stretches[count].to_mm);
            s.l_per_ha = fmax(s.l_per_ha, stretches[count].l_per_ha);
        }
        stretches[count++] = s;
    }
    return count;
}

static bool is_worth_a_pulse(const ws_cell *cell, const ws_weed_list *weed_list, double least_cm2)
{
    const double speck_cm2 = 0.1;
    if (cell->target)
        return !(ws_weed_list_weed(weed_list, cell->target)->plant.area_cm2 < least_cm2);
    return (cell->flags & WS_CELL_SPECK) && speck_cm2 >= least_cm2;
}

void ws_lane_scan(ws_lane *lane, const ws_lane_request *r, const ws_weed_list *weed_list)
{
    const double cell_mm = ws_ground_map_cell_mm(weed_list->map), per_mm = 1 / cell_mm,
                 half_cell = 0.55 * cell_mm;
    /* A cell is judged by its middle, and reaches half its diagonal further. */
    const double margin_mm = r->guarding ? r->margin_mm + r->doubt.aside_mm + M_SQRT1_2 * cell_mm : 0;
    const double half_width = r->width_mm / 2, half_length = r->length_mm / 2,
                 beyond_mm = half_length + margin_mm;
    const ws_leeway crop_mm = r->doubt.crop_mm, weed_mm = r->doubt.weed_mm;
    const double early_mm = fmax(crop_mm.early, weed_mm.early), late_mm = fmax(crop_mm.late, weed_mm.late);
    lane->from_mm = r->from_mm;
    lane->to_mm =
        fmin(r->to_mm, r->from_mm + (WS_LANE_STEPS - 2) * cell_mm - 2 * beyond_mm - early_mm - late_mm);
    if (lane->to_mm < lane->from_mm) {
        lane->weed_count = lane->barred_count = 0;
        return;
    }
    const ws_ground_box box = {-half_width - margin_mm, half_width + margin_mm,
                               lane->from_mm - beyond_mm - late_mm, lane->to_mm + beyond_mm + early_mm};
    const int steps = (int)((box.front_mm - box.rear_mm) * per_mm) + 2;
    for (int i = 0; i < steps; i++)
        lane->weeds[i] = lane->barred[i] = (ws_stretch){INFINITY, -INFINITY, 0};

    static const ws_cell unseen = {0};
    for (ws_map_walk w = ws_map_walk_over(weed_list->map, r->track, box, false); ws_map_walk_next(&w);)
        for (int i = 0; i < w.count; i++) {
            const ws_cell *cell = w.cells ? &w.cells[i] : &unseen;
            const bool guarded = r->guarding && (!cell->sightings || (cell->flags & WS_CELL_GUARDED));
            if (!guarded && !is_worth_a_pulse(cell, weed_list, r->doubt.least_weed_cm2))
                continue;
            const ws_xy p = ws_map_walk_place(&w, i);
            const double aside = fabs(p.x) - half_width;
            const int step = (int)((p.y - box.rear_mm) * per_mm);
            if (guarded) {
                const double reach =
                    aside > 0 ? half_length + sqrt(fabs(margin_mm * margin_mm - aside * aside)) : beyond_mm;
                widen(&lane->barred[step], p.y - reach - crop_mm.early, p.y + reach + crop_mm.late);
            } else if (aside <= 0 && !(cell->flags & WS_CELL_TREATED)) {
                const double rate =
                    cell->target ? ws_weed_list_weed(weed_list, cell->target)->plant.dose.l_per_ha : 0;
                widen(&lane->weeds[step], p.y - half_cell - weed_mm.early, p.y + half_cell + weed_mm.late);
                if (rate > lane->weeds[step].l_per_ha)
                    lane->weeds[step].l_per_ha = rate;
            }
        }
    lane->weed_count = join(lane->weeds, steps);
    lane->barred_count = join(lane->barred, steps);
}
