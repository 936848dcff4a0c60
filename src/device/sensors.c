#include "device/sensors.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/gpio.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/num.h"
#include "device/receiver.h"

#define PATIENCE_S 2.0
#define SWITCH_BOUNCE_S 0.03
#define WHEEL_REST_S 0.02
#define BUTTON_HOLD_S 0.1 /* longer than a spike of noise from a valve */

enum { POLL_MS = 10, EVENTS_AT_ONCE = 1024 };
enum { GNSS, HEIGHT, GUIDANCE, POLLED };

struct ws_sensors {
    const ws_sensor_settings *settings;
    ws_byte_stream gnss, height;
    ws_receiver receiver;
    ws_range_reader range;
    double measured_s; /* the last height, or else the start */
    ws_guidance guidance;
    uint64_t sections;
    double wheel_told_s, wheel_read_s;
    int wheel, button;       /* descriptors, or -1 */
    int work_switch, lifted; /* its descriptor and its last reading, or -1 */
    double switch_agreed_s;  /* when its level was last that of the reading */
    int64_t pulses;
    uint32_t edge_number; /* the kernel's, of the first line's last edge */
    bool second_high, reversing, button_failed;
    double released_s; /* when the button was last seen released; 0 once that press has counted */
    ws_reading_fn *deliver;
    void *context;
};

static ws_status open_lines(ws_sensors *s, ws_error *err)
{
    const ws_sensor_settings *settings = s->settings;
    if (settings->arm_button.used)
        WS_TRY(ws_gpio_inputs_open(&settings->arm_button, 1, false, &s->button, err));
    if (settings->work_switch.used)
        WS_TRY(ws_gpio_inputs_open(&settings->work_switch, 1, false, &s->work_switch, err));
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
    const double now_s = s->measured_s = s->wheel_read_s = ws_clock_s();
    ws_receiver_init(&s->receiver, settings->heading_offset_deg, now_s);
    WS_TRY(ws_byte_stream_open(&s->gnss, &settings->gnss, now_s, err));
    WS_TRY(ws_byte_stream_open(&s->height, &settings->height, now_s, err));
    WS_TRY(ws_guidance_open(&s->guidance, &settings->guidance, &settings->agio, now_s, err));
    const ws_status status = open_lines(s, err);
    return rehearsal && status == WS_ERR_UNSUPPORTED ? WS_OK : status;
}

ws_status ws_sensors_open(const ws_sensor_settings *settings, bool rehearsal, ws_sensors **sensors,
                          ws_error *err)
{
    ws_sensors *s = *sensors = malloc(sizeof *s);
    if (!s)
        return WS_FAIL_MEMORY(err);
    *s = (ws_sensors){.settings = settings,
                      .range.protocol = settings->height_protocol,
                      .guidance.fd = -1,
                      .work_switch = -1,
                      .lifted = -1,
                      .wheel = -1,
                      .button = -1};
    return WS_OR_RELEASE(open_all(s, rehearsal, err), ws_sensors_close, sensors);
}

void ws_sensors_close(ws_sensors *sensors)
{
    if (!sensors)
        return;
    ws_byte_stream_close(&sensors->gnss);
    ws_byte_stream_close(&sensors->height);
    ws_guidance_close(&sensors->guidance);
    const int fds[] = {sensors->wheel, sensors->button, sensors->work_switch};
    for (int i = 0; i < WS_COUNT(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    free(sensors);
}

static void read_gnss(ws_sensors *s, bool ready, double now_s)
{
    uint8_t bytes[1024];
    const size_t count = ws_byte_stream_read(&s->gnss, ready, now_s, bytes, sizeof bytes);
    ws_reading reading = {.kind = WS_READING_FIX, .time_s = now_s};
    for (size_t i = 0; i < count; i++)
        if (ws_receiver_add(&s->receiver, bytes[i], now_s, &reading.fix))
            s->deliver(s->context, &reading);
}

/* A boom that is lifted far enough gets no echo. */
static void read_height(ws_sensors *s, bool ready, double now_s)
{
    enum { OUT_OF_RANGE_MM = 100000 };
    uint8_t bytes[1024];
    const size_t count = ws_byte_stream_read(&s->height, ready, now_s, bytes, sizeof bytes);
    s->range.in_step &= s->height.fd >= 0;
    ws_reading reading = {.kind = WS_READING_HEIGHT, .time_s = now_s};
    for (size_t i = 0; i < count; i++)
        if (ws_range_add(&s->range, bytes[i], &reading.height_mm)) {
            const bool echo = reading.height_mm > 0;
            reading.height_mm = echo ? reading.height_mm * s->settings->height_unit_mm : OUT_OF_RANGE_MM;
            s->measured_s = echo ? now_s : s->measured_s;
            s->deliver(s->context, &reading);
        }
}

static void read_guidance(ws_sensors *s, bool ready, double now_s)
{
    if (ready && ws_guidance_receive(&s->guidance, now_s))
        s->deliver(s->context, &(ws_reading){.kind = WS_READING_GUIDANCE, .time_s = now_s});
    const uint64_t sections = ws_guidance_sections(&s->guidance, now_s);
    if (sections != s->sections)
        s->deliver(s->context, &(ws_reading){WS_READING_SECTIONS, now_s, .sections = sections});
    s->sections = sections;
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
    s->wheel_read_s = now_s;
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
    const int level = ws_gpio_level(s->button, 0);
    s->button_failed = level < 0;
    if (level != 0) {
        s->released_s = now_s;
    } else if (s->released_s > 0 && now_s - s->released_s >= BUTTON_HOLD_S) {
        s->released_s = 0;
        s->deliver(s->context, &(ws_reading){.kind = WS_READING_ARM_BUTTON, .time_s = now_s});
    }
}

/* A line that cannot be read counts as lifted. */
static void read_work_switch(ws_sensors *s, double now_s)
{
    const bool lifted = ws_gpio_level(s->work_switch, 0) != 0;
    if (lifted != s->lifted && now_s - s->switch_agreed_s < SWITCH_BOUNCE_S)
        return;
    if (lifted != s->lifted)
        s->deliver(s->context,
                   &(ws_reading){.kind = WS_READING_WORK_SWITCH, .time_s = now_s, .lifted = lifted});
    s->lifted = lifted;
    s->switch_agreed_s = now_s;
}

void ws_sensors_poll(ws_sensors *sensors, ws_reading_fn *deliver, void *context)
{
    ws_sensors *s = sensors;
    s->deliver = deliver;
    s->context = context;
    struct pollfd polled[] = {[GNSS] = ws_byte_stream_wanted(&s->gnss),
                              [HEIGHT] = ws_byte_stream_wanted(&s->height),
                              [GUIDANCE] = {.fd = s->guidance.fd, .events = POLLIN}};
    poll(polled, POLLED, POLL_MS);
    const double now_s = ws_clock_s();
    read_gnss(s, polled[GNSS].revents, now_s);
    read_height(s, polled[HEIGHT].revents, now_s);
    read_guidance(s, polled[GUIDANCE].revents, now_s);
    if (s->wheel >= 0)
        read_wheel(s, now_s);
    if (s->button >= 0)
        read_button(s, now_s);
    if (s->work_switch >= 0)
        read_work_switch(s, now_s);
}

uint64_t ws_sensors_warnings(const ws_sensors *sensors)
{
    const ws_sensors *s = sensors;
    const double now_s = ws_clock_s();
    uint64_t warnings = ws_guidance_warnings(&s->guidance, now_s);
    if (ws_stream_is_used(&s->settings->gnss))
        warnings |= ws_receiver_warnings(&s->receiver, now_s);
    if (ws_stream_is_used(&s->settings->height) && now_s - s->measured_s > PATIENCE_S)
        warnings |= UINT64_C(1) << (now_s - s->height.heard_s < PATIENCE_S / 2 ? WS_WARNING_HEIGHT_UNREADABLE
                                                                               : WS_WARNING_HEIGHT_SILENT);
    ws_warnings_set(&warnings, WS_WARNING_LINE_FAILED,
                    (s->wheel >= 0 && now_s - s->wheel_read_s > PATIENCE_S) || s->button_failed);
    return warnings;
}
