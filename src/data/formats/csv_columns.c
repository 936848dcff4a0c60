#include "data/formats/csv_columns.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/num.h"
#include "base/table.h"
#include "base/text.h"

enum { HEADING_BYTES = 64, CELL_BYTES = 4096 };

typedef struct column_parser {
    const ws_sheet *sheet;
    char separator;
    int header_width;                       /* 0 until the header is found */
    int positions[WS_SHEET_MAX_COLUMNS];    /* of each column in a row, or -1 */
    ws_sheet_note blanks[WS_TABLE_COLUMNS]; /* for each position; without a heading if it is a column's */
    int most_found, missing;                /* of the row that came nearest to being the header */
} column_parser;

static char *trim(char *text)
{
    ws_text_plain_spaces(text);
    for (size_t length = strlen(text); length > 0 && isspace((unsigned char)text[length - 1]); length--)
        text[length - 1] = 0;
    return text + strspn(text, " \t");
}

int ws_sheet_heading_rank(const ws_sheet_column *column, const char *text)
{
    char heading[HEADING_BYTES];
    size_t length = 0;
    for (; *text && length < sizeof heading; text++)
        if (isalnum((unsigned char)*text) || (*text & 0x80)) /* so a weight in µg is not one in g */
            heading[length++] = (char)tolower((unsigned char)*text);
    for (const char *name = column->names; *name; name += strspn(name, " ")) {
        const size_t name_length = strcspn(name, " ");
        if (name_length == length && memcmp(name, heading, length) == 0)
            return (int)(name - column->names);
        name += name_length;
    }
    return INT_MAX;
}

static int first_name_length(const ws_sheet_column *column)
{
    return (int)strcspn(column->names, " ");
}

/* -1 if no cell bears one of the column's names. */
static int position_of(const ws_sheet_column *column, const ws_table_row *row, bool *twice)
{
    int position = -1, best = INT_MAX;
    for (int i = 0; i < row->count; i++) {
        const int rank = ws_sheet_heading_rank(column, trim(row->cells[i]));
        if (rank == INT_MAX || rank > best)
            continue;
        *twice = rank == best;
        best = rank;
        position = i;
    }
    return position;
}

/* A note in the margin has the heading "". */
static ws_status keep_headings(column_parser *p, const ws_table_row *row, ws_error *err)
{
    for (int i = 0; i < WS_TABLE_COLUMNS; i++) {
        const char *heading = i < row->count ? ws_table_text(row->cells[i]) : "";
        ws_sheet_note *blank = &p->blanks[i];
        *blank = (ws_sheet_note){WS_TRY_ALLOC(ws_region_strdup(p->sheet->notes, heading), err), "", 0};
        for (int before = 0; before < i; before++)
            blank->repeat += strcmp(p->blanks[before].heading, heading) == 0;
    }
    for (int c = 0; c < p->sheet->column_count; c++)
        if (p->positions[c] >= 0)
            p->blanks[p->positions[c]].heading = NULL;
    return WS_OK;
}

static ws_status keep_notes(const column_parser *p, const ws_table_row *row, ws_sheet_row *named,
                            ws_error *err)
{
    const int width = ws_max(row->count, p->header_width);
    ws_sheet_note *notes = ws_region_alloc(p->sheet->notes, (size_t)width, sizeof *notes);
    named->notes = notes;
    for (int i = 0; notes && i < width; i++) {
        if (!p->blanks[i].heading)
            continue;
        ws_sheet_note *note = &notes[named->note_count++];
        *note = p->blanks[i];
        if (i < row->count && !(note->text = ws_region_strdup(p->sheet->notes, ws_table_text(row->cells[i]))))
            return WS_FAIL_MEMORY(err);
    }
    return notes ? WS_OK : WS_FAIL_MEMORY(err);
}

static ws_status try_header(column_parser *p, const ws_table_row *row, ws_error *err)
{
    const ws_sheet_column *columns = p->sheet->columns, *doubled = NULL;
    int found = 0, missing = -1;
    for (int c = p->sheet->column_count - 1; c >= 0; c--) {
        bool twice = false;
        p->positions[c] = position_of(&columns[c], row, &twice);
        found += p->positions[c] >= 0;
        missing = columns[c].required && p->positions[c] < 0 ? c : missing;
        doubled = twice ? &columns[c] : doubled;
    }
    if (missing >= 0) {
        p->missing = found > p->most_found ? missing : p->missing;
        p->most_found = ws_max(found, p->most_found);
        return WS_OK;
    }
    p->header_width = row->count;
    if (doubled)
        return WS_FAIL(err, WS_ERR_FORMAT, "two columns are headed %.*s; rename one",
                       first_name_length(doubled), doubled->names);
    return p->sheet->notes ? keep_headings(p, row, err) : WS_OK;
}

static ws_status check_text(const char *text, ws_error *err)
{
    char printable[CELL_BYTES];
    if (strcmp(ws_text_printable(text, printable, sizeof printable), text) == 0)
        return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT,
                   "\"%.80s\" is not one line of UTF-8 text under %d bytes; close any open quote, and save "
                   "the file as \"CSV UTF-8\"",
                   printable, CELL_BYTES);
}

static ws_status take_row(void *context, const ws_table_row *row, ws_error *err)
{
    column_parser *p = context;
    if (p->header_width == 0)
        return try_header(p, row, err);
    ws_sheet_row named = {.line = row->line, .separator = p->separator};
    int filled = 0, headings = 0;
    for (int c = 0; c < p->sheet->column_count; c++) {
        const int position = p->positions[c];
        named.cells[c] =
            position >= 0 && position < row->count ? ws_table_text(trim(row->cells[position])) : "";
        WS_TRY(check_text(named.cells[c], err));
        filled += named.cells[c][0] != 0;
        headings += ws_sheet_heading_rank(&p->sheet->columns[c], named.cells[c]) != INT_MAX;
    }
    if (filled == 0 || (filled > 1 && headings == filled)) /* the header again, where two files were joined */
        return WS_OK;
    /* With another separator, this is only a note in the margin. */
    if (row->count > p->header_width && p->separator == ',')
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%d cells under %d headings; put quotes around a value with a comma, or give the "
                       "column a heading",
                       row->count, p->header_width);
    if (p->sheet->notes)
        WS_TRY(keep_notes(p, row, &named, err));
    return p->sheet->take(p->sheet->context, &named, err);
}

ws_status ws_sheet_parse(const ws_sheet *sheet, const char *text, const char *name, ws_error *err)
{
    column_parser p = {.sheet = sheet};
    /* Only the right separator shows the header, whatever titles and decimal commas the file has. */
    for (const char *separator = ",;\t|"; *separator && p.header_width == 0; separator++) {
        p.separator = *separator;
        const ws_status status = ws_table_parse(text, *separator, name, take_row, &p, err);
        if (status != WS_OK &&
            (p.header_width > 0 || status != WS_ERR_FORMAT)) /* a wrong one upsets quotes */
            return status;
    }
    if (p.header_width > 0)
        return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT, "%s: no column is headed %.*s; start the file with a row of headings",
                   name, first_name_length(&sheet->columns[p.missing]), sheet->columns[p.missing].names);
}
