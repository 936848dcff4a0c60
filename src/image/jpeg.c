/* JPEG through libjpeg-turbo, whose errors arrive by longjmp. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "base/file.h"
#include "base/num.h"
#include "image/codec.h"
#include "image/formats.h"

enum { ROWS_AT_ONCE = 16 };

typedef struct error_trap {
    struct jpeg_error_mgr manager; /* first, so that libjpeg's pointer to it leads here */
    jmp_buf escape;
    char message[JMSG_LENGTH_MAX];
} error_trap;

static void escape(j_common_ptr jpeg)
{
    error_trap *trap = (error_trap *)jpeg->err;
    trap->manager.format_message(jpeg, trap->message);
    longjmp(trap->escape, 1);
}

/* Cameras leave stray bytes between headers and pad their scans. But a damaged scan also tends to end
 * early, and then what is left over is coded data, not one byte repeated. */
static bool skipped_only_padding(j_decompress_ptr jpeg)
{
    const size_t count = (size_t)jpeg->err->msg_parm.i[0];
    const uint8_t *skipped = jpeg->src->next_input_byte - count;
    return jpeg->input_scan_number == 0 || memcmp(skipped, skipped + 1, count - 1) == 0;
}

/* After most warnings libjpeg would go on with invented pixels. */
static void judge_warning(j_common_ptr jpeg, int level)
{
    const int code = jpeg->err->msg_code;
    const bool harmless = level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                          code == JWRN_NOT_SEQUENTIAL ||
                          (code == JWRN_EXTRANEOUS_DATA && skipped_only_padding((j_decompress_ptr)jpeg));
    if (!harmless)
        escape(jpeg);
}

static struct jpeg_error_mgr *set_trap(error_trap *trap)
{
    jpeg_std_error(&trap->manager);
    trap->manager.error_exit = escape;
    trap->manager.emit_message = judge_warning;
    return &trap->manager;
}

static ws_status explain(const error_trap *trap, ws_error *err)
{
    switch (trap->manager.msg_code) {
    case JERR_OUT_OF_MEMORY:
        return WS_FAIL_MEMORY(err);
    case JWRN_JPEG_EOF:
        return WS_FAIL(err, WS_ERR_FORMAT, "the JPEG is truncated; copy it again from its source");
    case JERR_IMAGE_TOO_BIG:
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "above the limit of %d megapixels and %ld pixels a side",
                       WS_MAX_PIXELS / 1000000, JPEG_MAX_DIMENSION);
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s; save it as an ordinary 8-bit JPEG", trap->message);
    default:
        return WS_FAIL(err, WS_ERR_FORMAT, "the JPEG is damaged (%s)", trap->message);
    }
}

static int find_orientation(j_decompress_ptr jpeg)
{
    static const char mark[] = "Exif\0";
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        if (marker->data_length > sizeof mark && memcmp(marker->data, mark, sizeof mark) == 0)
            return ws_exif_orientation(marker->data + sizeof mark, marker->data_length - sizeof mark);
    return 0;
}

/* Halves only: libjpeg-turbo's other scales have no SIMD, and are slower than decoding more. */
static unsigned choose_shrink(j_decompress_ptr jpeg, int short_side)
{
    const int stored = ws_min((int)jpeg->image_width, (int)jpeg->image_height);
    int shrink = 1;
    while (short_side > 0 && shrink < 8 && stored / (2 * shrink) >= short_side)
        shrink *= 2;
    return (unsigned)shrink;
}

/* Adobe's files store 255 for no ink, and others store 0. */
static void inks_to_rgbx(ws_image *image, bool adobe)
{
    const int flip = adobe ? 0 : 255;
    const uint8_t *end = ws_image_row(image, image->frame.height);
    for (uint8_t *pixel = image->pixels; pixel < end; pixel += 4)
        for (int c = 0; c < 3; c++)
            pixel[c] = (uint8_t)(((pixel[c] ^ flip) * (pixel[3] ^ flip) + 127) / 255);
}

static ws_status decompress(j_decompress_ptr jpeg, int short_side, ws_image *image, ws_error *err)
{
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(jpeg, TRUE);
    WS_TRY(ws_size_check(jpeg->image_width, jpeg->image_height, err));
    const int orientation = find_orientation(jpeg);
    const bool inks = jpeg->out_color_space == JCS_CMYK;
    if (!inks)
        jpeg->out_color_space = JCS_EXT_RGBX;
    jpeg->scale_num = 1;
    jpeg->scale_denom = choose_shrink(jpeg, short_side);

    jpeg_start_decompress(jpeg);
    const int height = (int)jpeg->output_height;
    WS_TRY(ws_image_reserve(image, WS_PIXEL_RGBX, (int)jpeg->output_width, height, err));
    image->full_width = (int)jpeg->image_width;
    image->full_height = (int)jpeg->image_height;
    for (int y = 0; y < height; y = (int)jpeg->output_scanline) {
        JSAMPROW rows[ROWS_AT_ONCE];
        const int count = ws_min(ROWS_AT_ONCE, height - y);
        for (int i = 0; i < count; i++)
            rows[i] = ws_image_row(image, y + i);
        jpeg_read_scanlines(jpeg, rows, (JDIMENSION)count);
    }
    if (inks)
        inks_to_rgbx(image, jpeg->saw_Adobe_marker);
    jpeg_finish_decompress(jpeg);
    return ws_image_make_upright(image, orientation, err);
}

typedef struct decoder {
    struct jpeg_decompress_struct jpeg;
    error_trap trap;
    const uint8_t *data;
    size_t size;
} decoder;

/* Apart from the decoder's owner, as longjmp spoils the changed locals of the function that called setjmp. */
static ws_status decode_trapped(decoder *d, int short_side, ws_image *image, ws_error *err)
{
    d->jpeg.err = set_trap(&d->trap);
    if (setjmp(d->trap.escape))
        return explain(&d->trap, err);
    jpeg_create_decompress(&d->jpeg);
    jpeg_mem_src(&d->jpeg, d->data, d->size);
    return decompress(&d->jpeg, short_side, image, err);
}

ws_status ws_jpeg_decode(const uint8_t *data, size_t size, int short_side, ws_image *image, ws_error *err)
{
    decoder d = {.data = data, .size = size};
    const ws_status status = decode_trapped(&d, short_side, image, err);
    jpeg_destroy_decompress(&d.jpeg);
    return status;
}

static bool measure_trapped(decoder *d, int *width, int *height)
{
    enum { FIRST_TURNED = 5, LAST_TURNED = 8 };
    d->jpeg.err = set_trap(&d->trap);
    if (setjmp(d->trap.escape))
        return false;
    jpeg_create_decompress(&d->jpeg);
    jpeg_mem_src(&d->jpeg, d->data, d->size);
    jpeg_save_markers(&d->jpeg, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&d->jpeg, TRUE);
    const int orientation = find_orientation(&d->jpeg);
    const bool turned = orientation >= FIRST_TURNED && orientation <= LAST_TURNED;
    *width = (int)(turned ? d->jpeg.image_height : d->jpeg.image_width);
    *height = (int)(turned ? d->jpeg.image_width : d->jpeg.image_height);
    return ws_size_check(*width, *height, NULL) == WS_OK;
}

bool ws_jpeg_measure(const uint8_t *data, size_t size, int *width, int *height)
{
    decoder d = {.data = data, .size = size};
    const bool sound = measure_trapped(&d, width, height);
    jpeg_destroy_decompress(&d.jpeg);
    return sound;
}

typedef struct encoder {
    struct jpeg_compress_struct jpeg;
    error_trap trap;
    FILE *stream;
    const char *name;
} encoder;

static void compress(j_compress_ptr jpeg, const ws_frame *rgbx, int quality)
{
    jpeg->image_width = (JDIMENSION)rgbx->width;
    jpeg->image_height = (JDIMENSION)rgbx->height;
    jpeg->input_components = 4;
    jpeg->in_color_space = JCS_EXT_RGBX;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, quality, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    for (int y = 0; y < rgbx->height; y++) {
        JSAMPROW row = (JSAMPROW)(rgbx->planes[0] + (size_t)y * rgbx->strides[0]);
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
}

static ws_status encode_trapped(encoder *e, const ws_frame *rgbx, int quality, ws_error *err)
{
    e->jpeg.err = set_trap(&e->trap);
    if (setjmp(e->trap.escape) == 0) {
        jpeg_create_compress(&e->jpeg);
        jpeg_stdio_dest(&e->jpeg, e->stream);
        compress(&e->jpeg, rgbx, quality);
    } else if (!ferror(e->stream)) { /* a failed write is for the caller to explain */
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s: cannot encode: %s", e->name, e->trap.message);
    }
    return WS_OK;
}

ws_status ws_jpeg_put(FILE *stream, const char *name, const ws_frame *frame, int quality, ws_error *err)
{
    encoder e = {.stream = stream, .name = name};
    ws_image spare = {0};
    const ws_frame *rgbx = NULL;
    ws_status status = ws_frame_as_rgbx(frame, &spare, &rgbx, err);
    if (status == WS_OK)
        status = encode_trapped(&e, rgbx, quality, err);
    jpeg_destroy_compress(&e.jpeg);
    ws_image_free(&spare);
    return status;
}

ws_status ws_jpeg_write(const char *path, const ws_frame *frame, int quality, ws_error *err)
{
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    const ws_status status = ws_jpeg_put(file.stream, path, frame, quality, err);
    if (status == WS_OK)
        return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
    ws_file_abandon(&file);
    return status;
}
