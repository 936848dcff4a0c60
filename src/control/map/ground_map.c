#include "control/map/ground_map.h"

#include <string.h>

#include "base/memory.h"

enum { TILE_BITS = 5, TILE = 1 << TILE_BITS };

typedef struct tile {
    uint64_t column, row; /* in tiles */
    ws_cell cells[TILE * TILE];
} tile;

struct ws_ground_map {
    ws_region memory;
    double cell_mm;
    /* Tiles by their place, wrapping around at `side`, which is a power of two that spans the machine. */
    tile **directory;
    size_t side;
    tile *tiles;
    size_t tile_count, oldest;
};

ws_status ws_ground_map_create(double cell_mm, double span_mm, double area_mm2, ws_ground_map **map,
                               ws_error *err)
{
    const double tile_mm = TILE * cell_mm;
    *map = NULL;
    if (!(span_mm / tile_mm < 4000))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "the machine spans %.0f m; check where its cameras and tools are", span_mm / 1000);
    ws_ground_map m = {
        .cell_mm = cell_mm, .side = 1, .tile_count = (size_t)(area_mm2 / (tile_mm * tile_mm)) + 1};
    while ((double)m.side < span_mm / tile_mm + 2)
        m.side *= 2;
    m.directory = (tile **)ws_region_alloc(&m.memory, m.side * m.side, sizeof(tile *));
    m.tiles = ws_region_alloc(&m.memory, m.tile_count, sizeof *m.tiles);
    ws_ground_map *made = ws_region_alloc(&m.memory, 1, sizeof m);
    if (!m.directory || !m.tiles || !made) {
        ws_region_free(&m.memory);
        return WS_FAIL_MEMORY(err);
    }
    *made = m;
    *map = made;
    return WS_OK;
}

void ws_ground_map_free(ws_ground_map *map)
{
    ws_region memory = map ? map->memory : (ws_region){0};
    ws_region_free(&memory);
}

void ws_ground_map_clear(ws_ground_map *map)
{
    memset((void *)map->directory, 0, map->side * map->side * sizeof(tile *));
}

double ws_ground_map_cell_mm(const ws_ground_map *map)
{
    return map->cell_mm;
}

ws_cell_index ws_ground_map_index(const ws_ground_map *map, ws_xy place)
{
    return (ws_cell_index){llround(place.x / map->cell_mm), llround(place.y / map->cell_mm)};
}

static tile **entry_of(const ws_ground_map *map, uint64_t column, uint64_t row)
{
    return &map->directory[(row & (map->side - 1)) * map->side + (column & (map->side - 1))];
}

ws_cell *ws_ground_map_cell(const ws_ground_map *map, ws_cell_index index)
{
    const uint64_t column = (uint64_t)index.column, row = (uint64_t)index.row;
    tile *t = *entry_of(map, column >> TILE_BITS, row >> TILE_BITS);
    if (!t || t->column != column >> TILE_BITS || t->row != row >> TILE_BITS)
        return NULL;
    return &t->cells[row % TILE * TILE + column % TILE];
}

static ws_cell *add_tile(ws_ground_map *map, ws_cell_index index)
{
    tile *t = &map->tiles[map->oldest];
    map->oldest = (map->oldest + 1) % map->tile_count;
    t->column = (uint64_t)index.column >> TILE_BITS;
    t->row = (uint64_t)index.row >> TILE_BITS;
    memset(t->cells, 0, sizeof t->cells);
    *entry_of(map, t->column, t->row) = t;
    return ws_ground_map_cell(map, index);
}

ws_map_walk ws_map_walk_over(ws_ground_map *map, ws_pose pose, ws_ground_box box, bool grow)
{
    const double c = cos(pose.turn_rad), s = sin(pose.turn_rad);
    const double low =
        pose.y_mm + fmin(s * box.left_mm, s * box.right_mm) + fmin(c * box.rear_mm, c * box.front_mm);
    const double high =
        pose.y_mm + fmax(s * box.left_mm, s * box.right_mm) + fmax(c * box.rear_mm, c * box.front_mm);
    return (ws_map_walk){.index = {1, (int64_t)ceil(low / map->cell_mm) - 1},
                         .step = {c * map->cell_mm, -s * map->cell_mm},
                         .map = map,
                         .pose = pose,
                         .box = box,
                         .grow = grow,
                         .last_row = (int64_t)floor(high / map->cell_mm)};
}

/* Narrows `range` to the n for which start + n * step lies between `low` and `high`. */
static void narrow(double range[2], double start, double step, double low, double high)
{
    if (fabs(step) < 1e-9) {
        if (start < low || start > high)
            range[1] = -1e9;
        return;
    }
    const double first = ((step > 0 ? low : high) - start) / step,
                 last = ((step > 0 ? high : low) - start) / step;
    range[0] = first > range[0] ? first : range[0];
    range[1] = last < range[1] ? last : range[1];
}

static void enter_row(ws_map_walk *w)
{
    const double cell_mm = w->map->cell_mm;
    const int64_t near = (int64_t)(w->pose.x_mm / cell_mm);
    const double dx = (double)near - w->pose.x_mm / cell_mm,
                 dy = (double)w->index.row - w->pose.y_mm / cell_mm;
    w->at = (ws_xy){dx * w->step.x - dy * w->step.y, dx * w->step.y + dy * w->step.x};
    double range[2] = {-1e8, 1e8};
    narrow(range, w->at.x, w->step.x, w->box.left_mm, w->box.right_mm);
    narrow(range, w->at.y, w->step.y, w->box.rear_mm, w->box.front_mm);
    const bool empty = range[0] > range[1];
    const int first = empty ? 1 : (int)ceil(range[0]);
    w->at = ws_map_walk_place(w, first);
    w->index.column = near + first;
    w->last_column = near + (empty ? 0 : (int)floor(range[1]));
}

bool ws_map_walk_next(ws_map_walk *w)
{
    w->at = ws_map_walk_place(w, w->count);
    w->index.column += w->count;
    w->count = 0;
    while (w->index.column > w->last_column) {
        if (w->index.row >= w->last_row)
            return false;
        w->index.row++;
        enter_row(w);
    }
    const int64_t in_tile = TILE - (int64_t)((uint64_t)w->index.column % TILE);
    const int64_t in_row = w->last_column - w->index.column + 1;
    w->count = (int)(in_tile < in_row ? in_tile : in_row);
    w->cells = ws_ground_map_cell(w->map, w->index);
    if (!w->cells && w->grow)
        w->cells = add_tile(w->map, w->index);
    return true;
}

void ws_ground_map_flag(ws_ground_map *map, ws_pose pose, ws_ground_box box, uint8_t flags)
{
    for (ws_map_walk w = ws_map_walk_over(map, pose, box, true); ws_map_walk_next(&w);)
        for (int i = 0; i < w.count; i++)
            w.cells[i].flags |= flags;
}
