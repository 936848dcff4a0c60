/* CSV files, row by row. */
#ifndef WS_BASE_TABLE_H
#define WS_BASE_TABLE_H

#include <stdio.h>

#include "base/error.h"

enum { WS_TABLE_COLUMNS = 256 };

typedef struct ws_table_row {
    char *cells[WS_TABLE_COLUMNS]; /* without the spaces around them; they hold until the callback returns */
    int count;                     /* up to the last cell that is not empty: at least 1 */
    int line;                      /* where the row ends */
} ws_table_row;

typedef ws_status ws_table_fn(void *context, const ws_table_row *row, ws_error *err);

/* Comma, semicolon or tab: the one that most lines of `text` have outside quotes. */
char ws_table_separator(const char *text);

/* Calls `take` for each row that is not empty, and puts "NAME: line N: " before the message of its failure.
 */
ws_status ws_table_parse(const char *text, char separator, const char *name, ws_table_fn *take, void *context,
                         ws_error *err);

/* Writes a quoted cell, with an apostrophe before what a spreadsheet would run as a formula. */
void ws_table_put_text(FILE *stream, const char *text);
/* A cell without that apostrophe. */
const char *ws_table_text(const char *cell);

#endif
