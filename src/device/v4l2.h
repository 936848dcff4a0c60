/* One V4L2 device that streams into mapped buffers. Messages start with its path. */
#ifndef WS_DEVICE_V4L2_H
#define WS_DEVICE_V4L2_H

#include <linux/videodev2.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Start with {0}. */
typedef struct ws_v4l2 {
    const char *path; /* NULL unless it is open */
    int fd;
    struct v4l2_pix_format format;
    int buffer_count;
    struct {
        uint8_t *bytes;
        size_t size;
    } buffers[VIDEO_MAX_FRAME];
    /* The newest frame, which is ours until a newer one is taken. `bytes` is NULL before the first. */
    struct v4l2_buffer held;
    const uint8_t *bytes;
    double time_s;
} ws_v4l2;

/* Fails unless the device gives exactly this. The caller closes `device`, on failure too. */
ws_status ws_v4l2_open(ws_v4l2 *device, const char *path, uint32_t pixel_format, int width, int height,
                       double frames_per_s, ws_error *err);
void ws_v4l2_close(ws_v4l2 *device);

/* `name` is for the message. */
ws_status ws_v4l2_set(ws_v4l2 *device, uint32_t control, int value, const char *name, ws_error *err);
/* Sets a control to the driver's default, if the device has it. */
void ws_v4l2_reset(ws_v4l2 *device, uint32_t control);
ws_status ws_v4l2_stream(ws_v4l2 *device, ws_error *err);
/* Takes the newest of the whole frames that are waiting, if any is. Never blocks. */
ws_status ws_v4l2_take(ws_v4l2 *device, bool *taken, ws_error *err);

#endif
