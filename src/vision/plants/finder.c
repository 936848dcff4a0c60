#include "vision/plants/finder.h"

#include <math.h>
#include <string.h>

#include "base/num.h"

/* The probability of weed in a patch's cells, and in those of its parts and of their parts. */
static const uint8_t levels[] = {WS_FAINT_WEED, WS_LIKELY_WEED, 200};
static const double nearby_mm = 7, least_mm2 = 6;

/* A weed's cell that has been gathered, but that no plant has yet. */
enum { GATHERED = WS_OPEN_WEED + 1 };

typedef struct cell_patch {
    ws_cell_run *runs, *end;
    ws_plant plant;
    double weed_cells; /* the sum of its probabilities of weed */
} cell_patch;

static size_t plane_bytes(const ws_plant_finder *f, int columns, int rows)
{
    return (size_t)(columns + 2 * f->reach) * (size_t)(rows + 2 * f->reach) + sizeof(uint64_t);
}

ws_status ws_plant_finder_init(ws_plant_finder *f, int columns, int rows, double cell_mm, ws_error *err)
{
    *f = (ws_plant_finder){.cell_mm = cell_mm, .reach = ws_max((int)lround(nearby_mm / cell_mm), 1)};
    f->planes = ws_region_alloc(&f->memory, 3, plane_bytes(f, columns, rows));
    /* At each level, at most every other cell starts a run. */
    f->runs = ws_region_alloc(&f->memory, (size_t)(columns / 2 + 1) * (size_t)rows,
                              WS_COUNT(levels) * sizeof *f->runs);
    f->cells = ws_region_alloc(&f->memory, (size_t)columns * (size_t)rows, sizeof *f->cells);
    if (!f->planes || !f->runs || !f->cells)
        return WS_FAIL_MEMORY(err);
    ws_plant_finder_clear(f, columns, rows);
    return WS_OK;
}

void ws_plant_finder_free(ws_plant_finder *finder)
{
    ws_region_free(&finder->memory);
}

void ws_plant_finder_clear(ws_plant_finder *f, int columns, int rows)
{
    const size_t bytes = plane_bytes(f, columns, rows);
    const int stride = columns + 2 * f->reach;
    uint8_t *first = f->planes + f->reach * (stride + 1);
    memset(f->planes, 0, 3 * bytes);
    f->evidence = (ws_evidence){first, first + bytes, first + 2 * bytes, columns, rows, stride};
}

/* The run through `index` of the cells that are open as `from`, which become `to`. */
static ws_cell_run take_run(uint8_t *open, int index, uint8_t from, uint8_t to)
{
    ws_cell_run run = {index, index};
    while (open[run.first - 1] == from)
        open[--run.first] = to;
    while (open[run.end] == from)
        open[run.end++] = to;
    return run;
}

/* Lists at `runs` the cells that are connected with `index`, corners joining, and open as it is. */
static cell_patch gather(const ws_evidence *e, int index, ws_cell_run *runs)
{
    uint8_t *open = e->open;
    const uint8_t from = open[index], to = from == WS_OPEN_WEED ? GATHERED : WS_OPEN_NOTHING;
    cell_patch p = {.runs = runs, .end = runs};
    *p.end++ = take_run(open, index, from, to);
    int64_t cells = 0, crop = 0, weed = 0;
    ws_box box = {INFINITY, INFINITY, 0, 0};
    for (const ws_cell_run *next = runs; next < p.end; next++) {
        const ws_cell_run run = *next;
        for (int step = -e->stride; step <= e->stride; step += 2 * e->stride)
            for (int i = run.first + step - 1; i <= run.end + step; i++)
                if (open[i] == from) {
                    *p.end = take_run(open, i, from, to);
                    i = p.end++->end;
                }
        for (int i = run.first; i < run.end; i++) {
            crop += e->crop[i];
            weed += e->weed[i];
        }
        cells += run.end - run.first;
        const int row = run.first / e->stride, column = run.first - row * e->stride;
        box = (ws_box){ws_minf(box.left, (float)column), ws_minf(box.top, (float)row),
                       ws_maxf(box.right, (float)(column + run.end - run.first)),
                       ws_maxf(box.bottom, (float)(row + 1))};
    }
    p.weed_cells = (double)weed / 255;
    p.plant = (ws_plant){.box = box,
                         .area_px = (float)cells,
                         .crop = (float)crop / (float)(255 * cells),
                         .weed = (float)weed / (float)(255 * cells)};
    return p;
}

/* Moves the plant's point to a cell, if that is nearer to the middle of its box than `nearest`. */
static void try_point(ws_plant *plant, int column, int row, float penalty, float *nearest)
{
    const float x = (float)column + 0.5F, y = (float)row + 0.5F;
    const float across = x - (plant->box.left + plant->box.right) / 2;
    const float down = y - (plant->box.top + plant->box.bottom) / 2;
    const float distance = across * across + down * down + penalty;
    if (distance < *nearest) {
        *nearest = distance;
        plant->x = x;
        plant->y = y;
    }
}

static ws_status take_crop(const ws_evidence *e, const cell_patch *p, const ws_find_request *request,
                           ws_error *err)
{
    ws_found_plant found = {.plant = p->plant, .runs = p->runs, .run_count = (int)(p->end - p->runs)};
    found.plant.verdict = ws_decide(&p->plant, request->threshold);
    const int middle = (int)(p->plant.box.left + p->plant.box.right) / 2;
    float nearest = INFINITY;
    for (const ws_cell_run *run = p->runs; run < p->end; run++) {
        const int row = run->first / e->stride, start = row * e->stride;
        try_point(&found.plant, ws_clamp(middle, run->first - start, run->end - 1 - start), row, 0, &nearest);
    }
    return request->take(request->context, &found, err);
}

/* Of a cell and the eight that lie `across` and `down` from it. */
static uint8_t highest_nearby(const uint8_t *cell, int across, int down)
{
    int high = 0;
    for (int step = -down; step <= down; step += down)
        high = ws_max(ws_max(high, cell[step]), ws_max(cell[step - across], cell[step + across]));
    return (uint8_t)high;
}

/* Gives the patch's cells that none of its parts has taken to `found`, and measures its leaves. */
static void measure_weed(const ws_plant_finder *f, const cell_patch *p, ws_found_plant *found)
{
    const ws_evidence e = f->evidence;
    const int reach = f->reach;
    ws_weed_cell *cell = f->cells;
    int leaves = 0;
    ws_box box = {INFINITY, INFINITY, 0, 0};
    for (const ws_cell_run *run = p->runs; run < p->end; run++) {
        const int row = run->first / e.stride;
        for (int i = run->first, end = run->end; i < end; i++) {
            if (e.open[i] != GATHERED)
                continue;
            e.open[i] = WS_OPEN_NOTHING;
            const uint8_t peak = highest_nearby(e.weed + i, reach, reach * e.stride);
            const bool leaf = 2 * e.weed[i] >= peak;
            *cell++ = (ws_weed_cell){i, peak, leaf,
                                     highest_nearby(e.crop + i, reach, reach * e.stride) >= WS_SOME_CROP};
            const float column = (float)(i - row * e.stride);
            if (leaf)
                box = (ws_box){ws_minf(box.left, column), ws_minf(box.top, (float)row),
                               ws_maxf(box.right, column + 1), ws_maxf(box.bottom, (float)(row + 1))};
            leaves += leaf;
        }
    }
    found->cells = f->cells;
    found->cell_count = (int)(cell - f->cells);
    found->plant.area_px = (float)leaves;
    found->plant.box = leaves > 0 ? box : p->plant.box;
}

/* The point lies where a tool may act, if there is such a place. */
static bool place_weed(const ws_evidence *e, ws_found_plant *found)
{
    const float far = (float)e->columns * (float)e->columns + (float)e->rows * (float)e->rows;
    float nearest = INFINITY;
    for (const ws_weed_cell *cell = found->cells; cell < found->cells + found->cell_count; cell++)
        try_point(&found->plant, cell->index % e->stride, cell->index / e->stride,
                  far * (float)(cell->beside_crop + 2 * !cell->leaf), &nearest);
    return nearest < far;
}

static bool is_tiny(const ws_plant_finder *f, const cell_patch *p, const ws_find_request *request)
{
    return p->weed_cells * f->cell_mm * f->cell_mm < least_mm2 * request->least_size;
}

static ws_status take_weed(const ws_plant_finder *f, const cell_patch *p, const cell_patch *whole,
                           const ws_find_request *request, ws_error *err)
{
    const ws_box box = whole->plant.box;
    ws_found_plant found = {.plant = p->plant,
                            .tiny = is_tiny(f, p, request),
                            .parted = p != whole,
                            .patch_x = (box.left + box.right) / 2,
                            .patch_y = (box.top + box.bottom) / 2};
    measure_weed(f, p, &found);
    found.tiny |= found.plant.area_px == 0 && !request->every_part;
    if (!place_weed(&f->evidence, &found))
        found.plant.verdict = WS_UNSURE;
    return found.cell_count > 0 ? request->take(request->context, &found, err) : WS_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each level */
static ws_status take_parts(const ws_plant_finder *f, const cell_patch *p, int level, double to_beat,
                            const cell_patch *whole, const ws_find_request *request, ws_error *err)
{
    const ws_evidence *e = &f->evidence;
    for (const ws_cell_run *run = p->runs; run < p->end; run++)
        for (int i = run->first; i < run->end; i++)
            if (e->weed[i] >= levels[level])
                e->open[i] = WS_OPEN_WEED;
    for (const ws_cell_run *run = p->runs; run < p->end; run++)
        for (int i = run->first; i < run->end; i++) {
            if (e->open[i] != WS_OPEN_WEED)
                continue;
            cell_patch part = gather(e, i, p->end);
            if (is_tiny(f, &part, request))
                continue;
            part.plant.verdict = ws_decide(&part.plant, request->threshold);
            const double probability = ws_weed_probability(&part.plant);
            if (part.plant.verdict == WS_UNSURE && level + 1 < WS_COUNT(levels))
                WS_TRY(take_parts(f, &part, level + 1, fmax(probability, to_beat), whole, request, err));
            if (part.plant.verdict == WS_TREAT || (request->every_part && probability > to_beat))
                WS_TRY(take_weed(f, &part, whole, request, err));
        }
    return WS_OK;
}

ws_status ws_find_plants_at(ws_plant_finder *f, int index, const ws_find_request *request, ws_error *err)
{
    const bool crop = f->evidence.open[index] == WS_OPEN_CROP;
    cell_patch p = gather(&f->evidence, index, f->runs);
    if (crop)
        return take_crop(&f->evidence, &p, request, err);
    p.plant.verdict = ws_decide(&p.plant, request->threshold);
    if (p.plant.verdict == WS_UNSURE)
        WS_TRY(take_parts(f, &p, 1, ws_weed_probability(&p.plant), &p, request, err));
    return take_weed(f, &p, &p, request, err);
}

ws_status ws_find_plants(ws_plant_finder *f, const ws_find_request *request, ws_error *err)
{
    const uint8_t *open = f->evidence.open;
    for (int i = 0, end = f->evidence.rows * f->evidence.stride; i < end;) {
        uint64_t eight; /* most of a field is soil */
        memcpy(&eight, open + i, sizeof eight);
        if (open[i])
            WS_TRY(ws_find_plants_at(f, i, request, err));
        i += eight ? 1 : (int)sizeof eight;
    }
    return WS_OK;
}
