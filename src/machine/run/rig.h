/* The running machine: cameras, sensors, the controller, the tool thread with its guard, and the log, each on
 * threads of its own. Any thread may make any call between ws_rig_start and ws_rig_finish, and none of them
 * delays a tool. */
#ifndef WS_MACHINE_RUN_RIG_H
#define WS_MACHINE_RUN_RIG_H

#include <stdatomic.h>

#include "machine/run/pass.h"
#include "machine/run/view_requests.h"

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
    bool saving_frames;
    int teaching_frames;                                    /* that are saved */
    char camera_problems[WS_MAX_CAMERAS][WS_PROBLEM_BYTES]; /* empty while it delivers */
    char log_problem[WS_PROBLEM_BYTES];                     /* why something is no longer being written */
} ws_rig_status;

void ws_rig_describe(ws_rig *rig, ws_rig_status *status);

const ws_machine_file *ws_rig_file(const ws_rig *rig);
/* For arming and stopping. */
ws_safety *ws_rig_safety(const ws_rig *rig);
/* From 0 to 1. It is not written to the machine's file. */
ws_status ws_rig_set_sensitivity(ws_rig *rig, double sensitivity, ws_error *err);
/* As ws_pass_save_frames. */
void ws_rig_save_frames(ws_rig *rig, bool saving);
/* A fix that has come just now from elsewhere than the machine's own receiver. */
void ws_rig_add_fix(ws_rig *rig, const ws_fix *fix);

/* Waits for the camera's next frame, and fails after a second without one. Ten views a second are served,
 * among all callers. */
ws_status ws_rig_look(ws_rig *rig, int camera, ws_rig_view *view, ws_error *err);

#endif
