#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <unistr.h>

/* The bytes of the printable character at `text`, or 0. The C library's decoder would depend on the locale.
 */
static size_t printable_length(const uint8_t *text)
{
    ucs4_t code = 0;
    const int length = u8_strmbtouc(&code, text);
    return length > 0 && code >= ' ' && (code < 0x7F || code >= 0xA0) ? (size_t)length : 0;
}

char *ws_text_printable(const char *text, char *out, size_t size)
{
    enum { ESCAPE_LENGTH = 4 };
    size_t used = 0;
    while (*text) {
        const size_t length = printable_length((const uint8_t *)text);
        if (used + (length ? length : ESCAPE_LENGTH) >= size)
            break;
        if (length)
            memcpy(out + used, text, length);
        else
            snprintf(out + used, size - used, "\\x%02X", (uint8_t)*text);
        used += length ? length : ESCAPE_LENGTH;
        text += length ? length : 1;
    }
    out[used] = 0;
    return out;
}

void ws_text_plain_spaces(char *text)
{
    char *out = text;
    while (*text) {
        const size_t length = strncmp(text, "\xC2\xA0", 2) == 0       ? 2
                              : strncmp(text, "\xE2\x80\xAF", 3) == 0 ? 3
                                                                      : 1;
        *out++ = length > 1 ? ' ' : *text;
        text += length;
    }
    *out = 0;
}

char *ws_next_line(char **text, int *line)
{
    while (**text) {
        char *start = *text, *end = start + strcspn(start, "\r\n");
        *text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != 0);
        ++*line;
        while (start < end && isspace((unsigned char)*start))
            start++;
        while (end > start && isspace((unsigned char)end[-1]))
            end--;
        *end = 0;
        if (*start)
            return start;
    }
    return NULL;
}

void ws_put_decimal(FILE *stream, int64_t units, int decimals)
{
    uint64_t rest = units < 0 ? -(uint64_t)units : (uint64_t)units;
    for (; decimals > 1 && rest % 10 == 0; decimals--)
        rest /= 10;
    char digits[24], *first = digits + sizeof digits;
    for (; rest > 0 || decimals >= 0; rest /= 10) {
        *--first = (char)('0' + rest % 10);
        if (--decimals == 0)
            *--first = '.';
    }
    if (units < 0)
        *--first = '-';
    for (; first < digits + sizeof digits; first++)
        putc_unlocked(*first, stream);
}
