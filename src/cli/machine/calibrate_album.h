/* Collecting sightings of the target, from photos or from a camera while a person moves the sheet. */
#ifndef WS_CLI_MACHINE_CALIBRATE_ALBUM_H
#define WS_CLI_MACHINE_CALIBRATE_ALBUM_H

#include "cli/machine/calibrate.h"
#include "machine/calibration/camera_fit.h"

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
