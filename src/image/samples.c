#include "image/samples.h"

#include <stdlib.h>
#include <string.h>

#include "base/half.h"
#include "base/memory.h"
#include "base/num.h"

bool ws_sample_type_of(char kind, int bytes, ws_sample_type *type)
{
    static const char *const codes[] = {"u1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"};
    for (int i = 0; i < WS_COUNT(codes); i++) {
        *type = (ws_sample_type)i;
        if (codes[i][0] == kind && codes[i][1] - '0' == bytes)
            return true;
    }
    return false;
}

#define CONVERT(type, convert)                                                                               \
    for (size_t i = 0; i < count; i++) {                                                                     \
        type value;                                                                                          \
        memcpy(&value, (const char *)samples + i * step * sizeof value, sizeof value);                       \
        floats[i] = convert(value);                                                                          \
    }                                                                                                        \
    break

void ws_samples_to_floats(const void *samples, ws_sample_type type, size_t step, size_t count, float *floats)
{
    switch (type) {
    case WS_SAMPLE_U8:
        CONVERT(uint8_t, (float));
    case WS_SAMPLE_U16:
        CONVERT(uint16_t, (float));
    case WS_SAMPLE_I16:
        CONVERT(int16_t, (float));
    case WS_SAMPLE_U32:
        CONVERT(uint32_t, (float));
    case WS_SAMPLE_I32:
        CONVERT(int32_t, (float));
    case WS_SAMPLE_I64:
        CONVERT(int64_t, (float));
    case WS_SAMPLE_F16:
        CONVERT(uint16_t, ws_float_of_half);
    case WS_SAMPLE_F32:
        CONVERT(float, (float));
    case WS_SAMPLE_F64:
        CONVERT(double, (float));
    }
}

ws_status ws_float_picture_reserve(ws_float_picture *picture, int64_t width, int64_t height, ws_error *err)
{
    WS_TRY(ws_size_check(width, height, err));
    picture->width = (int)width;
    picture->height = (int)height;
    picture->values = WS_TRY_ALLOC(calloc((size_t)(width * height), sizeof *picture->values), err);
    return WS_OK;
}

void ws_float_picture_free(ws_float_picture *picture)
{
    free(picture->values);
    *picture = (ws_float_picture){0};
}
