/* A client of an MQTT broker, whose messages are JSON objects. One thread uses it. */
#ifndef WS_DEVICE_MQTT_H
#define WS_DEVICE_MQTT_H

#include <stdbool.h>

#include <jansson.h>

#include "base/error.h"

typedef struct ws_mqtt_settings {
    char host[256]; /* empty for none */
    int port;
    char user[128], password_path[1024]; /* empty for none */
    char prefix[96];                     /* of every topic, with its slash */
} ws_mqtt_settings;

typedef struct ws_mqtt_client {
    const char *const *topics; /* to subscribe to; ends with NULL */
    const char *will_topic;
    json_t *will; /* borrowed. The broker retains it when the client is lost. */
    void *context;
    void (*connected)(void *context);
    /* `message` is NULL if it is no JSON object. One that is `retained` may be of any age. */
    void (*received)(void *context, const char *topic, const json_t *message, bool retained);
} ws_mqtt_client;

typedef struct ws_mqtt ws_mqtt;

/* Does not connect yet. `settings` must outlive it. */
ws_status ws_mqtt_create(const ws_mqtt_settings *settings, const ws_mqtt_client *client, ws_mqtt **mqtt,
                         ws_error *err);
/* Drops the connection, so that the broker sends the will. */
void ws_mqtt_free(ws_mqtt *mqtt);

/* Waits up to `wait_ms` for the broker, makes the client's calls, and connects if need be, which may wait for
 * a name to be looked up. Returns whether it is connected. */
bool ws_mqtt_serve(ws_mqtt *mqtt, int wait_ms);
/* Takes over `message`, and drops it while there is no connection. */
void ws_mqtt_publish(ws_mqtt *mqtt, const char *topic, json_t *message, bool retain);

#endif
