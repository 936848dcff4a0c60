/* Writing weights.csv, with the user's own columns after ours. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "data/formats/weights.h"

typedef struct columns {
    bool annotations, tags;
    ws_sheet_note notes[WS_TABLE_COLUMNS]; /* merged parts may each bring their own */
    int note_count;
} columns;

static const ws_sheet_note *find_note(const ws_sheet_note *notes, int count, const ws_sheet_note *like)
{
    for (int i = 0; i < count; i++)
        if (notes[i].repeat == like->repeat && strcmp(notes[i].heading, like->heading) == 0)
            return &notes[i];
    return NULL;
}

static bool add_columns(columns *all, const ws_weight_row *row)
{
    enum { OUR_COLUMNS = 5 };
    all->annotations |= row->annotation >= 0;
    all->tags |= row->tag && row->tag[0];
    for (int i = 0; i < row->note_count; i++) {
        if (find_note(all->notes, all->note_count, &row->notes[i]))
            continue;
        if (all->note_count == WS_TABLE_COLUMNS - OUR_COLUMNS)
            return false;
        all->notes[all->note_count++] = row->notes[i];
    }
    return true;
}

/* On one line, or the file could not be read again. */
static void put_name(FILE *stream, const char *name)
{
    char printable[WS_TEXT_BYTES];
    fputc(',', stream);
    ws_table_put_text(stream, ws_text_printable(name ? name : "", printable, sizeof printable));
}

/* A negative number is no formula, and must stay a number. */
static void put_note(FILE *stream, const char *text)
{
    char *end = NULL;
    fputc(',', stream);
    (void)strtod(text, &end);
    if (!*end && !text[strspn(text, "+-.0123456789eE")])
        fputs(text, stream);
    else
        ws_table_put_text(stream, text);
}

static void put_header(FILE *stream, const columns *all)
{
    fprintf(stream, "image,species,grams%s%s", all->annotations ? ",annotation" : "",
            all->tags ? ",tag" : "");
    for (int i = 0; i < all->note_count; i++) {
        /* A row that is wider than the last heading is refused. */
        const char *heading = all->notes[i].heading;
        put_note(stream, *heading || i + 1 < all->note_count ? heading : "note");
    }
    fputc('\n', stream);
}

static void put_row(FILE *stream, const ws_weight_row *row, const columns *all)
{
    ws_table_put_text(stream, row->image);
    put_name(stream, row->species);
    fputc(',', stream);
    if (row->grams > 0)
        fprintf(stream, "%.7g", row->grams);
    if (all->annotations)
        fputc(',', stream);
    if (row->annotation >= 0)
        fprintf(stream, "%" PRId64, row->annotation);
    if (all->tags)
        put_name(stream, row->tag);
    for (int i = 0; i < all->note_count; i++) {
        const ws_sheet_note *note = find_note(row->notes, row->note_count, &all->notes[i]);
        put_note(stream, note ? note->text : "");
    }
    fputc('\n', stream);
}

ws_status ws_weights_write(const char *path, const ws_weight_row *rows, int count, ws_error *err)
{
    WS_IN_C_LOCALE;
    columns all = {0};
    for (int i = 0; i < count; i++)
        if (!add_columns(&all, &rows[i]))
            return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                           "%s: it would have too many columns; remove some of your own", path);
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    put_header(file.stream, &all);
    for (int i = 0; i < count; i++)
        put_row(file.stream, &rows[i], &all);
    return ws_file_commit(&file, WS_FILE_DURABLE, err);
}
