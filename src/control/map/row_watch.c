#include "control/map/row_watch.h"

#include "base/num.h"

enum { STRETCH_MM = 200, SAMPLES = 24, LANES = WS_ROW_WATCH_LANES, STRETCHES = WS_ROW_WATCH_STRETCHES };

/* A row has this much treated cover, in most stretches, and this many times that of the ground beside it. */
static const double least_cover = 0.02, least_contrast = 5;
enum { FEWEST_STRETCHES = 6 };

static void count_stretch(ws_row_watch *w, const ws_ground_map *map, ws_pose pose, ws_ground_box box)
{
    const double lane_mm = (box.right_mm - box.left_mm) / LANES;
    const ws_xy step = ws_pose_apply((ws_pose){0, 0, pose.turn_rad}, (ws_xy){0, 1.0 * STRETCH_MM / SAMPLES});
    for (int lane = 0; lane < LANES; lane++) {
        const ws_xy first = ws_pose_apply(pose, (ws_xy){box.left_mm + (lane + 0.5) * lane_mm, box.rear_mm});
        int treated = 0, guarded = 0;
        for (int i = 0; i < SAMPLES; i++) {
            const ws_cell *cell = ws_ground_map_cell(
                map, ws_ground_map_index(map, (ws_xy){first.x + i * step.x, first.y + i * step.y}));
            guarded += cell && (cell->flags & WS_CELL_GUARDED);
            treated += cell && cell->target && !(cell->flags & WS_CELL_GUARDED);
        }
        w->counts[w->next][lane].treated = (uint8_t)treated;
        w->counts[w->next][lane].guarded = (uint8_t)guarded;
    }
    w->next = (w->next + 1) % STRETCHES;
}

typedef struct band {
    int lanes, treated, guarded;
    int stretches; /* with something treated */
} band;

static band band_of(const ws_row_watch *w, int first, int end)
{
    first = ws_clamp(first, 0, LANES);
    end = ws_clamp(end, 0, LANES);
    band b = {.lanes = end - first};
    for (int stretch = 0; stretch < STRETCHES; stretch++) {
        int treated = 0;
        for (int lane = first; lane < end; lane++) {
            treated += w->counts[stretch][lane].treated;
            b.guarded += w->counts[stretch][lane].guarded;
        }
        b.treated += treated;
        b.stretches += treated > least_cover / 2 * SAMPLES * b.lanes;
    }
    return b;
}

/* After hoeing, weeds too stand only in the row, but then there is crop among them. `crop` is what was seen
 * of that elsewhere, and counts against the row. */
static bool is_treated_row(const ws_row_watch *w, int first, int lanes, int crop)
{
    const band row = band_of(w, first, first + lanes);
    if (row.stretches < FEWEST_STRETCHES || row.treated < least_cover * SAMPLES * STRETCHES * row.lanes ||
        row.treated < 2 * ws_max(row.guarded, crop))
        return false;
    const int flank = ws_max(2 * lanes / 3, 2);
    const band left = band_of(w, first - flank, first),
               right = band_of(w, first + lanes, first + lanes + flank);
    return row.treated * (left.lanes + right.lanes) >
           least_contrast * (left.treated + right.treated) * row.lanes;
}

/* Without [rows], a row may be anywhere, but only where no crop has been found. */
static bool finds_treated_row(const ws_row_watch *w, const ws_machine *machine, ws_ground_box box)
{
    const double lane_mm = (box.right_mm - box.left_mm) / LANES;
    for (const ws_row_settings *row = machine->rows; row < machine->rows + machine->row_count; row++)
        if (row->x_mm > box.left_mm && row->x_mm < box.right_mm &&
            is_treated_row(w, (int)lround((row->x_mm - row->width_mm / 2 - box.left_mm) / lane_mm),
                           (int)ceil(row->width_mm / lane_mm), 0))
            return true;
    const band all = band_of(w, 0, LANES);
    for (int width_mm = 100; width_mm <= 200 && all.treated >= 2 * all.guarded; width_mm *= 2) {
        const int lanes = (int)ceil(width_mm / lane_mm);
        for (int first = 0; first + lanes <= LANES; first += ws_div_up(lanes, 4))
            if (is_treated_row(w, first, lanes, all.guarded))
                return true;
    }
    return false;
}

/* A hold outlasts a gap in the row, but not a stretch in which the model clearly knows the crop. */
static bool crop_is_back(const ws_row_watch *w)
{
    const int newest = (w->next + STRETCHES - 1) % STRETCHES;
    int treated = 0, guarded = 0;
    for (int lane = 0; lane < LANES; lane++) {
        treated += w->counts[newest][lane].treated;
        guarded += w->counts[newest][lane].guarded;
    }
    return guarded > least_cover * SAMPLES * LANES && guarded > least_contrast * treated;
}

void ws_row_watch_see(ws_row_watch *w, const ws_machine *machine, const ws_ground_map *map, ws_pose pose,
                      ws_ground_box decided, double travel_mm)
{
    if (!w->started || fabs(travel_mm - w->counted_at_mm) > STRETCHES * STRETCH_MM)
        w->counted_at_mm = travel_mm;
    w->started = true;
    while (travel_mm - w->counted_at_mm >= STRETCH_MM) {
        decided.rear_mm = decided.front_mm - (travel_mm - w->counted_at_mm);
        count_stretch(w, map, pose, decided);
        w->counted_at_mm += STRETCH_MM;
        const int left = crop_is_back(w) ? 0 : ws_max(w->holding - 1, 0);
        w->holding = finds_treated_row(w, machine, decided) ? STRETCHES : left;
    }
}
