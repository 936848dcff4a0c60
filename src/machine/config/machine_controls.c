/* [switches], [lamps] and [mqtt]. */
#include <stdio.h>
#include <string.h>

#include "machine/config/machine_sections.h"

enum { MQTT_PORT = 1883 };

typedef struct control_values {
    ws_control_settings controls;
    bool active_low;
} control_values;

#define FIELD(member) WS_INI_FIELD(control_values, controls.member)

ws_status ws_read_switches_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    /* In the order of ws_switch. */
    static const ws_ini_key keys[] = {
        {"spray", WS_INI_PIN, FIELD(switches[WS_SWITCH_SPRAY])},
        {"low_sensitivity", WS_INI_PIN, FIELD(switches[WS_SWITCH_LOW_SENSITIVITY])},
        {"save_frames", WS_INI_PIN, FIELD(switches[WS_SWITCH_SAVE_FRAMES])},
        {0}};
    control_values v = {0};
    WS_TRY(ws_ini_bind(section, keys, &v, err));
    for (int i = 0; i < WS_SWITCH_COUNT; i++)
        WS_TRY(ws_assign_pin(section, keys[i].name, file, v.controls.switches[i], &file->controls.switches[i],
                             err));
    return WS_OK;
}

ws_status ws_read_lamps_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    /* In the order of ws_lamp. */
    static const ws_ini_key keys[] = {{"armed", WS_INI_PIN, FIELD(lamps[WS_LAMP_ARMED])},
                                      {"holding", WS_INI_PIN, FIELD(lamps[WS_LAMP_HOLDING])},
                                      {"fault", WS_INI_PIN, FIELD(lamps[WS_LAMP_FAULT])},
                                      {"status", WS_INI_PIN, FIELD(lamps[WS_LAMP_STATUS])},
                                      {"gnss", WS_INI_PIN, FIELD(lamps[WS_LAMP_GNSS])},
                                      {"buzzer", WS_INI_PIN, FIELD(lamps[WS_LAMP_BUZZER])},
                                      {"active_low", WS_INI_FLAG, WS_INI_FIELD(control_values, active_low)},
                                      {0}};
    control_values v = {0};
    WS_TRY(ws_ini_bind(section, keys, &v, err));
    for (int i = 0; i < WS_LAMP_COUNT; i++) {
        v.controls.lamps[i].active_low = v.active_low;
        WS_TRY(
            ws_assign_pin(section, keys[i].name, file, v.controls.lamps[i], &file->controls.lamps[i], err));
    }
    return WS_OK;
}

ws_status ws_read_mqtt_section(const ws_ini_section *section, ws_machine_file *file, ws_error *err)
{
    static const ws_ini_key keys[] = {{"broker", WS_INI_TEXT, FIELD(mqtt.host), .needed = "192.168.1.2"},
                                      {"port", WS_INI_WHOLE, FIELD(mqtt.port), .min = 1, .max = UINT16_MAX},
                                      {"device", WS_INI_TEXT, FIELD(device)},
                                      {"user", WS_INI_TEXT, FIELD(mqtt.user)},
                                      {"password_file", WS_INI_PATH, FIELD(mqtt.password_path)},
                                      {"may_arm", WS_INI_FLAG, FIELD(remote_may_arm)},
                                      {0}};
    control_values v = {.controls = file->controls};
    ws_mqtt_settings *mqtt = &v.controls.mqtt;
    mqtt->port = MQTT_PORT;
    WS_TRY(ws_ini_bind(section, keys, &v, err));
    const char *colon = strchr(mqtt->host, ':');
    if (strpbrk(mqtt->host, "/ ") || (colon && colon == strrchr(mqtt->host, ':')))
        return WS_INI_FAIL(section, "broker", err, "write only its name or address, and its port as 'port'");
    if (strpbrk(v.controls.device, "/+#"))
        return WS_INI_FAIL(section, "device", err, "write a name without /, + or #, such as owl-1");
    if (*mqtt->password_path && !*mqtt->user)
        return WS_INI_FAIL(section, "password_file", err, "add the line 'user = NAME'");
    snprintf(mqtt->prefix, sizeof mqtt->prefix, "owl/%s%s", v.controls.device, *v.controls.device ? "/" : "");
    file->controls = v.controls;
    return WS_OK;
}
