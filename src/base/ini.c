#include "base/ini.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"

#define BLANKS " \t"

enum { MAX_FILE_BYTES = 1 << 20, NUMBER_BYTES = 200 };

size_t ws_ini_content_length(const char *line)
{
    bool quoted = false;
    size_t length = 0;
    for (; !strchr("\r\n", line[length]); length++) {
        quoted ^= line[length] == '"';
        if (!quoted && strchr(";#", line[length]) &&
            (length == 0 || isblank((unsigned char)line[length - 1])))
            break;
    }
    while (length > 0 && isblank((unsigned char)line[length - 1]))
        length--;
    return length;
}

static char *trimmed(char *start, char *end)
{
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    *end = 0;
    return start + strspn(start, BLANKS);
}

static const char *bare_value(char *text)
{
    char *value = text + strspn(text, BLANKS), *end = value + strlen(value);
    if (end - value > 1 && value[0] == '"' && end[-1] == '"') {
        end[-1] = 0;
        return value + 1;
    }
    /* A quote within a value, as in 5" nozzle, hides no comment. */
    for (char *mark = value; value[0] != '"' && (mark = strchr(mark, ';')); mark++)
        if (mark > value && isblank((unsigned char)mark[-1]))
            return trimmed(value, mark);
    return value;
}

/* `text` is a line without its indent and its comment. */
static ws_status parse_line(char *text, ws_ini_entry *entry, ws_error *err)
{
    const bool heading = text[0] == '[';
    char *mark = strpbrk(text, heading ? "]" : "=:");
    if (!mark)
        return WS_FAIL(err, WS_ERR_FORMAT, "neither a [section], a key = value nor a comment");
    if (heading && !strchr(";#", mark[1]))
        return WS_FAIL(err, WS_ERR_FORMAT, "a heading stands alone; move the rest to the next line");
    entry->value = heading ? NULL : bare_value(mark + 1);
    entry->key = heading ? NULL : trimmed(text, mark);
    if (heading)
        entry->section = trimmed(text + 1, mark);
    return WS_OK;
}

static ws_status read_lines(const char *path, bool damaged, ws_ini_fn *take, void *context, ws_error *err)
{
    WS_SCOPED_MEMORY char *text = NULL;
    WS_TRY(ws_file_read_text(path, MAX_FILE_BYTES, &text, err));
    ws_text_plain_spaces(text);
    ws_ini_entry entry = {.section = ""};
    for (char *rest = text, *line; (line = ws_next_line(&rest, &entry.line));) {
        line[ws_ini_content_length(line)] = 0;
        if (!*line)
            continue;
        ws_status parsed = parse_line(line, &entry, err);
        if (parsed != WS_OK && damaged) {
            entry = (ws_ini_entry){*line == '[' ? line + 1 : entry.section, *line == '[' ? NULL : "", "",
                                   entry.line};
            parsed = WS_OK;
        }
        WS_TRY(WS_WITHIN(parsed == WS_OK ? take(context, &entry, err) : parsed, err, "%s: line %d", path,
                         entry.line));
    }
    return WS_OK;
}

ws_status ws_ini_read(const char *path, ws_ini_fn *take, void *context, ws_error *err)
{
    return read_lines(path, false, take, context, err);
}

ws_status ws_ini_read_damaged(const char *path, ws_ini_fn *take, void *context, ws_error *err)
{
    return read_lines(path, true, take, context, err);
}

ws_status ws_ini_number(const char *text, const char *unit, double *number, ws_error *err)
{
    char plain[NUMBER_BYTES], *end = NULL;
    if (snprintf(plain, sizeof plain, "%s", text) >= NUMBER_BYTES)
        return WS_FAIL(err, WS_ERR_FORMAT, "\"%.40s...\" is too long for a number", text);
    char *comma = strchr(plain, ',');
    if (comma && strspn(comma + 1, "0123456789") == 3 && plain[strspn(plain, "+-")] != '0')
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the comma in \"%s\" may part decimals or thousands; use a decimal point, or no mark",
                       text);
    if (comma)
        *comma = '.';
    *number = strtod(plain, &end);
    const char *rest = end + strspn(end, BLANKS);
    if (end == plain || !isfinite(*number) || (*rest && strcasecmp(rest, unit) != 0))
        return WS_FAIL(err, WS_ERR_FORMAT, "\"%s\" is not a number%s%s", text, *unit ? " of " : "", unit);
    return WS_OK;
}

static int fold(char c)
{
    return c == '_' || c == '-' ? ' ' : tolower((unsigned char)c);
}

bool ws_same_name(const char *a, const char *b)
{
    for (; *a && fold(*a) == fold(*b); a++)
        b++;
    return !*a && !*b;
}
