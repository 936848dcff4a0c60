#include "geo/ground/grid.h"

#include "base/memory.h"
#include "base/num.h"

enum { EAST, NORTH, WEST, SOUTH, SIDES };
/* The corner and the steps stop at the 9th and the 13th decimal of a degree, so files state them exactly. */
static const double corner_steps = 1e9, size_steps = 1e13;

const char *ws_zone_name(ws_zone zone)
{
    static const char *const names[WS_ZONE_COUNT] = {"no data", "clean", "unsure", "spray"};
    return names[zone];
}

void ws_grid_cell_mark(ws_grid_cell *cell, double east, double north)
{
    const double reach[SIDES] = {east, north, 1 - east, 1 - north};
    for (int side = 0; side < SIDES; side++)
        cell->reach[side] =
            (uint8_t)ws_clamp((int)(UINT8_MAX * reach[side]) + 1, cell->reach[side], UINT8_MAX);
}

void ws_grid_cell_join(ws_grid_cell *cell, const ws_grid_cell *more)
{
    ws_tally_join(&cell->tally, &more->tally);
    for (int side = 0; side < SIDES; side++)
        cell->reach[side] = (uint8_t)ws_max(cell->reach[side], more->reach[side]);
}

ws_status ws_grid_plan(ws_mosaic *mosaic, const ws_spray_rule *rule, ws_spray_grid *grid, ws_error *err)
{
    ws_geo_point edge[9], low = mosaic->where.middle, high = low;
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++)
            edge[3 * y + x] = (ws_geo_point){x * (mosaic->width / 2.0), y * (mosaic->height / 2.0)};
    WS_TRY(ws_pixels_to_degrees(&mosaic->where, edge, WS_COUNT(edge), err));
    for (int i = 0; i < WS_COUNT(edge); i++) {
        low = (ws_geo_point){fmin(low.x, edge[i].x), fmin(low.y, edge[i].y)};
        high = (ws_geo_point){fmax(high.x, edge[i].x), fmax(high.y, edge[i].y)};
    }
    const ws_geo_point metres = mosaic->where.metres_a_degree;
    *grid = (ws_spray_grid){
        *rule,
        {floor(low.x * corner_steps) / corner_steps, floor(low.y * corner_steps) / corner_steps},
        .step = {round(rule->cell_m / metres.x * size_steps) / size_steps,
                 round(rule->cell_m / metres.y * size_steps) / size_steps}};
    const double columns = ceil((high.x - grid->south_west.x) / grid->step.x);
    const double rows = ceil((high.y - grid->south_west.y) / grid->step.y);
    if (!(columns * rows <= WS_MAX_GRID_CELLS))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "%.0f by %.0f m make %.0f cells of %g m, above the limit of %d; give a larger --cell",
                       columns * rule->cell_m, rows * rule->cell_m, columns * rows, rule->cell_m,
                       WS_MAX_GRID_CELLS);
    grid->columns = ws_max((int)columns, 1);
    grid->rows = ws_max((int)rows, 1);
    return WS_OK;
}

ws_status ws_grid_allocate(ws_spray_grid *grid, ws_error *err)
{
    grid->cells = WS_TRY_ALLOC(calloc((size_t)grid->columns * (size_t)grid->rows, sizeof *grid->cells), err);
    return WS_OK;
}

void ws_grid_free(ws_spray_grid *grid)
{
    free(grid->cells);
    grid->cells = NULL;
}

ws_geo_affine ws_grid_places(const ws_spray_grid *grid, const ws_geo_affine *to_degrees)
{
    const ws_geo_point step = grid->step, origin = to_degrees->origin;
    return (ws_geo_affine){
        {(origin.x - grid->south_west.x) / step.x, (origin.y - grid->south_west.y) / step.y},
        {to_degrees->across.x / step.x, to_degrees->across.y / step.y},
        {to_degrees->down.x / step.x, to_degrees->down.y / step.y}};
}

ws_geo_point ws_grid_degrees(const ws_spray_grid *grid, double column, double row)
{
    return (ws_geo_point){grid->south_west.x + column * grid->step.x,
                          grid->south_west.y + row * grid->step.y};
}

ws_grid_cell *ws_grid_cell_at(const ws_spray_grid *grid, ws_geo_point place)
{
    const int column = (int)ws_limit(place.x, 0, grid->columns - 1);
    return grid->cells + (int)ws_limit(place.y, 0, grid->rows - 1) * grid->columns + column;
}

static bool has_enough(const ws_spray_rule *rule, const ws_grid_cell *cell)
{
    const int64_t *cells = cell->tally.cells;
    const int64_t wanted = cells[WS_GROUND_TARGET] + (rule->spray_unsure ? cells[WS_GROUND_DOUBTED] : 0);
    return cell->reach[EAST] > 0 &&
           100 * (double)wanted >= rule->least_cover_percent * (double)cells[WS_GROUND_SEEN];
}

/* Covers every cell within the buffer of the box around this cell's weeds. `ends` has, for each cell, the end
 * of the longest covered run that starts there. */
static void cover_around(const ws_spray_grid *grid, int column, int row, int *ends)
{
    const uint8_t *reach = grid->cells[row * grid->columns + column].reach;
    const double buffer = grid->rule.buffer_m / grid->rule.cell_m, part = 1.0 / (UINT8_MAX + 1);
    const double west = column + 1 - part * reach[WEST], east = column + part * reach[EAST];
    const double south = row + 1 - part * reach[SOUTH], north = row + part * reach[NORTH];
    const int last_row = ws_min((int)(north + buffer), grid->rows - 1);
    for (int y = ws_max((int)floor(south - buffer), 0); y <= last_row; y++) {
        const double gap = fmax(0, fmax(y - north, south - (y + 1)));
        const double wider = sqrt(fmax(buffer * buffer - gap * gap, 0));
        int *end = &ends[y * grid->columns + ws_max((int)floor(west - wider), 0)];
        *end = ws_max(*end, (int)(east + wider) + 1);
    }
}

static ws_zone zone_of(const ws_ground_tally *tally, bool covered)
{
    if (tally->cells[WS_GROUND_SEEN] == 0 && tally->plants[WS_TREAT] == 0)
        return WS_ZONE_NO_DATA;
    if (covered)
        return WS_ZONE_SPRAY;
    return tally->cells[WS_GROUND_DOUBTED] > 0 || tally->plants[WS_UNSURE] > 0 ? WS_ZONE_UNSURE
                                                                               : WS_ZONE_CLEAN;
}

ws_status ws_grid_decide(ws_spray_grid *grid, int64_t seen[WS_ZONE_COUNT], ws_error *err)
{
    const int count = grid->columns * grid->rows;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    int *ends = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)count, sizeof *ends), err);
    for (int i = 0; i < count; i++)
        if (has_enough(&grid->rule, &grid->cells[i]))
            cover_around(grid, i % grid->columns, i / grid->columns, ends);
    for (int i = 0, end = 0; i < count; i++) {
        const int column = i % grid->columns;
        end = column == 0 ? ends[i] : ws_max(end, ends[i]);
        ws_grid_cell *cell = &grid->cells[i];
        cell->zone = zone_of(&cell->tally, column < end);
        seen[cell->zone] += cell->tally.cells[WS_GROUND_SEEN];
    }
    return WS_OK;
}
