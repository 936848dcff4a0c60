/* Least squares over sightings of the target, by Levenberg and Marquardt's method. */
#ifndef WS_MACHINE_CALIBRATION_ADJUST_H
#define WS_MACHINE_CALIBRATION_ADJUST_H

#include "control/geometry/camera_model.h"
#include "machine/calibration/sighting.h"

enum { WS_MAX_SIGHTINGS = 100 };

/* A lens, and where it is as seen from the sheet: as in ws_camera_settings, with the sheet as the ground and
 * its pitch as the unit. Sets of these are bits. */
typedef enum ws_unknown {
    WS_FOCAL_X,
    WS_FOCAL_Y,
    WS_CENTRE_X,
    WS_CENTRE_Y,
    WS_K1,
    WS_K2,
    WS_P1,
    WS_P2,
    WS_K3,
    WS_HEIGHT,
    WS_PITCH,
    WS_ROLL,
    WS_YAW,
    WS_FOOT_X,
    WS_FOOT_Y,
    WS_UNKNOWNS
} ws_unknown;

enum {
    WS_LENS_UNKNOWNS = (1 << WS_HEIGHT) - 1,
    WS_PLANE_UNKNOWNS = 1 << WS_HEIGHT | 1 << WS_PITCH | 1 << WS_ROLL,
    WS_PLACE_UNKNOWNS = 1 << WS_YAW | 1 << WS_FOOT_X | 1 << WS_FOOT_Y
};

typedef struct ws_station {
    const ws_target_sighting *sighting;
    double values[WS_UNKNOWNS];
} ws_station;

/* With the camera's lens, pitch and roll. The place is still to be found. */
ws_station ws_station_of(const ws_target_sighting *sighting, const ws_camera_settings *camera);
ws_camera_model ws_station_model(const ws_station *station);

/* Sets the height, yaw and foot that suit its lens, pitch and roll, in closed form. False if some dot would
 * then lie above the horizon. */
bool ws_station_place(ws_station *station);

/* The root mean square of its dots' misses: in the picture, and in pitches on the sheet. May be infinite. */
double ws_station_miss_px(const ws_station *station);
double ws_station_miss_pitches(const ws_station *station);

/* Moves the `shared` unknowns, which must start alike in all stations, and each one's `own`, to the least
 * squared miss in pixels. Sets the shared ones' standard errors in `errors`, unless that is NULL. */
ws_status ws_adjust(ws_station *stations, int count, unsigned shared, unsigned own,
                    double errors[WS_UNKNOWNS], ws_error *err);

#endif
