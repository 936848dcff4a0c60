#include "geo/tiles/findings.h"

#include <string.h>

#include "base/num.h"
#include "image/zlib_pack.h"

enum { PART_ALIGNMENT = 16, OVERVIEW_SAMPLES = 3 };

typedef struct plant_share {
    int seen_cells, own_cells;
    int listed; /* its place among the findings' plants */
    uint8_t kinds;
    bool on_seam;
} plant_share;

typedef struct tile_measure {
    const ws_map_layout *layout;
    const ws_tile_view *view;
    ws_tiling_axis x, y;
    ws_pixel_box own;
    ws_geo_affine to_degrees; /* from the mosaic's pixels */
    uint8_t *kinds;           /* a bit for each ws_ground_kind, for each of its own cells */
    plant_share *shares;      /* by owner */
    ws_findings head;
    ws_buffer *bytes;
    ws_region memory;
} tile_measure;

static void free_measure(tile_measure *m)
{
    ws_region_free(&m->memory);
}

static ws_status add_part(tile_measure *m, int part, const void *items, size_t bytes, ws_error *err)
{
    static const char padding[PART_ALIGNMENT] = {0};
    if (!ws_buffer_add(m->bytes, padding, PART_ALIGNMENT - m->bytes->size % PART_ALIGNMENT))
        return WS_FAIL_MEMORY(err);
    m->head.parts[part] = (struct ws_findings_part){(int64_t)m->bytes->size, (int64_t)bytes};
    return bytes == 0 || ws_buffer_add(m->bytes, items, bytes) ? WS_OK : WS_FAIL_MEMORY(err);
}

static ws_verdict counted_as(const tile_measure *m, const ws_plant *plant)
{
    return m->view->unfamiliar ? WS_UNSURE : ws_count_as(plant);
}

/* A weed's patch reaches well beyond its leaves, so its cover is where weed outweighs soil, as in a photo. */
static uint8_t plant_kinds(const tile_measure *m, int cell, int own_column, int own_row)
{
    const ws_picture_plants *found = &m->view->found;
    const ws_plant *plant = &found->plants[found->owners[cell] - 1];
    const float *soil = found->probabilities + cell;
    const bool covers =
        plant->weed <= plant->crop || soil[WS_WEED * m->x.cells.seen * m->y.cells.seen] > *soil;
    const uint8_t drawn =
        m->view
            ->classes[ws_cell_middle(&m->y, own_row) * m->x.pixels.own + ws_cell_middle(&m->x, own_column)];
    return (uint8_t)((covers ? m->shares[found->owners[cell]].kinds : 0) |
                     (drawn == WS_WEED) << WS_GROUND_TARGET |
                     (drawn == WS_CLASS_UNSURE && plant->verdict == WS_UNSURE) << WS_GROUND_DOUBTED);
}

static ws_status read_cells(tile_measure *m, ws_error *err)
{
    const ws_picture_plants *found = &m->view->found;
    const ws_tile_span x = m->x.cells, y = m->y.cells;
    m->kinds = WS_TRY_ALLOC(ws_region_alloc(&m->memory, (size_t)x.own, (size_t)y.own), err);
    m->shares = WS_TRY_ALLOC(ws_region_alloc(&m->memory, (size_t)found->count + 1, sizeof *m->shares), err);
    for (int i = 0; i < found->count; i++)
        m->shares[i + 1].kinds = (uint8_t)(1 << counted_as(m, &found->plants[i]));
    for (int cell = 0; cell < x.seen * y.seen; cell++)
        if (found->owners[cell])
            m->shares[found->owners[cell]].seen_cells++;
    const uint8_t ground = (uint8_t)(1 << WS_GROUND_SEEN | m->view->unfamiliar << WS_GROUND_UNFAMILIAR);
    for (int row = 0; row < y.own; row++) {
        const int first = (y.margin + row) * x.seen + x.margin;
        uint8_t *kinds = m->kinds + row * x.own;
        for (int column = 0, cell = first; column < x.own; column++, cell++) {
            kinds[column] = m->view->has_data[cell] ? ground : 0;
            if (!found->owners[cell])
                continue;
            m->shares[found->owners[cell]].own_cells++;
            kinds[column] |= plant_kinds(m, cell, column, row);
        }
    }
    return WS_OK;
}

static double cell_width(const ws_tiling_axis *axis)
{
    return (double)axis->pixels.own / axis->cells.own;
}

static ws_pixel_box cells_under(const tile_measure *m, const ws_geo_affine *to_grid)
{
    const ws_spray_grid *grid = m->layout->grid;
    int west = grid->columns - 1, south = grid->rows - 1, east = 0, north = 0;
    for (int corner = 0; corner < 4; corner++) {
        const ws_geo_point at = ws_geo_apply(to_grid, m->own.left + (corner % 2 ? m->own.width : 0),
                                             m->own.top + (corner / 2 ? m->own.height : 0));
        const int column = (int)ws_limit(at.x, 0, grid->columns - 1),
                  row = (int)ws_limit(at.y, 0, grid->rows - 1);
        west = ws_min(west, column), east = ws_max(east, column);
        south = ws_min(south, row), north = ws_max(north, row);
    }
    return (ws_pixel_box){west, south, east - west + 1, north - south + 1};
}

static ws_status add_grid_cells(tile_measure *m, ws_error *err)
{
    const ws_geo_affine to_grid = ws_grid_places(m->layout->grid, &m->to_degrees);
    const ws_pixel_box box = m->head.grid_box = cells_under(m, &to_grid);
    const size_t count = (size_t)box.width * (size_t)box.height;
    ws_grid_cell *cells = WS_TRY_ALLOC(ws_region_alloc(&m->memory, count, sizeof *cells), err);
    const unsigned sprayed = 1U << WS_GROUND_TARGET | (unsigned)m->layout->grid->rule.spray_unsure
                                                          << WS_GROUND_DOUBTED;
    const double width = cell_width(&m->x), height = cell_width(&m->y);
    const ws_geo_point step = {width * to_grid.across.x, width * to_grid.across.y};
    const uint8_t *kinds = m->kinds;
    for (int row = 0; row < m->y.cells.own; row++) {
        const ws_geo_point start =
            ws_geo_apply(&to_grid, m->own.left + width / 2, m->own.top + (row + 0.5) * height);
        for (int column = 0; column < m->x.cells.own; column++, kinds++) {
            if (!*kinds)
                continue;
            const double east = start.x - box.left + column * step.x,
                         north = start.y - box.top + column * step.y;
            const int x = ws_clamp((int)east, 0, box.width - 1), y = ws_clamp((int)north, 0, box.height - 1);
            ws_tally_cell(&cells[y * box.width + x].tally, *kinds);
            if (*kinds & sprayed)
                ws_grid_cell_mark(&cells[y * box.width + x], east - x, north - y);
        }
    }
    return add_part(m, WS_PART_CELLS, cells, count * sizeof *cells, err);
}

/* The first of the tile's own cells whose middle is at or beyond a place in the mosaic. */
static int cell_from(const ws_tiling_axis *axis, int start, double place)
{
    return (int)ws_limit(ceil((place - start) / cell_width(axis) - 0.5), 0, axis->cells.own);
}

static ws_status tally_plot(const tile_measure *m, const ws_plot *plot, ws_ground_tally *tally, ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    double *xs = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)plot->corner_count, sizeof *xs), err);
    const int end_row = cell_from(&m->y, m->own.top, plot->high.y);
    for (int row = cell_from(&m->y, m->own.top, plot->low.y); row < end_row; row++) {
        const int count = ws_plot_crossings(plot, m->own.top + (row + 0.5) * cell_width(&m->y), xs);
        for (int i = 0; i + 1 < count; i += 2)
            for (int column = cell_from(&m->x, m->own.left, xs[i]),
                     end = cell_from(&m->x, m->own.left, xs[i + 1]);
                 column < end; column++)
                ws_tally_cell(tally, m->kinds[row * m->x.cells.own + column]);
    }
    return WS_OK;
}

static ws_status add_plots(tile_measure *m, ws_error *err)
{
    const ws_plots *plots = m->layout->plots;
    ws_plot_share *shares = NULL;
    int count = 0;
    for (int i = 0; i < plots->count; i++) {
        if (!ws_plot_near(&plots->items[i], m->own))
            continue;
        if (!WS_APPEND(&m->memory, shares, count, (ws_plot_share){.plot = i}))
            return WS_FAIL_MEMORY(err);
        WS_TRY(tally_plot(m, &plots->items[i], &shares[count - 1].tally, err));
    }
    return add_part(m, WS_PART_PLOTS, shares, (size_t)count * sizeof *shares, err);
}

/* Appends the runs on the line of cells that is `offset` from the tile's first own column, or row. */
static ws_status trace_line(tile_measure *m, bool row, int offset, ws_seam_run **runs, int *count,
                            ws_error *err)
{
    const ws_tile_span x = m->x.cells, y = m->y.cells;
    const int first_column = m->head.tile % m->x.count * x.own, first_row = m->head.tile / m->x.count * y.own;
    const int line = row ? 2 * (first_row + offset) + 1 : 2 * (first_column + offset);
    const int start = row ? first_column : first_row, length = row ? x.own : y.own, step = row ? 1 : x.seen;
    const int32_t *owners =
        m->view->found.owners + y.margin * x.seen + x.margin + offset * (row ? x.seen : 1);
    /* One cell further each way, for a plant that crosses at a corner. */
    for (int first = -1, end = 0; first <= length; first = end++) {
        const int32_t owner = owners[first * step];
        while (end <= length && owners[end * step] == owner)
            end++;
        if (m->shares[owner].own_cells == 0)
            continue;
        m->shares[owner].on_seam = true;
        if (!WS_APPEND(&m->memory, *runs, *count,
                       (ws_seam_run){line, start + first, start + end, m->shares[owner].listed}))
            return WS_FAIL_MEMORY(err);
    }
    return WS_OK;
}

static ws_status add_plants(tile_measure *m, ws_error *err)
{
    const ws_picture_plants *found = &m->view->found;
    int count = 0, run_count = 0;
    for (plant_share *share = m->shares + 1; share <= m->shares + found->count; share++)
        share->listed = share->own_cells > 0 ? count++ : -1;
    ws_seam_run *runs = NULL;
    for (int row = 0; row < 2; row++)
        for (int i = 0; i < 4; i++)
            WS_TRY(trace_line(m, row, i / 2 * (row ? m->y : m->x).cells.own + i % 2 - 1, &runs, &run_count,
                              err));
    ws_mapped_plant *plants =
        WS_TRY_ALLOC(ws_region_alloc(&m->memory, (size_t)count + 1, sizeof *plants), err);
    for (int i = 0; i < found->count; i++) {
        const plant_share *share = &m->shares[i + 1];
        const ws_plant *plant = &found->plants[i];
        const ws_geo_point pixel = {m->own.left - m->x.pixels.margin + (double)plant->x,
                                    m->own.top - m->y.pixels.margin + (double)plant->y};
        if (share->listed >= 0)
            plants[share->listed] =
                (ws_mapped_plant){pixel,
                                  ws_geo_apply(&m->to_degrees, pixel.x, pixel.y),
                                  plant->area_cm2 * (float)share->own_cells / (float)share->seen_cells,
                                  (float)ws_weed_probability(plant),
                                  plant->verdict,
                                  counted_as(m, plant),
                                  m->head.tile,
                                  share->own_cells,
                                  share->on_seam};
    }
    WS_TRY(add_part(m, WS_PART_PLANTS, plants, (size_t)count * sizeof *plants, err));
    return add_part(m, WS_PART_RUNS, runs, (size_t)run_count * sizeof *runs, err);
}

/* The mean of a few of the pixels that it stands for, as far as the tile sees them. White without data. */
static void sample_overview(const tile_measure *m, const ws_frame *seen, int left, int top, uint8_t *rgbx)
{
    const int step = m->layout->tiling->overview_step;
    int sums[4] = {0};
    for (int i = 0; i < OVERVIEW_SAMPLES * OVERVIEW_SAMPLES; i++) {
        const int x = ws_min(left + i % OVERVIEW_SAMPLES * step / OVERVIEW_SAMPLES, seen->width - 1);
        const int y = ws_min(top + i / OVERVIEW_SAMPLES * step / OVERVIEW_SAMPLES, seen->height - 1);
        const uint8_t *pixel = seen->planes[0] + (size_t)y * seen->strides[0] + 4 * x;
        for (int c = 0; c < 4; c++)
            sums[c] += pixel[c] & pixel[3];
    }
    for (int c = 0; c < 4; c++)
        rgbx[c] = (uint8_t)(sums[3] ? sums[c] * UINT8_MAX / sums[3] : UINT8_MAX);
}

static ws_status add_overview(tile_measure *m, const ws_frame *seen, ws_error *err)
{
    const int step = m->layout->tiling->overview_step;
    const ws_mosaic *mosaic = m->layout->mosaic;
    const ws_pixel_box own = ws_box_overlap(m->own, (ws_pixel_box){0, 0, mosaic->width, mosaic->height});
    ws_pixel_box box = {ws_div_up(own.left, step), ws_div_up(own.top, step), 0, 0};
    box.width = ws_div_up(own.left + own.width, step) - box.left;
    box.height = ws_div_up(own.top + own.height, step) - box.top;
    m->head.overview_box = box;
    const size_t bytes = 4 * (size_t)box.width * (size_t)box.height;
    uint8_t *rgbx = WS_TRY_ALLOC(ws_region_alloc(&m->memory, bytes + 1, 1), err);
    for (int y = 0; y < box.height; y++)
        for (int x = 0; x < box.width; x++)
            sample_overview(m, seen, (box.left + x) * step - own.left + m->x.pixels.margin,
                            (box.top + y) * step - own.top + m->y.pixels.margin,
                            rgbx + 4 * (y * box.width + x));
    return add_part(m, WS_PART_OVERVIEW, rgbx, bytes, err);
}

static ws_status add_classes(tile_measure *m, ws_error *err)
{
    const size_t size = (size_t)m->own.width * (size_t)m->own.height;
    WS_SCOPED_MEMORY uint8_t *packed = WS_TRY_ALLOC(malloc(ws_zlib_room(size)), err);
    return add_part(m, WS_PART_CLASSES, packed, ws_zlib_pack(m->view->classes, size, packed), err);
}

ws_status ws_findings_make(const ws_map_layout *layout, int tile, const ws_tile_view *view,
                           const ws_frame *seen, ws_buffer *bytes, ws_error *err)
{
    WS_SCOPED(free_measure)
    tile_measure m = {layout,
                      view,
                      layout->tiling->x,
                      layout->tiling->y,
                      ws_tile_own(layout->tiling, tile),
                      .head.tile = tile,
                      .bytes = bytes};
    bytes->size = 0;
    if (!ws_buffer_add(bytes, &m.head, sizeof m.head))
        return WS_FAIL_MEMORY(err);
    if (view->any_data) {
        WS_TRY(ws_degrees_within(&layout->mosaic->where, m.own, &m.to_degrees, err));
        WS_TRY(read_cells(&m, err));
        WS_TRY(add_grid_cells(&m, err));
        WS_TRY(add_plots(&m, err));
        WS_TRY(add_plants(&m, err));
        WS_TRY(add_overview(&m, seen, err));
    }
    WS_TRY(add_classes(&m, err));
    memcpy(bytes->bytes, &m.head, sizeof m.head);
    return WS_OK;
}
