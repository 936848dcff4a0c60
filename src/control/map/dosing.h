/* Dose mode: the detector finds the plants in a frame, and each new weed's weight sets its rate. */
#ifndef WS_CONTROL_MAP_DOSING_H
#define WS_CONTROL_MAP_DOSING_H

#include <weedsight/weigh.h>

#include "control/map/strip_evidence.h"
#include "control/map/weed_list.h"

typedef struct ws_dosing {
    ws_model *detector_model, *weigher_model;
    ws_detector *detector;
    const ws_model_info *detects;
    ws_weigher *weigher; /* NULL gives every weed the full rate */
    ws_product *product;
} ws_dosing;

/* Start with the models and the product set, which it borrows. The caller frees `dosing`, on failure too. */
ws_status ws_dosing_init(ws_dosing *dosing, const ws_machine *machine, int threads, ws_error *err);
void ws_dosing_free(ws_dosing *dosing);

/* Part of ws_dosing_init. Fails for models with which no weed would be dosed, or none by its weight. */
ws_status ws_dosing_check(const ws_dosing *dosing, const ws_machine *machine, ws_error *err);

typedef struct ws_dosing_frame {
    const ws_strip_evidence *evidence; /* of its camera */
    const ws_frame *colour;
    const ws_depth *depth; /* may be NULL */
    ws_viewpoint from;
    const ws_motion *motion;
} ws_dosing_frame;

/* Takes what the detector found in the frame. Guards the crop, and enters the weeds that are new. */
ws_status ws_dosing_enter(const ws_dosing *dosing, const ws_dosing_frame *frame, const ws_detections *found,
                          ws_weed_list *roster, ws_error *err);

#endif
