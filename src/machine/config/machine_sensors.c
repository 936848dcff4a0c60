/* [gnss], [height] and [guidance]: the sensors on serial ports and on the network. */
#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

#include "machine/config/machine_sections.h"

enum { AGOPENGPS_PORT = 8888, AGIO_PORT = 9999, GPSD_PORT = 2947, AGOPENGPS_ON_AHEAD_MS = 1000 };

typedef struct endpoint {
    char address[64];
    int port;
} endpoint;

/* No other name is looked up, because that could hold up the sensors. */
static bool to_address(const endpoint *given, struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)given->port)};
    const char *numbers = strcasecmp(given->address, "localhost") == 0 ? "127.0.0.1" : given->address;
    return inet_pton(AF_INET, numbers, &address->sin_addr) == 1;
}

static ws_status check_baud(const ws_ini_section *section, const ws_stream_settings *port, ws_error *err)
{
    if (!ws_baud_is_known(port->baud))
        return WS_INI_FAIL(section, "baud", err,
                           "write a usual rate from 4800 to 921600, such as 'baud = 9600' or 115200");
    return WS_OK;
}

typedef struct gnss_values {
    ws_stream_settings stream;
    endpoint server;
    ws_gnss_settings gnss;
    double heading_offset_deg;
} gnss_values;

static ws_status check_gnss_source(const ws_ini_section *section, gnss_values *v, ws_error *err)
{
    static const char *const keys[2][2] = {{"path", "baud"}, {"address", "port"}};
    const bool serial = v->stream.kind == WS_STREAM_SERIAL;
    for (int i = 0; i < 2; i++)
        if (ws_ini_find(section, keys[serial][i]))
            return WS_INI_FAIL(section, keys[serial][i], err, "'%s' goes with %s", keys[serial][i],
                               serial ? "'source = tcp' or 'source = gpsd'"
                                      : "a serial port; delete the line");
    if (serial && !*v->stream.path)
        return WS_INI_FAIL(section, "path", err,
                           "[gnss] needs a line such as 'path = /dev/ttyUSB0', or 'source = gpsd'");
    if (serial)
        return check_baud(section, &v->stream, err);
    if (v->stream.kind == WS_STREAM_TCP && !ws_ini_find(section, "port"))
        return WS_INI_FAIL(section, "source", err, "add the server's port, as in 'port = 10110'");
    if (!to_address(&v->server, &v->stream.server))
        return WS_INI_FAIL(
            section, "address", err,
            "write the server's address in numbers, as in 192.168.1.20, and its port as 'port'");
    return WS_OK;
}

ws_status ws_read_gnss_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const char *const sources[] = {"serial", "tcp", "gpsd", NULL};
#define FIELD(member) WS_INI_FIELD(gnss_values, member)
    static const ws_ini_key keys[] = {
        {"source", WS_INI_CHOICE, FIELD(stream.kind), .choices = sources},
        {"path", WS_INI_PATH, FIELD(stream.path)},
        {"baud", WS_INI_WHOLE, FIELD(stream.baud), .max = 1e7},
        {"address", WS_INI_TEXT, FIELD(server.address)},
        {"port", WS_INI_WHOLE, FIELD(server.port), .min = 1, .max = UINT16_MAX},
        {"x", WS_INI_NUMBER, FIELD(gnss.antenna.x), WS_UNIT_MM, -WS_FARTHEST_MM, WS_FARTHEST_MM},
        {"y", WS_INI_NUMBER, FIELD(gnss.antenna.y), WS_UNIT_MM, -WS_FARTHEST_MM, WS_FARTHEST_MM},
        {"latency", WS_INI_NUMBER, FIELD(gnss.latency_ms), WS_UNIT_MS, 0, 1000},
        {"heading_offset", WS_INI_NUMBER, FIELD(heading_offset_deg), WS_UNIT_DEG, -360, 360},
        {"use_speed", WS_INI_FLAG, FIELD(gnss.gives_speed)},
        {0}};
#undef FIELD
    gnss_values v = {.server = {"127.0.0.1", GPSD_PORT}, .gnss.gives_speed = !file->sensors.wheel[0].used};
    WS_TRY(ws_ini_bind(section, keys, &v, err));
    file->machine.wheel.speed_latency_unknown = v.gnss.gives_speed && !ws_ini_find(section, "latency");
    if (v.gnss.gives_speed && file->sensors.wheel[0].used)
        return WS_INI_FAIL(section, "use_speed", err,
                           "the wheel gives the speed; delete this line, or [wheel]");
    WS_TRY(check_gnss_source(section, &v, err));
    file->gnss = v.gnss;
    file->sensors.gnss = v.stream;
    file->sensors.heading_offset_deg = v.heading_offset_deg;
    return WS_OK;
}

ws_status ws_read_height_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const char *const protocols[] = {"text", "tfmini", NULL};
#define FIELD(member) WS_INI_FIELD(ws_machine_file, member)
    static const ws_ini_key keys[] = {
        {"path", WS_INI_PATH, FIELD(sensors.height.path), .needed = "/dev/ttyUSB0"},
        {"baud", WS_INI_WHOLE, FIELD(sensors.height.baud), .max = 1e7, .needed = "9600"},
        {"protocol", WS_INI_CHOICE, FIELD(sensors.height_protocol), .choices = protocols},
        {"unit", WS_INI_NUMBER, FIELD(sensors.height_unit_mm), WS_UNIT_MM, 0.01, 1000, .needed = "1 mm"},
        {"lens_above", WS_INI_NUMBER, FIELD(height_offset_mm), WS_UNIT_MM, -2000, 2000},
        {"lifted_by", WS_INI_NUMBER, FIELD(machine.lifted_rise_mm), WS_UNIT_MM, 20, 5000},
        {"camera", WS_INI_WHOLE, FIELD(height_camera), .min = 1, .max = WS_MAX_CAMERAS},
        {0}};
#undef FIELD
    WS_TRY(ws_ini_bind(section, keys, file, err));
    if (--file->height_camera >= file->machine.camera_count)
        return WS_INI_FAIL(section, "camera", err, "the cameras are numbered 1 to %d, in the file's order",
                           file->machine.camera_count);
    if (strcmp(file->sensors.height.path, file->sensors.gnss.path) == 0)
        return WS_INI_FAIL(section, "path", err, "the GNSS receiver is on that port; give each its own");
    return check_baud(section, &file->sensors.height, err);
}

typedef struct guidance_values {
    endpoint listener;
    ws_agio_settings agio;
} guidance_values;

ws_status ws_read_guidance_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
#define FIELD(member) WS_INI_FIELD(guidance_values, member)
    static const ws_ini_key keys[] = {
        {"listen", WS_INI_TEXT, FIELD(listener.address)},
        {"port", WS_INI_WHOLE, FIELD(listener.port), .min = 1, .max = UINT16_MAX},
        {"reply_port", WS_INI_WHOLE, FIELD(agio.reply_port), .min = 1, .max = UINT16_MAX},
        {"on_ahead", WS_INI_NUMBER, FIELD(agio.on_ahead_ms), WS_UNIT_MS, 0, 10000},
        {"off_ahead", WS_INI_NUMBER, FIELD(agio.off_ahead_ms), WS_UNIT_MS, 0, 2000},
        {0}};
#undef FIELD
    /* Where the file does not say, spray starts as late and ends as early as AgOpenGPS may mean it to. */
    guidance_values v = {{"127.0.0.1", AGOPENGPS_PORT}, {AGIO_PORT, .on_ahead_ms = AGOPENGPS_ON_AHEAD_MS}};
    WS_TRY(ws_ini_bind(section, keys, &v, err));
    file->sensors.agio = v.agio;
    if (!to_address(&v.listener, &file->sensors.guidance))
        return WS_INI_FAIL(
            section, "listen", err,
            "write 127.0.0.1 for this computer alone, or 0.0.0.0 to hear the tractor's network");
    return WS_OK;
}
