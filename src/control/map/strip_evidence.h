/* From a strip of a frame to evidence in the ground map. */
#ifndef WS_CONTROL_MAP_STRIP_EVIDENCE_H
#define WS_CONTROL_MAP_STRIP_EVIDENCE_H

#include "base/pool.h"
#include "control/controller.h"
#include "control/map/ground_map.h"
#include "control/map/strips.h"
#include <weedsight/segment.h>

typedef struct ws_survey_setup { /* all borrowed */
    const ws_machine *machine;
    int camera;
    const ws_overhead *view;
    const ws_model *model; /* with neither this nor a stand-in, ground is only marked as seen */
    ws_stand_in stand_in;
    ws_pool *pool;
} ws_survey_setup;

typedef struct ws_sighting {
    uint8_t crop, weed; /* as in ws_cell */
    bool seen;
} ws_sighting;

typedef struct ws_survey {
    ws_survey_setup setup;
    double multiple_px; /* for ws_strips_init */
    ws_segmenter *segmenter;
    ws_sighting *sightings; /* for each cell of the view; the last strip's rows are filled in */
    uint8_t *classes;       /* for the stand-in */
} ws_survey;

/* The caller frees `survey`, on failure too. */
ws_status ws_survey_init(ws_survey *survey, const ws_survey_setup *setup, ws_error *err);
void ws_survey_free(ws_survey *survey);

ws_status ws_survey_look(ws_survey *survey, const ws_frame *frame, const ws_strip *strip, ws_error *err);
void ws_survey_enter(const ws_survey *survey, const ws_strip *strip, ws_viewpoint from, ws_ground_map *map);

/* Guards all ground that crop may stand on, if it shows in `box`, which is in the view's millimetres. A leaf
 * seems further from the camera's foot than it is, by its share of the camera's height. */
void ws_survey_guard(const ws_survey *survey, ws_ground_box box, ws_viewpoint from, ws_ground_map *map);

#endif
