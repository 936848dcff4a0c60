/* Text from outside (file names, metadata), made safe to show. */
#ifndef WS_BASE_TEXT_H
#define WS_BASE_TEXT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Enough for any path or message, even if every byte is escaped. */
enum { WS_TEXT_BYTES = 4 * 4096 };

/* Copies `text` as valid UTF-8 on one line: control characters and stray bytes become \xNN. What does not fit
 * in `size` bytes (at least 1) is left off. Returns `out`. */
char *ws_text_printable(const char *text, char *out, size_t size);

/* Turns no-break spaces, which come with text pasted from a page or a PDF, into plain ones, in place. */
void ws_text_plain_spaces(char *text);

/* Cuts the next line that is not blank out of *text, without the spaces around it. NULL at the end. Adds
 * the lines that it passes to *line. */
char *ws_next_line(char **text, int *line);

/* Writes units / 10^decimals without the zeros at its end, but for one after the point, and many times faster
 * than printf would. `decimals` is 1 to 18. */
void ws_put_decimal(FILE *stream, int64_t units, int decimals);

#endif
