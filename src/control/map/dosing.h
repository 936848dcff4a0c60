/* A detector finds the plants in a frame. In dose mode, each new weed's weight sets its rate. */
#ifndef WS_CONTROL_MAP_DOSING_H
#define WS_CONTROL_MAP_DOSING_H

#include "control/map/strip_evidence.h"
#include "control/map/weed_list.h"
#include "vision/dose/frame_doses.h"

/* Fails for a weight model with which no weed of the detector would be dosed by its weight. */
ws_status ws_dosing_check(const ws_dose_setup *setup, const ws_machine *machine, ws_error *err);

typedef struct ws_dosing_frame {
    const ws_strip_evidence *evidence; /* of its camera */
    const ws_frame *colour;
    const ws_depth *depth; /* may be NULL */
    ws_viewpoint from;
    const ws_motion *motion;
} ws_dosing_frame;

/* Takes what the detector found in the frame. Guards the crop, and enters the weeds that are new. */
ws_status ws_dosing_enter(ws_doser *doser, const ws_dosing_frame *frame, const ws_detections *found,
                          ws_weed_list *weeds, ws_error *err);

#endif
