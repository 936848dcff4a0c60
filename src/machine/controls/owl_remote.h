/* OpenWeedLocator's MQTT commands and reports, for its dashboards. Nothing here touches a socket. */
#ifndef WS_MACHINE_CONTROLS_OWL_REMOTE_H
#define WS_MACHINE_CONTROLS_OWL_REMOTE_H

#include "machine/run/rig.h"

typedef enum ws_sensitivity_level { WS_LEVEL_LOW, WS_LEVEL_MEDIUM, WS_LEVEL_HIGH } ws_sensitivity_level;

/* The medium one is the machine file's. */
double ws_sensitivity_at(const ws_machine_file *file, ws_sensitivity_level level);

/* Start with the first four set. */
typedef struct ws_owl_remote {
    const ws_machine_file *file;
    ws_rig *rig;
    void (*publish)(void *context, const char *topic, json_t *message, bool retain); /* takes it over */
    void *context;

    bool paused;             /* a command stopped the machine while it was armed, */
    uint32_t paused_changes; /* and its state had then changed so often */
    uint32_t told_changes;
    uint64_t told_warnings, told_weeds;
    double state_due_s, weeds_due_s;
} ws_owl_remote;

/* What "status" says. The caller owns it. */
json_t *ws_owl_status_json(const ws_machine_file *file, bool running);

/* For each new connection. */
void ws_owl_remote_greet(ws_owl_remote *remote);
/* A message on "commands" or "gps", as ws_mqtt gives it. A failure is also published on "errors". */
ws_status ws_owl_remote_take(ws_owl_remote *remote, const char *topic, const json_t *message, bool retained,
                             ws_error *err);
/* Publishes what has changed or is due. */
void ws_owl_remote_report(ws_owl_remote *remote);

#endif
