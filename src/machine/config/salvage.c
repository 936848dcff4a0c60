#include "machine/config/salvage.h"

#include <string.h>

#include "base/c_locale.h"
#include "base/ini.h"
#include "machine/config/settings.h"

typedef struct salvaged_keys {
    ws_ini_pins pins;
    ws_pin heartbeat;
    bool active_low;
} salvaged_keys;

/* Reads one value as if it stood alone in its section. */
static bool read_alone(const ws_ini_section *section, const char *key, const char *text, salvaged_keys *v)
{
    static const ws_ini_key keys[] = {{"pins", WS_INI_PINS, WS_INI_FIELD(salvaged_keys, pins)},
                                      {"heartbeat", WS_INI_PIN, WS_INI_FIELD(salvaged_keys, heartbeat)},
                                      {"active_low", WS_INI_FLAG, WS_INI_FIELD(salvaged_keys, active_low)},
                                      {0}};
    ws_ini_section alone = *section;
    alone.entries = &(ws_ini_line){.key = key, .value = text};
    return ws_ini_bind(&alone, keys, v, NULL) == WS_OK;
}

/* False if a pin is left out. A level that is guessed wrong would open the valve, so none is. */
static bool salvage_tools(const ws_ini_section *section, ws_region *memory, ws_guard_settings *wiring)
{
    salvaged_keys v = {0};
    bool whole = ws_ini_find(section, "pins") && !ws_ini_find(section, "");
    int levels = 0;
    for (const ws_ini_line *entry = section->entries; entry; entry = entry->next) {
        if (strcmp(entry->key, "active_low") == 0)
            levels += read_alone(section, entry->key, entry->value, &v) ? 1 : 2;
        char *rest = strcmp(entry->key, "pins") == 0 ? ws_region_strdup(memory, entry->value) : NULL;
        while (rest && rest[strspn(rest, " \t")])
            whole &= read_alone(section, entry->key, strsep(&rest, ","), &v);
    }
    /* Where a heading is lost, the wheel's pins or another group's stand among these. */
    if (levels != 1 || ws_ini_find(section, "pulses_per_metre"))
        return false;
    for (int i = 0; i < v.pins.count && wiring->tool_count < WS_GUARD_TOOLS; i++) {
        v.pins.pins[i].active_low = v.active_low;
        wiring->tools[wiring->tool_count++] = v.pins.pins[i];
    }
    return whole;
}

ws_status ws_salvage_wiring(const char *path, ws_guard_settings *wiring, ws_error *err)
{
    WS_IN_C_LOCALE;
    *wiring = (ws_guard_settings){0};
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    ws_ini_section *sections = NULL;
    WS_TRY(ws_ini_damaged_sections(path, &memory, &sections, err));
    const ws_ini_section *unsure = NULL;
    salvaged_keys v = {0};
    for (const ws_ini_section *section = sections; section; section = section->next) {
        const ws_ini_line *outputs = ws_ini_find(section, "outputs"),
                          *beat = ws_ini_find(section, "heartbeat");
        if (outputs && ws_same_name(outputs->value, "dry-run")) {
            *wiring = (ws_guard_settings){0};
            return WS_OK;
        }
        if (beat && read_alone(section, beat->key, beat->value, &v))
            wiring->heartbeat = v.heartbeat;
        const bool has_tools = strncmp(section->kind, "tool", 4) == 0 ||
                               (ws_ini_find(section, "active_low") && ws_ini_find(section, "pins"));
        if (has_tools && !salvage_tools(section, &memory, wiring) && !unsure)
            unsure = section;
    }
    if (unsure)
        return WS_INI_FAIL(unsure, "", err,
                           "not all of these tools' 'pins' and 'active_low' can be read, so some may still "
                           "be on; cut the tools' power");
    if (wiring->tool_count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: no tool's pin can be read; cut the tools' power", path);
    return WS_OK;
}
