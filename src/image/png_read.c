/* Reading PNG through libpng, whose errors arrive by longjmp. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <png.h>

#include "base/num.h"
#include "image/bands.h"
#include "image/colour.h"
#include "image/formats.h"

typedef struct png_decoder {
    png_structp png;
    png_infop info;
    const uint8_t *data;
    size_t size;
    ws_image *image; /* takes the picture as RGBX; NULL for its samples */
    ws_error *err;
} png_decoder;

static void escape(png_structp png, const char *message)
{
    const png_decoder *d = png_get_error_ptr(png);
    if (errno == ENOMEM)
        ws_error_set(d->err, WS_ERR_MEMORY, "out of memory");
    else
        ws_error_set(d->err, WS_ERR_FORMAT, "the PNG is damaged (%s)", message);
    png_longjmp(png, 1);
}

/* libpng warns about colour profiles and text. Whatever harms the pixels is an error. */
static void ignore_warning(png_structp png, const char *message)
{
    (void)png;
    (void)message;
}

static void read_bytes(png_structp png, uint8_t *bytes, size_t count)
{
    png_decoder *d = png_get_io_ptr(png);
    if (count > d->size) {
        ws_error_set(d->err, WS_ERR_FORMAT, "the PNG is truncated; copy it again from its source");
        png_longjmp(png, 1);
    }
    memcpy(bytes, d->data, count);
    d->data += count;
    d->size -= count;
}

static void ask_for_rgbx(const png_decoder *d)
{
    png_set_expand(d->png);
    png_set_gray_to_rgb(d->png);
    png_set_filler(d->png, 0xFFFF, PNG_FILLER_AFTER);
}

static void ask_for_samples(const png_decoder *d, ws_png *out)
{
    png_colorp palette = NULL;
    if (png_get_color_type(d->png, d->info) == PNG_COLOR_TYPE_PALETTE) {
        png_get_PLTE(d->png, d->info, &palette, &out->palette_size);
        memcpy(out->palette, palette, (size_t)out->palette_size * sizeof *palette);
        png_set_packing(d->png);
    } else if (png_get_bit_depth(d->png, d->info) < 8) {
        png_set_expand_gray_1_2_4_to_8(d->png);
    }
}

/* libpng would unpack and keep a thousand texts, of up to 8 MB each. Of profiles it takes one. */
static void skip_other_chunks(const png_decoder *d)
{
    png_set_keep_unknown_chunks(d->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(d->png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf\0iCCP", 2);
}

static void narrow_samples(const uint8_t *samples, ws_image *image)
{
    const size_t count = 4 * (size_t)image->frame.width * (size_t)image->frame.height;
    int highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = i % 4 == 3 ? highest : ws_max(highest, samples[2 * i] << 8 | samples[2 * i + 1]);
    const float scale = 255 / ws_white_level((float)highest, false);
    for (size_t i = 0; i < count; i++) {
        const int value = samples[2 * i] << 8 | samples[2 * i + 1];
        image->pixels[i] = (uint8_t)(i % 4 == 3 ? 255 * (value > 0) : (int)((float)value * scale + 0.5F));
    }
}

static ws_status finish_image(const png_decoder *d, const ws_png *out, int stored_type)
{
    if (out->samples)
        narrow_samples(out->samples, d->image);
    uint8_t *profile = NULL;
    png_uint_32 profile_bytes = 0;
    png_get_iCCP(d->png, d->info, &(char *){NULL}, &(int){0}, &profile, &profile_bytes);
    WS_TRY(ws_image_apply_profile(d->image, profile, profile_bytes, d->err));
    WS_TRY(ws_image_make_upright(d->image, out->orientation, d->err));
    d->image->one_band = !(stored_type & PNG_COLOR_MASK_COLOR);
    d->image->has_alpha = stored_type & PNG_COLOR_MASK_ALPHA;
    return WS_OK;
}

static ws_status read_picture(const png_decoder *d, ws_png *out)
{
    skip_other_chunks(d);
    png_set_user_limits(d->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* ours have the clearer message */
    png_read_info(d->png, d->info);
    out->width = (int)png_get_image_width(d->png, d->info);
    out->height = (int)png_get_image_height(d->png, d->info);
    WS_TRY(ws_size_check(out->width, out->height, d->err));
    const int stored_type = png_get_color_type(d->png, d->info) |
                            (png_get_valid(d->png, d->info, PNG_INFO_tRNS) ? PNG_COLOR_MASK_ALPHA : 0);
    if (d->image)
        ask_for_rgbx(d);
    else
        ask_for_samples(d, out);
    const int passes = png_set_interlace_handling(d->png);
    png_read_update_info(d->png, d->info);
    out->channels = png_get_channels(d->png, d->info);
    out->sample_bytes = png_get_bit_depth(d->png, d->info) / 8;

    const size_t row_bytes = png_get_rowbytes(d->png, d->info);
    if (d->image)
        WS_TRY(ws_image_reserve(d->image, WS_PIXEL_RGBX, out->width, out->height, d->err));
    if ((!d->image || out->sample_bytes == 2) && !(out->samples = calloc((size_t)out->height, row_bytes)))
        return WS_FAIL_MEMORY(d->err);
    uint8_t *rows = out->samples ? out->samples : d->image->pixels;
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < out->height; y++)
            png_read_row(d->png, rows + (size_t)y * row_bytes, NULL);
    png_read_end(d->png, d->info);

    uint8_t *exif = NULL;
    png_uint_32 exif_size = 0;
    if (png_get_eXIf_1(d->png, d->info, &exif_size, &exif))
        out->orientation = ws_exif_orientation(exif, exif_size);
    return d->image ? finish_image(d, out, stored_type) : WS_OK;
}

static ws_status read_trapped(png_decoder *d, ws_png *out)
{
    if (setjmp(png_jmpbuf(d->png)))
        return errno == ENOMEM ? WS_ERR_MEMORY : WS_ERR_FORMAT;
    png_set_read_fn(d->png, d, read_bytes);
    return read_picture(d, out);
}

static ws_status decode(const uint8_t *data, size_t size, ws_image *image, ws_png *out, ws_error *err)
{
    *out = (ws_png){0};
    png_decoder d = {.data = data, .size = size, .image = image, .err = err};
    errno = 0;
    d.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &d, escape, ignore_warning);
    d.info = png_create_info_struct(d.png);
    const ws_status status = d.info ? read_trapped(&d, out) : WS_FAIL_MEMORY(err);
    png_destroy_read_struct(&d.png, &d.info, NULL);
    return status;
}

ws_status ws_png_decode_samples(const uint8_t *data, size_t size, ws_png *png, ws_error *err)
{
    return decode(data, size, NULL, png, err);
}

ws_status ws_png_decode(const uint8_t *data, size_t size, ws_image *image, ws_error *err)
{
    ws_png png;
    const ws_status status = decode(data, size, image, &png, err);
    ws_png_free(&png);
    return status;
}
