#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* The bytes of the printable character at `text`, or 0. The C library's decoder would depend on the locale.
 */
static size_t printable_length(const uint8_t *text)
{
    static const uint32_t smallest[] = {[2] = 0xA0, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0x80)
        return text[0] >= ' ' && text[0] != 0x7F;
    if (text[0] < 0xC0 || text[0] >= 0xF8)
        return 0;
    const size_t length = 2 + (size_t)(text[0] >= 0xE0) + (size_t)(text[0] >= 0xF0);
    uint32_t code = text[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    const bool surrogate = code >= 0xD800 && code < 0xE000;
    return code >= smallest[length] && code <= 0x10FFFF && !surrogate ? length : 0;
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
