/* What each kind of camera implements. Messages leave out the camera's name. */
#ifndef WS_DEVICE_SOURCE_H
#define WS_DEVICE_SOURCE_H

#include <poll.h>

#include "device/camera.h"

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
ws_status ws_source_wait(const ws_source *source, struct pollfd *watched, int count, double until_s,
                         ws_error *err);

#endif
