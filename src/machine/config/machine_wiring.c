/* [wheel], [gnss], [height], [guidance] and [safety]. */
#include <arpa/inet.h>
#include <string.h>

#include "base/num.h"
#include "machine/config/machine_sections.h"

enum { AGOPENGPS_PORT = 8888 };

#define FIELD(member) WS_INI_FIELD(ws_machine_file, member)

ws_status ws_assign_pin(const ws_ini_section *section, const char *key, const ws_machine_file *file,
                        ws_pin pin, ws_pin *place, ws_error *err)
{
    const struct {
        const ws_pin *pins;
        int count;
        const char *use;
    } uses[] = {{file->sensors.wheel, 2, "the wheel"},
                {&file->sensors.arm_button, 1, "the arm button"},
                {&file->guard.emergency_stop, 1, "the emergency stop"},
                {&file->guard.heartbeat, 1, "the heartbeat"},
                {file->guard.tools, file->guard.tool_count, "another tool"}};
    for (int use = 0; use < WS_COUNT(uses); use++)
        for (int i = 0; i < uses[use].count; i++)
            if (ws_pin_same(&pin, &uses[use].pins[i]))
                return WS_INI_FAIL(section, key, err, "%s%s%d is taken by %s; give each its own pin",
                                   pin.chip, *pin.chip ? ":" : "GPIO", pin.line, uses[use].use);
    *place = pin;
    return WS_OK;
}

typedef struct wheel_values {
    ws_ini_pins pins;
    double pulses_per_m;
} wheel_values;

ws_status ws_read_wheel_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const ws_ini_key keys[] = {
        {"pins", WS_INI_PINS, WS_INI_FIELD(wheel_values, pins), .needed = "pin 29, pin 31"},
        {"pulses_per_metre", WS_INI_NUMBER, WS_INI_FIELD(wheel_values, pulses_per_m), .min = 5, .max = 5000,
         .needed = "500"},
        {0}};
    wheel_values v = {0};
    WS_TRY(ws_ini_bind(section, keys, &v, err));
    if (v.pins.count > 2 || (v.pins.count == 2 && strcmp(v.pins.pins[0].chip, v.pins.pins[1].chip) != 0))
        return WS_INI_FAIL(section, "pins", err, "a wheel has one pin, or two on the same chip");
    for (int i = 0; i < v.pins.count; i++)
        WS_TRY(ws_assign_pin(section, "pins", file, v.pins.pins[i], &file->sensors.wheel[i], err));
    file->machine.wheel =
        (ws_wheel_settings){.pulses_per_m = v.pulses_per_m, .quadrature = v.pins.count == 2};
    return WS_OK;
}

#define SERIAL_KEYS(port)                                                                                    \
    {"path", WS_INI_PATH, FIELD(sensors.port.path), .needed = "/dev/ttyUSB0"},                               \
    {                                                                                                        \
        "baud", WS_INI_WHOLE, FIELD(sensors.port.baud), .max = 1e7, .needed = "9600"                         \
    }

static ws_status check_baud(const ws_ini_section *section, const ws_serial_settings *port, ws_error *err)
{
    if (!ws_baud_is_known(port->baud))
        return WS_INI_FAIL(section, "baud", err,
                           "write a usual rate from 4800 to 921600, such as 9600 or 115200");
    return WS_OK;
}

ws_status ws_read_gnss_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const ws_ini_key keys[] = {
        SERIAL_KEYS(gnss),
        {"x", WS_INI_NUMBER, FIELD(gnss.antenna.x), WS_UNIT_MM, -WS_FARTHEST_MM, WS_FARTHEST_MM},
        {"y", WS_INI_NUMBER, FIELD(gnss.antenna.y), WS_UNIT_MM, -WS_FARTHEST_MM, WS_FARTHEST_MM},
        {"latency", WS_INI_NUMBER, FIELD(gnss.latency_ms), WS_UNIT_MS, 0, 1000},
        {"use_speed", WS_INI_FLAG, FIELD(gnss.gives_speed)},
        {0}};
    file->gnss.gives_speed = !file->sensors.wheel[0].used;
    WS_TRY(ws_ini_bind(section, keys, file, err));
    if (file->gnss.gives_speed && file->sensors.wheel[0].used)
        return WS_INI_FAIL(section, "use_speed", err,
                           "the wheel gives the speed; delete this line, or [wheel]");
    return check_baud(section, &file->sensors.gnss, err);
}

ws_status ws_read_height_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const char *const protocols[] = {"text", "tfmini", NULL};
    static const ws_ini_key keys[] = {
        SERIAL_KEYS(height),
        {"protocol", WS_INI_CHOICE, FIELD(sensors.height_protocol), .choices = protocols},
        {"unit", WS_INI_NUMBER, FIELD(sensors.height_unit_mm), WS_UNIT_MM, 0.01, 1000, .needed = "1 mm"},
        {"lens_above", WS_INI_NUMBER, FIELD(height_offset_mm), WS_UNIT_MM, -2000, 2000},
        {"camera", WS_INI_WHOLE, FIELD(height_camera), .min = 1, .max = WS_MAX_CAMERAS},
        {0}};
    WS_TRY(ws_ini_bind(section, keys, file, err));
    if (--file->height_camera >= file->machine.camera_count)
        return WS_INI_FAIL(section, "camera", err, "the cameras are numbered 1 to %d, in the file's order",
                           file->machine.camera_count);
    if (strcmp(file->sensors.height.path, file->sensors.gnss.path) == 0)
        return WS_INI_FAIL(section, "path", err, "the GNSS receiver is on that port; give each its own");
    return check_baud(section, &file->sensors.height, err);
}

typedef struct guidance_values {
    char address[64];
    int port;
} guidance_values;

ws_status ws_read_guidance_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const ws_ini_key keys[] = {
        {"listen", WS_INI_TEXT, WS_INI_FIELD(guidance_values, address)},
        {"port", WS_INI_WHOLE, WS_INI_FIELD(guidance_values, port), .min = 1, .max = UINT16_MAX},
        {0}};
    guidance_values v = {"127.0.0.1", AGOPENGPS_PORT};
    WS_TRY(ws_ini_bind(section, keys, &v, err));
    file->sensors.guidance = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)v.port)};
    if (inet_pton(AF_INET, v.address, &file->sensors.guidance.sin_addr) != 1)
        return WS_INI_FAIL(
            section, "listen", err,
            "write 127.0.0.1 for this computer alone, or 0.0.0.0 to hear the tractor's network");
    return WS_OK;
}

static ws_status check_own_pin(const ws_ini_section *section, const char *key, ws_machine_file *file,
                               ws_pin *place, ws_error *err)
{
    const ws_pin pin = *place;
    place->used = false;
    return ws_assign_pin(section, key, file, pin, place, err);
}

ws_status ws_read_safety_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const ws_ini_key keys[] = {{"emergency_stop", WS_INI_PIN, FIELD(guard.emergency_stop)},
                                      {"heartbeat", WS_INI_PIN, FIELD(guard.heartbeat)},
                                      {"arm_button", WS_INI_PIN, FIELD(sensors.arm_button)},
                                      {"start_armed", WS_INI_FLAG, FIELD(start_armed)},
                                      {"state_file", WS_INI_PATH, FIELD(state_path)},
                                      {0}};
    WS_TRY(ws_ini_bind(section, keys, file, err));
    WS_TRY(check_own_pin(section, "arm_button", file, &file->sensors.arm_button, err));
    WS_TRY(check_own_pin(section, "heartbeat", file, &file->guard.heartbeat, err));
    return check_own_pin(section, "emergency_stop", file, &file->guard.emergency_stop, err);
}
