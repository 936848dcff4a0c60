/* NumPy's files, whose header is like {'descr': '<u2', 'fortran_order': False, 'shape': (480, 640), }. */
#include <stdlib.h>
#include <string.h>

#include "image/samples.h"

enum { MOST_HEADER_BYTES = 1024 };

/* What follows `key`, or "". */
static const char *after(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) : "";
}

/* Axes of size 1 are left out, if there are more than two. */
static bool read_shape(const char *text, int64_t sides[2])
{
    int64_t sizes[4];
    int count = 0, kept = 0;
    for (char *end = NULL; count < 4 && *text >= '0' && *text <= '9'; text = end + strspn(end, ", "))
        sizes[count++] = strtoll(text, &end, 10);
    for (int i = 0; i < count; i++)
        if ((count == 2 || sizes[i] != 1) && kept++ < 2)
            sides[kept - 1] = sizes[i];
    return kept == 2 && *text == ')';
}

ws_status ws_npy_decode(const uint8_t *data, size_t size, ws_float_picture *picture, ws_error *err)
{
    const size_t start = size > 6 && data[6] > 1 ? 12 : 10;
    const size_t length = size >= start ? (size_t)(data[8] | data[9] << 8) : 0;
    if (length == 0 || length >= MOST_HEADER_BYTES || length > size - start)
        return WS_FAIL(err, WS_ERR_FORMAT, "the NumPy file is truncated or damaged");
    char header[MOST_HEADER_BYTES] = "";
    memcpy(header, data + start, length);
    const char *code = after(header, "'descr': '");
    ws_sample_type type;
    int64_t sides[2] = {0};
    if (strlen(code) < 4 || code[0] != '<' || code[3] != '\'' ||
        !ws_sample_type_of(code[1], code[2] - '0', &type) || !read_shape(after(header, "'shape': ("), sides))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "the array is not rows and columns of 16 bits or more; save it as uint16 or float32");
    WS_TRY(ws_size_check(sides[1], sides[0], err));
    const size_t bytes = (size_t)(code[2] - '0'), rows = (size_t)sides[0], columns = (size_t)sides[1];
    if ((size - start - length) / bytes < rows * columns)
        return WS_FAIL(err, WS_ERR_FORMAT, "the NumPy file is truncated; copy it again from its source");
    WS_TRY(ws_float_picture_reserve(picture, sides[1], sides[0], err));
    picture->fractions = code[1] == 'f';
    const bool by_column = *after(header, "'fortran_order': ") == 'T';
    for (size_t y = 0; y < rows; y++)
        ws_samples_to_floats(data + start + length + y * (by_column ? 1 : columns) * bytes, type,
                             by_column ? rows : 1, columns, picture->values + y * columns);
    return WS_OK;
}
