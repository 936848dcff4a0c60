/* A source of frames: its settings, and what each kind implements. Messages leave out the camera's name. */
#ifndef WS_DEVICE_SOURCE_H
#define WS_DEVICE_SOURCE_H

#include <poll.h>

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
    char depth_path[1024];       /* a V4L2 device that gives Z16; empty for none */
    char depth_lens[1024];       /* its camera.json */
    double exposure_ms, gain;    /* 0 leaves each of these automatic */
    double white_balance_k;      /* V4L2 */
    double red_gain, blue_gain;  /* rpicam */
    int mode_width, mode_height; /* of rpicam's sensor mode; 0 leaves the choice to it */
    double focus_mm;             /* the distance at which rpicam locks a lens that has a motor */
} ws_source_settings;

/* Belongs to the camera, and holds until its next use. */
typedef struct ws_capture {
    ws_frame frame;
    const ws_depth *depth; /* registered to the frame, or NULL */
    double time_s;         /* on ws_clock_s */
} ws_capture;

#define WS_FIRST_FRAME_S 10.0
#define WS_STALL_S 1.0 /* without a frame, after which a camera is started again */

typedef struct ws_source {
    const ws_source_settings *settings;
    int interrupt; /* readable once the camera is interrupted */
    bool flowing;  /* a frame has come since the start */
    bool ended;    /* set by `next`, in place of a frame */
    void *state;   /* zeroed before `start`, which `stop` follows on failure too */
} ws_source;

typedef struct ws_source_type {
    size_t state_size;
    ws_status (*start)(ws_source *source, ws_error *err);
    ws_status (*next)(ws_source *source, ws_capture *capture, ws_error *err);
    void (*stop)(ws_source *source);
} ws_source_type;

extern const ws_source_type ws_v4l2_source, ws_rpicam_source, ws_pipe_source, ws_file_source;

/* When the frame that is awaited from now on is overdue. */
double ws_source_deadline_s(const ws_source *source);
/* Waits for one of up to two descriptors to be readable, and fails at `until_s`. Without any, it sleeps. */
ws_status ws_source_wait(const ws_source *source, struct pollfd *polled, int count, double until_s,
                         ws_error *err);

#endif
