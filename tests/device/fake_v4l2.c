/* A USB camera: /dev/video0 gives YUYV with padded rows or MJPEG, video1 only metadata, and video2 Z16. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "device/fake_devices.h"
#include "support/fake_clock.h"

enum { COLOUR, METADATA, DEPTH, FASTEST_PERIOD_US = 33333 };

static int set_format(fake_device *device, struct v4l2_format *asked)
{
    struct v4l2_pix_format *pix = &asked->fmt.pix;
    const bool depth = device->number == DEPTH, jpeg = !depth && pix->pixelformat == V4L2_PIX_FMT_MJPEG;
    *pix = (struct v4l2_pix_format){.width = depth ? FAKE_DEPTH_WIDTH : FAKE_WIDTH,
                                    .height = depth ? FAKE_HEIGHT / 2 : FAKE_HEIGHT,
                                    .pixelformat = depth  ? V4L2_PIX_FMT_Z16
                                                   : jpeg ? V4L2_PIX_FMT_MJPEG
                                                          : V4L2_PIX_FMT_YUYV,
                                    .field = device->kernel->camera_interlaces ? V4L2_FIELD_INTERLACED
                                                                               : V4L2_FIELD_NONE,
                                    .bytesperline = jpeg ? 0 : FAKE_STRIDE,
                                    .colorspace = V4L2_COLORSPACE_SRGB};
    device->format = *pix;
    return asked->type == V4L2_BUF_TYPE_VIDEO_CAPTURE ? 0 : EINVAL;
}

static int set_rate(fake_device *device, struct v4l2_fract *period)
{
    const int64_t asked_us = (int64_t)period->numerator * 1000000 / period->denominator;
    device->period_us = asked_us > FASTEST_PERIOD_US ? asked_us : FASTEST_PERIOD_US;
    *period = (struct v4l2_fract){(uint32_t)device->period_us, 1000000};
    return 0;
}

static atomic_int *control_of(fake_kernel *kernel, uint32_t id)
{
    return id == V4L2_CID_EXPOSURE_AUTO               ? &kernel->exposure_mode
           : id == V4L2_CID_EXPOSURE_ABSOLUTE         ? &kernel->exposure
           : id == V4L2_CID_AUTO_WHITE_BALANCE        ? &kernel->automatic_white
           : id == V4L2_CID_WHITE_BALANCE_TEMPERATURE ? &kernel->white_k
                                                      : NULL;
}

static int set_control(fake_kernel *kernel, const struct v4l2_ext_control *control)
{
    atomic_int *value = control_of(kernel, control->id);
    if ((value == &kernel->exposure && kernel->exposure_mode != V4L2_EXPOSURE_MANUAL) ||
        (value == &kernel->white_k && kernel->automatic_white))
        return EACCES;
    if (value)
        *value = control->value;
    return value ? 0 : EINVAL;
}

/* Ground comes in at the top of the picture. Depth is 1000 + the row. Returns the bytes used, which are none
 * without ground. */
static uint32_t expose(const fake_device *device, uint8_t *bytes)
{
    const int ground = open(FAKE_GROUND_FILE, O_RDONLY | O_CLOEXEC);
    struct stat info = {0};
    fstat(ground, &info);
    const int64_t row_bytes = 2 * FAKE_WIDTH, rows = info.st_size / row_bytes;
    ssize_t used = device->format.bytesperline == 0 ? read(ground, bytes, FAKE_BUFFER_BYTES) : 0;
    for (uint32_t y = 0; device->format.bytesperline > 0 && rows > 0 && y < device->format.height; y++) {
        uint8_t *row = bytes + y * FAKE_STRIDE;
        for (int x = 0; device->number == DEPTH && x < FAKE_DEPTH_WIDTH; x++)
            memcpy(row + 2 * x, &(uint16_t){(uint16_t)(1000 + y)}, 2);
        if (device->number == DEPTH ||
            pread(ground, row, (size_t)row_bytes, (device->row + FAKE_HEIGHT - 1 - y) % rows * row_bytes) > 0)
            used += FAKE_STRIDE;
    }
    close(ground);
    return (uint32_t)used;
}

static void light_lamp(const fake_kernel *kernel, int64_t stamp_us, uint8_t *bytes)
{
    enum { SIDE = 4 };
    const fake_line *line = &kernel->lines[FAKE_HEADER][kernel->lamp_line];
    const bool lit =
        kernel->lamp_line && line->high != (line->changed_us > stamp_us - kernel->lamp_latency_us);
    for (int i = 0; lit && i < SIDE * SIDE; i++)
        bytes[(FAKE_HEIGHT / 2 + i / SIDE) * FAKE_STRIDE + FAKE_WIDTH + 2 * (i % SIDE)] = 235;
}

static int dequeue(fake_device *device, int fd, struct v4l2_buffer *buffer)
{
    fake_kernel *kernel = device->kernel;
    if (kernel->camera_unplugged || !device->streaming)
        return device->streaming ? ENODEV : EINVAL;
    uint64_t wakings = 0;
    if (read(fd, &wakings, sizeof wakings) < 0 && errno != EAGAIN)
        return errno;
    const int64_t due = (fake_now_us() - device->started_us) / device->period_us - device->frames;
    if (due == 0)
        return EAGAIN;
    const bool jumps = kernel->camera_jumps;
    device->frames += due;
    device->row += jumps ? 3 * FAKE_HEIGHT + 7 : due * kernel->rows_per_frame;
    uint32_t index = 0;
    while (index < FAKE_BUFFERS && !device->queued[index])
        index++;
    if (index == FAKE_BUFFERS || kernel->camera_stalls)
        return EAGAIN;
    device->queued[index] = false;
    const int64_t stamp_us = device->started_us + device->frames * device->period_us;
    buffer->index = index;
    buffer->bytesused = expose(device, device->buffers[index]);
    buffer->flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
    buffer->timestamp = (struct timeval){stamp_us / 1000000, stamp_us % 1000000};
    if (device->number != COLOUR)
        return 0;
    light_lamp(kernel, stamp_us, device->buffers[index]);
    if (kernel->damaged_frames > 0) {
        kernel->damaged_frames--;
        buffer->bytesused /= 2;
        memset(device->buffers[index] + buffer->bytesused, 0, buffer->bytesused);
    }
    kernel->frame_us = stamp_us;
    kernel->smooth_frame_us = jumps ? kernel->smooth_frame_us : stamp_us;
    return 0;
}

static int buffer_ioctl(fake_device *device, int fd, unsigned request, struct v4l2_buffer *buffer)
{
    if (buffer->type != V4L2_BUF_TYPE_VIDEO_CAPTURE || buffer->memory != V4L2_MEMORY_MMAP ||
        buffer->index >= FAKE_BUFFERS)
        return EINVAL;
    if (request == VIDIOC_DQBUF)
        return dequeue(device, fd, buffer);
    if (request == VIDIOC_QBUF && device->queued[buffer->index])
        return EINVAL;
    device->queued[buffer->index] |= request == VIDIOC_QBUF;
    buffer->length = FAKE_BUFFER_BYTES;
    buffer->m.offset = buffer->index * FAKE_BUFFER_BYTES;
    return 0;
}

int fake_camera_ioctl(fake_device *device, int fd, unsigned request, void *argument)
{
    switch (request) {
    case VIDIOC_QUERYCAP:
        *(struct v4l2_capability *)argument = (struct v4l2_capability){
            .driver = "uvcvideo",
            .capabilities = V4L2_CAP_DEVICE_CAPS | V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING,
            .device_caps = V4L2_CAP_STREAMING |
                           (device->number == METADATA ? V4L2_CAP_META_CAPTURE : V4L2_CAP_VIDEO_CAPTURE)};
        return 0;
    case VIDIOC_S_FMT:
        return set_format(device, argument);
    case VIDIOC_G_PARM:
        ((struct v4l2_streamparm *)argument)->parm.capture.capability = V4L2_CAP_TIMEPERFRAME;
        return 0;
    case VIDIOC_S_PARM:
        return set_rate(device, &((struct v4l2_streamparm *)argument)->parm.capture.timeperframe);
    case VIDIOC_QUERYCTRL: {
        struct v4l2_queryctrl *range = argument;
        range->maximum = 6500;
        range->default_value = range->id == V4L2_CID_EXPOSURE_AUTO ? V4L2_EXPOSURE_APERTURE_PRIORITY : 1;
        return control_of(device->kernel, range->id) ? 0 : EINVAL;
    }
    case VIDIOC_S_EXT_CTRLS: {
        const struct v4l2_ext_controls *all = argument;
        return all->which == V4L2_CTRL_WHICH_CUR_VAL && all->count == 1
                   ? set_control(device->kernel, all->controls)
                   : EINVAL;
    }
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = FAKE_BUFFERS;
        return 0;
    case VIDIOC_QUERYBUF:
    case VIDIOC_QBUF:
    case VIDIOC_DQBUF:
        return buffer_ioctl(device, fd, request, argument);
    case VIDIOC_STREAMON: {
        /* The timer is real, so on the simulated clock it only makes the reader look. */
        const struct timespec period = {
            .tv_nsec = 1000 * (fake_clock_is_in_use() ? FAKE_TICK_US : device->period_us)};
        if (!device->queued[FAKE_BUFFERS -
                            1]) /* it needs all that it granted, which is more than were asked for */
            return EINVAL;
        device->streaming = true;
        device->started_us = fake_now_us();
        return timerfd_settime(fd, 0, &(struct itimerspec){period, period}, NULL);
    }
    default:
        return ENOTTY;
    }
}
