/* From sightings of the target to a camera's settings, in three steps that each build on the last. Each takes
 * up to WS_MAX_SIGHTINGS, and changes `camera` only on success. A poor fit is refused with its remedy. */
#ifndef WS_MACHINE_CALIBRATION_CAMERA_FIT_H
#define WS_MACHINE_CALIBRATION_CAMERA_FIT_H

#include "machine/calibration/adjust.h"

typedef struct ws_fit_report {
    int dots;
    double residual_px, residual_mm; /* root mean square; the millimetres are on the ground */
    bool left_out[WS_MAX_SIGHTINGS]; /* for disagreeing with the rest */
} ws_fit_report;

/* The lens, from the sheet held at several tilts all over the picture. */
ws_status ws_fit_lens(const ws_target_sighting *sightings, int count, ws_camera_settings *camera,
                      ws_fit_report *report, ws_error *err);

/* Height, pitch and roll, from the sheet lying on the ground in several places. */
ws_status ws_fit_ground(const ws_target_sighting *sightings, int count, double ruler_mm,
                        ws_camera_settings *camera, ws_fit_report *report, ws_error *err);

/* Yaw, x and y, from a sheet that lay still while the machine drove straight ahead. At the first sighting its
 * cross was at `cross_mm` in the machine's frame. */
ws_status ws_fit_offset(const ws_target_sighting *sightings, int count, ws_xy cross_mm,
                        ws_camera_settings *camera, ws_fit_report *report, ws_error *err);

#endif
