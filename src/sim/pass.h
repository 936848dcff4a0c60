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

/* By how much the truth exceeds what the machine has been told. */
typedef struct ws_sim_errors {
    double latency_ms, height; /* the height as a share */
    double pitch_deg, valve_lag_ms;
} ws_sim_errors;

typedef struct ws_sim_setup {
    const ws_machine *machine;
    const ws_terrain *terrain;
    ws_drive drive; /* the pass chooses its start */
    double length_mm;
    ws_mask_source masks;
    bool wheel, gnss, height_sensor; /* that send readings */
    ws_sim_errors errors;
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
    double held; /* the share of the way on which the pictures or the sensors held a tool */
    double extra_latency_ms, extra_height, wheel_slip; /* as the first camera had them in the end */
    double segmented;                                  /* the share of the frames' pixels */
    double cores; /* the controller's processor time over the simulated time */
} ws_sim_result;

ws_status ws_pass_simulate(const ws_sim_setup *setup, ws_sim_result *result, ws_error *err);

#endif
