/* What the calibrate commands share. */
#ifndef WS_CLI_MACHINE_CALIBRATE_H
#define WS_CLI_MACHINE_CALIBRATE_H

#include "cli/common/console.h"
#include "machine/calibration/amend.h"
#include "machine/calibration/camera_fit.h"
#include "machine/safety/safety.h"

/* The start of the settings of those that look through a camera, whose `base` is cli_calibrate_base. */
typedef struct cli_camera_choice {
    int camera; /* from 1; 0 unless given */
} cli_camera_choice;

extern const cli_command cli_calibrate_base;

/* From 0. */
ws_status cli_chosen_camera(const void *settings, const ws_machine_file *file, int *camera, ws_error *err);

/* `tool` is from 1. */
ws_status cli_check_tool(const ws_machine_file *file, int tool, ws_error *err);

typedef struct cli_shot {
    const ws_frame *frame;
    const char *path; /* of a photo; NULL for a camera's frame */
    double time_s;    /* of a camera's frame */
} cli_shot;

/* Sets *enough once it needs no more. */
typedef ws_status cli_shot_fn(void *context, const cli_shot *shot, bool *enough, ws_error *err);

/* Hands over the photos that the other operands name, which may be folders. Without any, gives the person
 * `instructions` and hands over the camera's frames, until Enter is pressed or a recording ends. */
ws_status cli_take_shots(const cli_call *call, const ws_machine_file *file, int camera,
                         const char *instructions, cli_shot_fn *take, void *context, ws_error *err);

typedef enum cli_typed { CLI_NOTHING_TYPED, CLI_LINE_TYPED, CLI_INPUT_ENDED } cli_typed;

/* Waits up to `wait_ms` for a line on standard input, and gives its first word. Fails after Ctrl-C. */
ws_status cli_listen(int wait_ms, cli_typed *typed, char word[16], ws_error *err);

/* Says that these tools, from 0, are about to act, and fails unless the person types fire. */
ws_status cli_confirm_tools(const ws_machine_file *file, int first, int last, ws_error *err);
/* Waits up to `wait_ms`. Fails if the person stops the test or can no longer do so, and after a fault. */
ws_status cli_attend_tools(ws_safety *safety, int wait_ms, bool *testing, ws_error *err);

/* Writes results into the machine's file, and says so. */
ws_status cli_amend(cli_call *call, const char *kind, int index, const ws_amendment *changes, int count,
                    ws_error *err);

typedef ws_status cli_fit_fn(const void *settings, const ws_machine_file *file,
                             const ws_target_sighting *sightings, int count, ws_camera_settings *camera,
                             ws_fit_report *report, ws_error *err);

typedef struct cli_camera_step {
    const char *instructions;
    /* How long the sheet must rest in a new place to be taken from a camera. With 0, it is followed from when
     * it first rests until it has left the view. */
    double rest_s;
    int wanted; /* sightings from a camera, after which the first good fit ends the step */
    cli_fit_fn *fit;
} cli_camera_step;

/* Collects and fits, and reports the residual. The result is the chosen camera's settings in `file`. */
ws_status cli_camera_step_run(cli_call *call, const void *settings, const cli_camera_step *step,
                              ws_machine_file *file, int *camera, ws_error *err);

#endif
