/* One camera's share of the control: it checks each frame, follows the ground, and fills the map. */
#ifndef WS_CONTROL_CAMERA_PIPELINE_H
#define WS_CONTROL_CAMERA_PIPELINE_H

#include "control/map/dosing.h"
#include "control/map/map_plants.h"
#include "control/map/row_watch.h"
#include "control/odometry/altimeter.h"
#include "control/odometry/self_calibration.h"
#include "control/odometry/tracker.h"
#include "control/picture_watch.h"

/* What all cameras work on. */
typedef struct ws_shared_ground {
    ws_odometry odometry;
    ws_ground_map *map;
    ws_reporter reporter;
    ws_weed_list weed_list;
    ws_map_plants plants;
    ws_doser dosing; /* where a detector finds the plants */
} ws_shared_ground;

typedef struct ws_camera_pipeline {
    const ws_camera_settings *camera;
    ws_overhead view;
    ws_tracker *tracker;
    ws_altimeter altimeter;
    ws_strip_evidence evidence;
    ws_self_calibration calibration;
    ws_picture_watch pictures;
    ws_row_watch rows;
    ws_strips strips;
    bool tools[WS_MAX_TOOLS]; /* that work on its ground */

    bool has_key;
    int64_t key_us;
    ws_pose key_foot;
    double key_zoomed;
    double seen_mm, key_seen_mm; /* its own travel, without the measured gain */

    ws_camera_status status;
    int64_t stamp_us; /* of its newest frame, as it was fed */
    double scale, foot_at, decided_at;
    double interval_s, latency_s; /* between its frames, and from their capture to a plan */
    ws_hold trouble;              /* the likely cause if ground turns out missed */
    int64_t too_fast_us, planned_frame_us;
    bool late;     /* its newest frame was stale by the first plan after it */
    bool unplaced; /* its newest frame was left out, since the caller's poses did not reach its time */
    int64_t good_since_us; /* from when its frames have been usable, and without a gap */
    uint64_t frames;
    double segmented_frames;
} ws_camera_pipeline;

/* The setup's view is ignored. `pipeline` must not move afterwards. The caller frees it, on failure too. */
ws_status ws_camera_pipeline_init(ws_camera_pipeline *pipeline, ws_strip_evidence_setup setup,
                                  const ws_image *mask, bool whole_frames, ws_error *err);
void ws_camera_pipeline_free(ws_camera_pipeline *pipeline);

/* The ground that it sees, in the machine's frame. */
ws_ground_box ws_camera_pipeline_view(const ws_camera_pipeline *pipeline);

ws_status ws_camera_pipeline_see(ws_camera_pipeline *pipeline, const ws_control_input *input,
                                 ws_shared_ground *ground, ws_error *err);
uint64_t ws_camera_pipeline_warnings(const ws_camera_pipeline *pipeline);
/* The reason to give once its last frame in use is stale. */
ws_hold ws_camera_pipeline_why_stale(const ws_camera_pipeline *pipeline);
/* Reports the ground that has left its view unseen, if that is at least `least_mm` long. */
void ws_camera_pipeline_report_missed(ws_camera_pipeline *pipeline, const ws_motion *now, double least_mm,
                                      ws_reporter *reporter);

void ws_camera_pipeline_classes(const ws_camera_pipeline *pipeline, const ws_ground_map *map, int width,
                                int height, uint8_t *classes);

#endif
