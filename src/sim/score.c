#include "sim/score.h"

#include <string.h>

#include "base/num.h"

static const double fair_weed_mm2 = 100, crop_hit_share = 0.05;

static int64_t row_of(const ws_score *s, double y_mm)
{
    return (int64_t)floor(y_mm / s->terrain->mm_per_pixel);
}

static size_t ring_row(const ws_score *s, int64_t row)
{
    return (size_t)((row % s->ring_rows + s->ring_rows) % s->ring_rows);
}

static ws_xy place_of(const ws_score *s, int column, int64_t row)
{
    const ws_terrain *t = s->terrain;
    return (ws_xy){(column + 0.5 - t->width / 2.0) * t->mm_per_pixel, ((double)row + 0.5) * t->mm_per_pixel};
}

/* How far ahead of the machine's origin the ring is kept clear. */
static int64_t rows_ahead(const ws_score *s)
{
    return row_of(s, fmax(s->bar.front_mm, 0) + s->lag_mm);
}

ws_status ws_score_init(ws_score *s, const ws_terrain *terrain, const ws_machine *machine, double length_mm,
                        ws_pose start, double reverse_mm, ws_error *err)
{
    *s = (ws_score){.terrain = terrain,
                    .machine = machine,
                    .length_mm = length_mm,
                    .bar = {INFINITY, -INFINITY, INFINITY, -INFINITY}};
    for (const ws_tool_settings *tool = machine->tools; tool < machine->tools + machine->tool_count; tool++) {
        ws_ground_box_include(&s->bar,
                              (ws_xy){tool->x_mm - tool->width_mm / 2, tool->y_mm - tool->length_mm / 2});
        ws_ground_box_include(&s->bar,
                              (ws_xy){tool->x_mm + tool->width_mm / 2, tool->y_mm + tool->length_mm / 2});
    }
    const double width_mm = s->bar.right_mm - s->bar.left_mm;
    s->lag_mm = 1000 + reverse_mm + 0.2 * width_mm;
    int longest = 0;
    for (int i = 0; i < terrain->plant_count; i++)
        longest = ws_max(longest, terrain->plants[i].end_row - terrain->plants[i].first_row);
    s->ring_rows =
        longest + (int)(rows_ahead(s) + row_of(s, fabs(s->bar.rear_mm) + 2 * s->lag_mm + WS_DRAWN_MM));
    s->reached_row = row_of(s, start.y_mm);
    s->hits.ground_m2 = width_mm * length_mm * 1e-6;
    s->treated = ws_region_alloc(&s->memory, (size_t)s->ring_rows, (size_t)terrain->width);
    s->poses = ws_region_alloc(&s->memory, (size_t)s->ring_rows, sizeof *s->poses);
    s->outcomes = ws_region_alloc(&s->memory, (size_t)terrain->plant_count + 1, 1);
    return s->treated && s->poses && s->outcomes ? WS_OK : WS_FAIL_MEMORY(err);
}

void ws_score_free(ws_score *score)
{
    ws_region_free(&score->memory);
}

bool ws_score_is_treated(const ws_score *s, int column, int64_t row)
{
    return s->treated[ring_row(s, row) * (size_t)s->terrain->width + (size_t)column];
}

void ws_score_treat(ws_score *s, int index, ws_pose from, ws_pose to)
{
    const ws_terrain *t = s->terrain;
    const ws_tool_settings *tool = &s->machine->tools[index];
    const ws_pose mount = {tool->x_mm, tool->y_mm, 0}, start = ws_pose_then(from, mount);
    const ws_pose way = ws_pose_between(start, ws_pose_then(to, mount));
    const double c = cos(start.turn_rad), sine = sin(start.turn_rad), half_width = tool->width_mm / 2;
    const double rear = fmin(way.y_mm, 0) - tool->length_mm / 2,
                 front = fmax(way.y_mm, 0) + tool->length_mm / 2;
    const double slack = fabs(way.x_mm) + fabs(sine) * (half_width + front - rear) + t->mm_per_pixel;
    const int left = ws_max((int)((start.x_mm - half_width - slack) / t->mm_per_pixel + t->width / 2.0), 0);
    const int right =
        ws_min((int)((start.x_mm + half_width + slack) / t->mm_per_pixel + t->width / 2.0) + 1, t->width);
    for (int64_t row = row_of(s, start.y_mm + rear - slack); row <= row_of(s, start.y_mm + front + slack);
         row++) {
        uint8_t *treated = s->treated + ring_row(s, row) * (size_t)t->width;
        int added = 0;
        for (int column = left; column < right; column++) {
            const ws_xy p = place_of(s, column, row);
            const double x = c * (p.x - start.x_mm) + sine * (p.y - start.y_mm),
                         y = c * (p.y - start.y_mm) - sine * (p.x - start.x_mm);
            if (y >= rear && y <= front && !treated[column] &&
                fabs(x - way.x_mm * ws_limit(y / fmax(way.y_mm, 1), 0, 1)) <= half_width) {
                treated[column] = 1;
                added++;
            }
        }
        if (row >= 0 && row < row_of(s, s->length_mm))
            s->hits.treated_m2 += added * t->mm_per_pixel * t->mm_per_pixel * 1e-6;
    }
}

/* The machine's pose when a place passed the line `y_mm` of its frame, and the place in that frame. */
static ws_xy passing(const ws_score *s, ws_xy place, double y_mm, ws_pose *machine)
{
    double origin_mm = place.y - y_mm;
    ws_xy local = {0};
    for (int i = 0; i < 3; i++) {
        const int64_t row = row_of(s, origin_mm);
        *machine = s->poses[ring_row(s, row < s->reached_row ? row : s->reached_row)];
        machine->y_mm = origin_mm;
        local = ws_pose_undo(*machine, place);
        origin_mm += local.y - y_mm;
    }
    return local;
}

static bool keeps_margin(const ws_score *s, const ws_tool_settings *tool, ws_pose footprint)
{
    const ws_terrain *t = s->terrain;
    const double margin_mm = fmax(s->machine->margin_mm, tool->margin_mm);
    const double c = cos(footprint.turn_rad), sine = sin(footprint.turn_rad);
    const double reach_mm = hypot(tool->width_mm, tool->length_mm) / 2 + margin_mm;
    const int middle = (int)(footprint.x_mm / t->mm_per_pixel + t->width / 2.0),
              reach = (int)row_of(s, reach_mm) + 1;
    for (int64_t row = row_of(s, footprint.y_mm) - reach; row <= row_of(s, footprint.y_mm) + reach; row++) {
        const uint8_t *classes = t->classes + (row % t->rows + t->rows) % t->rows * t->width;
        for (int column = ws_max(middle - reach, 0); column < ws_min(middle + reach + 1, t->width);
             column++) {
            if (classes[column] != WS_MASK_CROP)
                continue;
            const ws_xy p = place_of(s, column, row), way = {p.x - footprint.x_mm, p.y - footprint.y_mm};
            if (hypot(fmax(fabs(c * way.x + sine * way.y) - tool->width_mm / 2, 0),
                      fmax(fabs(c * way.y - sine * way.x) - tool->length_mm / 2, 0)) <= margin_mm)
                return false;
        }
    }
    return true;
}

/* Whether some tool, on the way that it truly took, could have covered the place. */
static bool is_within_reach(const ws_score *s, ws_xy place)
{
    enum { SHIFTS = 2 };
    for (const ws_tool_settings *tool = s->machine->tools; tool < s->machine->tools + s->machine->tool_count;
         tool++) {
        ws_pose machine;
        const ws_xy local = passing(s, place, tool->y_mm, &machine);
        for (int i = -SHIFTS; i <= SHIFTS && fabs(local.x - tool->x_mm) <= tool->width_mm / 2; i++) {
            const ws_pose footprint =
                ws_pose_then(machine, (ws_pose){tool->x_mm, local.y + i * tool->length_mm / (2 * SHIFTS), 0});
            if (s->machine->mode == WS_MODE_FALLOW || keeps_margin(s, tool, footprint))
                return true;
        }
    }
    return false;
}

static ws_outcome score_plant(ws_score *s, const ws_true_plant *plant, int64_t lap_row)
{
    const ws_terrain *t = s->terrain;
    const int column = plant->centre % t->width;
    const int64_t row = lap_row + plant->centre / t->width;
    const ws_xy centre = place_of(s, column, row);
    ws_pose machine;
    const double x_mm = passing(s, centre, s->bar.rear_mm, &machine).x;
    const bool crop = plant->class == WS_MASK_CROP;
    const double left_mm = crop ? x_mm + (plant->left - column) * t->mm_per_pixel : x_mm;
    const double right_mm = crop ? x_mm + (plant->right - column) * t->mm_per_pixel : x_mm;
    if (centre.y >= s->length_mm || right_mm < s->bar.left_mm || left_mm > s->bar.right_mm)
        return WS_PLANT_UNSCORED;
    if (crop) {
        int treated = 0;
        for (int i = 0; i < plant->count; i++)
            treated +=
                ws_score_is_treated(s, plant->pixels[i] % t->width, lap_row + plant->pixels[i] / t->width);
        const bool hit = treated > crop_hit_share * plant->count;
        s->hits.crops++;
        s->hits.crops_hit += hit;
        return hit ? WS_CROP_HIT : WS_CROP_SPARED;
    }
    const bool hit = ws_score_is_treated(s, column, row);
    const bool fair =
        plant->count * t->mm_per_pixel * t->mm_per_pixel >= fair_weed_mm2 && is_within_reach(s, centre);
    s->hits.weeds++;
    s->hits.weeds_hit += hit;
    s->hits.fair_weeds += fair;
    s->hits.fair_weeds_hit += fair && hit;
    s->hits.late_weeds += fair && centre.y >= WS_SETTLING_MM;
    s->hits.late_weeds_hit += fair && hit && centre.y >= WS_SETTLING_MM;
    return hit ? WS_WEED_HIT : fair ? WS_WEED_MISSED : WS_WEED_EXCUSED;
}

static void score_plants_before(ws_score *s, int64_t end_row)
{
    const ws_terrain *t = s->terrain;
    while (t->plant_count > 0 && s->lap * t->rows + t->plants[s->next_plant].end_row <= end_row) {
        const ws_outcome outcome = score_plant(s, &t->plants[s->next_plant], s->lap * t->rows);
        if (s->lap * t->rows + t->plants[s->next_plant].centre / t->width < row_of(s, s->length_mm))
            s->outcomes[s->next_plant] = (uint8_t)outcome;
        s->next_plant = (s->next_plant + 1) % t->plant_count;
        s->lap += s->next_plant == 0;
    }
}

void ws_score_move(ws_score *s, ws_pose machine)
{
    const size_t width = (size_t)s->terrain->width;
    while (s->reached_row < row_of(s, machine.y_mm)) {
        s->reached_row++;
        s->poses[ring_row(s, s->reached_row)] = machine;
        memset(s->treated + ring_row(s, s->reached_row + rows_ahead(s)) * width, 0, width);
    }
    score_plants_before(s, s->reached_row + row_of(s, s->bar.rear_mm - s->lag_mm));
}

void ws_score_finish(ws_score *s)
{
    score_plants_before(s, row_of(s, s->length_mm) + s->terrain->rows);
}
