/* INI files as people type them: with indents, quotes, long lines and sections that hold nothing. inih takes
 * none of those unless settings are changed for the whole process. */
#ifndef WS_BASE_INI_H
#define WS_BASE_INI_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* The texts are trimmed, and hold until the callback returns. */
typedef struct ws_ini_entry {
    const char *section, *key, *value; /* the section is "" before the first; a value loses its quotes */
    int line;
} ws_ini_entry;

typedef ws_status ws_ini_fn(void *context, const ws_ini_entry *entry, ws_error *err);

/* Calls `take` for each KEY = VALUE, and with a NULL key for each heading. Puts "PATH: line N: " before the
 * message of its failure. Lines may be indented, and a comment starts with ; or # at the start of a line or
 * after a space. */
ws_status ws_ini_read(const char *path, ws_ini_fn *take, void *context, ws_error *err);

/* The same, but a line that does not parse is handed on without a value: as a heading if it starts as one,
 * and otherwise under the key "". */
ws_status ws_ini_read_damaged(const char *path, ws_ini_fn *take, void *context, ws_error *err);

/* Up to the line's end or its comment, without the blanks before that. */
size_t ws_ini_content_length(const char *line);

/* A finite number with a decimal point or comma, which `unit` may follow. Refuses the likes of 1,000, which
 * could be either of two numbers. */
ws_status ws_ini_number(const char *text, const char *unit, double *number, ws_error *err);

/* Whether two names are the same but for letter case, and for spaces against _ or -. */
bool ws_same_name(const char *a, const char *b);

#endif
