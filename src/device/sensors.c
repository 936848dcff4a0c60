#include "device/sensors.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/gpio.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/num.h"

#define REOPEN_S 0.5
#define WHEEL_REST_S 0.02
#define BUTTON_HOLD_S 0.1 /* longer than a spike of noise from a valve */

enum { POLL_MS = 10, EVENTS_AT_ONCE = 1024 };
enum { GNSS, HEIGHT, GUIDANCE, POLLED };

struct ws_sensors {
    const ws_sensor_settings *settings;
    struct pollfd polled[POLLED];
    double reopen_s, wheel_told_s;
    ws_line sentence;
    ws_range_reader range;
    int wheel, button; /* descriptors, or -1 */
    int64_t pulses;
    uint32_t edge_number; /* the kernel's, of the first line's last edge */
    bool second_high, reversing;
    double released_s; /* when the button was last seen released; 0 once that press has counted */
    ws_reading_fn *deliver;
    void *context;
};

static speed_t speed_of(int baud)
{
    static const struct {
        int baud;
        speed_t speed;
    } speeds[] = {{4800, B4800},     {9600, B9600},     {19200, B19200},   {38400, B38400},  {57600, B57600},
                  {115200, B115200}, {230400, B230400}, {460800, B460800}, {921600, B921600}};
    for (int i = 0; i < WS_COUNT(speeds); i++)
        if (speeds[i].baud == baud)
            return speeds[i].speed;
    return B0;
}

bool ws_baud_is_known(int baud)
{
    return speed_of(baud) != B0;
}

static ws_status open_serial(const ws_serial_settings *port, int *fd, ws_error *err)
{
    if (!*port->path || *fd >= 0)
        return WS_OK;
    *fd = open(port->path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (*fd < 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot open: %s; %s", port->path, strerror(errno),
                       errno == EACCES ? "add this user to the group dialout"
                                       : "/dev/serial/by-id lists what is plugged in");
    struct termios mode;
    if (tcgetattr(*fd, &mode) == 0) {
        cfmakeraw(&mode);
        mode.c_cflag = (mode.c_cflag | CLOCAL | CREAD) & ~(tcflag_t)(CRTSCTS | CSTOPB);
        mode.c_iflag &= ~(tcflag_t)IXOFF;
        /* tcsetattr succeeds if any part does, and a port that lacks a speed keeps another. */
        if (cfsetspeed(&mode, speed_of(port->baud)) == 0 && tcsetattr(*fd, TCSAFLUSH, &mode) == 0 &&
            tcgetattr(*fd, &mode) == 0 && cfgetospeed(&mode) == speed_of(port->baud))
            return WS_OK;
    }
    close(*fd);
    *fd = -1;
    return WS_FAIL(err, WS_ERR_IO, "%s: not a serial port that runs at %d baud", port->path, port->baud);
}

static ws_status open_guidance(const struct sockaddr_in *address, int *fd, ws_error *err)
{
    *fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd >= 0 && bind(*fd, (const struct sockaddr *)address, sizeof *address) == 0)
        return WS_OK;
    const int code = errno;
    char host[INET_ADDRSTRLEN];
    return WS_FAIL(err, WS_ERR_IO, "cannot listen for AgOpenGPS on %s:%d: %s",
                   inet_ntop(AF_INET, &address->sin_addr, host, sizeof host), ntohs(address->sin_port),
                   strerror(code));
}

static ws_status open_lines(ws_sensors *s, ws_error *err)
{
    const ws_sensor_settings *settings = s->settings;
    if (settings->arm_button.used)
        WS_TRY(ws_gpio_inputs_open(&settings->arm_button, 1, false, &s->button, err));
    if (settings->wheel[0].used) {
        WS_TRY(ws_gpio_inputs_open(settings->wheel, 1 + settings->wheel[1].used, true, &s->wheel, err));
        fcntl(s->wheel, F_SETFL, O_NONBLOCK);
        s->second_high = settings->wheel[1].used && ws_gpio_level(s->wheel, 1) > 0;
    }
    return WS_OK;
}

static ws_status open_all(ws_sensors *s, bool rehearsal, ws_error *err)
{
    const ws_sensor_settings *settings = s->settings;
    WS_TRY(open_serial(&settings->gnss, &s->polled[GNSS].fd, err));
    WS_TRY(open_serial(&settings->height, &s->polled[HEIGHT].fd, err));
    if (settings->guidance.sin_port != 0)
        WS_TRY(open_guidance(&settings->guidance, &s->polled[GUIDANCE].fd, err));
    const ws_status status = open_lines(s, err);
    return rehearsal && status == WS_ERR_UNSUPPORTED ? WS_OK : status;
}

ws_status ws_sensors_open(const ws_sensor_settings *settings, bool rehearsal, ws_sensors **sensors,
                          ws_error *err)
{
    ws_sensors *s = *sensors = malloc(sizeof *s);
    if (!s)
        return WS_FAIL_MEMORY(err);
    *s = (ws_sensors){
        .settings = settings, .range.protocol = settings->height_protocol, .wheel = -1, .button = -1};
    for (int i = 0; i < POLLED; i++)
        s->polled[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    return WS_OR_RELEASE(open_all(s, rehearsal, err), ws_sensors_close, sensors);
}

void ws_sensors_close(ws_sensors *sensors)
{
    if (!sensors)
        return;
    const int fds[] = {sensors->polled[GNSS].fd, sensors->polled[HEIGHT].fd, sensors->polled[GUIDANCE].fd,
                       sensors->wheel, sensors->button};
    for (int i = 0; i < WS_COUNT(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    free(sensors);
}

static void read_serial(ws_sensors *s, int which, double now_s)
{
    uint8_t bytes[1024];
    const ssize_t count = read(s->polled[which].fd, bytes, sizeof bytes);
    if (count == 0 || (count < 0 && errno != EAGAIN)) {
        close(s->polled[which].fd);
        s->polled[which].fd = -1;
        s->range.in_step &= which != HEIGHT;
    }
    for (ssize_t i = 0; i < count; i++) {
        ws_reading reading = {.kind = which == GNSS ? WS_READING_FIX : WS_READING_HEIGHT, .time_s = now_s};
        if (which == GNSS) {
            /* A receiver's binary messages come between the sentences, without line ends. */
            if (bytes[i] == '$')
                s->sentence.length = 0;
            if (ws_line_add(&s->sentence, (char)bytes[i]) && ws_nmea_parse(s->sentence.text, &reading.fix))
                s->deliver(s->context, &reading);
        } else if (ws_range_add(&s->range, bytes[i], &reading.height_mm)) {
            reading.height_mm *= s->settings->height_unit_mm;
            s->deliver(s->context, &reading);
        }
    }
}

static void read_guidance(ws_sensors *s, double now_s)
{
    uint8_t datagram[512];
    const ssize_t size = recv(s->polled[GUIDANCE].fd, datagram, sizeof datagram, 0);
    ws_reading reading = {.kind = WS_READING_SECTIONS, .time_s = now_s};
    if (size > 0 && ws_agopengps_parse(datagram, (size_t)size, &reading.sections))
        s->deliver(s->context, &reading);
}

/* With two lines, one edge of the first counts up or down, so a wheel that rocks on it gains nothing. */
static int count_edge(ws_sensors *s, const struct gpio_v2_line_event *event)
{
    const bool rising = event->id == GPIO_V2_LINE_EVENT_RISING_EDGE;
    if (!s->settings->wheel[1].used)
        return rising;
    if (event->offset == (uint32_t)s->settings->wheel[1].line) {
        s->second_high = rising;
        return 0;
    }
    return s->second_high ? 0 : rising ? 1 : -1;
}

/* A full queue drops its oldest edges, which leaves a gap in their numbers. The wheel is taken to have gone
 * on as it last went. */
static int count_dropped(ws_sensors *s, const struct gpio_v2_line_event *event)
{
    if (event->offset != (uint32_t)s->settings->wheel[0].line)
        return 0;
    const int dropped = ws_max((int)(event->line_seqno - s->edge_number - 1), 0);
    s->edge_number = event->line_seqno;
    const bool rising = event->id == GPIO_V2_LINE_EVENT_RISING_EDGE;
    return s->reversing ? -((dropped + rising) / 2) : (dropped + !rising) / 2;
}

/* The kernel stamps and queues the edges, so they are collected on a timer and not one by one. */
static void read_wheel(ws_sensors *s, double now_s)
{
    struct gpio_v2_line_event events[EVENTS_AT_ONCE];
    const ssize_t size = read(s->wheel, events, sizeof events);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        return;
    ws_reading reading = {.kind = WS_READING_WHEEL};
    for (ssize_t i = 0; i < size / (ssize_t)sizeof events[0]; i++) {
        const int dropped = count_dropped(s, &events[i]), step = count_edge(s, &events[i]);
        s->pulses += dropped + step;
        if (step != 0) {
            s->reversing = step < 0;
            reading.time_s = (double)events[i].timestamp_ns * 1e-9;
        }
    }
    if (reading.time_s == 0 && now_s - s->wheel_told_s < WHEEL_REST_S)
        return;
    s->wheel_told_s = reading.time_s = reading.time_s > 0 ? reading.time_s : now_s;
    reading.pulses = s->pulses;
    s->deliver(s->context, &reading);
}

/* A button that is stuck, or held from the start, never arms the machine. */
static void read_button(ws_sensors *s, double now_s)
{
    if (ws_gpio_level(s->button, 0) != 0) {
        s->released_s = now_s;
    } else if (s->released_s > 0 && now_s - s->released_s >= BUTTON_HOLD_S) {
        s->released_s = 0;
        s->deliver(s->context, &(ws_reading){.kind = WS_READING_ARM_BUTTON, .time_s = now_s});
    }
}

void ws_sensors_poll(ws_sensors *sensors, ws_reading_fn *deliver, void *context)
{
    ws_sensors *s = sensors;
    s->deliver = deliver;
    s->context = context;
    const bool ready = poll(s->polled, POLLED, POLL_MS) > 0;
    const double now_s = ws_clock_s();
    for (int which = GNSS; ready && which <= HEIGHT; which++)
        if (s->polled[which].revents)
            read_serial(s, which, now_s);
    if (ready && s->polled[GUIDANCE].revents)
        read_guidance(s, now_s);
    if (s->wheel >= 0)
        read_wheel(s, now_s);
    if (s->button >= 0)
        read_button(s, now_s);
    if (now_s >= s->reopen_s) {
        s->reopen_s = now_s + REOPEN_S;
        open_serial(&s->settings->gnss, &s->polled[GNSS].fd, NULL);
        open_serial(&s->settings->height, &s->polled[HEIGHT].fd, NULL);
    }
}
