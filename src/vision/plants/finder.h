/* From a plane of evidence to plants, each with its verdict. A picture and a piece of the machine's ground
 * map are both such planes.
 *
 * A weed is a connected patch of cells in which weed outweighs crop, and a crop plant a patch in which crop
 * is the likeliest class. A network often gives a real weed a high probability only in places, so a patch is
 * decided whole, on its mean evidence. Plants that touch share a patch, and one doubtful among them would
 * spare all. So where a patch is unsure, its clearer parts are decided on their own, and those that pass
 * become plants. */
#ifndef WS_VISION_PLANTS_FINDER_H
#define WS_VISION_PLANTS_FINDER_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"
#include "vision/plants/decide.h"

/* Probabilities, of 255. */
enum {
    WS_FAINT_WEED = 51, /* the least for a weed's cell; bare soil of an unfamiliar kind can come close */
    WS_LIKELY_WEED = 128,
    WS_SOME_CROP = 64 /* where the network takes part of a crop plant for weed, it seldom rules crop out */
};

static inline uint8_t ws_evidence_byte(float probability)
{
    return (uint8_t)(254.5F * probability + 0.5F);
}

/* What a cell may still become part of. */
enum { WS_OPEN_NOTHING, WS_OPEN_CROP, WS_OPEN_WEED };

/* The planes have a border of zeros, so a cell's index is row * stride + column, counted from these pointers.
 */
typedef struct ws_evidence {
    uint8_t *crop, *weed; /* probabilities, of 255 */
    uint8_t *open;
    int columns, rows, stride;
} ws_evidence;

static inline uint8_t ws_evidence_opening(uint8_t crop, uint8_t weed)
{
    return weed > crop ? (weed >= WS_FAINT_WEED) * WS_OPEN_WEED : (2 * crop + weed > 255) * WS_OPEN_CROP;
}

/* Neighbours in a row. */
typedef struct ws_cell_run {
    int first, end;
} ws_cell_run;

typedef struct ws_weed_cell {
    int index;
    uint8_t peak; /* the highest probability of weed nearby */
    /* The network's answer fades out well beyond a plant. Its leaves are where weed is half of the peak,
     * which drops the rim of a clear weed and keeps the middle of a faint one. */
    bool leaf;
    bool beside_crop; /* so it is never treated, whatever the plant's verdict */
} ws_weed_cell;

typedef struct ws_found_plant {
    ws_plant plant;            /* with places and `area_px` in cells */
    const ws_weed_cell *cells; /* none for a crop plant */
    int cell_count;
    bool tiny;   /* too small to count, unless it belongs to a plant that was found earlier */
    bool parted; /* from an unsure patch, whose middle is at `patch_x`, `patch_y` */
    float patch_x, patch_y;
    const ws_cell_run *runs; /* a crop plant's cells */
    int run_count;
} ws_found_plant;

typedef struct ws_find_request {
    double threshold; /* as for ws_decide */
    /* The least sum of weed probability over a plant's ground, as a multiple of the usual. */
    double least_size;
    /* For tracing all thresholds at once: any part that is likelier a weed than its patch is a plant. */
    bool every_part;
    /* A patch's parts come before the rest of it. `found` holds for the call. */
    ws_status (*take)(void *context, const ws_found_plant *found, ws_error *err);
    void *context;
} ws_find_request;

typedef struct ws_plant_finder {
    ws_evidence evidence;
    double cell_mm;
    int reach; /* cells, to those that count as nearby */
    uint8_t *planes;
    ws_cell_run *runs;
    ws_weed_cell *cells;
    ws_region memory;
} ws_plant_finder;

/* For planes of up to `columns` by `rows` cells, which it starts with. Nothing else allocates. The caller
 * frees it, on failure too. */
ws_status ws_plant_finder_init(ws_plant_finder *finder, int columns, int rows, double cell_mm, ws_error *err);
void ws_plant_finder_free(ws_plant_finder *finder);

/* Gives the evidence another size, and fills it with zeros. */
void ws_plant_finder_clear(ws_plant_finder *finder, int columns, int rows);

/* Finds the plants of the patch that has an open cell at `index`, and closes its cells. */
ws_status ws_find_plants_at(ws_plant_finder *finder, int index, const ws_find_request *request,
                            ws_error *err);
/* The same for every patch, from the top down. */
ws_status ws_find_plants(ws_plant_finder *finder, const ws_find_request *request, ws_error *err);

#endif
