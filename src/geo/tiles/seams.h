/* Plants that lie on the seams between tiles. Each tile lists its own piece, and pieces that cover the same
 * cells of a seam are one plant, however many tiles it spans. */
#ifndef WS_GEO_TILES_SEAMS_H
#define WS_GEO_TILES_SEAMS_H

#include "geo/tiles/findings.h"

/* Start with {0}. */
typedef struct ws_seams {
    ws_mapped_plant *plants; /* a tile's are neighbours here */
    ws_seam_run *runs;
    int plant_count, run_count;
    ws_region memory;
} ws_seams;

/* Keeps the tile's plants that are on a seam. */
ws_status ws_seams_add(ws_seams *seams, const ws_findings *findings, ws_error *err);
/* After the last tile. A plant's largest piece stands for it, and takes the area of the others, which are
 * left without cells. No plant is `on_seam` any more. */
ws_status ws_seams_join(ws_seams *seams, ws_error *err);
void ws_seams_free(ws_seams *seams);

#endif
