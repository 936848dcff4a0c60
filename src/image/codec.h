/* Reading and writing image files. All of these are safe to call from several threads. */
#ifndef WS_IMAGE_CODEC_H
#define WS_IMAGE_CODEC_H

#include <stdio.h>

#include "image/image.h"

/* Gives the upright picture as WS_PIXEL_RGBX in sRGB, whatever the file's name says about its type. With
 * `short_side` above 0, a JPEG may be decoded smaller, though never with a shorter side below that.
 * Pixels that are clear or have no data become black. The caller frees `image`, on failure too. */
ws_status ws_image_read(const char *path, int short_side, ws_image *image, ws_error *err);
/* The same, but those pixels keep their stored colour. */
ws_status ws_image_read_opaque(const char *path, int short_side, ws_image *image, ws_error *err);

/* The upright size. Of a JPEG it reads only the header. */
ws_status ws_image_measure(const char *path, int *width, int *height, ws_error *err);

/* From this quality on, colour is kept at full resolution. */
enum { WS_JPEG_FULL_COLOUR = 97 };

/* Both take any frame, and leave a complete file or none. `quality` is 1 to 100. */
ws_status ws_jpeg_write(const char *path, const ws_frame *frame, int quality, ws_error *err);
ws_status ws_png_write(const char *path, const ws_frame *frame, ws_error *err);
/* To a stream, whose write errors are the caller's to check. `name` is for messages. */
ws_status ws_jpeg_put(FILE *stream, const char *name, const ws_frame *frame, int quality, ws_error *err);

#endif
