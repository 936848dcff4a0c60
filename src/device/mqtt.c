#include "device/mqtt.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <mosquitto.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"

#define RETRY_S 1.0

enum { KEEP_ALIVE_S = 5, AT_LEAST_ONCE = 1, LARGEST_MESSAGE_BYTES = 1 << 16, PASSWORD_BYTES = 1024 };

struct ws_mqtt {
    const ws_mqtt_settings *settings;
    ws_mqtt_client client;
    struct mosquitto *library;
    bool connected;
    double retry_s;
};

static ws_path topic_of(const ws_mqtt *m, const char *name)
{
    return ws_path_of("%s%s", m->settings->prefix, name);
}

static void on_connect(struct mosquitto *library, void *context, int refusal)
{
    ws_mqtt *m = context;
    m->connected = refusal == 0;
    for (const char *const *name = m->client.topics; m->connected && *name; name++)
        mosquitto_subscribe(library, NULL, topic_of(m, *name).text, AT_LEAST_ONCE);
    if (m->connected)
        m->client.connected(m->client.context);
}

static void on_message(struct mosquitto *library, void *context, const struct mosquitto_message *message)
{
    (void)library;
    const ws_mqtt *m = context;
    const size_t length = strlen(m->settings->prefix);
    if (message->payloadlen == 0 || strncmp(message->topic, m->settings->prefix, length) != 0)
        return;
    json_auto_t *value = message->payloadlen <= LARGEST_MESSAGE_BYTES
                             ? json_loadb(message->payload, (size_t)message->payloadlen, 0, NULL)
                             : NULL;
    m->client.received(m->client.context, message->topic + length, json_is_object(value) ? value : NULL,
                       message->retain);
}

static ws_status set_up(ws_mqtt *m, ws_error *err)
{
    WS_SCOPED_MEMORY char *password = NULL, *will = NULL;
    if (*m->settings->password_path) {
        WS_TRY(ws_file_read_text(m->settings->password_path, PASSWORD_BYTES, &password, err));
        password[strcspn(password, "\r\n")] = 0;
    }
    will = WS_TRY_ALLOC(json_dumps(m->client.will, JSON_COMPACT), err);
    m->library = WS_TRY_ALLOC(mosquitto_new(NULL, true, m), err);
    mosquitto_connect_callback_set(m->library, on_connect);
    mosquitto_message_callback_set(m->library, on_message);
    int code = mosquitto_will_set(m->library, topic_of(m, m->client.will_topic).text, (int)strlen(will), will,
                                  AT_LEAST_ONCE, true);
    if (code == MOSQ_ERR_SUCCESS && *m->settings->user)
        code = mosquitto_username_pw_set(m->library, m->settings->user, password);
    return code == MOSQ_ERR_SUCCESS ? WS_OK
                                    : WS_FAIL(err, WS_ERR_FORMAT, "MQTT: %s; check the names under [mqtt]",
                                              mosquitto_strerror(code));
}

ws_status ws_mqtt_create(const ws_mqtt_settings *settings, const ws_mqtt_client *client, ws_mqtt **mqtt,
                         ws_error *err)
{
    *mqtt = calloc(1, sizeof **mqtt);
    if (!*mqtt)
        return WS_FAIL_MEMORY(err);
    **mqtt = (ws_mqtt){.settings = settings, .client = *client};
    mosquitto_lib_init();
    return WS_OR_RELEASE(set_up(*mqtt, err), ws_mqtt_free, mqtt);
}

void ws_mqtt_free(ws_mqtt *mqtt)
{
    if (!mqtt)
        return;
    mosquitto_destroy(mqtt->library);
    mosquitto_lib_cleanup();
    free(mqtt);
}

bool ws_mqtt_serve(ws_mqtt *mqtt, int wait_ms)
{
    if (mosquitto_socket(mqtt->library) >= 0 && mosquitto_loop(mqtt->library, wait_ms, 1) == MOSQ_ERR_SUCCESS)
        return mqtt->connected;
    mqtt->connected = false;
    if (ws_clock_s() < mqtt->retry_s) {
        usleep(1000 * (useconds_t)wait_ms);
        return false;
    }
    mosquitto_connect_async(mqtt->library, mqtt->settings->host, mqtt->settings->port, KEEP_ALIVE_S);
    mqtt->retry_s = ws_clock_s() + RETRY_S;
    return false;
}

void ws_mqtt_publish(ws_mqtt *mqtt, const char *topic, json_t *message, bool retain)
{
    WS_SCOPED_MEMORY char *text = json_dumps(message, JSON_COMPACT | JSON_REAL_PRECISION(13));
    json_decref(message);
    if (text && mqtt->connected)
        mosquitto_publish(mqtt->library, NULL, topic_of(mqtt, topic).text, (int)strlen(text), text, 0,
                          retain);
}
