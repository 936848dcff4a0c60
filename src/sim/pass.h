/* One simulated pass: the machine's own controller, with simulated cameras, sensors and valves. */
#ifndef WS_SIM_PASS_H
#define WS_SIM_PASS_H

#include "control/geometry/machine.h"
#include "machine/log/teaching_frames.h"
#include "sim/drive.h"
#include "sim/score.h"

typedef enum ws_mask_source {
    WS_MASKS_MODEL,
    WS_MASKS_TRUE,
    WS_MASKS_COLOUR /* a baseline: all that is green is weed */
} ws_mask_source;

typedef struct ws_sim_setup {
    const ws_machine *machine;
    const ws_terrain *terrain;
    ws_drive drive; /* the pass chooses its start */
    double length_mm;
    ws_mask_source masks;
    bool camera_only; /* no wheel and no height sensor */
    int threads;
    const char *picture;                 /* a JPEG to draw, or NULL */
    ws_teaching_frames *teaching_frames; /* or NULL */
    /* May be NULL. Told the share that is done, and stops the pass by returning false. */
    bool (*progress)(void *context, double share);
    void *context;
} ws_sim_setup;

typedef struct ws_sim_result {
    ws_hits hits;
    double odometry_mm_per_m, worst_odometry_mm_per_m; /* the first is the mean; NaN without a metre */
    double aim_mm_p95;                                 /* NaN without a pulse */
    ws_pass_summary summary;                           /* the controller's own */
    unsigned holds;                                    /* all reasons that came up after the start */
    uint64_t warnings;                                 /* all that came up */
    double segmented;                                  /* the share of the frames' pixels */
    double cores; /* the controller's processor time over the simulated time */
} ws_sim_result;

ws_status ws_pass_simulate(const ws_sim_setup *setup, ws_sim_result *result, ws_error *err);

#endif
