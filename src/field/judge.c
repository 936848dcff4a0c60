#include "field/judge.h"

#include <stdlib.h>

/* A larger mat of weed is decided in parts. */
enum { MOST_CELLS = 32768 };

/* Of 255. A faint answer is often a seedling, but bare soil of an unfamiliar kind has reached 0.15. */
static const int least_weed = 51;
/* The network's answer fades out well beyond a plant. Ground is treated only where it is this share of what
 * it is nearby, which drops the rim of a clear weed and keeps the middle of a faint one. */
static const double core_share = 0.5, nearby_mm = 7;

typedef struct plant {
    int cells;
    double weed, crop; /* sums over them */
    uint16_t joins;    /* a weed decided earlier that it touches, or 0 */
} plant;

ws_status ws_judge_init(ws_judge *judge, const ws_machine *machine, double threshold, ws_roster *roster,
                        ws_error *err)
{
    *judge = (ws_judge){machine, roster, threshold, machine->sensitivity,
                        calloc(MOST_CELLS, sizeof *judge->patch)};
    return judge->patch ? WS_OK : WS_FAIL_MEMORY(err);
}

void ws_judge_free(ws_judge *judge)
{
    free(judge->patch);
}

static int weed_in(const ws_judge *judge, const ws_cell *cell)
{
    return cell->weed + (judge->machine->mode == WS_MODE_FALLOW ? cell->crop : 0);
}

static bool awaits_judgement(const ws_judge *judge, const ws_cell *cell)
{
    return !(cell->flags & WS_CELL_JUDGED) && weed_in(judge, cell) >= least_weed &&
           (cell->weed > cell->crop || judge->machine->mode == WS_MODE_FALLOW);
}

static bool is_core(const ws_judge *judge, ws_cell_index index)
{
    const ws_ground_map *map = judge->roster->map;
    const int reach = (int)ceil(nearby_mm / ws_ground_map_cell_mm(map) - 0.5);
    const int most = (int)(weed_in(judge, ws_ground_map_cell(map, index)) / core_share);
    for (int i = 0; i < 9 && most < 255; i++) {
        const ws_cell *near = ws_ground_map_cell(
            map, (ws_cell_index){index.column + (i % 3 - 1) * reach, index.row + (i / 3 - 1) * reach});
        if (near && weed_in(judge, near) > most)
            return false;
    }
    return true;
}

static void take_cell(const ws_judge *judge, plant *p, ws_cell_index index, ws_cell *cell)
{
    cell->flags |= WS_CELL_JUDGED;
    judge->patch[p->cells++] = index;
    p->weed += weed_in(judge, cell);
    p->crop += cell->crop;
}

static plant gather(const ws_judge *judge, ws_cell_index start, ws_cell *first)
{
    plant p = {0};
    take_cell(judge, &p, start, first);
    for (int next = 0; next < p.cells && p.cells + 8 <= MOST_CELLS; next++)
        for (int i = 0; i < 9; i++) {
            const ws_cell_index index = {judge->patch[next].column + i % 3 - 1,
                                         judge->patch[next].row + i / 3 - 1};
            ws_cell *cell = ws_ground_map_cell(judge->roster->map, index);
            if (cell && awaits_judgement(judge, cell))
                take_cell(judge, &p, index, cell);
            else if (cell && cell->target)
                p.joins = cell->target;
        }
    return p;
}

static ws_xy place_of(const ws_judge *judge, int i)
{
    const double cell_mm = ws_ground_map_cell_mm(judge->roster->map);
    return (ws_xy){(double)judge->patch[i].column * cell_mm, (double)judge->patch[i].row * cell_mm};
}

/* Its centre is the cell of its core nearest to the middle of its box. */
static ws_weed measure(const ws_judge *judge, const plant *p, double turn_rad)
{
    const double cell_mm = ws_ground_map_cell_mm(judge->roster->map), c = cos(turn_rad), s = sin(turn_rad);
    const ws_xy origin = place_of(judge, 0);
    ws_ground_box box = {0};
    for (int i = 0; i < p->cells; i++) {
        const ws_xy place = place_of(judge, i), way = {place.x - origin.x, place.y - origin.y};
        ws_ground_box_include(&box, (ws_xy){c * way.x + s * way.y, c * way.y - s * way.x});
    }
    const ws_xy middle =
        ws_pose_apply((ws_pose){origin.x, origin.y, turn_rad},
                      (ws_xy){(box.left_mm + box.right_mm) / 2, (box.rear_mm + box.front_mm) / 2});
    ws_weed weed = {.centre = origin,
                    .width_mm = box.right_mm - box.left_mm + cell_mm,
                    .length_mm = box.front_mm - box.rear_mm + cell_mm,
                    .area_mm2 = p->weed / 255 * cell_mm * cell_mm};
    double nearest = INFINITY;
    for (int i = 0; i < p->cells; i++) {
        const ws_xy place = place_of(judge, i), way = {place.x - middle.x, place.y - middle.y};
        if (way.x * way.x + way.y * way.y < nearest && is_core(judge, judge->patch[i])) {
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

static bool is_surely_weed(const ws_judge *judge, const plant *p)
{
    return judge->machine->mode == WS_MODE_FALLOW ||
           p->weed * (1 - judge->threshold) > strictness(judge) * judge->threshold * p->crop;
}

static void decide(const ws_judge *judge, const ws_motion *now, const plant *p)
{
    const double smallest_mm2 = 6 * strictness(judge);
    const ws_weed weed = measure(judge, p, now->pose.turn_rad);
    const bool counts = weed.area_mm2 >= smallest_mm2, sure = is_surely_weed(judge, p);
    uint16_t target = 0;
    if (sure && p->joins) {
        target = p->joins;
        ws_roster_weed(judge->roster, target)->area_mm2 += weed.area_mm2;
    } else if (sure && counts) {
        target = ws_roster_add(judge->roster, &weed, now);
    }
    const bool spared =
        !sure && counts && stands_in_row(judge->machine, ws_pose_undo(now->pose, weed.centre).x);
    for (int i = 0; i < p->cells; i++) {
        ws_cell *cell = ws_ground_map_cell(judge->roster->map, judge->patch[i]);
        cell->target = target && is_core(judge, judge->patch[i]) ? target : 0;
        cell->flags |= spared ? WS_CELL_GUARDED : 0;
    }
}

void ws_judge_plants(ws_judge *judge, const ws_motion *now, ws_ground_box box)
{
    for (ws_map_walk w = ws_map_walk_over(judge->roster->map, now->pose, box, false); ws_map_walk_next(&w);)
        for (int i = 0; w.cells && i < w.count; i++)
            if (awaits_judgement(judge, &w.cells[i])) {
                const plant p = gather(judge, (ws_cell_index){w.index.column + i, w.index.row}, &w.cells[i]);
                decide(judge, now, &p);
            }
}
