#include "base/table.h"

#include <csv.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct table_reader {
    ws_table_row row;
    bool ended; /* whether the last line ended its row, and not inside quotes */
    int cells;  /* of the row so far, empty ones too */
    ws_table_fn *take;
    void *context;
    ws_status status;
    ws_error *err;
} table_reader;

char ws_table_separator(const char *text)
{
    /* On a tie, commas are likelier to be decimal marks than the others are to be text. */
    static const char separators[] = "\t;,";
    int lines[3] = {0};
    unsigned seen = 0;
    bool quoted = false;
    for (; *text; text++) {
        const char *found = strchr(separators, *text);
        quoted ^= *text == '"';
        if (*text == '\n' || *text == '\r') {
            seen = 0;
        } else if (found && !quoted && !(seen >> (found - separators) & 1)) {
            seen |= 1U << (found - separators);
            lines[found - separators]++;
        }
    }
    const int best = lines[1] > lines[0];
    return separators[lines[2] > lines[best] || lines[best] == 0 ? 2 : best];
}

static void end_cell(void *bytes, size_t size, void *context)
{
    table_reader *r = context;
    const char *text = bytes;
    for (; size > 0 && *text == ' '; size--)
        text++;
    while (size > 0 && text[size - 1] == ' ')
        size--;
    if (r->status != WS_OK || (r->cells == WS_TABLE_COLUMNS && size == 0))
        return;
    if (r->cells == WS_TABLE_COLUMNS)
        r->status = WS_FAIL(r->err, WS_ERR_UNSUPPORTED, "more than %d columns", WS_TABLE_COLUMNS);
    else if (!(r->row.cells[r->cells++] = strndup(size ? text : "", size)))
        r->status = WS_FAIL_MEMORY(r->err);
    else if (size > 0)
        r->row.count = r->cells;
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    table_reader *r = context;
    r->ended = true;
    if (r->status == WS_OK && r->row.count > 0)
        r->status = r->take(r->context, &r->row, r->err);
    while (r->cells > 0)
        free(r->row.cells[--r->cells]);
    r->row.count = 0;
}

ws_status ws_table_parse(const char *text, char separator, const char *name, ws_table_fn *take, void *context,
                         ws_error *err)
{
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)separator);
    table_reader r = {.ended = true, .take = take, .context = context, .err = err};
    /* A line at a time, to know their numbers. */
    while (*text && r.status == WS_OK) {
        size_t length = strcspn(text, "\r\n");
        length += strncmp(text + length, "\r\n", 2) == 0 ? 2 : text[length] != 0;
        r.row.line++;
        /* A stray quote within a cell is harmless, but one that is left open swallows rows up to the next. */
        csv_set_opts(&parser, CSV_REPALL_NL | (r.ended ? 0 : CSV_STRICT));
        r.ended = false;
        if (csv_parse(&parser, text, length, end_cell, end_row, &r) != length)
            r.status = csv_error(&parser) == CSV_EPARSE
                           ? WS_FAIL(err, WS_ERR_FORMAT, "a quote on an earlier line is never closed")
                           : WS_FAIL_MEMORY(err);
        text += length;
    }
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&parser, end_cell, end_row, &r) != 0) {
        if (r.status == WS_OK)
            r.status = WS_FAIL(err, WS_ERR_FORMAT, "the file ends inside a quote that is never closed");
        end_row(0, &r); /* frees the cells */
    }
    csv_free(&parser);
    if (r.status != WS_OK)
        ws_error_prefix(err, "%s: line %d", name, r.row.line);
    return r.status;
}

static bool needs_guard(const char *text)
{
    text += strspn(text, "'");
    return *text && strchr("=+-@\t\r", *text);
}

void ws_table_put_text(FILE *stream, const char *text)
{
    fputs(needs_guard(text) ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputc('"', stream);
}

const char *ws_table_text(const char *cell)
{
    return cell + (cell[0] == '\'' && needs_guard(cell));
}
