/* Cameras and recordings of every kind, as frames stamped with the time of their capture. */
#ifndef WS_DEVICE_CAMERA_H
#define WS_DEVICE_CAMERA_H

#include <weedsight/depth.h>

#include "base/error.h"

typedef enum ws_source_kind {
    WS_SOURCE_V4L2,
    WS_SOURCE_RPICAM,
    WS_SOURCE_RGBD,   /* a pipe, file or folder that ws_rgbd_open reads */
    WS_SOURCE_VIDEO,  /* a Y4M pipe, a video or a folder of images */
    WS_SOURCE_PROGRAM /* the user's own program feeds the controller, so there is nothing to open */
} ws_source_kind;

typedef enum ws_v4l2_format { WS_V4L2_YUYV, WS_V4L2_MJPEG } ws_v4l2_format;

typedef struct ws_source_settings {
    ws_source_kind kind;
    char path[1024]; /* not for rpicam */
    int number;      /* rpicam's */
    int width, height;
    double frames_per_s;
    double latency_ms; /* from the middle of the exposure to the frame's stamp */
    ws_v4l2_format format;
    char depth_path[1024];      /* a V4L2 device that gives Z16; empty for none */
    char depth_lens[1024];      /* its camera.json */
    double exposure_ms, gain;   /* 0 leaves each of these automatic */
    double white_balance_k;     /* V4L2 */
    double red_gain, blue_gain; /* rpicam */
} ws_source_settings;

/* Belongs to the camera, and holds until its next use. */
typedef struct ws_capture {
    ws_frame frame;
    const ws_depth *depth; /* registered to the frame, or NULL */
    double time_s;         /* on ws_clock_s */
} ws_capture;

typedef struct ws_camera ws_camera;

/* `settings` must outlive the camera. */
ws_status ws_camera_open(const ws_source_settings *settings, ws_camera **camera, ws_error *err);
void ws_camera_close(ws_camera *camera);

/* Waits for a frame of the size in the settings. A recording comes at its own pace, and sets *capture to NULL
 * at its end. After an error, the next call starts a live camera again. */
ws_status ws_camera_next(ws_camera *camera, const ws_capture **capture, ws_error *err);
/* Whether it can come back after an error, as a recording cannot. */
bool ws_camera_is_live(const ws_camera *camera);
/* From any thread: makes that call and all later ones fail with WS_ERR_INTERRUPTED. */
void ws_camera_interrupt(ws_camera *camera);

#endif
