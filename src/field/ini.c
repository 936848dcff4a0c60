#include "field/ini.h"

#include <ctype.h>
#include <string.h>

#include <ini.h>

/* inih splits the lines. It knows neither their numbers nor empty sections, so they are fed to it from here. */
typedef struct parser {
    const char *rest, *path, *folder;
    int line;
    ws_region *memory;
    ws_ini_section **next_section;
    ws_ini_entry **next_entry; /* NULL before the first heading */
    ws_error problem;          /* ends the reading */
} parser;

static char *plain_name(ws_region *memory, const char *name)
{
    char *plain = ws_region_strdup(memory, name);
    for (char *at = plain; at && *at; at++)
        *at = *at == '-' || *at == ' ' ? '_' : (char)tolower((unsigned char)*at);
    return plain;
}

static ws_status start_section(parser *p, const char *heading)
{
    const char *end = strchr(heading, ']');
    if (!end || end[1 + strspn(end + 1, " \t")])
        return WS_FAIL(&p->problem, WS_ERR_FORMAT, "a heading stands alone in brackets, as in [camera]");
    ws_ini_section *section = ws_region_alloc(p->memory, 1, sizeof *section);
    char *kind = plain_name(p->memory, heading + 1 + strspn(heading + 1, " \t"));
    if (!section || !kind)
        return WS_FAIL_MEMORY(&p->problem);
    kind[strcspn(kind, "]_.:\t0123456789")] = 0;
    *section = (ws_ini_section){.kind = kind, .path = p->path, .folder = p->folder, .line = p->line};
    *p->next_section = section;
    p->next_section = &section->next;
    p->next_entry = &section->entries;
    return WS_OK;
}

/* Gives a line without its comment, and without the indent that inih would take for a continuation. */
static char *read_line(char *out, int size, void *context)
{
    static const char hard_space[] = "\xC2\xA0";
    parser *p = context;
    if (!*p->rest || p->problem.status != WS_OK)
        return NULL;
    p->line++;
    const char *at = p->rest, *end = at + strcspn(at, "\r\n");
    p->rest = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != 0);
    int length = 0;
    for (; at < end && length < size - 2; at++) {
        const bool hard = strncmp(at, hard_space, 2) == 0, space = hard || *at == ' ' || *at == '\t';
        const bool after_space = length == 0 || out[length - 1] == ' ';
        if ((*at == ';' || *at == '#') && (after_space || out[length - 1] == ']'))
            at = end - 1;
        else if (!space || length > 0)
            out[length++] = space ? ' ' : *at;
        at += hard;
    }
    out[length] = 0;
    if (at < end)
        ws_error_set(&p->problem, WS_ERR_FORMAT,
                     "longer than %d characters; a list may go on under the same key on the next line", size - 2);
    else if (out[0] == '[')
        start_section(p, out);
    return p->problem.status == WS_OK ? out : NULL;
}

static ws_status add_entry(parser *p, const char *key, const char *value)
{
    if (!p->next_entry)
        return WS_FAIL(&p->problem, WS_ERR_FORMAT, "'%s' comes before any heading, such as [machine]", key);
    const size_t length = strlen(value);
    const bool quoted = length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0];
    ws_ini_entry *entry = ws_region_alloc(p->memory, 1, sizeof *entry);
    char *plain_key = plain_name(p->memory, key), *text = ws_region_strdup(p->memory, value + quoted);
    if (!entry || !plain_key || !text)
        return WS_FAIL_MEMORY(&p->problem);
    text[length - 2 * quoted] = 0;
    *entry = (ws_ini_entry){.key = plain_key, .value = text, .line = p->line};
    *p->next_entry = entry;
    p->next_entry = &entry->next;
    return WS_OK;
}

static int take_entry(void *context, const char *section, const char *key, const char *value)
{
    (void)section;
    add_entry(context, key, value);
    return 1;
}

ws_status ws_ini_parse(const char *text, const char *path, const char *folder, ws_region *memory,
                       ws_ini_section **sections, ws_error *err)
{
    *sections = NULL;
    parser p = {.rest = text, .path = path, .folder = folder, .memory = memory, .next_section = sections};
    const int bad_line = ini_parse_stream(read_line, &p, take_entry, &p);
    if (bad_line != 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: line %d: write 'key = value', or start a comment with #", path,
                       bad_line);
    if (p.problem.status != WS_OK)
        return WS_FAIL(err, p.problem.status, "%s: line %d: %s", path, p.line, p.problem.message);
    return WS_OK;
}

const ws_ini_entry *ws_ini_find(const ws_ini_section *section, const char *key)
{
    const ws_ini_entry *entry = section->entries;
    while (entry && strcmp(entry->key, key) != 0)
        entry = entry->next;
    return entry;
}

void ws_ini_blame(const ws_ini_section *section, const char *key, ws_error *err)
{
    const ws_ini_entry *entry = ws_ini_find(section, key);
    ws_error_prefix(err, "%s: line %d", section->path, entry ? entry->line : section->line);
}
