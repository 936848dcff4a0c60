#include "vision/detect/detected_plants.h"

#include <math.h>
#include <stdlib.h>

#include "vision/detect/suppress.h"
#include "vision/plants/decide.h"

/* In the network's pixels. Of the plants that an edge cuts, one in five has a box that stops short of it, and
 * most of those by less than this. */
enum { EDGE_REACH = 3 };
enum { MOST_GRID_SIDE = 64, NONE = -1 };

/* The evidence for crop, as a share of that for weed, at WS_BOX_THRESHOLD. */
static const float DOUBTING_SHARE = 0.5F;

void ws_detected_plants_free(ws_detected_plants *list)
{
    free(list->plants);
    free(list->scratch);
    *list = (ws_detected_plants){0};
}

ws_status ws_detected_plants_reserve(ws_detected_plants *list, int count, ws_error *err)
{
    list->count = list->faint_count = 0;
    if (count < list->capacity)
        return WS_OK;
    ws_detected_plants_free(list);
    const size_t room = 2 * (size_t)count + 16;
    list->plants = calloc(room, sizeof *list->plants);
    list->scratch = calloc(room, sizeof *list->scratch);
    list->capacity = list->plants && list->scratch ? (int)room : 0;
    return list->capacity > 0 ? WS_OK : WS_FAIL_MEMORY(err);
}

double ws_guarding_score(double min_score)
{
    return fmax(DOUBTING_SHARE * min_score, WS_LEAST_SCORE);
}

ws_plant ws_plant_of_detection(const ws_detection *detection, const char *species)
{
    ws_plant plant = {.box = detection->box,
                      .x = detection->stem_x,
                      .y = detection->stem_y,
                      .area_px = ws_box_area(detection->box),
                      .crop = detection->score,
                      .species = species};
    if (detection->role == WS_ROLE_WEED) {
        plant.weed = detection->score;
        /* What is named as a weed is at worst unsure, even if a crop species scored as well. */
        plant.crop = ws_minf(detection->crop_score, nextafterf(plant.weed, 0));
    }
    plant.verdict = ws_decide(&plant, WS_BOX_THRESHOLD);
    return plant;
}

void ws_doubt_weed(ws_plant *plant)
{
    plant->crop = ws_maxf(plant->crop, DOUBTING_SHARE * plant->weed);
}

/* A weed's box that is much the same as a crop plant's shows that plant. A detector may also take one leaf of
 * it for a weed, which labels do not. Either way, the weed's centre is in the crop's box. */
static bool lies_on(ws_box weed, ws_box crop, ws_box_source source)
{
    return source == WS_BOXES_DETECTED ? 2 * ws_box_overlap(weed, crop) > ws_box_area(weed)
                                       : ws_box_iou(weed, crop) > 0.5F;
}

/* The weeds by their centres, so that a crop plant need not be compared with them all. */
typedef struct weed_grid {
    int side;
    float extent;                              /* in pixels, each way */
    int last[MOST_GRID_SIDE * MOST_GRID_SIDE]; /* by cell */
    int *before;                               /* by plant: the one before it in its cell */
} weed_grid;

static int cell_at(const weed_grid *grid, float place)
{
    return (int)ws_minf(ws_maxf(place / grid->extent * (float)grid->side, 0), (float)(grid->side - 1));
}

static void fill_grid(weed_grid *grid, const ws_plant *plants, int count)
{
    grid->side = ws_min((int)sqrt(count) + 1, MOST_GRID_SIDE);
    grid->extent = 1;
    for (int i = 0; i < count; i++)
        grid->extent = ws_maxf(grid->extent, ws_maxf(plants[i].box.right, plants[i].box.bottom));
    for (int cell = 0; cell < grid->side * grid->side; cell++)
        grid->last[cell] = NONE;
    for (int i = 0; i < count; i++) {
        const ws_box box = plants[i].box;
        if (plants[i].verdict != WS_TREAT)
            continue;
        int *last = &grid->last[cell_at(grid, (box.top + box.bottom) / 2) * grid->side +
                                cell_at(grid, (box.left + box.right) / 2)];
        grid->before[i] = *last;
        *last = i;
    }
}

static void doubt_weeds_on(const weed_grid *grid, ws_plant *plants, ws_box crop, ws_box_source source)
{
    for (int row = cell_at(grid, crop.top); row <= cell_at(grid, crop.bottom); row++)
        for (int column = cell_at(grid, crop.left); column <= cell_at(grid, crop.right); column++)
            for (int at = grid->last[row * grid->side + column]; at != NONE; at = grid->before[at])
                if (lies_on(plants[at].box, crop, source))
                    ws_doubt_weed(&plants[at]);
}

/* The verdicts change last, so that doubt does not pass from one weed to the next. */
void ws_doubt_weeds_on_crop(ws_plant *plants, int count, ws_box_source source, int *scratch)
{
    weed_grid grid;
    grid.before = scratch;
    fill_grid(&grid, plants, count);
    for (int i = 0; i < count; i++)
        if (plants[i].verdict != WS_TREAT)
            doubt_weeds_on(&grid, plants, plants[i].box, source);
    for (int i = 0; i < count; i++)
        plants[i].verdict = ws_decide(&plants[i], WS_BOX_THRESHOLD);
}

ws_status ws_detected_plants_decide(ws_detected_plants *list, const ws_detections *found,
                                    const ws_model_info *info, double min_score, double mm_per_pixel,
                                    ws_error *err)
{
    const int offered = found->count + found->faint_count;
    WS_TRY(ws_detected_plants_reserve(list, offered, err));
    const float guarding_score = (float)ws_guarding_score(min_score);
    int kept = 0;
    for (int i = 0; i < offered; i++) {
        const ws_detection *at = &found->plants[i];
        ws_plant plant = ws_plant_of_detection(at, info->species[at->species].name);
        plant.area_cm2 = (float)(plant.area_px * mm_per_pixel * mm_per_pixel / 100);
        const bool listed = at->score >= (float)min_score;
        if (!at->runner_up && (listed || plant.crop >= guarding_score)) {
            list->plants[kept++] = plant;
            list->count += listed;
        }
    }
    list->faint_count = kept - list->count;
    ws_doubt_weeds_on_crop(list->plants, kept, WS_BOXES_DETECTED, list->scratch);
    for (int i = 0; found->unfamiliar && i < kept; i++)
        list->plants[i].verdict = WS_UNSURE;
    return WS_OK;
}

ws_box ws_box_to_weigh(ws_box box, const ws_model_info *detector, const ws_frame *picture)
{
    const float width = (float)picture->width, height = (float)picture->height;
    const float reach = EDGE_REACH * ws_minf(width, height) / (float)detector->working_size;
    return (ws_box){box.left < reach ? 0 : box.left, box.top < reach ? 0 : box.top,
                    box.right > width - reach ? width : box.right,
                    box.bottom > height - reach ? height : box.bottom};
}
