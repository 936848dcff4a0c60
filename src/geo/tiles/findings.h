/* All that a tile adds to a map, as bytes that can pass from one rank to another. */
#ifndef WS_GEO_TILES_FINDINGS_H
#define WS_GEO_TILES_FINDINGS_H

#include "geo/ground/grid.h"
#include "geo/ground/plots.h"
#include "geo/tiles/tile_view.h"

/* A plant, or the piece of it that is a tile's own. */
typedef struct ws_mapped_plant {
    ws_geo_point pixel, degrees; /* a point on it */
    float area_cm2, weed_probability;
    ws_verdict verdict, counted_as;
    int32_t tile, cells; /* 0 cells once it is part of another */
    int32_t on_seam;     /* so a neighbouring tile may have another piece */
} ws_mapped_plant;

/* Cells of one plant along a seam. The two lines of cells that meet there are seen by both tiles. */
typedef struct ws_seam_run {
    int32_t line;       /* twice its column in the whole mosaic, or twice its row and one */
    int32_t first, end; /* along it */
    int32_t plant;
} ws_seam_run;

typedef struct ws_plot_share {
    ws_ground_tally tally; /* of the ground alone */
    int32_t plot;
} ws_plot_share;

enum {
    WS_PART_CELLS,
    WS_PART_PLOTS,
    WS_PART_PLANTS,
    WS_PART_RUNS,
    WS_PART_OVERVIEW,
    WS_PART_CLASSES,
    WS_PARTS
};

typedef struct ws_findings {
    int32_t tile;
    ws_pixel_box grid_box, overview_box; /* where its cells and its RGBX pixels belong */
    /* Of ws_grid_cell without plants, ws_plot_share, ws_mapped_plant, ws_seam_run, pixels, and the classes as
     * zlib packs them. */
    struct ws_findings_part {
        int64_t start, bytes;
    } parts[WS_PARTS];
} ws_findings;

#define WS_FINDINGS_PART(findings, part, type)                                                               \
    ((const type *)((const char *)(findings) + (findings)->parts[part].start))
#define WS_FINDINGS_COUNT(findings, part, type) ((int)((size_t)(findings)->parts[part].bytes / sizeof(type)))

/* What every tile is measured against. */
typedef struct ws_map_layout {
    ws_mosaic *mosaic;
    const ws_tiling *tiling;
    const ws_spray_grid *grid;
    const ws_plots *plots;
} ws_map_layout;

/* Fills `bytes` with a ws_findings and its parts, for the tile that `view` has just looked at in `seen`. */
ws_status ws_findings_make(const ws_map_layout *layout, int tile, const ws_tile_view *view,
                           const ws_frame *seen, ws_buffer *bytes, ws_error *err);

#endif
