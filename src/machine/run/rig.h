/* The running machine: cameras, sensors, the controller, the tool thread with its guard, and the log, each on
 * threads of its own. Any thread may make any call between ws_rig_start and ws_rig_finish, and none of them
 * delays a tool. */
#ifndef WS_MACHINE_RUN_RIG_H
#define WS_MACHINE_RUN_RIG_H

#include <stdatomic.h>

#include "machine/run/pass.h"

typedef struct ws_rig ws_rig;

typedef struct ws_rig_options {
    const char *folder; /* that exists, for the log, maps and frames; NULL for none */
    int threads;        /* for the networks; 0 for one per core */
    /* NULL, or a flag that a signal handler sets: the tools are then safe at once, and the pass is over. */
    const atomic_bool *quit;
} ws_rig_options;

/* `file` must outlive the rig. The tools are made safe before anything else is opened. With `start_armed`,
 * the machine arms itself once every camera delivers, unless a fault is latched. */
ws_status ws_rig_start(const ws_machine_file *file, const ws_rig_options *options, ws_rig **rig,
                       ws_error *err);
/* Makes the tools safe, ends the pass, writes its summary and frees the rig. Fails if the pass was ended by
 * an error, and fills `result` then too. */
ws_status ws_rig_finish(ws_rig *rig, ws_pass_result *result, ws_error *err);

typedef struct ws_rig_status {
    ws_safety_status safety; /* armed or not, the latched fault, and the tools that are driven now */
    ws_controller_status control;
    bool over;            /* a recording has ended, an error came, or the program was asked to end */
    int64_t wheel_pulses; /* the last readings, and NaN before the first */
    double height_mm;
    ws_fix fix;
    char camera_problems[WS_MAX_CAMERAS][WS_PROBLEM_BYTES]; /* empty while it delivers */
    char log_problem[WS_PROBLEM_BYTES];                     /* why something is no longer being written */
} ws_rig_status;

void ws_rig_describe(ws_rig *rig, ws_rig_status *status);

/* For a person's command only, because it clears a latched fault. Fails with the reason while the emergency
 * stop is pressed, or a camera or the guidance system is silent. Fails too if the safety's `changes` are no
 * longer those that the person has `seen`, unless that is NULL. Waits for the disk. */
ws_status ws_rig_arm(ws_rig *rig, const uint32_t *seen, ws_error *err);
/* Disarms, and ends a test. It is not a fault. */
void ws_rig_stop(ws_rig *rig);
/* From 0 to 1. It is not written to the machine's file. */
ws_status ws_rig_set_sensitivity(ws_rig *rig, double sensitivity, ws_error *err);

/* Start with {0}. The caller frees both images, on failure too. */
typedef struct ws_rig_view {
    ws_image frame;   /* as the camera gave it */
    ws_image classes; /* a ws_class per pixel, for ws_mask_overlay, at most 320 wide; it spans the frame */
    int64_t time_us;  /* on ws_clock_us */
} ws_rig_view;

/* Waits for the camera's next frame, and fails after a second without one. Ten views a second are served,
 * among all callers. */
ws_status ws_rig_look(ws_rig *rig, int camera, ws_rig_view *view, ws_error *err);

#endif
