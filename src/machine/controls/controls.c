#include "machine/controls/controls.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "machine/controls/lamps.h"
#include "machine/controls/owl_remote.h"

#define STEADY_S 0.1     /* longer than a bounce, or a spike of noise from a valve */
#define SPRAY_OFF_S 0.02 /* a stop does not wait so long */
#define BROKER_PATIENCE_S 3.0

enum { LOOK_EVERY_US = 10000, BROKER_WAIT_MS = 50 };

typedef struct toggle {
    int line;           /* a descriptor, or -1 */
    bool known, closed; /* as it was last steady */
    bool level;
    double level_s, steady_s; /* since when it has that level, and when its last steady one began */
} toggle;

struct ws_controls {
    const ws_machine_file *file;
    ws_rig *rig;
    atomic_bool ending;
    toggle switches[WS_SWITCH_COUNT];
    ws_outputs lamps[WS_LAMP_COUNT];
    ws_thread line_thread, broker_thread;
    ws_mqtt *mqtt;
    ws_owl_remote remote;
};

/* A spray switch that is closed from the start arms nothing, as it may have been left so or be stuck. */
static void obey(const ws_controls *c, ws_switch which, bool closed, bool flipped)
{
    if (which == WS_SWITCH_SPRAY) {
        ws_safety_set_spray_switch(ws_rig_safety(c->rig), closed);
        if (closed && flipped)
            ws_safety_press_arm(ws_rig_safety(c->rig));
    } else if (which == WS_SWITCH_LOW_SENSITIVITY) {
        ws_rig_set_sensitivity(c->rig, ws_sensitivity_at(c->file, closed ? WS_LEVEL_LOW : WS_LEVEL_MEDIUM),
                               NULL);
    } else {
        ws_rig_save_frames(c->rig, closed);
    }
}

/* A switch that cannot be read counts as open, but its coming back is no flip. Returns whether it was read.
 */
static bool read_switch(ws_controls *c, ws_switch which, double now_s)
{
    toggle *t = &c->switches[which];
    if (t->line < 0)
        return true;
    const int level = ws_gpio_level(t->line, 0);
    const bool closed = level == 0;
    if (closed != t->level || t->level_s == 0)
        t->level_s = now_s;
    t->level = closed;
    const double needed_s = which == WS_SWITCH_SPRAY && !closed ? SPRAY_OFF_S : STEADY_S;
    if (now_s - t->level_s >= needed_s && (!t->known || closed != t->closed)) {
        /* Noise that opened it for a moment must not clear a fault when it ends. */
        obey(c, which, closed, t->known && t->level_s - t->steady_s >= STEADY_S);
        t->known = true;
        t->closed = closed;
        t->steady_s = t->level_s;
    }
    t->known &= level >= 0;
    return level >= 0;
}

static void *attend_lines(void *context)
{
    ws_controls *c = context;
    ws_lamp_memory memory = {0};
    unsigned shown = 0;
    for (bool failed = false; !atomic_load(&c->ending); usleep(LOOK_EVERY_US)) {
        const double now_s = ws_clock_s();
        ws_safety_heard_thread(ws_rig_safety(c->rig), WS_THREAD_SWITCHES);
        bool works = true;
        for (ws_switch which = 0; which < WS_SWITCH_COUNT; which++)
            works &= read_switch(c, which, now_s);
        ws_rig_status status;
        ws_rig_describe(c->rig, &status);
        const unsigned lit = ws_lamps_lit(&memory, &status, now_s);
        for (int i = 0; i < WS_LAMP_COUNT; i++)
            if (failed || (lit ^ shown) >> i & 1)
                works &= ws_outputs_set(&c->lamps[i], lit >> i & 1);
        shown = lit;
        if (failed == works)
            ws_safety_warn(ws_rig_safety(c->rig), WS_WARNING_CONTROLS_FAILED, !works);
        failed = !works;
    }
    return NULL;
}

static ws_status open_lines(ws_controls *c, ws_error *err)
{
    const ws_control_settings *settings = &c->file->controls;
    const ws_status tolerated = c->file->outputs == WS_OUTPUTS_DRY_RUN ? WS_ERR_UNSUPPORTED : WS_OK;
    bool any = false;
    for (ws_switch which = 0; which < WS_SWITCH_COUNT; which++) {
        if (!settings->switches[which].used)
            continue;
        const ws_status status =
            ws_gpio_inputs_open(&settings->switches[which], 1, false, &c->switches[which].line, err);
        if (status != WS_OK && status != tolerated)
            return status;
        if (status != WS_OK && which == WS_SWITCH_SPRAY)
            obey(c, which, true, false);
        any |= status == WS_OK;
    }
    for (int i = 0; i < WS_LAMP_COUNT; i++) {
        const ws_status status =
            ws_outputs_open(&settings->lamps[i], settings->lamps[i].used, &c->lamps[i], err);
        if (status != WS_OK && status != tolerated)
            return status;
        any |= c->lamps[i].chip_count > 0;
    }
    return any ? ws_thread_start(&c->line_thread, "ws-lamps", attend_lines, c, err) : WS_OK;
}

static void publish(void *context, const char *topic, json_t *message, bool retain)
{
    ws_mqtt_publish(((ws_controls *)context)->mqtt, topic, message, retain);
}

static void greet(void *remote)
{
    ws_owl_remote_greet(remote);
}

static void take_message(void *remote, const char *topic, const json_t *message, bool retained)
{
    ws_owl_remote_take(remote, topic, message, retained, &(ws_error){0});
}

static void *attend_broker(void *context)
{
    ws_controls *c = context;
    for (double connected_s = ws_clock_s(); !atomic_load(&c->ending);) {
        ws_safety_heard_thread(ws_rig_safety(c->rig), WS_THREAD_BROKER);
        if (ws_mqtt_serve(c->mqtt, BROKER_WAIT_MS)) {
            connected_s = ws_clock_s();
            ws_owl_remote_report(&c->remote);
        }
        ws_safety_warn(ws_rig_safety(c->rig), WS_WARNING_MQTT_LOST,
                       ws_clock_s() - connected_s > BROKER_PATIENCE_S);
    }
    return NULL;
}

static ws_status start(ws_controls *c, ws_error *err)
{
    WS_TRY(open_lines(c, err));
    if (!*c->file->controls.mqtt.host)
        return WS_OK;
    static const char *const topics[] = {"commands", "gps", NULL};
    c->remote = (ws_owl_remote){c->file, c->rig, publish, .context = c};
    json_auto_t *will = ws_owl_status_json(c->file, false);
    const ws_mqtt_client client = {topics, "status", will, &c->remote, greet, take_message};
    WS_TRY(ws_mqtt_create(&c->file->controls.mqtt, &client, &c->mqtt, err));
    return ws_thread_start(&c->broker_thread, "ws-mqtt", attend_broker, c, err);
}

ws_status ws_controls_start(const ws_machine_file *file, ws_rig *rig, ws_controls **controls, ws_error *err)
{
    ws_controls *c = *controls = calloc(1, sizeof *c);
    if (!c)
        return WS_FAIL_MEMORY(err);
    c->file = file;
    c->rig = rig;
    for (int i = 0; i < WS_SWITCH_COUNT; i++)
        c->switches[i].line = -1;
    return WS_OR_RELEASE(start(c, err), ws_controls_free, controls);
}

void ws_controls_free(ws_controls *controls)
{
    if (!controls)
        return;
    atomic_store(&controls->ending, true);
    ws_thread_join(&controls->line_thread);
    for (int i = 0; i < WS_LAMP_COUNT; i++)
        ws_outputs_close(&controls->lamps[i]);
    for (int i = 0; i < WS_SWITCH_COUNT; i++)
        if (controls->switches[i].line >= 0)
            close(controls->switches[i].line);
    ws_thread_join(&controls->broker_thread);
    ws_mqtt_free(controls->mqtt);
    free(controls);
}
