#include "machine/config/settings.h"

#include <ctype.h>
#include <string.h>

#include "base/ini.h"

typedef struct collector {
    const char *path, *folder;
    ws_region *memory;
    ws_ini_section **next_section;
    ws_ini_line **next_entry; /* NULL before the first heading */
} collector;

static char *plain_name(ws_region *memory, const char *name)
{
    char *plain = ws_region_strdup(memory, name);
    for (char *at = plain; at && *at; at++)
        *at = *at == '-' || *at == ' ' ? '_' : (char)tolower((unsigned char)*at);
    return plain;
}

static ws_status add_section(collector *c, const ws_ini_entry *heading, ws_error *err)
{
    ws_ini_section *section = ws_region_alloc(c->memory, 1, sizeof *section);
    char *kind = plain_name(c->memory, heading->section);
    if (!section || !kind)
        return WS_FAIL_MEMORY(err);
    kind[strcspn(kind, "_.:\t0123456789")] = 0;
    *section = (ws_ini_section){.kind = kind, .path = c->path, .folder = c->folder, .line = heading->line};
    *c->next_section = section;
    c->next_section = &section->next;
    c->next_entry = &section->entries;
    return WS_OK;
}

static ws_status add_entry(void *context, const ws_ini_entry *read, ws_error *err)
{
    collector *c = context;
    if (!read->key)
        return add_section(c, read, err);
    if (!c->next_entry)
        return WS_FAIL(err, WS_ERR_FORMAT, "'%s' comes before any heading, such as [machine]", read->key);
    ws_ini_line *entry = ws_region_alloc(c->memory, 1, sizeof *entry);
    char *key = plain_name(c->memory, read->key), *value = ws_region_strdup(c->memory, read->value);
    if (!entry || !key || !value)
        return WS_FAIL_MEMORY(err);
    *entry = (ws_ini_line){.key = key, .value = value, .line = read->line};
    *c->next_entry = entry;
    c->next_entry = &entry->next;
    return WS_OK;
}

ws_status ws_ini_sections(const char *path, const char *folder, ws_region *memory, ws_ini_section **sections,
                          ws_error *err)
{
    *sections = NULL;
    collector c = {.path = path, .folder = folder, .memory = memory, .next_section = sections};
    return ws_ini_read(path, add_entry, &c, err);
}

ws_status ws_ini_damaged_sections(const char *path, ws_region *memory, ws_ini_section **sections,
                                  ws_error *err)
{
    collector c = {.path = path, .folder = ".", .memory = memory, .next_section = sections};
    WS_TRY(add_section(&c, &(ws_ini_entry){.section = "", .line = 1}, err));
    return ws_ini_read_damaged(path, add_entry, &c, err);
}

const ws_ini_line *ws_ini_find(const ws_ini_section *section, const char *key)
{
    const ws_ini_line *entry = section->entries;
    while (entry && strcmp(entry->key, key) != 0)
        entry = entry->next;
    return entry;
}

void ws_ini_blame(const ws_ini_section *section, const char *key, ws_error *err)
{
    const ws_ini_line *entry = ws_ini_find(section, key);
    ws_error_prefix(err, "%s: line %d", section->path, entry ? entry->line : section->line);
}
