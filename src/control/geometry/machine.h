/* A machine's settings, as plain data that can be copied. Places are in the machine's frame: millimetres on
 * the ground, x to the driver's right and y forward, from an origin that the user chooses. */
#ifndef WS_CONTROL_GEOMETRY_MACHINE_H
#define WS_CONTROL_GEOMETRY_MACHINE_H

#include <weedsight/control.h>

enum { WS_MAX_ROWS = 64, WS_MAX_PARTS = 16, WS_SETTING_BYTES = 1024 };

/* A pinhole with Brown-Conrady distortion, in OpenCV's convention: (0, 0) is the first pixel's centre. */
typedef struct ws_lens {
    double focal_x_px, focal_y_px, centre_x_px, centre_y_px;
    double k1, k2, k3, p1, p2;
} ws_lens;

typedef struct ws_camera_settings {
    int width, height; /* of its frames */
    double frames_per_s;
    bool latency_unknown; /* so that its frames may be much older than their times say */
    ws_lens lens;
    double x_mm, y_mm, height_mm; /* of the lens */
    /* With all three at 0 it looks straight down, and the top of the picture is forward. Pitch tilts the view
     * towards the top of the picture, and roll towards its right. Yaw then turns the camera anticlockwise,
     * seen from above. */
    double pitch_deg, roll_deg, yaw_deg;
    ws_pixel_box parts[WS_MAX_PARTS]; /* of the machine that are in view, and are ignored */
    int part_count;
    char mask[WS_SETTING_BYTES]; /* "", or a picture of the frames' size that is black over such parts */
} ws_camera_settings;

/* Where the crop is sown. Within a row, a doubtful plant is spared as crop is. */
typedef struct ws_row_settings {
    double x_mm, width_mm;
} ws_row_settings;

typedef enum ws_tool_kind { WS_TOOL_NOZZLE, WS_TOOL_HOE, WS_TOOL_STEAM } ws_tool_kind;

/* A tool that is on is spraying, steaming, or in the row. Off is the safe state of each kind. */
typedef struct ws_tool_settings {
    ws_tool_kind kind;
    double x_mm, y_mm;          /* the middle of its footprint; y is less than that of the cameras */
    double width_mm, length_mm; /* of the footprint, at rest */
    double margin_mm;           /* around the crop; the machine's applies if that is larger */
    double open_lag_ms, close_lag_ms;
    double flight_ms;         /* from a nozzle to the ground */
    double shortest_pulse_ms; /* where the crop leaves no room for this, the tool stays off */
    double dwell_ms;          /* each weed gets this long, as far as the crop leaves room */
    double flow_ml_min;       /* when fully on; 0 for a hoe */
    double pwm_hz;            /* 0 if it is only on or off, and a dose then sets the pulse's length */
    /* Of a nozzle outside dose mode, or 0. With PWM the duty keeps to the first. Without, the second sets the
     * lowest speed. */
    double l_per_ha, highest_l_per_ha;
    bool rate_is_assumed; /* so that falling short of it is not warned of */
    int section;          /* of the guidance system, from 1 to 64; 0 for none */
} ws_tool_settings;

typedef struct ws_wheel_settings {
    double pulses_per_m;        /* 0 without a wheel */
    bool quadrature;            /* whether the count falls when reversing */
    bool calibrated;            /* in the field, so that it can correct the cameras */
    bool speed_latency_unknown; /* of the GNSS receiver that stands in for a wheel */
} ws_wheel_settings;

typedef enum ws_mode { WS_MODE_IN_CROP, WS_MODE_FALLOW, WS_MODE_DOSE } ws_mode;

struct ws_machine {
    ws_mode mode;
    char crop[WS_SETTING_BYTES]; /* "" if none is named */
    double margin_mm;            /* that no tool comes closer to the crop than */
    double crop_height_mm;       /* of the tallest plants, which look further out than they stand */
    double
        lifted_rise_mm; /* a height this far above a camera's own is a lifted boom; 0 for a quarter of it */
    double sensitivity; /* 0 to 1, and usually 0.5: higher treats smaller and less certain weeds */
    double weed_threshold; /* as in ws_segment_options: 0 for the model's own */

    char model[WS_SETTING_BYTES]; /* for segmentation; "" for the built-in one */
    char detector[WS_SETTING_BYTES], weigher[WS_SETTING_BYTES], dose_file[WS_SETTING_BYTES]; /* dose mode */
    double tank_strength; /* the share of the sprayed liquid that is the product, above 0 and up to 1 */

    ws_camera_settings cameras[WS_MAX_CAMERAS];
    ws_row_settings rows[WS_MAX_ROWS];
    ws_tool_settings tools[WS_MAX_TOOLS];
    int camera_count, row_count, tool_count;
    ws_wheel_settings wheel;
    bool takes_poses;  /* from the caller, in place of following the ground */
    uint64_t warnings; /* that these settings deserve; a controller starts with them */
};

/* A camera at the origin without distortion, looking straight down from `height_mm`, at 30 frames a second.
 */
ws_camera_settings ws_camera_looking_down(int width, int height, double height_mm, double mm_per_pixel);
/* Typical sizes and lags for a kind of tool, at the origin. */
ws_tool_settings ws_tool_typical(ws_tool_kind kind);

/* In crop, with the usual margin and sensitivity, and no camera, row, tool or wheel. */
void ws_machine_init(ws_machine *machine);
/* The same with a wheel, `count` cameras like `camera` whose views touch at the top of the crop, and 1 m
 * behind them a bar of touching nozzles, each `tool_width_mm` wide, or wider if 64 would not span the view.
 */
void ws_machine_typical(ws_machine *machine, const ws_camera_settings *camera, int count,
                        double tool_width_mm, double crop_height_mm);

/* A leaf seems further from a camera's foot than it is. This is the least share of that distance at which it
 * may truly be, under a lens at `height_mm`; 1 in fallow, which spares nothing. */
double ws_crop_parallax(const ws_machine *machine, double height_mm);

#endif
