#include "base/ini.h"

#include <ctype.h>
#include <ini.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"

#define BLANKS " \t"

enum { MAX_FILE_BYTES = 1 << 20, LINE_BYTES = 200 /* inih's own limit */ };

typedef struct ini_lines {
    const char *rest;
    char section[LINE_BYTES], content[LINE_BYTES];
    int line;
    ws_ini_fn *take;
    void *context;
    ws_status status;
    ws_error *err;
} ini_lines;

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

/* inih would cut a section's name at 49 bytes, and keep the spaces around it. */
static void note_section(ini_lines *r, const char *line)
{
    const char *name = line + 1 + strspn(line + 1, BLANKS);
    size_t length = strcspn(name, "]");
    while (length > 0 && isblank((unsigned char)name[length - 1]))
        length--;
    snprintf(r->section, sizeof r->section, "%.*s", (int)length, name);
}

/* inih would take an indented line for more of the value above it, and the end of a long comment for a line
 * of its own. So it gets neither indents nor comments. */
static char *next_line(char *line, int size, void *context)
{
    ini_lines *r = context;
    if (!*r->rest || r->status != WS_OK)
        return NULL;
    const char *start = r->rest + strspn(r->rest, BLANKS), *end = start + strcspn(start, "\r\n");
    const size_t length = ws_ini_content_length(start);
    r->rest = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != 0);
    r->line++;
    if (length + 3 > LINE_BYTES || length + 3 > (size_t)size) {
        r->status = WS_FAIL(r->err, WS_ERR_FORMAT, "longer than %d bytes", LINE_BYTES - 3);
        return NULL;
    }
    snprintf(r->content, sizeof r->content, "%.*s", (int)length, start);
    snprintf(line, (size_t)size, "%.*s\n", (int)length, start);
    const char *bracket = line[0] == '[' ? strchr(r->content, ']') : NULL;
    if (bracket && !strchr(";#", bracket[1])) { /* inih would drop the rest without a word */
        r->status = WS_FAIL(r->err, WS_ERR_FORMAT, "a heading stands alone; move the rest to the next line");
    } else if (bracket) {
        note_section(r, line);
        r->status = r->take(r->context, &(ws_ini_entry){r->section, NULL, NULL, r->line}, r->err);
    }
    return line;
}

static int take_pair(void *context, const char *section, const char *key, const char *value)
{
    (void)section;
    ini_lines *r = context;
    const char *quote = strchr(r->content + strcspn(r->content, "=:"), '"');
    if (value[0] == '"' && quote) /* inih ends a value at " ;", within quotes too */
        value = quote;
    const int length = (int)strlen(value), quoted = length > 1 && value[0] == '"' && value[length - 1] == '"';
    char bare[LINE_BYTES];
    snprintf(bare, sizeof bare, "%.*s", length - 2 * quoted, value + quoted);
    r->status = r->take(r->context, &(ws_ini_entry){r->section, key, bare, r->line}, r->err);
    return 1;
}

ws_status ws_ini_read(const char *path, ws_ini_fn *take, void *context, ws_error *err)
{
    char *text = NULL;
    WS_TRY(ws_file_read_text(path, MAX_FILE_BYTES, &text, err));
    ws_text_plain_spaces(text);
    ini_lines r = {.rest = text, .take = take, .context = context, .err = err};
    const int bad_line = ini_parse_stream(next_line, &r, take_pair, &r);
    free(text);
    if (bad_line != 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: line %d: neither a [section], a key = value nor a comment",
                       path, bad_line);
    if (r.status != WS_OK)
        ws_error_prefix(err, "%s: line %d", path, r.line);
    return r.status;
}

ws_status ws_ini_number(const char *text, const char *unit, double *number, ws_error *err)
{
    char plain[LINE_BYTES], *end = NULL;
    snprintf(plain, sizeof plain, "%s", text);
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
