/* The inside of the controller that <weedsight/control.h> describes. */
#ifndef WS_CONTROL_CONTROLLER_H
#define WS_CONTROL_CONTROLLER_H

#include "control/boom.h"
#include "control/camera_pipeline.h"
#include "control/schedule/scheduler.h"

enum { WS_REVERSING_MM = 1500 }; /* that the map remembers behind the tools */

/* What the files that a machine names hold. Each is NULL or empty where it is not needed. */
typedef struct ws_controller_files {
    ws_model *model;
    ws_dose_setup doses;
    ws_image masks[WS_MAX_CAMERAS];
} ws_controller_files;

struct ws_controller {
    ws_machine machine;
    ws_event_sink events;
    ws_pool *pool;
    ws_controller_files files;
    ws_shared_ground ground;
    ws_camera_pipeline pipelines[WS_MAX_CAMERAS];
    ws_scheduler scheduler;
    ws_ground_box extent; /* of the views and the tools */
    double tools_width_mm;

    bool armed, started;
    ws_boom boom;
    bool stood_blind; /* in the last plan it stood, and no camera had followed the ground lately */
    int64_t frame_fed_us[WS_MAX_CAMERAS]; /* of the first plan after a frame; INT64_MAX until that plan */
    uint64_t sections;
    int64_t wheel_pulses, started_us, planned_us;
    double gnss_mm_s, furthest_mm;
    double plan_gap_us;            /* the longest lately */
    bool free_tools[WS_MAX_TOOLS]; /* that nothing held in the last plan */
    ws_motion motion;              /* as of the last plan */
    unsigned holds;
    uint64_t warnings; /* the controller's own: change them with ws_warnings_set before a plan ends */
    uint64_t cameras_warnings, callers_warnings, reported_warnings;
};

/* Fills in a controller that is zeros but for its `files`. The caller frees it, on failure too. */
ws_status ws_controller_set_up(ws_controller *controller, const ws_machine *machine,
                               const ws_controller_options *options, ws_error *err);

#endif
