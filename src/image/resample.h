/* Any frame to RGBX rows of another size. Shrinking averages over each pixel's area and enlarging is
 * bilinear, in integers, so every instruction set gives the same bytes. */
#ifndef WS_IMAGE_RESAMPLE_H
#define WS_IMAGE_RESAMPLE_H

#include "base/cpu.h"
#include "image/image.h"

typedef struct ws_resampler ws_resampler;

typedef struct ws_resample_options {
    int width, height;               /* what the whole frame is resized to */
    int padded_width, padded_height; /* the last column and row repeat up to here; 0 for no padding */
    int workers;                     /* threads that ask for rows at once; 0 counts as 1 */
    ws_isa isa;                      /* from ws_isa_choose */
} ws_resample_options;

/* Plans for frames with the format and size of `like`, whose pixels are not read. */
ws_status ws_resampler_create(const ws_frame *like, const ws_resample_options *options,
                              ws_resampler **resampler, ws_error *err);
void ws_resampler_free(ws_resampler *resampler);

/* Whether `frame` has the format and size that were planned for. */
bool ws_resampler_fits(const ws_resampler *resampler, const ws_frame *frame);
/* Borrows the pixels of a frame that fits, for the rows that follow. Allocates nothing. */
void ws_resampler_bind(ws_resampler *resampler, const ws_frame *frame);

/* A ws_pixel_row_fn whose context is the resampler. Writes row `y` of the padded picture and may spoil the
 * 64 bytes after it. The fourth byte of a pixel is unspecified. Allocates nothing. */
void ws_resampler_row(void *resampler, int y, uint8_t *rgbx, int worker);

/* All of that in one call, into an RGBX image that `frame` does not lie in. */
ws_status ws_image_resize(const ws_frame *frame, int width, int height, ws_image *image, ws_error *err);
/* The same into a WS_PIXEL_GREY image. */
ws_status ws_image_grey(const ws_frame *frame, int width, int height, ws_image *image, ws_error *err);

#endif
