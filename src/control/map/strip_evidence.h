/* From a strip of a frame to evidence in the ground map. */
#ifndef WS_CONTROL_MAP_STRIP_EVIDENCE_H
#define WS_CONTROL_MAP_STRIP_EVIDENCE_H

#include "base/pool.h"
#include "control/geometry/machine.h"
#include "control/map/ground_map.h"
#include "control/map/strips.h"
#include <weedsight/segment.h>

typedef struct ws_strip_evidence_setup { /* all borrowed */
    const ws_machine *machine;
    int camera;
    const ws_overhead *view;
    const ws_model *model; /* with neither this nor a stand-in, ground is only marked as seen */
    ws_stand_in stand_in;
    ws_pool *pool;
} ws_strip_evidence_setup;

typedef struct ws_sighting {
    uint8_t crop, weed; /* as in ws_cell */
    bool seen;
} ws_sighting;

typedef struct ws_strip_evidence {
    ws_strip_evidence_setup setup;
    double multiple_px; /* for ws_strips_init */
    ws_segmenter *segmenter;
    ws_sighting *sightings; /* for each cell of the view; the last strip's rows are filled in */
    uint8_t *classes;       /* for the stand-in */
} ws_strip_evidence;

/* The caller frees `evidence`, on failure too. */
ws_status ws_strip_evidence_init(ws_strip_evidence *s, const ws_strip_evidence_setup *setup, ws_error *err);
void ws_strip_evidence_free(ws_strip_evidence *evidence);

ws_status ws_strip_evidence_look(ws_strip_evidence *s, const ws_frame *frame, const ws_strip *strip,
                                 ws_error *err);
void ws_strip_evidence_enter(const ws_strip_evidence *s, const ws_strip *strip, ws_viewpoint from,
                             ws_ground_map *map);

/* Guards all ground that crop may stand on, if it shows in `box`, which is in the view's millimetres. A leaf
 * seems further from the camera's foot than it is, by its share of the camera's height. */
void ws_strip_evidence_guard(const ws_strip_evidence *s, ws_ground_box box, ws_viewpoint from,
                             ws_ground_map *map);

#endif
