/* Lines of text out of bytes that arrive in any pieces. */
#ifndef WS_DEVICE_LINES_H
#define WS_DEVICE_LINES_H

#include <stdbool.h>
#include <stddef.h>

/* Start with {0}. */
typedef struct ws_line {
    char text[256];
    size_t length; /* beyond the text's size in a line that is too long */
} ws_line;

/* True when `byte` ends a line, which `text` then holds. Empty and overlong lines are dropped. */
static inline bool ws_line_add(ws_line *line, char byte)
{
    if (byte != '\r' && byte != '\n') {
        if (line->length < sizeof line->text)
            line->text[line->length++] = byte;
        return false;
    }
    const bool whole = line->length > 0 && line->length < sizeof line->text;
    line->text[whole ? line->length : 0] = 0;
    line->length = 0;
    return whole;
}

#endif
