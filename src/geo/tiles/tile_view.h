/* One tile through the network, the plant finder and the decision. */
#ifndef WS_GEO_TILES_TILE_VIEW_H
#define WS_GEO_TILES_TILE_VIEW_H

#include "geo/tiles/tile_check.h"
#include "vision/segment/classify.h"
#include "vision/segment/picture_plants.h"

enum { WS_CLASS_NO_DATA = 254 };

/* Start with {0}. It is for one thread, and is used again for each tile. */
typedef struct ws_tile_view {
    /* What the last tile showed. Without `any_data`, only `classes` holds. */
    bool any_data, unfamiliar;
    uint8_t *has_data;       /* for each cell, margins too */
    ws_picture_plants found; /* in the mosaic's pixels, from the corner of the margins */
    uint8_t *classes;        /* for each of the tile's own pixels */

    const ws_tiling *tiling;
    ws_segmenter *segmenter;
    ws_classifier *classifier;
    ws_tile_check check, wider_check; /* the model's photos may have been larger than its working size */
    ws_image resized;
    float *probabilities; /* the network's, with soil where there is no data */
    uint8_t *drawn;       /* `classes` with margins */
    ws_region memory;
} ws_tile_view;

/* `weed_threshold` is as in ws_segment_options, but not WS_MOST_LIKELY. Borrows the rest. The caller frees
 * `view`, on failure too. */
ws_status ws_tile_view_init(ws_tile_view *view, const ws_tiling *tiling, const ws_model *model,
                            double weed_threshold, ws_error *err);
void ws_tile_view_free(ws_tile_view *view);

/* `seen` is the tile with its margins, as ws_mosaic_read gives it. */
ws_status ws_tile_view_look(ws_tile_view *view, const ws_frame *seen, ws_error *err);

/* The pixel at the middle of a cell, both counted from the same corner. */
static inline int ws_cell_middle(const ws_tiling_axis *axis, int cell)
{
    return (2 * cell + 1) * axis->pixels.own / (2 * axis->cells.own);
}

#endif
