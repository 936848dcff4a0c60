/* MACHINE.ini: the machine's settings, and how it is wired. docs/reference/machine-file.md lists the keys. */
#ifndef WS_MACHINE_CONFIG_MACHINE_FILE_H
#define WS_MACHINE_CONFIG_MACHINE_FILE_H

#include "base/scope.h"
#include "control/geometry/machine.h"
#include "control/geometry/pose.h"
#include "device/camera.h"
#include "device/guard.h"
#include "device/sensors.h"
#include "machine/config/control_settings.h"

enum { WS_LEAST_LATENCY_MS = -50, WS_MOST_LATENCY_MS = 150 }; /* of a camera */

typedef enum ws_output_kind { WS_OUTPUTS_DRY_RUN, WS_OUTPUTS_GPIO } ws_output_kind;

typedef enum ws_odometry_kind { WS_ODOMETRY_CAMERAS, WS_ODOMETRY_POSES } ws_odometry_kind;

typedef struct ws_gnss_settings {
    ws_xy antenna; /* in the machine's frame */
    double latency_ms;
    bool gives_speed; /* to odometry */
} ws_gnss_settings;

typedef struct ws_log_settings {
    double frame_every_mm; /* between the frames that are saved for labelling; 0 for none */
    bool record;
} ws_log_settings;

/* Paths in it lead from the working directory. */
struct ws_machine_file {
    int version; /* of the format; 0 if the file does not say */
    ws_machine machine;
    ws_odometry_kind odometry;
    ws_source_settings sources[WS_MAX_CAMERAS];
    ws_sensor_settings sensors;
    ws_control_settings controls;
    ws_guard_settings guard;
    ws_output_kind outputs;
    bool start_armed;
    ws_gnss_settings gnss;
    double height_offset_mm; /* of the lens above the height sensor */
    int height_camera;       /* whose lens that is, from 0; -1 if all cameras move together */
    ws_log_settings log;
    uint64_t unsettled; /* warnings of what is unmeasured or unwise, which are shown only before arming */
    char state_path[WS_SETTING_BYTES]; /* where a fault is latched */
    char *text, *folder;               /* the file as it was read, and its folder from the root */
};

/* As ws_machine_file_read, for a copy of a file that stood in `folder`. */
ws_status ws_machine_file_read_copy(const char *path, const char *folder, ws_machine_file **file,
                                    ws_error *err);

/* "in-crop", "fallow" or "dose". */
const char *ws_mode_name(ws_mode mode);

WS_DEFINE_RELEASE_AT(ws_machine_file, ws_machine_file_free)

#endif
