/* Named columns from a CSV file whose header may have titles above it, and its headings in any order. */
#ifndef WS_DATA_FORMATS_CSV_COLUMNS_H
#define WS_DATA_FORMATS_CSV_COLUMNS_H

#include <stdbool.h>

#include "base/error.h"
#include "base/memory.h"

enum { WS_SHEET_MAX_COLUMNS = 8 };

typedef struct ws_sheet_column {
    /* The headings that mean it, between spaces, in lower case and with only letters and digits: "weightg"
     * stands for "Weight (g)" too. Messages use the first, and of several columns the earliest name wins. */
    const char *names;
    bool required;
} ws_sheet_column;

/* A cell in a column that was not asked for. */
typedef struct ws_sheet_note {
    const char *heading, *text;
    int repeat; /* how many such columns before it have the same heading */
} ws_sheet_note;

typedef struct ws_sheet_row {
    const char *cells[WS_SHEET_MAX_COLUMNS]; /* of each column: trimmed, printable UTF-8, or "" */
    int line;
    char separator;
    const ws_sheet_note *notes; /* these stay, in the sheet's `notes` */
    int note_count;
} ws_sheet_row;

/* The cells hold only during the call. A failure's message gets the file and the line put in front. */
typedef ws_status ws_sheet_fn(void *context, const ws_sheet_row *row, ws_error *err);

typedef struct ws_sheet {
    const ws_sheet_column *columns;
    int column_count;
    ws_sheet_fn *take; /* gets each row below the header that has something in one of the columns */
    void *context;
    ws_region *notes; /* where to keep the other columns, or NULL to pass them over */
} ws_sheet;

/* Where among a column's names the heading `text` is, or INT_MAX. */
int ws_sheet_heading_rank(const ws_sheet_column *column, const char *text);

/* `name` is for messages. */
ws_status ws_sheet_parse(const ws_sheet *sheet, const char *text, const char *name, ws_error *err);

#endif
