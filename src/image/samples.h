/* Numbers as files store them, in the processor's byte order. */
#ifndef WS_IMAGE_SAMPLES_H
#define WS_IMAGE_SAMPLES_H

#include "image/image.h"

typedef enum ws_sample_type {
    WS_SAMPLE_U8,
    WS_SAMPLE_U16,
    WS_SAMPLE_I16,
    WS_SAMPLE_U32,
    WS_SAMPLE_I32,
    WS_SAMPLE_I64,
    WS_SAMPLE_F16,
    WS_SAMPLE_F32,
    WS_SAMPLE_F64
} ws_sample_type;

/* `kind` is 'u', 'i' or 'f'. False if there is no such type. */
bool ws_sample_type_of(char kind, int bytes, ws_sample_type *type);
/* Takes every `step`th sample. They need no alignment. */
void ws_samples_to_floats(const void *samples, ws_sample_type type, size_t step, size_t count, float *floats);

/* One number for each pixel, in rows without gaps. Start with {0}. */
typedef struct ws_float_picture {
    float *values;
    int width, height;
    bool fractions; /* the file's numbers were not integers */
} ws_float_picture;

ws_status ws_float_picture_reserve(ws_float_picture *picture, int64_t width, int64_t height, ws_error *err);
void ws_float_picture_free(ws_float_picture *picture);

/* A NumPy file of rows and columns. The caller frees `picture`, on failure too. */
ws_status ws_npy_decode(const uint8_t *data, size_t size, ws_float_picture *picture, ws_error *err);

#endif
