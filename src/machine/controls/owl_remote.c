#include "machine/controls/owl_remote.h"

#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/num.h"
#include "base/path.h"

#define STATE_EVERY_S 2.0
#define WEEDS_EVERY_S 0.25

enum { SPOT, OFF, BLANKET };

static const char *const levels[] = {"low", "medium", "high"};

double ws_sensitivity_at(const ws_machine_file *file, ws_sensitivity_level level)
{
    const double medium = file->machine.sensitivity;
    return level == WS_LEVEL_MEDIUM ? medium : (medium + (level == WS_LEVEL_HIGH)) / 2;
}

/* Takes over `fields`. */
static json_t *stamped(const ws_machine_file *file, json_t *fields)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    WS_JSON_ADD(fields, "{so sf}", "device_id",
                ws_json_text(*file->controls.device ? file->controls.device : "owl"), "timestamp",
                (double)now.tv_sec + (double)now.tv_nsec * 1e-9);
    return fields;
}

static void say(const ws_owl_remote *r, const char *topic, json_t *fields)
{
    r->publish(r->context, topic, stamped(r->file, fields), false);
}

static void say_error(const ws_owl_remote *r, const char *level, const char *text)
{
    say(r, "errors", json_pack("{ss so}", "level", level, "message", ws_json_text(text)));
}

json_t *ws_owl_status_json(const ws_machine_file *file, bool running)
{
    return stamped(file, json_pack("{sb sb}", "owl_running", running, "connected", running));
}

void ws_owl_remote_greet(ws_owl_remote *remote)
{
    remote->publish(remote->context, "status", ws_owl_status_json(remote->file, true), true);
    remote->state_due_s = 0;
    remote->told_warnings = 0;
    remote->told_changes = 0;
}

static void stop(ws_owl_remote *r)
{
    ws_safety_status before, after;
    ws_safety_describe(ws_rig_safety(r->rig), &before);
    ws_safety_stop(ws_rig_safety(r->rig));
    ws_safety_describe(ws_rig_safety(r->rig), &after);
    /* One change more, and somebody else has stopped the machine too. */
    r->paused = (before.state == WS_ARMED || (r->paused && before.changes == r->paused_changes)) &&
                after.changes == before.changes + 1;
    r->paused_changes = after.changes;
}

/* A fault that comes after the look at the state counts as a change, which refuses the arming. */
static ws_status start(ws_owl_remote *r, ws_error *err)
{
    ws_safety_status now;
    ws_safety_describe(ws_rig_safety(r->rig), &now);
    if (now.state == WS_ARMED)
        return WS_OK;
    if (now.state == WS_FAULTED)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a fault is latched (%s); arm at the machine to clear it",
                       now.fault);
    if (!r->file->controls.remote_may_arm && !(r->paused && now.changes == r->paused_changes))
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "a command only starts what a command has stopped; arm at the machine, or write "
                       "'may_arm = yes' under [mqtt]");
    return ws_safety_arm(ws_rig_safety(r->rig), &now.changes, err);
}

static ws_status set_level(const ws_owl_remote *r, const char *level, ws_error *err)
{
    for (int i = 0; level && i < WS_COUNT(levels); i++)
        if (strcasecmp(level, levels[i]) == 0)
            return ws_rig_set_sensitivity(r->rig, ws_sensitivity_at(r->file, (ws_sensitivity_level)i), err);
    return WS_FAIL(err, WS_ERR_ARGUMENT, "the sensitivity's \"level\" is low, medium or high");
}

/* Whatever is not plainly a start is a stop. */
static ws_status set_detection(ws_owl_remote *r, bool by_mode, const json_t *value, bool retained,
                               ws_error *err)
{
    const double number = json_is_number(value) ? json_number_value(value) : -1;
    if (by_mode ? number == SPOT : json_is_true(value) || number == 1)
        return retained ? WS_FAIL(err, WS_ERR_ARGUMENT, "a retained command starts nothing") : start(r, err);
    stop(r);
    return by_mode && number == BLANKET
               ? WS_FAIL(err, WS_ERR_ARGUMENT, "Weedsight has no blanket mode, so the tools are off")
               : WS_OK;
}

static ws_status take_command(ws_owl_remote *r, const json_t *command, bool retained, ws_error *err)
{
    const char *action = json_string_value(json_object_get(command, "action"));
    const json_t *value = json_object_get(command, "value");
    if (!action)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a command is a JSON object with an \"action\"");
    r->state_due_s = 0;
    if (strcmp(action, "set_detection_mode") == 0 || strcmp(action, "set_detection_enable") == 0)
        return set_detection(r, strcmp(action, "set_detection_mode") == 0, value, retained, err);
    if (retained)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "a retained command changes no setting");
    if (strcmp(action, "set_sensitivity_level") == 0)
        return set_level(r, json_string_value(json_object_get(command, "level")), err);
    if (strcmp(action, "set_image_sample_enable") == 0)
        ws_rig_save_frames(r->rig, json_is_true(value));
    else if (strcmp(action, "get_config") == 0)
        say(r, "config",
            json_pack("{s{s{ss si}}}", "config", "System", "algorithm", "weedsight", "relay_num",
                      r->file->machine.tool_count));
    /* OWL's controller sends this with every change of speed, which the machine measures itself. */
    else if (strcmp(action, "set_actuation_params") != 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "Weedsight has no command \"%.60s\"", action);
    return WS_OK;
}

/* The controller's position is for the maps of a machine without a receiver. It sends zeros without a fix. */
static void take_position(const ws_owl_remote *r, const json_t *message)
{
    ws_fix fix = WS_NO_FIX;
    fix.latitude_deg = json_number_value(json_object_get(message, "latitude"));
    fix.longitude_deg = json_number_value(json_object_get(message, "longitude"));
    if (!ws_stream_is_used(&r->file->sensors.gnss) && fix.latitude_deg != 0 && fix.longitude_deg != 0 &&
        fabs(fix.latitude_deg) <= 90 && fabs(fix.longitude_deg) <= 180)
        ws_rig_add_fix(r->rig, &fix);
}

ws_status ws_owl_remote_take(ws_owl_remote *remote, const char *topic, const json_t *message, bool retained,
                             ws_error *err)
{
    if (strcmp(topic, "gps") == 0) {
        take_position(remote, retained ? NULL : message);
        return WS_OK;
    }
    const ws_status status = take_command(remote, message, retained, err);
    if (status != WS_OK)
        say_error(remote, "WARNING", err->message);
    return status;
}

static json_t *state_json(const ws_machine_file *file, const ws_rig_status *now)
{
    const bool armed = now->safety.state == WS_ARMED, placed = !isnan(now->fix.latitude_deg);
    const double more = now->control.sensitivity - file->machine.sensitivity;
    json_t *state =
        json_pack("{sb sb si sb ss ss sb sf sf si si}", "owl_running", true, "detection_enable", armed,
                  "detection_mode", armed ? SPOT : OFF, "image_sample_enable", now->saving_frames,
                  "sensitivity_level", levels[WS_LEVEL_MEDIUM + (more > 0) - (more < 0)], "algorithm",
                  "weedsight", "gps_available", placed, "gps_latitude", placed ? now->fix.latitude_deg : 0,
                  "gps_longitude", placed ? now->fix.longitude_deg : 0, "resolution_width",
                  file->machine.cameras[0].width, "resolution_height", file->machine.cameras[0].height);
    WS_JSON_ADD(state, "{ss so so so sf}", "state", ws_arm_state_name(now->safety.state), "fault",
                *now->safety.fault ? ws_json_text(now->safety.fault) : json_null(), "holds",
                ws_hold_names_json(now->control.holds), "warnings", ws_warnings_json(now->control.warnings),
                "speed_kmh", now->control.speed_mm_s * 3.6e-3);
    stamped(file, state);
    json_object_set(state, "last_update", json_object_get(state, "timestamp"));
    return state;
}

void ws_owl_remote_report(ws_owl_remote *remote)
{
    ws_owl_remote *r = remote;
    ws_rig_status now;
    ws_rig_describe(r->rig, &now);
    const double now_s = ws_clock_s();
    const bool changed = now.safety.changes != r->told_changes;
    if (changed && now.safety.state == WS_FAULTED)
        say_error(r, "ERROR", now.safety.fault);
    for (ws_warning warning = 0; warning < WS_WARNING_COUNT; warning++)
        if ((now.control.warnings & ~r->told_warnings) >> warning & 1 && warning != WS_WARNING_MQTT_LOST)
            say_error(r, "WARNING",
                      ws_path_of("%s %s", ws_warning_text(warning), ws_warning_remedy(warning)).text);
    if (changed || now_s >= r->state_due_s) {
        r->publish(r->context, "state", state_json(r->file, &now), false);
        r->state_due_s = now_s + STATE_EVERY_S;
    }
    const ws_pass_summary *pass = &now.control.summary;
    if (pass->weeds_treated != r->told_weeds && now_s >= r->weeds_due_s) {
        say(r, "indicators", json_pack("{ss}", "type", "weed_detected"));
        say(r, "detection",
            json_pack("{sI sI}", "weeds", (json_int_t)pass->weeds, "weeds_treated",
                      (json_int_t)pass->weeds_treated));
        r->told_weeds = pass->weeds_treated;
        r->weeds_due_s = now_s + WEEDS_EVERY_S;
    }
    r->told_changes = now.safety.changes;
    r->told_warnings = now.control.warnings;
}
