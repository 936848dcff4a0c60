/* JPEG through libjpeg-turbo, whose errors arrive by longjmp. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "base/file.h"
#include "base/num.h"
#include "image/codec.h"
#include "image/colour.h"
#include "image/formats.h"

/* Encoders write about ten scans. Each is a pass over the whole picture, and may take only a few bytes. */
enum { ROWS_AT_ONCE = 16, MOST_SCANS = 100 };
enum { MOST_STRAY_BYTES = 64 };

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

/* Cameras leave stray bytes between headers, and end their scans with padding or with what their buffer held
 * before. But a damaged scan also tends to end early, and then much is left over that is not one byte
 * repeated. */
static bool skipped_only_padding(j_decompress_ptr jpeg)
{
    const size_t count = (size_t)jpeg->err->msg_parm.i[0];
    const uint8_t *skipped = jpeg->src->next_input_byte - count;
    return jpeg->input_scan_number == 0 || count <= MOST_STRAY_BYTES ||
           memcmp(skipped, skipped + 1, count - 1) == 0;
}

/* After most warnings libjpeg would go on with invented pixels. */
static void check_warning(j_common_ptr jpeg, int level)
{
    const int code = jpeg->err->msg_code;
    const bool harmless = level >= 0 || code == JWRN_BOGUS_ICC || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL ||
                          (code == JWRN_EXTRANEOUS_DATA && skipped_only_padding((j_decompress_ptr)jpeg));
    if (!harmless)
        escape(jpeg);
}

static void count_scans(j_common_ptr jpeg)
{
    if (((j_decompress_ptr)jpeg)->input_scan_number > MOST_SCANS)
        ERREXIT1(jpeg, JERR_BAD_SCAN_SCRIPT, MOST_SCANS + 1);
}

static struct jpeg_error_mgr *set_trap(error_trap *trap)
{
    jpeg_std_error(&trap->manager);
    trap->manager.error_exit = escape;
    trap->manager.emit_message = check_warning;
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
    case JERR_BAD_SCAN_SCRIPT:
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "above the limit of %d scans; save it as an ordinary JPEG",
                       MOST_SCANS);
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
        if (marker->marker == JPEG_APP0 + 1 && marker->data_length > sizeof mark &&
            memcmp(marker->data, mark, sizeof mark) == 0)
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

typedef struct jpeg_decoder {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_progress_mgr progress;
    error_trap trap;
    const uint8_t *data;
    size_t size;
    JOCTET *profile; /* from malloc */
    int orientation;
    int width, height; /* upright, and in full */
} jpeg_decoder;

static ws_status read_header(jpeg_decoder *d, ws_error *err)
{
    j_decompress_ptr jpeg = &d->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, d->data, d->size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xFFFF);
    jpeg_save_markers(jpeg, JPEG_APP0 + 2, 0xFFFF);
    jpeg_read_header(jpeg, TRUE);
    d->orientation = find_orientation(jpeg);
    const bool swaps = ws_orientation_swaps(d->orientation);
    d->width = (int)(swaps ? jpeg->image_height : jpeg->image_width);
    d->height = (int)(swaps ? jpeg->image_width : jpeg->image_height);
    return ws_size_check(jpeg->image_width, jpeg->image_height, err);
}

/* A turned picture goes through a strip, so that it is never in memory twice. */
static void read_rows(j_decompress_ptr jpeg, ws_image *image)
{
    JSAMPROW direct[ROWS_AT_ONCE];
    JSAMPARRAY rows = image->turned ? jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE,
                                                              4 * jpeg->output_width, ROWS_AT_ONCE)
                                    : direct;
    for (int first = 0; first < (int)jpeg->output_height; first += ROWS_AT_ONCE) {
        const int count = ws_min(ROWS_AT_ONCE, (int)jpeg->output_height - first);
        for (int i = 0; !image->turned && i < count; i++)
            rows[i] = ws_image_row(image, first + i);
        for (int done = 0; done < count;)
            done += (int)jpeg_read_scanlines(jpeg, rows + done, (JDIMENSION)(count - done));
        if (image->turned)
            ws_image_place_rows(image, image->turned, rows, first, count);
    }
}

static ws_status decompress(jpeg_decoder *d, int short_side, ws_image *image, ws_error *err)
{
    j_decompress_ptr jpeg = &d->jpeg;
    const bool inks = jpeg->out_color_space == JCS_CMYK, swaps = ws_orientation_swaps(d->orientation);
    if (!inks)
        jpeg->out_color_space = JCS_EXT_RGBX;
    jpeg->scale_num = 1;
    jpeg->scale_denom = choose_shrink(jpeg, short_side);
    d->progress.progress_monitor = count_scans;
    jpeg->progress = &d->progress;

    jpeg_start_decompress(jpeg);
    WS_TRY(ws_image_reserve(image, WS_PIXEL_RGBX, (int)(swaps ? jpeg->output_height : jpeg->output_width),
                            (int)(swaps ? jpeg->output_width : jpeg->output_height), err));
    image->full_width = d->width;
    image->full_height = d->height;
    image->turned = ws_orientation_moves(d->orientation) ? d->orientation : 0;
    read_rows(jpeg, image);
    image->one_band = jpeg->num_components == 1;
    unsigned profile_bytes = 0;
    jpeg_read_icc_profile(jpeg, &d->profile, &profile_bytes);
    jpeg_finish_decompress(jpeg);
    return inks ? ws_image_apply_inks(image, jpeg->saw_Adobe_marker, d->profile, profile_bytes, err)
                : ws_image_apply_profile(image, d->profile, profile_bytes, err);
}

/* Apart from the decoder's owner, as longjmp spoils the changed locals of the function that called setjmp.
 * Without an `image` it reads only the header. */
static ws_status decode_trapped(jpeg_decoder *d, int short_side, ws_image *image, ws_error *err)
{
    d->jpeg.err = set_trap(&d->trap);
    if (setjmp(d->trap.escape))
        return explain(&d->trap, err);
    WS_TRY(read_header(d, err));
    return image ? decompress(d, short_side, image, err) : WS_OK;
}

ws_status ws_jpeg_decode(const uint8_t *data, size_t size, int short_side, ws_image *image, ws_error *err)
{
    jpeg_decoder d = {.data = data, .size = size};
    const ws_status status = decode_trapped(&d, short_side, image, err);
    jpeg_destroy_decompress(&d.jpeg);
    free(d.profile);
    return status;
}

bool ws_jpeg_measure(const uint8_t *data, size_t size, int *width, int *height)
{
    jpeg_decoder d = {.data = data, .size = size};
    const ws_status status = decode_trapped(&d, 0, NULL, NULL);
    jpeg_destroy_decompress(&d.jpeg);
    *width = d.width;
    *height = d.height;
    return status == WS_OK;
}

typedef struct jpeg_encoder {
    struct jpeg_compress_struct jpeg;
    error_trap trap;
    FILE *stream;
    const char *name;
} jpeg_encoder;

static void compress(j_compress_ptr jpeg, const ws_frame *rgbx, int quality)
{
    jpeg->image_width = (JDIMENSION)rgbx->width;
    jpeg->image_height = (JDIMENSION)rgbx->height;
    jpeg->input_components = 4;
    jpeg->in_color_space = JCS_EXT_RGBX;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, quality, TRUE);
    if (quality >= WS_JPEG_FULL_COLOUR)
        jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(jpeg, TRUE);
    for (int y = 0; y < rgbx->height; y++) {
        JSAMPROW row = (JSAMPROW)(rgbx->planes[0] + (size_t)y * rgbx->strides[0]);
        jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
}

static ws_status encode_trapped(jpeg_encoder *e, const ws_frame *rgbx, int quality, ws_error *err)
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
    WS_SCOPED(ws_image_free) ws_image spare = {0};
    const ws_frame *rgbx = NULL;
    WS_TRY(ws_frame_as_rgbx(frame, &spare, &rgbx, err));
    jpeg_encoder e = {.stream = stream, .name = name};
    const ws_status status = encode_trapped(&e, rgbx, quality, err);
    jpeg_destroy_compress(&e.jpeg);
    return status;
}

ws_status ws_jpeg_write(const char *path, const ws_frame *frame, int quality, ws_error *err)
{
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    const ws_status status = ws_jpeg_put(file.stream, path, frame, quality, err);
    return ws_file_finish(&file, status, WS_FILE_REMAKEABLE, err);
}
