#include "device/gpio.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/gpio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/num.h"
#include "base/path.h"

enum { MAX_CHIPS = 64, HEADER_LINES = 28, EVENT_BUFFER = 1024 };

/* The GPIO line at each place of the 40-pin header. The others carry power or ground. */
static const signed char header_lines[] = {-1, -1, 2,  -1, 3,  -1, 4,  14, -1, 15, 17, 18, 27, -1,
                                           22, 23, -1, 24, 10, -1, 9,  25, 11, 8,  -1, 7,  0,  1,
                                           5,  -1, 6,  12, 13, -1, 19, 16, 26, 20, -1, 21};
static const char *const header_labels[] = {"pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835"};

/* The number that is all of `text` after `prefix`, or -1. */
static int number_after(const char *text, const char *prefix)
{
    if (strncasecmp(text, prefix, strlen(prefix)) != 0)
        return -1;
    text += strlen(prefix);
    text += strspn(text, " \t");
    char *end = NULL;
    const long number = strtol(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && number <= UINT16_MAX ? (int)number : -1;
}

ws_status ws_pin_parse(const char *text, ws_pin *pin, ws_error *err)
{
    *pin = (ws_pin){.used = true};
    const int place = ws_max(number_after(text, "pin"), number_after(text, "board"));
    if (place >= 0) {
        pin->line = place >= 1 && place <= WS_COUNT(header_lines) ? (int)header_lines[place - 1] : -1;
        if (pin->line < 0)
            return WS_FAIL(err, WS_ERR_FORMAT, "pin %d of the header is not a GPIO line; choose another",
                           place);
        return WS_OK;
    }
    pin->line = ws_max(number_after(text, "gpio"), number_after(text, "bcm"));
    if (pin->line >= HEADER_LINES)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the header has GPIO0 to GPIO27; for another chip write CHIP:LINE");
    if (pin->line >= 0)
        return WS_OK;
    const char *chip = strncmp(text, "/dev/", 5) == 0 ? text + 5 : text, *colon = strrchr(chip, ':');
    pin->line = colon ? number_after(colon, ":") : -1;
    if (pin->line < 0 || colon == chip || (size_t)(colon - chip) >= sizeof pin->chip)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "say which numbering '%s' is in: 'pin 13' for a place on the Pi's header, 'GPIO27' for "
            "its line, or '1-0020:5' on the expander at address 0x20 of I2C bus 1",
            text);
    memcpy(pin->chip, chip, (size_t)(colon - chip));
    return WS_OK;
}

bool ws_pin_is_on_header(const ws_pin *pin)
{
    bool on_header = !*pin->chip;
    for (int i = 0; i < WS_COUNT(header_labels); i++)
        on_header |= strcmp(pin->chip, header_labels[i]) == 0;
    return pin->used && on_header;
}

bool ws_pin_same(const ws_pin *a, const ws_pin *b)
{
    return a->used && b->used && a->line == b->line &&
           (strcmp(a->chip, b->chip) == 0 || (ws_pin_is_on_header(a) && ws_pin_is_on_header(b)));
}

typedef struct bus_place {
    char text[32];
} bus_place;

/* The kernel's name for an expander's place, such as 1-0020 (I2C bus 1, address 0x20) or spi0.1. Unlike the
 * chip's number, it is the same after every boot. Empty for a chip that is on neither bus. */
static bus_place place_of(int number)
{
    char link[64], target[512] = "";
    snprintf(link, sizeof link, "/sys/bus/gpio/devices/gpiochip%d", number);
    bus_place place = {""};
    char *last = readlink(link, target, sizeof target - 1) > 0 ? strrchr(target, '/') : NULL;
    if (!last)
        return place;
    *last = 0;
    const char *parent = ws_path_name(target);
    if (fnmatch("[0-9]*-[0-9a-f][0-9a-f][0-9a-f][0-9a-f]", parent, 0) == 0 ||
        fnmatch("spi[0-9]*.[0-9]*", parent, 0) == 0)
        snprintf(place.text, sizeof place.text, "%.31s", parent);
    return place;
}

static bool is_chip(const char *wanted, int number, const struct gpiochip_info *info)
{
    if (*wanted)
        return strcmp(wanted, info->label) == 0 || strcmp(wanted, info->name) == 0 ||
               strcmp(wanted, place_of(number).text) == 0;
    for (int i = 0; i < WS_COUNT(header_labels); i++)
        if (strcmp(info->label, header_labels[i]) == 0)
            return true;
    return false;
}

/* Two expanders may swap their numbers at any boot, and each tool would then fire for another. */
static ws_status check_not_by_number(const char *wanted, ws_error *err)
{
    const int number = number_after(wanted, "gpiochip");
    const bus_place place = place_of(number);
    for (int other = 0; *place.text && other < MAX_CHIPS; other++)
        if (other != number && *place_of(other).text)
            return WS_FAIL(err, WS_ERR_IO,
                           "%s is one of several expanders, whose numbers can change at any boot; write its "
                           "place on the bus instead, which is now %s",
                           wanted, place.text);
    return WS_OK;
}

/* Chips' numbers change between models and kernels, so all are asked for their labels. */
static ws_status open_chip(const char *wanted, int *chip, struct gpiochip_info *info, ws_error *err)
{
    bool denied = false;
    *chip = -1;
    WS_TRY(check_not_by_number(wanted, err));
    for (int number = 0; number < MAX_CHIPS; number++) {
        char path[32];
        snprintf(path, sizeof path, "/dev/gpiochip%d", number);
        const int fd = open(path, O_RDWR | O_CLOEXEC);
        denied |= fd < 0 && (errno == EACCES || errno == EPERM);
        if (fd < 0)
            continue;
        struct gpiochip_info found = {0};
        const bool matches =
            ioctl(fd, GPIO_GET_CHIPINFO_IOCTL, &found) == 0 && is_chip(wanted, number, &found);
        if (matches && *chip < 0) {
            *chip = fd;
            *info = found;
            continue;
        }
        close(fd);
        if (matches && strcmp(found.name, info->name) != 0) {
            close(*chip);
            const bus_place place = place_of(number);
            return WS_FAIL(err, WS_ERR_IO, "%s and %s both answer to %s; write %s for the second", info->name,
                           found.name, *wanted ? wanted : found.label, *place.text ? place.text : found.name);
        }
    }
    if (*chip >= 0)
        return WS_OK;
    if (denied)
        return WS_FAIL(err, WS_ERR_IO,
                       "no permission to use /dev/gpiochip*; add this user to the group gpio");
    return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                   "this computer has no %s%s; gpioinfo lists its chips, and --dry-run needs none",
                   *wanted ? "GPIO chip " : "Raspberry Pi header", wanted);
}

static ws_status explain_refusal(int chip, const struct gpiochip_info *info,
                                 const struct gpio_v2_line_request *request, ws_error *err)
{
    const int code = errno;
    for (uint32_t i = 0; i < request->num_lines; i++) {
        struct gpio_v2_line_info line = {.offset = request->offsets[i]};
        if (line.offset >= info->lines)
            return WS_FAIL(err, WS_ERR_IO, "%s has no line %u: its last is %u", info->name, line.offset,
                           info->lines - 1);
        if (ioctl(chip, GPIO_V2_GET_LINEINFO_IOCTL, &line) == 0 && (line.flags & GPIO_V2_LINE_FLAG_USED))
            return WS_FAIL(err, WS_ERR_IO, "line %u of %s is held by '%s'; end that, or choose another pin",
                           line.offset, info->name, line.consumer);
    }
    return WS_FAIL(err, WS_ERR_IO, "%s refuses its lines: %s", info->name, strerror(code));
}

static ws_status request_lines(const char *wanted, struct gpio_v2_line_request *request, ws_error *err)
{
    int chip = -1;
    struct gpiochip_info info = {0};
    WS_TRY(open_chip(wanted, &chip, &info, err));
    snprintf(request->consumer, sizeof request->consumer, "weedsight");
    const ws_status status = ioctl(chip, GPIO_V2_GET_LINE_IOCTL, request) == 0
                                 ? WS_OK
                                 : explain_refusal(chip, &info, request, err);
    close(chip);
    return status;
}

/* Takes pin `first` and the later ones on its chip. A new output starts inactive. */
static ws_status request_outputs(const ws_pin *pins, int first, uint64_t *taken, ws_outputs *outputs,
                                 ws_error *err)
{
    struct gpio_v2_line_request request = {.config.flags = GPIO_V2_LINE_FLAG_OUTPUT};
    struct gpio_v2_line_config_attribute *low = &request.config.attrs[0];
    low->attr.id = GPIO_V2_LINE_ATTR_ID_FLAGS;
    low->attr.flags = GPIO_V2_LINE_FLAG_OUTPUT | GPIO_V2_LINE_FLAG_ACTIVE_LOW;
    for (int i = first; i < outputs->count; i++) {
        if (strcmp(pins[i].chip, pins[first].chip) != 0)
            continue;
        *taken |= (uint64_t)1 << i;
        outputs->places[i].request = (uint8_t)outputs->chip_count;
        outputs->places[i].bit = (uint8_t)request.num_lines;
        low->mask |= (uint64_t)pins[i].active_low << request.num_lines;
        request.offsets[request.num_lines++] = (uint32_t)pins[i].line;
    }
    request.config.num_attrs = low->mask != 0;
    WS_TRY(request_lines(pins[first].chip, &request, err));
    outputs->requests[outputs->chip_count++] = request.fd;
    return WS_OK;
}

ws_status ws_outputs_open(const ws_pin *pins, int count, ws_outputs *outputs, ws_error *err)
{
    *outputs = (ws_outputs){.count = count};
    memset(outputs->places, UINT8_MAX, sizeof outputs->places);
    uint64_t taken = 0;
    for (int i = 0; i < count; i++)
        if (!(taken >> i & 1))
            WS_TRY(request_outputs(pins, i, &taken, outputs, err));
    return WS_OK;
}

bool ws_outputs_set(const ws_outputs *outputs, uint64_t active)
{
    bool done = true;
    for (int chip = 0; chip < outputs->chip_count; chip++) {
        struct gpio_v2_line_values values = {0};
        for (int i = 0; i < outputs->count; i++)
            if (outputs->places[i].request == chip) {
                values.mask |= (uint64_t)1 << outputs->places[i].bit;
                values.bits |= (active >> i & 1) << outputs->places[i].bit;
            }
        done &= ioctl(outputs->requests[chip], GPIO_V2_LINE_SET_VALUES_IOCTL, &values) == 0;
    }
    return done;
}

void ws_outputs_close(ws_outputs *outputs)
{
    ws_outputs_set(outputs, 0);
    for (int chip = 0; chip < outputs->chip_count; chip++)
        close(outputs->requests[chip]);
    *outputs = (ws_outputs){0};
}

ws_status ws_gpio_inputs_open(const ws_pin *pins, int count, bool edges, int *request, ws_error *err)
{
    struct gpio_v2_line_request lines = {.num_lines = (uint32_t)count};
    lines.config.flags = GPIO_V2_LINE_FLAG_INPUT | GPIO_V2_LINE_FLAG_BIAS_PULL_UP;
    if (edges) {
        lines.config.flags |= GPIO_V2_LINE_FLAG_EDGE_RISING | GPIO_V2_LINE_FLAG_EDGE_FALLING;
        lines.event_buffer_size = EVENT_BUFFER;
    }
    for (int i = 0; i < count; i++)
        lines.offsets[i] = (uint32_t)pins[i].line;
    WS_TRY(request_lines(pins[0].chip, &lines, err));
    *request = lines.fd;
    return WS_OK;
}

int ws_gpio_level(int request, int index)
{
    struct gpio_v2_line_values values = {.mask = (uint64_t)1 << index};
    if (ioctl(request, GPIO_V2_LINE_GET_VALUES_IOCTL, &values) != 0)
        return -1;
    return (int)(values.bits >> index & 1);
}
