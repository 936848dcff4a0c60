#include "machine/setup/form.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/num.h"
#include "machine/calibration/amend.h"
#include "machine/config/settings.h"
#include "machine/setup/layouts.h"

enum { MOST_FILE_BYTES = 1 << 20, MOST_CHANGES = 24 };

/* No other key can be set from the network, so no path can. */
static const struct {
    const char *section, *key;
    const char *unit; /* for a bare number */
} fields[] = {{"machine", "mode", ""},     {"machine", "crop", ""},     {"machine", "crop_height", " mm"},
              {"machine", "outputs", ""},  {"camera", "height", " mm"}, {"camera", "view_width", " mm"},
              {"camera", "pitch", " deg"}, {"camera", "yaw", " deg"},   {"tool", "count", ""},
              {"tool", "spacing", " mm"},  {"tool", "width", " mm"},    {"tool", "distance", " mm"},
              {"tool", "flow", " mL/min"}, {"tool", "rate", " L/ha"},   {"tool", "pins", ""},
              {"tool", "active_low", ""}};

ws_path ws_draft_path(const char *path)
{
    return ws_path_of("%s.draft", path);
}

static ws_status write_layout(const char *path, const char *name, ws_error *err)
{
    const ws_path draft = ws_draft_path(path);
    if (strcmp(name, WS_OWN_LAYOUT) == 0)
        return ws_is_file(path) ? ws_file_copy(path, draft.text, MOST_FILE_BYTES, err)
                                : WS_FAIL(err, WS_ERR_ARGUMENT, "there is no machine yet; choose a layout");
    const ws_machine_layout *layout = ws_machine_layouts;
    while (layout->name && strcmp(layout->name, name) != 0)
        layout++;
    if (!layout->name)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "choose a layout");
    ws_file file;
    WS_TRY(ws_file_begin(&file, draft.text, err));
    fprintf(file.stream, "%s%s", layout->text, layout->more_text);
    WS_TRY(ws_file_commit(&file, WS_FILE_REMAKEABLE, err));
    const ws_amendment lamps[] = {{"status", "pin 40"}, {"gnss", "pin 38"}};
    return layout->has_owl_lamps ? ws_draft_amend(draft.text, "lamp", lamps, WS_COUNT(lamps), err) : WS_OK;
}

/* Of the first section of the kind. NULL for a list over several lines, which the form leaves alone. */
static const char *value_in(const ws_ini_section *section, const char *kind, const char *key)
{
    while (section && strncmp(section->kind, kind, strlen(kind)) != 0)
        section = section->next;
    const ws_ini_line *entry = section ? ws_ini_find(section, key) : NULL;
    for (const ws_ini_line *later = entry ? entry->next : NULL; later; later = later->next)
        if (strcmp(later->key, key) == 0)
            return NULL;
    return entry ? entry->value : "";
}

static ws_status add_layout(json_t *layouts, const char *name, const char *title, const char *path,
                            ws_error *err)
{
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    ws_ini_section *sections = NULL;
    WS_TRY(ws_ini_sections(path, ".", &memory, &sections, err));
    json_t *values = json_object();
    for (int i = 0; i < WS_COUNT(fields); i++) {
        const char *value = value_in(sections, fields[i].section, fields[i].key);
        if (value && strlen(value) < sizeof((ws_amendment){0}).value - 8)
            json_object_set_new(values, fields[i].key, ws_json_text(value));
    }
    WS_JSON_APPEND(layouts, "{ss ss so}", "name", name, "title", title, "values", values);
    return WS_OK;
}

ws_status ws_form_layouts(const char *path, json_t **layouts, ws_error *err)
{
    json_auto_t *list = WS_TRY_ALLOC(json_array(), err);
    add_layout(list, WS_OWN_LAYOUT, "This machine, as it is set up now", path, NULL);
    for (const ws_machine_layout *layout = ws_machine_layouts; layout->name; layout++) {
        WS_TRY(write_layout(path, layout->name, err));
        WS_TRY(add_layout(list, layout->name, layout->title, ws_draft_path(path).text, err));
    }
    *layouts = json_incref(list);
    return WS_OK;
}

static ws_status to_amendment(int field, const json_t *value, ws_amendment *change, ws_error *err)
{
    const char *text = json_string_value(value), *key = fields[field].key;
    if (!text)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s must be a text", key);
    text += strspn(text, " ");
    int length = (int)strnlen(text, sizeof change->value);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    bool plain = strlen(text) + strlen(fields[field].unit) < sizeof change->value;
    for (int i = 0; i < length; i++)
        plain &= !iscntrl((unsigned char)text[i]) && !strchr("#;\"", text[i]);
    if (!plain)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s: write one short line, without #, ; or \"", key);
    const bool bare = length > 0 && (int)strspn(text, "+-0123456789.,") == length;
    *change = ws_amendment_of(key, "%.*s%s", length, text, bare ? fields[field].unit : "");
    return WS_OK;
}

/* An empty value takes out the keys that only the other kind of camera has. */
static int describe_camera(const ws_source_settings *camera, ws_amendment *changes)
{
    const bool pi = camera->kind == WS_SOURCE_RPICAM;
    const ws_amendment all[] = {
        ws_amendment_of("source", pi ? "rpicam" : "v4l2"),
        ws_amendment_of("size", "%dx%d", camera->width, camera->height),
        ws_amendment_of("path", "%s", camera->path),
        ws_amendment_of("format", "%s", camera->format == WS_V4L2_MJPEG ? "mjpeg" : ""),
        pi ? ws_amendment_of("number", "%d", camera->number) : (ws_amendment){.key = "number"},
        camera->mode_width > 0
            ? ws_amendment_of("sensor_mode", "%dx%d", camera->mode_width, camera->mode_height)
            : (ws_amendment){.key = "sensor_mode"},
        {.key = pi ? "white_balance" : "white_gains"},
        {.key = pi ? "depth_path" : "focus"}};
    memcpy(changes, all, sizeof all);
    return WS_COUNT(all);
}

static ws_status write_draft(const char *path, const json_t *form, const ws_source_settings *camera,
                             ws_error *err)
{
    const char *layout = json_string_value(json_object_get(form, "layout"));
    WS_TRY(write_layout(path, layout ? layout : "", err));
    static const char *const sections[] = {"machine", "camera", "tool"};
    for (int s = 0; s < WS_COUNT(sections); s++) {
        ws_amendment changes[MOST_CHANGES];
        int count = camera && strcmp(sections[s], "camera") == 0 ? describe_camera(camera, changes) : 0;
        for (int i = 0; i < WS_COUNT(fields); i++) {
            const json_t *value = json_object_get(form, fields[i].key);
            if (value && strcmp(fields[i].section, sections[s]) == 0)
                WS_TRY(to_amendment(i, value, &changes[count++], err));
        }
        WS_TRY(ws_draft_amend(ws_draft_path(path).text, sections[s], changes, count, err));
    }
    return WS_OK;
}

static void drop_place(const char *draft, ws_error *err)
{
    if (!err || strncmp(err->message, draft, strlen(draft)) != 0)
        return;
    const char *rest = err->message + strlen(draft);
    rest += strncmp(rest, ": line ", 7) == 0 ? 7 + strspn(rest + 7, "0123456789") : 0;
    rest += strspn(rest, ": ");
    memmove(err->message, rest, strlen(rest) + 1);
}

ws_status ws_form_read(const char *path, const json_t *form, const ws_source_settings *camera,
                       ws_machine_file **file, ws_error *err)
{
    const ws_path draft = ws_draft_path(path);
    *file = NULL;
    ws_status status = write_draft(path, form, camera, err);
    if (status == WS_OK)
        status = ws_machine_file_read(draft.text, file, err);
    if (status == WS_ERR_FORMAT)
        drop_place(draft.text, err);
    WS_TRY(status);
    /* A fault is latched for the machine, and not for its draft. */
    char *state = (*file)->state_path;
    if (strcmp(state, ws_path_of("%s.state", draft.text).text) == 0)
        memcpy(state + strlen(path), ".state", sizeof ".state");
    return WS_OK;
}
