#include "control/map/map_plants.h"

#include <stdlib.h>

#include "base/num.h"

/* A larger mat of weed is decided in parts. */
enum { MOST_CELLS = 32768 };

/* Of 255. A plant is a patch above the first level, which bare soil of an unfamiliar kind can come close to.
 * Plants that touch share that patch, and one doubtful among them would spare all. So a patch that fails is
 * parted at the next level. */
static const int levels[] = {51, 128, 200};
/* The network's answer fades out well beyond a plant. Ground is treated only where it is this share of what
 * it is nearby, which drops the rim of a clear weed and keeps the middle of a faint one. */
static const double core_share = 0.5, nearby_mm = 7;
/* A thin seedling gets an answer far below the first level, but many times that of the soil around it. */
static const double least_speck = 13, speck_contrast = 8, around_mm = 18;

/* The model's threshold bounds the share of the crop's area that is called weed, and small plants count for
 * little in that. So a plant needs this many times its odds. Less hit over 1% of the plants set aside. */
static const double caution = 2.3;

typedef struct plant {
    ws_cell_index *patch;
    int level, cells;
    double weed, crop; /* sums over them */
    uint16_t joins;    /* a weed decided earlier that it touches, or 0 */
} plant;

ws_status ws_judge_init(ws_judge *judge, const ws_machine *machine, double threshold, ws_weed_list *roster,
                        ws_error *err)
{
    *judge = (ws_judge){machine, roster, machine->mode == WS_MODE_FALLOW ? 0 : threshold,
                        machine->sensitivity, calloc(WS_COUNT(levels) * MOST_CELLS, sizeof *judge->patches)};
    return judge->patches ? WS_OK : WS_FAIL_MEMORY(err);
}

void ws_judge_free(ws_judge *judge)
{
    free(judge->patches);
}

static bool awaits_judgement(const ws_cell *cell, int level)
{
    return cell->weed >= levels[level] && cell->weed > cell->crop && !(cell->flags & WS_CELL_JUDGED);
}

static int cells_in(const ws_judge *judge, double length_mm)
{
    return (int)lround(length_mm / ws_ground_map_cell_mm(judge->roster->map));
}

/* Of the eight places `reach` cells away, those that were seen with at most `most` of weed; with `or_unseen`,
 * the unseen ones too. */
static int count_below(const ws_judge *judge, ws_cell_index index, int reach, int most, bool or_unseen)
{
    int count = 0;
    for (int i = 0; i < 9; i += i == 3 ? 2 : 1) {
        const ws_cell *near =
            ws_ground_map_cell(judge->roster->map, (ws_cell_index){index.column + (i % 3 - 1) * reach,
                                                                   index.row + (i / 3 - 1) * reach});
        count += near && near->sightings ? near->weed <= most : or_unseen;
    }
    return count;
}

static bool is_core(const ws_judge *judge, ws_cell_index index)
{
    const int most = (int)(ws_ground_map_cell(judge->roster->map, index)->weed / core_share);
    return most >= 255 || count_below(judge, index, cells_in(judge, nearby_mm), most, true) == 8;
}

static void take_cell(plant *p, ws_cell_index index, ws_cell *cell)
{
    cell->flags |= WS_CELL_JUDGED;
    p->patch[p->cells++] = index;
    p->weed += cell->weed;
    p->crop += cell->crop;
}

static plant gather(const ws_judge *judge, ws_cell_index start, int level)
{
    plant p = {.patch = judge->patches + level * MOST_CELLS, .level = level};
    take_cell(&p, start, ws_ground_map_cell(judge->roster->map, start));
    for (int next = 0; next < p.cells && p.cells + 8 <= MOST_CELLS; next++)
        for (int i = 0; i < 9; i++) {
            const ws_cell_index index = {p.patch[next].column + i % 3 - 1, p.patch[next].row + i / 3 - 1};
            ws_cell *cell = ws_ground_map_cell(judge->roster->map, index);
            if (cell && awaits_judgement(cell, level))
                take_cell(&p, index, cell);
            else if (cell && cell->target)
                p.joins = cell->target;
        }
    return p;
}

static ws_xy place_of(ws_cell_index index, double cell_mm)
{
    return (ws_xy){(double)index.column * cell_mm, (double)index.row * cell_mm};
}

/* Its centre is the cell of its core nearest to the middle of its box. */
static ws_mapped_weed measure(const ws_judge *judge, const plant *p, double turn_rad)
{
    const double cell_mm = ws_ground_map_cell_mm(judge->roster->map), c = cos(turn_rad), s = sin(turn_rad);
    const ws_xy origin = place_of(p->patch[0], cell_mm);
    ws_ground_box box = {0};
    for (int i = 0; i < p->cells; i++) {
        const ws_xy place = place_of(p->patch[i], cell_mm), way = {place.x - origin.x, place.y - origin.y};
        ws_ground_box_include(&box, (ws_xy){c * way.x + s * way.y, c * way.y - s * way.x});
    }
    const ws_xy middle =
        ws_pose_apply((ws_pose){origin.x, origin.y, turn_rad},
                      (ws_xy){(box.left_mm + box.right_mm) / 2, (box.rear_mm + box.front_mm) / 2});
    ws_mapped_weed weed = {.centre = origin,
                           .width_mm = box.right_mm - box.left_mm + cell_mm,
                           .length_mm = box.front_mm - box.rear_mm + cell_mm,
                           .plant.area_cm2 = (float)(p->weed / 255 * cell_mm * cell_mm / 100)};
    double nearest = INFINITY;
    for (int i = 0; i < p->cells; i++) {
        const ws_xy place = place_of(p->patch[i], cell_mm), way = {place.x - middle.x, place.y - middle.y};
        if (way.x * way.x + way.y * way.y < nearest && is_core(judge, p->patch[i])) {
            nearest = way.x * way.x + way.y * way.y;
            weed.centre = place;
        }
    }
    return weed;
}

static bool stands_in_row(const ws_machine *machine, double x_mm)
{
    for (int i = 0; i < machine->row_count; i++)
        if (fabs(x_mm - machine->rows[i].x_mm) <= machine->rows[i].width_mm / 2)
            return true;
    return false;
}

/* Multiplies the odds that a weed needs, and its least size. It is 1 at the usual sensitivity. */
static double strictness(const ws_judge *judge)
{
    return pow(16, 1 - 2 * judge->sensitivity);
}

static bool is_surely_weed(const ws_judge *judge, double weed, double crop)
{
    return weed * (1 - judge->threshold) > caution * strictness(judge) * judge->threshold * crop;
}

/* NOLINTBEGIN(misc-no-recursion): once for each level */
static void decide(const ws_judge *judge, const ws_motion *now, ws_cell_index start, int level);

static void decide_in_parts(const ws_judge *judge, const ws_motion *now, const plant *p)
{
    const ws_ground_map *map = judge->roster->map;
    const int level = p->level + 1;
    for (int i = 0; i < p->cells; i++) {
        ws_cell *cell = ws_ground_map_cell(map, p->patch[i]);
        if (cell->weed >= levels[level])
            cell->flags &= (uint8_t)~WS_CELL_JUDGED;
    }
    for (int i = 0; i < p->cells; i++)
        if (awaits_judgement(ws_ground_map_cell(map, p->patch[i]), level))
            decide(judge, now, p->patch[i], level);
}

static void decide(const ws_judge *judge, const ws_motion *now, ws_cell_index start, int level)
{
    const double smallest_mm2 = 6 * strictness(judge);
    const plant p = gather(judge, start, level);
    const ws_mapped_weed weed = measure(judge, &p, now->pose.turn_rad);
    const bool counts = 100 * weed.plant.area_cm2 >= smallest_mm2,
               sure = is_surely_weed(judge, p.weed, p.crop);
    uint16_t target = 0;
    if (sure && p.joins) {
        target = p.joins;
        ws_weed_list_weed(judge->roster, target)->plant.area_cm2 += weed.plant.area_cm2;
    } else if (sure && counts) {
        target = ws_weed_list_add(judge->roster, &weed, now);
    }
    const bool spared =
        !sure && counts && stands_in_row(judge->machine, ws_pose_undo(now->pose, weed.centre).x);
    for (int i = 0; i < p.cells; i++) {
        ws_cell *cell = ws_ground_map_cell(judge->roster->map, p.patch[i]);
        cell->target = target && is_core(judge, p.patch[i]) ? target : 0;
        cell->flags |= spared ? WS_CELL_GUARDED : 0;
    }
    if (!sure && !spared && level + 1 < WS_COUNT(levels))
        decide_in_parts(judge, now, &p);
}
/* NOLINTEND(misc-no-recursion) */

/* A quick first test, which few cells pass. */
static bool tops_neighbours(const ws_map_walk *w, int i)
{
    return w->cells[i].weed >=
           ws_max(w->cells[ws_max(i - 1, 0)].weed, w->cells[ws_min(i + 1, w->count - 1)].weed);
}

/* The highest place nearby, with soil on at least half of the sides. */
static bool is_speck(const ws_judge *judge, ws_cell_index index, const ws_cell *cell)
{
    for (int reach = 1; reach <= ws_max(cells_in(judge, nearby_mm), 1); reach++)
        if (count_below(judge, index, reach, cell->weed, true) < 8)
            return false;
    return count_below(judge, index, cells_in(judge, around_mm), (int)(cell->weed / speck_contrast), false) >=
               4 &&
           is_surely_weed(judge, cell->weed, cell->crop);
}

void ws_judge_plants(ws_judge *judge, const ws_motion *now, ws_ground_box box)
{
    const int least = (int)fmin(least_speck * fmax(strictness(judge), 0.5), levels[0]);
    for (ws_map_walk w = ws_map_walk_over(judge->roster->map, now->pose, box, false); ws_map_walk_next(&w);)
        for (int i = 0; w.cells && i < w.count; i++) {
            ws_cell *cell = &w.cells[i];
            if (cell->weed < least)
                continue;
            const ws_cell_index index = {w.index.column + i, w.index.row};
            if (awaits_judgement(cell, 0))
                decide(judge, now, index, 0);
            else if (cell->weed < levels[0] && tops_neighbours(&w, i) && is_speck(judge, index, cell))
                cell->flags |= WS_CELL_SPECK;
        }
}
