/* The wheel, the GNSS receiver, the height sensor, the guidance link and the arm button, as one stream of
 * readings. */
#ifndef WS_DEVICE_SENSORS_H
#define WS_DEVICE_SENSORS_H

#include "device/byte_stream.h"
#include "device/gpio.h"
#include "device/guidance.h"

typedef struct ws_sensor_settings {
    ws_pin wheel[2]; /* the second, if used, tells the direction */
    ws_pin arm_button;
    ws_pin work_switch; /* closed to ground while the boom is down, so a cut wire reads as lifted */
    ws_stream_settings gnss, height;
    double heading_offset_deg;
    ws_range_protocol height_protocol;
    double height_unit_mm;
    struct sockaddr_in guidance; /* port 0 for none */
    ws_agio_settings agio;
} ws_sensor_settings;

typedef enum ws_reading_kind {
    WS_READING_WHEEL,
    WS_READING_FIX,
    WS_READING_HEIGHT,
    WS_READING_WORK_SWITCH, /* at the start, and at each change */
    WS_READING_GUIDANCE,    /* only that it was heard */
    WS_READING_SECTIONS,    /* when they change; all are closed at first */
    WS_READING_ARM_BUTTON
} ws_reading_kind;

typedef struct ws_reading {
    ws_reading_kind kind;
    double time_s; /* on ws_clock_s */
    union {
        int64_t pulses; /* since the start; they count down in reverse */
        ws_fix fix;
        double height_mm;
        bool lifted;
        uint64_t sections;
    };
} ws_reading;

typedef void ws_reading_fn(void *context, const ws_reading *reading);

typedef struct ws_sensors ws_sensors;

/* `settings` must outlive the sensors. A `rehearsal` goes without the wheel and the button on a computer that
 * lacks their chip. */
ws_status ws_sensors_open(const ws_sensor_settings *settings, bool rehearsal, ws_sensors **sensors,
                          ws_error *err);
void ws_sensors_close(ws_sensors *sensors);

/* Waits up to 10 ms, and hands on what has come. A wheel at rest goes on giving its count, for as long as
 * its lines can be read. A serial port or a server that was lost is opened again when it is back. */
void ws_sensors_poll(ws_sensors *sensors, ws_reading_fn *deliver, void *context);
/* The set of ws_warning about sensors that are silent or talk nonsense. For the thread that polls. */
uint64_t ws_sensors_warnings(const ws_sensors *sensors);

#endif
