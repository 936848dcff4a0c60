#include "vision/segment/picture_plants.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/num.h"

enum { USUAL_PLANTS = 512 };

/* A mark that says treat or unsure, and adds next to nothing to the probability of weed. */
static const float least_mark = 1e-4F;

static size_t cell_count(const ws_probabilities *grid)
{
    return (size_t)grid->columns * (size_t)grid->rows;
}

ws_status ws_picture_plants_init(ws_picture_plants *found, const ws_picture_plants_options *options,
                                 ws_error *err)
{
    const ws_probabilities *grid = &options->grid;
    *found = (ws_picture_plants){.options = *options, .capacity = USUAL_PLANTS};
    /* A network's pixel counts as a millimetre, since it is in those pixels that its answers blur. */
    WS_TRY(ws_plant_finder_init(&found->finder, (int)ceilf(grid->covered_columns),
                                (int)ceilf(grid->covered_rows), grid->cell_px, err));
    found->plants = calloc(USUAL_PLANTS, sizeof *found->plants);
    found->marks = calloc(cell_count(grid), (options->every_threshold ? 2 : 1) * sizeof(float));
    if (!found->plants || !found->marks)
        return WS_FAIL_MEMORY(err);
    if (options->with_owners)
        found->owners = WS_TRY_ALLOC(calloc(cell_count(grid), sizeof *found->owners), err);
    found->treated_below = options->every_threshold ? found->marks + cell_count(grid) : NULL;
    return WS_OK;
}

void ws_picture_plants_free(ws_picture_plants *found)
{
    ws_plant_finder_free(&found->finder);
    free(found->plants);
    free(found->marks);
    free(found->owners);
}

static void read_row(const float *restrict crops, const float *restrict weeds, int count, uint8_t least_weed,
                     uint8_t *restrict crop, uint8_t *restrict weed, uint8_t *restrict open)
{
    for (int i = 0; i < count; i++) {
        crop[i] = ws_evidence_byte(crops[i]);
        weed[i] = ws_evidence_byte(weeds[i]);
    }
    for (int i = 0; i < count; i++) {
        const uint8_t opening = ws_evidence_opening(crop[i], weed[i]);
        open[i] = opening == WS_OPEN_WEED && weed[i] < least_weed ? WS_OPEN_NOTHING : opening;
    }
}

/* From the evidence, whose rows have a border. */
static int grid_index(const ws_picture_plants *p, int index)
{
    const int stride = p->finder.evidence.stride;
    return index + index / stride * (p->options.grid.columns - stride);
}

static void give_cells(ws_picture_plants *p, const ws_found_plant *found, int32_t owner)
{
    for (int i = 0; found->cells && i < found->cell_count; i++)
        p->owners[grid_index(p, found->cells[i].index)] = owner;
    for (int i = 0; i < found->run_count; i++) {
        int32_t *first = p->owners + grid_index(p, found->runs[i].first);
        for (int k = 0; k < found->runs[i].end - found->runs[i].first; k++)
            first[k] = owner;
    }
}

/* Returns how many of the cells are likelier weed than soil. */
static int mark_weed(ws_picture_plants *p, const ws_found_plant *found)
{
    const ws_evidence *e = &p->finder.evidence;
    const float *soil = p->probabilities, *weed = soil + WS_WEED * cell_count(&p->options.grid);
    const bool passes = !found->tiny && (found->plant.verdict == WS_TREAT || p->treated_below);
    int likely = 0;
    for (const ws_weed_cell *cell = found->cells; cell < found->cells + found->cell_count; cell++) {
        const int i = grid_index(p, cell->index);
        const float lead = weed[i] - soil[i];
        /* Lifts a faint weed until it leads soil just where its leaves are. */
        const float lift = found->tiny ? 0 : 2 * (float)e->weed[cell->index] / (float)cell->peak - 1 - lead;
        const bool treated = passes && !cell->beside_crop;
        p->marks[i] = (treated ? 1.0F : -1.0F) * ws_maxf(lift, least_mark);
        if (p->treated_below)
            p->treated_below[i] = treated ? (float)ws_weed_probability(&found->plant) : 0;
        likely += lead > 0;
    }
    return likely;
}

static ws_status list_plant(ws_picture_plants *p, ws_plant plant, ws_error *err)
{
    if (p->count == p->capacity) {
        ws_plant *more = WS_TRY_ALLOC(reallocarray(p->plants, 2 * (size_t)p->capacity, sizeof *more), err);
        p->plants = more;
        p->capacity *= 2;
    }
    const float width = (float)p->options.width, across = width / p->options.grid.covered_columns;
    const float height = (float)p->options.height, down = height / p->options.grid.covered_rows;
    plant.box = (ws_box){across * plant.box.left, down * plant.box.top,
                         ws_minf(across * plant.box.right, width), ws_minf(down * plant.box.bottom, height)};
    plant.x = ws_minf(across * plant.x, width - 0.5F);
    plant.y = ws_minf(down * plant.y, height - 0.5F);
    plant.area_px *= across * down;
    plant.area_cm2 = plant.area_px * (float)p->options.pixel_cm2;
    p->plants[p->count++] = plant;
    return WS_OK;
}

static ws_status take_plant(void *context, const ws_found_plant *found, ws_error *err)
{
    ws_picture_plants *p = context;
    ws_plant plant = found->plant;
    const double cells = found->cells ? mark_weed(p, found) : (double)plant.area_px;
    if (p->all_unsure || ws_count_as(&plant) == WS_UNSURE)
        p->cover.unsure += cells;
    else
        *(found->cells ? &p->cover.weed : &p->cover.crop) += cells;
    if (p->options.threshold == 0)
        plant.verdict = ws_decide(&plant, 0);
    if (p->all_unsure)
        plant.verdict = WS_UNSURE;
    if (p->owners && !found->tiny)
        give_cells(p, found, p->count + 1);
    return found->tiny ? WS_OK : list_plant(p, plant, err);
}

ws_status ws_picture_plants_find(ws_picture_plants *p, const float *probabilities, bool all_unsure,
                                 ws_error *err)
{
    const ws_evidence *e = &p->finder.evidence;
    const size_t plane = cell_count(&p->options.grid);
    for (int row = 0; row < e->rows; row++) {
        const float *soil = probabilities + (size_t)row * (size_t)p->options.grid.columns;
        const int first = row * e->stride;
        read_row(soil + WS_CROP * plane, soil + WS_WEED * plane, e->columns,
                 p->options.threshold > 0 && !all_unsure ? WS_FAINT_WEED : WS_LIKELY_WEED, e->crop + first,
                 e->weed + first, e->open + first);
    }
    memset(p->marks, 0, (p->treated_below ? 2 : 1) * plane * sizeof(float));
    if (p->owners)
        memset(p->owners, 0, plane * sizeof *p->owners);
    p->probabilities = probabilities;
    p->all_unsure = all_unsure;
    p->count = 0;
    p->cover = (ws_ground_cover){0};
    const ws_find_request request = {all_unsure ? 1 : p->options.threshold, 1, p->options.every_threshold,
                                     take_plant, p};
    WS_TRY(ws_find_plants(&p->finder, &request, err));
    /* Crop and weed then share a plant's probability, and it is their sum that must lead soil. */
    for (size_t i = 0; all_unsure && i < plane; i++)
        p->marks[i] = -probabilities[WS_CROP * plane + i];
    const double percent = 100 / ((double)e->columns * e->rows);
    const ws_ground_cover cells = p->cover;
    p->cover = (ws_ground_cover){100 - percent * (cells.crop + cells.weed + cells.unsure),
                                 percent * cells.crop, percent * cells.weed, percent * cells.unsure};
    return WS_OK;
}
