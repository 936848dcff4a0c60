#include "image/codec.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "image/ffmpeg.h"
#include "image/formats.h"
#include "image/heif.h"
#include "image/resample.h"

/* FFmpeg 7 gives what there is of a cut one, without a word. */
static bool has_gif_trailer(const uint8_t *data, size_t size)
{
    while (size > 2 && data[size - 1] == 0)
        size--;
    return memcmp(data + size - 2, "\0;", 2) == 0;
}

static ws_status decode(const char *path, const uint8_t *data, size_t size, int short_side, ws_image *image,
                        ws_error *err)
{
    if (size == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "the file is empty");
    switch (ws_type_of_bytes(data, size)) {
    case WS_TYPE_JPEG:
        return ws_jpeg_decode(data, size, short_side, image, err);
    case WS_TYPE_PNG:
        return ws_png_decode(data, size, image, err);
    case WS_TYPE_TIFF:
        return ws_tiff_read(path, image, err);
    case WS_TYPE_GIF:
        if (!has_gif_trailer(data, size))
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "the GIF is truncated, or has more after its end; save it again");
        return ws_ffmpeg_read_image(path, image, err);
    case WS_TYPE_HEIF:
        return ws_heif_decode(data, size, image, err);
    case WS_TYPE_Y4M:
    case WS_TYPE_OTHER_VIDEO:
        return WS_FAIL(err, WS_ERR_FORMAT, "a video, not an image");
    default:
        return ws_ffmpeg_read_image(path, image, err);
    }
}

ws_status ws_image_read_opaque(const char *path, int short_side, ws_image *image, ws_error *err)
{
    WS_SCOPED_MEMORY uint8_t *data = NULL;
    size_t size = 0;
    WS_TRY(ws_file_read(path, WS_MAX_IMAGE_FILE_BYTES, &data, &size, err));
    return WS_WITHIN(decode(path, data, size, short_side, image, err), err, "%s", path);
}

/* What lies under them may be left over from an edit, with plants and all. A picture that is clear all over
 * only misuses its fourth channel. */
static void blacken_gaps(ws_image *image)
{
    const size_t count = (size_t)image->frame.width * (size_t)image->frame.height;
    size_t gaps = 0;
    for (size_t i = 0; i < count; i++)
        gaps += image->pixels[4 * i + 3] == 0;
    image->has_alpha = gaps > 0 && gaps < count;
    if (!image->has_alpha)
        return;
    image->gap_share = (double)gaps / (double)count;
    for (uint8_t *pixel = image->pixels; pixel < image->pixels + 4 * count; pixel += 4)
        if (pixel[3] == 0)
            memset(pixel, 0, 3);
}

ws_status ws_image_read(const char *path, int short_side, ws_image *image, ws_error *err)
{
    WS_TRY(ws_image_read_opaque(path, short_side, image, err));
    if (image->has_alpha)
        blacken_gaps(image);
    return WS_OK;
}

static bool measure_header(const char *path, int *width, int *height)
{
    enum { HEADER_BYTES = 128 << 10 };
    uint8_t *start = malloc(HEADER_BYTES);
    FILE *stream = start ? fopen(path, "rbe") : NULL;
    const bool sound = stream && ws_jpeg_measure(start, fread(start, 1, HEADER_BYTES, stream), width, height);
    if (stream)
        fclose(stream);
    free(start);
    return sound;
}

ws_status ws_image_measure(const char *path, int *width, int *height, ws_error *err)
{
    if (measure_header(path, width, height))
        return WS_OK;
    WS_SCOPED(ws_image_free) ws_image image = {0};
    const ws_status status = ws_image_read_opaque(path, 1, &image, err);
    *width = image.full_width;
    *height = image.full_height;
    return status;
}

ws_status ws_frame_as_rgbx(const ws_frame *frame, ws_image *spare, const ws_frame **rgbx, ws_error *err)
{
    if (frame->format == WS_PIXEL_RGBX) {
        *rgbx = frame;
        return ws_frame_check(frame, err);
    }
    *rgbx = &spare->frame;
    return ws_image_resize(frame, frame->width, frame->height, spare, err);
}
