/* [wheel] and [safety]. */
#include <string.h>

#include "base/num.h"
#include "machine/config/machine_sections.h"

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
                {&file->sensors.work_switch, 1, "the work switch"},
                {&file->guard.emergency_stop, 1, "the emergency stop"},
                {&file->guard.heartbeat, 1, "the heartbeat"},
                {file->controls.switches, WS_SWITCH_COUNT, "a switch"},
                {file->controls.lamps, WS_LAMP_COUNT, "a lamp"},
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
    bool calibrated;
} wheel_values;

ws_status ws_read_wheel_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const ws_ini_key keys[] = {
        {"pins", WS_INI_PINS, WS_INI_FIELD(wheel_values, pins), .needed = "pin 29, pin 31"},
        {"pulses_per_metre", WS_INI_NUMBER, WS_INI_FIELD(wheel_values, pulses_per_m), .min = 5, .max = 5000,
         .needed = "500"},
        {"calibrated", WS_INI_FLAG, WS_INI_FIELD(wheel_values, calibrated)},
        {0}};
    wheel_values v = {0};
    WS_TRY(ws_ini_bind(section, keys, &v, err));
    if (v.pins.count > 2 || (v.pins.count == 2 && strcmp(v.pins.pins[0].chip, v.pins.pins[1].chip) != 0))
        return WS_INI_FAIL(section, "pins", err, "a wheel has one pin, or two on the same chip");
    for (int i = 0; i < v.pins.count; i++)
        WS_TRY(ws_assign_pin(section, "pins", file, v.pins.pins[i], &file->sensors.wheel[i], err));
    file->machine.wheel = (ws_wheel_settings){
        .pulses_per_m = v.pulses_per_m, .quadrature = v.pins.count == 2, .calibrated = v.calibrated};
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
                                      {"work_switch", WS_INI_PIN, FIELD(sensors.work_switch)},
                                      {"start_armed", WS_INI_FLAG, FIELD(start_armed)},
                                      {"state_file", WS_INI_PATH, FIELD(state_path)},
                                      {0}};
    WS_TRY(ws_ini_bind(section, keys, file, err));
    WS_TRY(check_own_pin(section, "arm_button", file, &file->sensors.arm_button, err));
    WS_TRY(check_own_pin(section, "work_switch", file, &file->sensors.work_switch, err));
    WS_TRY(check_own_pin(section, "heartbeat", file, &file->guard.heartbeat, err));
    return check_own_pin(section, "emergency_stop", file, &file->guard.emergency_stop, err);
}
