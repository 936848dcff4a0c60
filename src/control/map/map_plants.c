#include "control/map/map_plants.h"

#include "base/num.h"

/* The finder gets a window on the map: the cells that are due, up to this many each way from the first that
 * needs it, and the ground around those. A larger mat of weed is decided in pieces. */
enum { DUE_CELLS = 192, AROUND_CELLS = 64, WINDOW_CELLS = 2 * (DUE_CELLS + AROUND_CELLS) + 1 };

/* A thin seedling gets an answer far below a plant's, but many times that of the soil around it. */
static const double least_speck = 13, speck_contrast = 8, around_speck_mm = 18;

typedef struct cell_range {
    ws_cell_index low, high;
} cell_range;

typedef struct map_search {
    const ws_map_plants *plants;
    ws_ground_map *map;
    const ws_motion *now;
    ws_find_request request;
    cell_range due, served; /* all that is to be decided, and the part that the window is for */
    ws_cell_index corner;   /* of the window */
} map_search;

ws_status ws_map_plants_init(ws_map_plants *plants, const ws_machine *machine, double threshold,
                             ws_weed_list *weeds, ws_error *err)
{
    *plants = (ws_map_plants){machine, weeds, machine->mode == WS_MODE_FALLOW ? 0 : threshold,
                              .sensitivity = machine->sensitivity};
    return ws_plant_finder_init(&plants->finder, WINDOW_CELLS, WINDOW_CELLS,
                                ws_ground_map_cell_mm(weeds->map), err);
}

void ws_map_plants_free(ws_map_plants *plants)
{
    ws_plant_finder_free(&plants->finder);
}

/* `to`, or the place on the way there that is DUE_CELLS from `from`. */
static ws_cell_index towards(ws_cell_index from, ws_cell_index to)
{
    return (ws_cell_index){from.column + ws_clamp((int)(to.column - from.column), -DUE_CELLS, DUE_CELLS),
                           from.row + ws_clamp((int)(to.row - from.row), -DUE_CELLS, DUE_CELLS)};
}

static cell_range range_around(const ws_ground_map *map, ws_pose pose, ws_ground_box box)
{
    ws_ground_box all = {INFINITY, -INFINITY, INFINITY, -INFINITY};
    for (int i = 0; i < 4; i++)
        ws_ground_box_include(&all, ws_pose_apply(pose, (ws_xy){i % 2 ? box.right_mm : box.left_mm,
                                                                i / 2 ? box.front_mm : box.rear_mm}));
    return (cell_range){ws_ground_map_index(map, (ws_xy){all.left_mm, all.rear_mm}),
                        ws_ground_map_index(map, (ws_xy){all.right_mm, all.front_mm})};
}

static bool is_within(cell_range range, ws_cell_index index)
{
    return index.column >= range.low.column && index.column <= range.high.column &&
           index.row >= range.low.row && index.row <= range.high.row;
}

static bool awaits_verdict(const ws_cell *cell)
{
    return ws_evidence_opening(cell->crop, cell->weed) == WS_OPEN_WEED && !(cell->flags & WS_CELL_DECIDED);
}

static int window_index(const map_search *s, ws_cell_index index)
{
    return (int)((index.row - s->corner.row) * s->plants->finder.evidence.stride + index.column -
                 s->corner.column);
}

static ws_cell_index map_index(const map_search *s, int index)
{
    const int stride = s->plants->finder.evidence.stride;
    return (ws_cell_index){s->corner.column + index % stride, s->corner.row + index / stride};
}

/* Of a point in the window, whose first cell spans 0 to 1. */
static ws_xy place_of(const map_search *s, double x, double y)
{
    const double cell_mm = ws_ground_map_cell_mm(s->map);
    return (ws_xy){((double)s->corner.column + x - 0.5) * cell_mm,
                   ((double)s->corner.row + y - 0.5) * cell_mm};
}

static void open_window(map_search *s, ws_plant_finder *finder, ws_cell_index at)
{
    s->served = (cell_range){towards(at, s->due.low), towards(at, s->due.high)};
    s->corner = (ws_cell_index){s->served.low.column - AROUND_CELLS, s->served.low.row - AROUND_CELLS};
    ws_plant_finder_clear(finder, (int)(s->served.high.column - s->corner.column) + AROUND_CELLS + 1,
                          (int)(s->served.high.row - s->corner.row) + AROUND_CELLS + 1);
    const ws_evidence e = finder->evidence;
    const ws_xy low = place_of(s, 0, 0), high = place_of(s, e.columns, e.rows);
    const ws_ground_box box = {low.x, high.x, low.y, high.y};
    for (ws_map_walk w = ws_map_walk_over(s->map, (ws_pose){0}, box, false); ws_map_walk_next(&w);) {
        const ws_cell *cells = w.cells;
        for (int i = 0, to = window_index(s, w.index), count = cells ? w.count : 0; i < count; i++, to++) {
            const ws_cell cell = cells[i];
            if (cell.crop + cell.weed == 0)
                continue;
            e.crop[to] = cell.crop;
            e.weed[to] = cell.weed;
            e.open[to] = awaits_verdict(&cell) ? WS_OPEN_WEED : WS_OPEN_NOTHING;
        }
    }
}

static ws_cell *neighbour(const map_search *s, ws_cell_index index, int which, int reach)
{
    return ws_ground_map_cell(
        s->map, (ws_cell_index){index.column + (which % 3 - 1) * reach, index.row + (which / 3 - 1) * reach});
}

/* A weed that was entered earlier and that this one touches, or 0. */
static uint16_t touched_weed(const map_search *s, const ws_found_plant *found)
{
    for (const ws_weed_cell *own = found->cells; own < found->cells + found->cell_count; own++) {
        const ws_cell_index index = map_index(s, own->index);
        for (int i = 0; i < 9; i++) {
            const ws_cell *cell = neighbour(s, index, i, 1);
            if (cell && cell->target)
                return cell->target;
        }
    }
    return 0;
}

/* Returns the value for its cells' `target`. */
static uint16_t enter_weed(const map_search *s, const ws_found_plant *found)
{
    const double cell_mm = ws_ground_map_cell_mm(s->map);
    ws_mapped_weed weed = {.plant = found->plant, .centre = place_of(s, found->plant.x, found->plant.y)};
    weed.plant.area_cm2 = found->plant.area_px * (float)(cell_mm * cell_mm / 100);
    const uint16_t touched = touched_weed(s, found);
    if (touched)
        ws_weed_list_weed(s->plants->weeds, touched)->plant.area_cm2 += weed.plant.area_cm2;
    if (touched || found->tiny)
        return touched;
    const ws_xy way = ws_pose_undo((ws_pose){0, 0, s->now->pose.turn_rad}, (ws_xy){cell_mm, 0});
    const int stride = s->plants->finder.evidence.stride;
    ws_ground_box box = {INFINITY, -INFINITY, INFINITY, -INFINITY};
    for (const ws_weed_cell *cell = found->cells; cell < found->cells + found->cell_count; cell++) {
        const int x = cell->index % stride, y = cell->index / stride;
        if (cell->leaf)
            ws_ground_box_include(&box, (ws_xy){x * way.x - y * way.y, x * way.y + y * way.x});
    }
    weed.width_mm = box.right_mm - box.left_mm + cell_mm;
    weed.length_mm = box.front_mm - box.rear_mm + cell_mm;
    return ws_weed_list_add(s->plants->weeds, &weed, s->now);
}

static bool stands_in_row(const map_search *s, const ws_found_plant *found)
{
    const ws_machine *machine = s->plants->machine;
    const double x_mm = ws_pose_undo(s->now->pose, place_of(s, found->patch_x, found->patch_y)).x;
    for (int i = 0; i < machine->row_count; i++)
        if (fabs(x_mm - machine->rows[i].x_mm) <= machine->rows[i].width_mm / 2)
            return true;
    return false;
}

/* In a row, an unsure patch is spared as crop is, with its clearer parts. */
static ws_status take_plant(void *context, const ws_found_plant *found, ws_error *err)
{
    (void)err;
    const map_search *s = context;
    const bool treat = found->plant.verdict == WS_TREAT;
    const bool guarded = (found->parted || (!treat && !found->tiny)) && stands_in_row(s, found);
    const uint16_t target = treat && !guarded ? enter_weed(s, found) : 0;
    for (const ws_weed_cell *own = found->cells; own < found->cells + found->cell_count; own++) {
        ws_cell *cell = ws_ground_map_cell(s->map, map_index(s, own->index));
        cell->target = own->leaf && !own->beside_crop ? target : 0;
        cell->flags |= WS_CELL_DECIDED | (guarded ? WS_CELL_GUARDED : 0);
    }
    return WS_OK;
}

/* Of the eight places `reach` cells away, those that were seen with at most `most` of weed; with `or_unseen`,
 * the unseen ones too. */
static int count_below(const map_search *s, ws_cell_index index, int reach, int most, bool or_unseen)
{
    int count = 0;
    for (int i = 0; i < 9; i += i == 3 ? 2 : 1) {
        const ws_cell *near = neighbour(s, index, i, reach);
        count += near && near->sightings ? near->weed <= most : or_unseen;
    }
    return count;
}

/* A quick first test, which few cells pass. */
static bool tops_neighbours(const ws_map_walk *w, int i)
{
    return w->cells[i].weed >=
           ws_max(w->cells[ws_max(i - 1, 0)].weed, w->cells[ws_min(i + 1, w->count - 1)].weed);
}

/* The highest place nearby, with soil on at least half of the sides. */
static bool is_speck(const map_search *s, ws_cell_index index, const ws_cell *cell)
{
    for (int reach = 1; reach <= s->plants->finder.reach; reach++)
        if (count_below(s, index, reach, cell->weed, true) < 8)
            return false;
    const int around = (int)lround(around_speck_mm / ws_ground_map_cell_mm(s->map));
    const ws_plant speck = {.crop = (float)cell->crop / 255, .weed = (float)cell->weed / 255};
    return count_below(s, index, around, (int)(cell->weed / speck_contrast), false) >= 4 &&
           ws_decide(&speck, s->request.threshold) == WS_TREAT;
}

void ws_map_plants_decide(ws_map_plants *plants, const ws_motion *now, ws_ground_box box)
{
    /* Multiplies the odds that a weed needs, and its least size. It is 1 at the usual sensitivity. */
    const double strictness = pow(16, 1 - 2 * plants->sensitivity);
    ws_ground_map *map = plants->weeds->map;
    map_search s = {
        plants,
        map,
        now,
        {ws_threshold_with_odds(plants->threshold, strictness), strictness, false, take_plant, &s},
        range_around(map, now->pose, box),
        .served = {.low = {1, 1}}};
    const int least = (int)fmin(least_speck * fmax(strictness, 0.5), WS_FAINT_WEED);
    for (ws_map_walk w = ws_map_walk_over(map, now->pose, box, false); ws_map_walk_next(&w);)
        for (int i = 0; w.cells && i < w.count; i++) {
            ws_cell *cell = &w.cells[i];
            if (cell->weed < least)
                continue;
            const ws_cell_index index = {w.index.column + i, w.index.row};
            if (awaits_verdict(cell)) {
                if (!is_within(s.served, index))
                    open_window(&s, &plants->finder, index);
                /* Only `take_plant` could make it fail. */
                (void)ws_find_plants_at(&plants->finder, window_index(&s, index), &s.request, NULL);
            } else if (cell->weed < WS_FAINT_WEED && tops_neighbours(&w, i) && is_speck(&s, index, cell)) {
                cell->flags |= WS_CELL_SPECK;
            }
        }
}
