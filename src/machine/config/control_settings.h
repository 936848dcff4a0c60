/* The driver's switches and lamps, and the remote controller. */
#ifndef WS_MACHINE_CONFIG_CONTROL_SETTINGS_H
#define WS_MACHINE_CONFIG_CONTROL_SETTINGS_H

#include "device/gpio.h"
#include "device/mqtt.h"

typedef enum ws_switch {
    WS_SWITCH_SPRAY,
    WS_SWITCH_LOW_SENSITIVITY,
    WS_SWITCH_SAVE_FRAMES,
    WS_SWITCH_COUNT
} ws_switch;

typedef enum ws_lamp {
    WS_LAMP_ARMED,
    WS_LAMP_HOLDING,
    WS_LAMP_FAULT,
    WS_LAMP_STATUS, /* all three in one */
    WS_LAMP_GNSS,
    WS_LAMP_BUZZER,
    WS_LAMP_COUNT
} ws_lamp;

typedef struct ws_control_settings {
    ws_pin switches[WS_SWITCH_COUNT], lamps[WS_LAMP_COUNT];
    ws_mqtt_settings mqtt;
    char device[64];     /* the name in its topics; empty for none */
    bool remote_may_arm; /* and not only go on after its own stop */
} ws_control_settings;

#endif
