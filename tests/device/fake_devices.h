/* Between the intercepted calls and the two kinds of device. A handler returns 0 or an errno. */
#ifndef WS_TESTS_FAKE_DEVICES_H
#define WS_TESTS_FAKE_DEVICES_H

#include <linux/gpio.h>
#include <linux/videodev2.h>

#include "support/fake_kernel.h"

enum { FAKE_BUFFERS = 5, FAKE_BUFFER_BYTES = 1 << 16 };

typedef struct fake_device {
    int (*ioctl)(struct fake_device *device, int fd, unsigned request, void *argument); /* NULL if unused */
    fake_kernel *kernel;
    int number;
    struct gpio_v2_line_request request;
    struct v4l2_pix_format format;
    uint8_t *buffers[FAKE_BUFFERS];
    bool queued[FAKE_BUFFERS], streaming;
    int64_t started_us, period_us, frames, row;
} fake_device;

int64_t fake_now_us(void);
fake_device *fake_device_at(int fd);

int fake_chip_ioctl(fake_device *device, int fd, unsigned request, void *argument);
int fake_camera_ioctl(fake_device *device, int fd, unsigned request, void *argument);

#endif
