#include "device/v4l2.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/num.h"

static bool call(const ws_v4l2 *device, unsigned long request, void *argument)
{
    return TEMP_FAILURE_RETRY(ioctl(device->fd, request, argument)) == 0;
}

static ws_status fail(const ws_v4l2 *device, const char *what, ws_error *err)
{
    const char *remedy = errno == EBUSY    ? "; another program is using it"
                         : errno == EACCES ? "; add this user to the group video"
                         : errno == ENOENT ? "; /dev/v4l/by-id lists the cameras that are plugged in"
                         : errno == ENOSPC ? "; its USB bus is full, so use 'format = mjpeg' or another port"
                                           : "";
    return WS_FAIL(err, WS_ERR_IO, "%s: cannot %s: %s%s", device->path, what, strerror(errno), remedy);
}

static ws_status check_kind(const ws_v4l2 *device, ws_error *err)
{
    struct v4l2_capability about = {0};
    if (!call(device, VIDIOC_QUERYCAP, &about))
        return WS_FAIL(err, WS_ERR_IO, "%s is not a camera; for a file, write 'source = video'",
                       device->path);
    const uint32_t abilities =
        about.capabilities & V4L2_CAP_DEVICE_CAPS ? about.device_caps : about.capabilities;
    const char *driver = (const char *)about.driver;
    if (strcmp(driver, "unicam") == 0 || strcmp(driver, "rp1-cfe") == 0)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s is the Pi camera's raw receiver; write 'source = rpicam'",
                       device->path);
    if (!(abilities & V4L2_CAP_VIDEO_CAPTURE) || !(abilities & V4L2_CAP_STREAMING))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "%s gives no pictures; 'v4l2-ctl --list-devices' shows the camera's other devices",
                       device->path);
    return WS_OK;
}

/* A driver that cannot give what was asked for succeeds, with something else. */
static ws_status set_format(ws_v4l2 *device, uint32_t pixel_format, int width, int height, ws_error *err)
{
    struct v4l2_format format = {.type = V4L2_BUF_TYPE_VIDEO_CAPTURE,
                                 .fmt.pix = {.width = (uint32_t)width,
                                             .height = (uint32_t)height,
                                             .pixelformat = pixel_format,
                                             .field = V4L2_FIELD_NONE}};
    if (!call(device, VIDIOC_S_FMT, &format))
        return fail(device, "set the format", err);
    const struct v4l2_pix_format *got = &format.fmt.pix;
    if (got->pixelformat != pixel_format || got->width != (uint32_t)width || got->height != (uint32_t)height)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "%s cannot give %.4s at %dx%d, and offers %.4s at %ux%u; 'v4l2-ctl -d %s "
                       "--list-formats-ext' lists what it has",
                       device->path, (const char *)&pixel_format, width, height,
                       (const char *)&got->pixelformat, got->width, got->height, device->path);
    if (got->field != V4L2_FIELD_NONE)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "%s gives interlaced frames, which show moving ground twice; use another camera",
                       device->path);
    device->format = *got;
    if (pixel_format != V4L2_PIX_FMT_MJPEG && got->bytesperline < 2 * got->width)
        device->format.bytesperline = 2 * got->width;
    return WS_OK;
}

static ws_status set_rate(const ws_v4l2 *device, double frames_per_s, ws_error *err)
{
    struct v4l2_streamparm parameters = {.type = V4L2_BUF_TYPE_VIDEO_CAPTURE};
    if (!call(device, VIDIOC_G_PARM, &parameters) ||
        !(parameters.parm.capture.capability & V4L2_CAP_TIMEPERFRAME))
        return WS_OK;
    struct v4l2_fract *period = &parameters.parm.capture.timeperframe;
    *period = (struct v4l2_fract){1000, (uint32_t)lround(1000 * frames_per_s)};
    if (!call(device, VIDIOC_S_PARM, &parameters))
        return fail(device, "set the frame rate", err);
    if (period->denominator < 0.9 * frames_per_s * period->numerator)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "%s gives only %.3g frames a second like this; write that rate, or 'format = mjpeg'",
                       device->path, (double)period->denominator / period->numerator);
    return WS_OK;
}

ws_status ws_v4l2_open(ws_v4l2 *device, const char *path, uint32_t pixel_format, int width, int height,
                       double frames_per_s, ws_error *err)
{
    *device = (ws_v4l2){.path = path, .fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)};
    if (device->fd < 0)
        return fail(device, "open", err);
    WS_TRY(check_kind(device, err));
    WS_TRY(set_format(device, pixel_format, width, height, err));
    return set_rate(device, frames_per_s, err);
}

void ws_v4l2_close(ws_v4l2 *device)
{
    for (int i = 0; i < device->buffer_count; i++)
        munmap(device->buffers[i].bytes, device->buffers[i].size);
    if (device->path && device->fd >= 0)
        close(device->fd);
    *device = (ws_v4l2){0};
}

/* VIDIOC_S_CTRL need only take the user class, and exposure is in the camera class. */
static bool set_control(const ws_v4l2 *device, uint32_t control, int value)
{
    struct v4l2_ext_control one = {.id = control, .value = value};
    struct v4l2_ext_controls all = {.which = V4L2_CTRL_WHICH_CUR_VAL, .count = 1, .controls = &one};
    return call(device, VIDIOC_S_EXT_CTRLS, &all);
}

ws_status ws_v4l2_set(ws_v4l2 *device, uint32_t control, int value, const char *name, ws_error *err)
{
    struct v4l2_queryctrl range = {.id = control};
    if (!call(device, VIDIOC_QUERYCTRL, &range) || (range.flags & V4L2_CTRL_FLAG_DISABLED))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s cannot lock its %s; leave that key out", device->path,
                       name);
    if (value < range.minimum || value > range.maximum)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s takes %d to %d for its %s, not %d", device->path,
                       range.minimum, range.maximum, name, value);
    if (!set_control(device, control, value)) /* here EACCES means read-only, and no group would help */
        return WS_FAIL(err, WS_ERR_IO, "%s refuses %d for its %s (%s); change that key, or leave it out",
                       device->path, value, name, strerror(errno));
    return WS_OK;
}

void ws_v4l2_reset(ws_v4l2 *device, uint32_t control)
{
    struct v4l2_queryctrl range = {.id = control};
    if (call(device, VIDIOC_QUERYCTRL, &range))
        set_control(device, control, range.default_value);
}

/* A driver may grant fewer buffers, or more that it needs. With one, holding a frame would stop the stream.
 */
ws_status ws_v4l2_stream(ws_v4l2 *device, ws_error *err)
{
    struct v4l2_requestbuffers request = {
        .count = 4, .type = V4L2_BUF_TYPE_VIDEO_CAPTURE, .memory = V4L2_MEMORY_MMAP};
    if (!call(device, VIDIOC_REQBUFS, &request))
        return fail(device, "get buffers", err);
    if (request.count < 2)
        return WS_FAIL(err, WS_ERR_IO, "%s: has no memory for two frames; choose a smaller size",
                       device->path);
    for (int i = 0; i < ws_min((int)request.count, WS_COUNT(device->buffers)); i++) {
        struct v4l2_buffer buffer = {.index = (uint32_t)i, .type = request.type, .memory = request.memory};
        if (!call(device, VIDIOC_QUERYBUF, &buffer))
            return fail(device, "get buffers", err);
        /* Drivers need support no other protection than this. */
        void *bytes =
            mmap(NULL, buffer.length, PROT_READ | PROT_WRITE, MAP_SHARED, device->fd, buffer.m.offset);
        if (bytes == MAP_FAILED)
            return fail(device, "map its buffers", err);
        device->buffers[i].bytes = bytes;
        device->buffers[device->buffer_count++].size = buffer.length;
        /* A guard process that is started later must not keep the camera busy. */
        madvise(bytes, buffer.length, MADV_DONTFORK);
        if (!call(device, VIDIOC_QBUF, &buffer))
            return fail(device, "queue its buffers", err);
    }
    return call(device, VIDIOC_STREAMON, &request.type) ? WS_OK : fail(device, "start", err);
}

static bool is_whole(const ws_v4l2 *device, const struct v4l2_buffer *buffer)
{
    const struct v4l2_pix_format *format = &device->format;
    const size_t least = format->pixelformat == V4L2_PIX_FMT_MJPEG
                             ? 1
                             : (size_t)format->bytesperline * (format->height - 1) + 2 * format->width;
    return !(buffer->flags & V4L2_BUF_FLAG_ERROR) && buffer->bytesused >= least &&
           buffer->bytesused <= device->buffers[buffer->index].size;
}

ws_status ws_v4l2_take(ws_v4l2 *device, bool *taken, ws_error *err)
{
    *taken = false;
    for (int i = 0; i < device->buffer_count; i++) {
        struct v4l2_buffer buffer = {.type = V4L2_BUF_TYPE_VIDEO_CAPTURE, .memory = V4L2_MEMORY_MMAP};
        if (!call(device, VIDIOC_DQBUF, &buffer))
            return errno == EAGAIN ? WS_OK : fail(device, "read a frame", err);
        const bool whole = is_whole(device, &buffer);
        if ((!whole || device->bytes) && !call(device, VIDIOC_QBUF, whole ? &device->held : &buffer))
            return fail(device, "queue a buffer", err);
        if (!whole)
            continue;
        const bool stamped =
            (buffer.flags & V4L2_BUF_FLAG_TIMESTAMP_MASK) == V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
        device->held = buffer;
        device->bytes = device->buffers[buffer.index].bytes;
        device->time_s = stamped ? (double)buffer.timestamp.tv_sec + (double)buffer.timestamp.tv_usec * 1e-6
                                 : ws_clock_s();
        *taken = true;
    }
    return WS_OK;
}
