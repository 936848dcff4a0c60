/* The decoders and encoders behind codec.h and mask.h. The decoders' messages leave out the file's name. */
#ifndef WS_IMAGE_FORMATS_H
#define WS_IMAGE_FORMATS_H

#include "image/image.h"

/* Room for 200 megapixels of uncompressed 16-bit RGBA. */
#define WS_MAX_IMAGE_FILE_BYTES ((size_t)2000 << 20)

typedef enum ws_file_type {
    WS_TYPE_UNKNOWN,
    WS_TYPE_JPEG,
    WS_TYPE_PNG,
    WS_TYPE_TIFF,
    WS_TYPE_GIF,
    WS_TYPE_HEIF,
    WS_TYPE_OTHER_IMAGE,
    WS_TYPE_NPY,
    WS_TYPE_Y4M,
    WS_TYPE_OTHER_VIDEO
} ws_file_type;

/* Both go by the first bytes. A file that cannot be read is unknown. */
ws_file_type ws_type_of_bytes(const uint8_t *data, size_t size);
ws_file_type ws_type_of_file(const char *path);
/* "-", or something other than a file or folder, whose bytes can be read only once. */
bool ws_is_stream(const char *path);

/* The orientation in an EXIF block, from its byte order mark on; 0 if it has none. */
int ws_exif_orientation(const uint8_t *block, size_t size);

ws_status ws_jpeg_decode(const uint8_t *data, size_t size, int short_side, ws_image *image, ws_error *err);
/* False unless `data`, which may be the start of a file, holds a sound header. */
bool ws_jpeg_measure(const uint8_t *data, size_t size, int *width, int *height);
ws_status ws_png_decode(const uint8_t *data, size_t size, ws_image *image, ws_error *err);
ws_status ws_tiff_read(const char *path, ws_image *image, ws_error *err);

/* A PNG's samples as they are stored, except that those under 8 bits take a byte each. */
typedef struct ws_png {
    uint8_t *samples;
    int width, height, channels;
    int sample_bytes; /* 1, or 2 with the high byte first */
    int orientation;
    int palette_size; /* 0 unless the samples are indices */
    uint8_t palette[256][3];
} ws_png;

/* The caller frees `png`, on failure too. */
ws_status ws_png_decode_samples(const uint8_t *data, size_t size, ws_png *png, ws_error *err);

static inline void ws_png_free(ws_png *png)
{
    free(png->samples);
}

/* Sets *rgbx to `frame` if that is RGBX, and else to a copy in `spare`, which the caller frees. */
ws_status ws_frame_as_rgbx(const ws_frame *frame, ws_image *spare, const ws_frame **rgbx, ws_error *err);

#endif
