#include "machine/calibration/amend.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/ini.h"
#include "machine/config/machine_file.h"
#include "machine/config/settings.h"

enum { MAX_FILE_BYTES = 1 << 20 };

ws_amendment ws_amendment_of(const char *key, const char *format, ...)
{
    ws_amendment amendment = {.key = key};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(amendment.value, sizeof amendment.value, format, arguments);
    va_end(arguments);
    return amendment;
}

ws_path ws_unused_path(const char *start, const char *end)
{
    for (int number = 1;; number++) {
        const ws_path path = ws_path_of("%s%d%s", start, number, end);
        if (lstat(path.text, &(struct stat){0}) != 0)
            return path;
    }
}

typedef struct edit {
    const char *path;
    char *text; /* with its byte order mark, if it has one */
    struct stat info;
    const ws_ini_section *section;
    const ws_amendment *changes;
    int count;
} edit;

static const ws_amendment *change_at(const edit *e, int number)
{
    for (const ws_amendment *change = e->changes; change < e->changes + e->count; change++) {
        const ws_ini_line *entry = ws_ini_find(e->section, change->key);
        if (entry && entry->line == number)
            return change;
    }
    return NULL;
}

/* A comment keeps its column where there is room. */
static void put_line(FILE *out, const char *line, int length, const ws_amendment *change)
{
    if (!change || !*change->value) {
        fprintf(out, "%s%.*s", change ? "# " : "", length, line);
        return;
    }
    /* The reader takes no-break spaces for plain ones. */
    char plain[8192];
    snprintf(plain, sizeof plain, "%.*s", length, line);
    for (char *at = plain; (at = strstr(at, "\xC2\xA0"));)
        at[0] = at[1] = ' ';
    const int end = (int)ws_ini_content_length(plain);
    int start = (int)strcspn(plain, "=:") + 1;
    while (start < end && isblank((unsigned char)plain[start]))
        start++;
    const int gap = (int)strspn(line + end, " "), rest = length - end - gap;
    const int room = end + gap - start - (int)strlen(change->value);
    fprintf(out, "%.*s%s%*s%.*s", start, line, change->value,
            rest == 0 || gap == 0 ? 0
            : room > 0            ? room
                                  : 1,
            "", rest, line + end + gap);
}

static void put_amended(FILE *out, const edit *e)
{
    int last = e->section->line;
    for (const ws_ini_line *entry = e->section->entries; entry; entry = entry->next)
        last = entry->line;
    const char *line = e->text, *newline = strstr(line, "\r\n") ? "\r\n" : "\n";
    for (int number = 1; *line; number++) {
        const int length = (int)strcspn(line, "\r\n"), indent = (int)strspn(line, " \t");
        put_line(out, line, length, change_at(e, number));
        for (int i = 0; i < e->count && number == last; i++)
            if (*e->changes[i].value && !ws_ini_find(e->section, e->changes[i].key))
                fprintf(out, "%s%.*s%s = %s", newline, indent, line, e->changes[i].key, e->changes[i].value);
        line += length;
        const int ending = strncmp(line, "\r\n", 2) == 0 ? 2 : *line != 0;
        fprintf(out, "%.*s", ending, line);
        line += ending;
    }
}

/* With the original's owner and permissions, as far as this user may give them. */
static ws_status write_version(const edit *e, const char *path, bool amended, ws_error *err)
{
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    (void)!fchown(fileno(file.stream), e->info.st_uid, e->info.st_gid);
    fchmod(fileno(file.stream), e->info.st_mode & 0777);
    if (amended)
        put_amended(file.stream, e);
    else
        fputs(e->text, file.stream);
    return ws_file_commit(&file, WS_FILE_DURABLE, err);
}

static ws_status replace(const edit *e, const char *real_path, ws_path *kept, ws_error *err)
{
    const ws_path fresh = ws_unused_path(ws_path_of("%s.new", real_path).text, "");
    WS_TRY(write_version(e, fresh.text, true, err));
    WS_SCOPED(ws_machine_file_free_at) ws_machine_file *checked = NULL;
    WS_TRY(WS_WITHIN(
        ws_machine_file_read(fresh.text, &checked, err), err,
        "%s is unchanged, as the result does not fit the rest of it; correct this copy, and rename it",
        e->path));
    *kept = ws_unused_path(ws_path_of("%s.", e->path).text, "");
    WS_TRY(write_version(e, kept->text, false, err));
    if (rename(fresh.text, real_path) != 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot replace it with %s: %s", e->path, fresh.text,
                       strerror(errno));
    ws_sync_folder(ws_path_folder(real_path).text);
    return WS_OK;
}

/* `kept` is NULL for a draft. */
static ws_status amend(const char *path, const char *kind, int index, const ws_amendment *changes, int count,
                       ws_path *kept, ws_error *err)
{
    WS_IN_C_LOCALE;
    edit e = {.path = path, .changes = changes, .count = count};
    ws_path real;
    if (!realpath(path, real.text) || stat(path, &e.info) != 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: %s", path, strerror(errno));
    WS_SCOPED_MEMORY uint8_t *bytes = NULL;
    size_t size = 0;
    WS_TRY(ws_file_read(path, MAX_FILE_BYTES, &bytes, &size, err));
    e.text = (char *)bytes;
    if (strlen(e.text) != size)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: is not plain text", path);
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    ws_ini_section *sections = NULL;
    WS_TRY(ws_ini_sections(path, ".", &memory, &sections, err));
    for (e.section = sections; e.section; e.section = e.section->next)
        if (strncmp(e.section->kind, kind, strlen(kind)) == 0 && index-- == 0)
            return kept ? replace(&e, real.text, kept, err) : write_version(&e, path, true, err);
    return WS_FAIL(err, WS_ERR_FORMAT, "%s: that [%s] section is gone", path, kind);
}

ws_status ws_machine_file_amend(const char *path, const char *kind, int index, const ws_amendment *changes,
                                int count, ws_path *kept, ws_error *err)
{
    return amend(path, kind, index, changes, count, kept, err);
}

ws_status ws_draft_amend(const char *path, const char *kind, const ws_amendment *changes, int count,
                         ws_error *err)
{
    return amend(path, kind, 0, changes, count, NULL, err);
}
