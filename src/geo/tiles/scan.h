/* Going over every tile of a mosaic, on threads and on ranks. */
#ifndef WS_GEO_TILES_SCAN_H
#define WS_GEO_TILES_SCAN_H

#include "base/progress.h"
#include "base/ranks.h"
#include "geo/tiles/findings.h"

typedef struct ws_scan_options {
    const ws_model *model;
    double weed_threshold; /* 0 for the model's own */
    int threads;
    const ws_ranks *ranks;
    ws_progress progress;
} ws_scan_options;

/* On the leader, once for each tile. One call at a time, from any thread. Without ranks, the order is the
 * same in every run. */
typedef ws_status ws_findings_fn(void *context, const ws_findings *findings, ws_error *err);

ws_status ws_mosaic_scan(const ws_map_layout *layout, const ws_scan_options *options, ws_findings_fn *take,
                         void *context, ws_error *err);

#endif
