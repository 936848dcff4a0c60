/* GPIO chips that hold requests to the rules in linux/gpio.h. A lock on a byte of the kernel's file makes a
 * line exclusive, because it too lasts until the last copy of its descriptor is closed. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "device/fake_devices.h"

static const struct {
    const char *label;
    uint32_t lines;
} chips[FAKE_CHIPS] = {
    {"twin", 8}, {"twin", 8}, {"mcp23017", 16}, {"other", 32}, {"pinctrl-rp1", FAKE_LINES}};

static const struct gpio_v2_line_attribute *attribute_of(const struct gpio_v2_line_config *config,
                                                         uint32_t id, uint32_t index)
{
    for (uint32_t i = 0; i < config->num_attrs; i++)
        if (config->attrs[i].attr.id == id && (config->attrs[i].mask >> index & 1))
            return &config->attrs[i].attr;
    return NULL;
}

static uint64_t flags_of(const fake_device *device, uint32_t index)
{
    const struct gpio_v2_line_attribute *own =
        attribute_of(&device->request.config, GPIO_V2_LINE_ATTR_ID_FLAGS, index);
    return own ? own->flags : device->request.config.flags;
}

static void drive(const fake_device *device, uint32_t index, bool active)
{
    fake_line *line = &device->kernel->lines[device->number][device->request.offsets[index]];
    const bool high = active != !!(flags_of(device, index) & GPIO_V2_LINE_FLAG_ACTIVE_LOW);
    if (active)
        device->kernel->driver = getpid();
    if (high == line->high)
        return;
    const int64_t now_us = fake_now_us();
    line->high_us += high ? 0 : now_us - line->changed_us;
    line->changed_us = now_us;
    line->edges++;
    line->high = high;
}

static int lines_ioctl(fake_device *device, int fd, unsigned request, void *argument)
{
    (void)fd;
    struct gpio_v2_line_values *values = argument;
    const bool sets = request == GPIO_V2_LINE_SET_VALUES_IOCTL;
    if ((!sets && request != GPIO_V2_LINE_GET_VALUES_IOCTL) || values->mask == 0)
        return EINVAL;
    if (device->number == FAKE_EXPANDER && device->kernel->chip_is_broken)
        return EIO;
    values->bits = sets ? values->bits : 0;
    for (uint32_t i = 0; i < device->request.num_lines; i++) {
        if (!(values->mask >> i & 1))
            continue;
        if (!sets)
            values->bits |= (uint64_t)device->kernel->lines[device->number][device->request.offsets[i]].high
                            << i;
        else if (flags_of(device, i) & GPIO_V2_LINE_FLAG_OUTPUT)
            drive(device, i, values->bits >> i & 1);
        else
            return EPERM;
    }
    return 0;
}

static struct flock lock_of(int chip, uint32_t line)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = chip * FAKE_LINES + line, .l_len = 1};
}

static int check_request(const fake_device *lines, int fd)
{
    static const uint32_t zeros[5];
    const struct gpio_v2_line_request *request = &lines->request;
    if (request->num_lines < 1 || request->num_lines > GPIO_V2_LINES_MAX ||
        request->config.num_attrs > GPIO_V2_LINE_NUM_ATTRS_MAX ||
        memcmp(request->padding, zeros, sizeof zeros) != 0 ||
        memcmp(request->config.padding, zeros, sizeof zeros) != 0)
        return EINVAL;
    for (uint32_t i = 0; i < request->num_lines; i++) {
        const uint64_t flags = flags_of(lines, i);
        const bool input = flags & GPIO_V2_LINE_FLAG_INPUT, output = flags & GPIO_V2_LINE_FLAG_OUTPUT;
        if (request->offsets[i] >= chips[lines->number].lines || input == output ||
            (output && (flags & GPIO_V2_LINE_FLAG_EDGE_RISING)))
            return EINVAL;
        struct flock lock = lock_of(lines->number, request->offsets[i]);
        if (fcntl(fd, F_OFD_SETLK, &lock) != 0)
            return EBUSY;
    }
    return 0;
}

static int grant(const fake_device *chip, struct gpio_v2_line_request *request)
{
    const fake_device lines = {lines_ioctl, chip->kernel, chip->number, .request = *request};
    const bool edges = request->config.flags & GPIO_V2_LINE_FLAG_EDGE_RISING;
    const int fd = open(edges ? FAKE_EDGES_FILE : FAKE_KERNEL_FILE, O_RDWR | O_CLOEXEC);
    const int code = check_request(&lines, fd);
    if (code != 0) {
        close(fd);
        return code;
    }
    for (uint32_t i = 0; i < request->num_lines; i++) {
        const struct gpio_v2_line_attribute *first =
            attribute_of(&request->config, GPIO_V2_LINE_ATTR_ID_OUTPUT_VALUES, i);
        if (flags_of(&lines, i) & GPIO_V2_LINE_FLAG_OUTPUT)
            drive(&lines, i, first && (first->values >> i & 1));
    }
    *fake_device_at(fd) = lines;
    request->fd = fd;
    return 0;
}

static int describe_line(const fake_device *chip, struct gpio_v2_line_info *info)
{
    const int fd = open(FAKE_KERNEL_FILE, O_RDWR | O_CLOEXEC);
    struct flock lock = lock_of(chip->number, info->offset);
    if (fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) {
        info->flags = GPIO_V2_LINE_FLAG_USED;
        snprintf(info->consumer, sizeof info->consumer, "weedsight");
    }
    return close(fd);
}

int fake_chip_ioctl(fake_device *device, int fd, unsigned request, void *argument)
{
    (void)fd;
    if (request == GPIO_V2_GET_LINE_IOCTL)
        return grant(device, argument);
    if (request == GPIO_V2_GET_LINEINFO_IOCTL)
        return describe_line(device, argument);
    if (request != GPIO_GET_CHIPINFO_IOCTL)
        return EINVAL;
    struct gpiochip_info *info = argument;
    snprintf(info->name, sizeof info->name, "gpiochip%d", device->number);
    snprintf(info->label, sizeof info->label, "%s", chips[device->number].label);
    info->lines = chips[device->number].lines;
    return 0;
}
