/* Pictures and depth from TIFF files, in strips or tiles and with any compression that libtiff knows. */
#include <stdlib.h>
#include <string.h>

#include <errno.h>
#include <tiffio.h>

#include "base/num.h"
#include "image/depth_parts.h"
#include "image/formats.h"

typedef struct tiff_reader {
    TIFF *tiff;
    uint32_t width, height;
    uint16_t orientation, bits, format;
    uint32_t block_width, block_height; /* a strip is a tile as wide as the picture */
    char complaint[200];
} tiff_reader;

__attribute__((format(printf, 4, 0))) static int keep_error(TIFF *tiff, void *context, const char *module,
                                                            const char *format, va_list arguments)
{
    (void)tiff, (void)module;
    tiff_reader *r = context;
    if (!r->complaint[0])
        vsnprintf(r->complaint, sizeof r->complaint, format, arguments);
    return 1; /* handled, so libtiff prints nothing */
}

/* Most warnings are of tags that libtiff does not know. Those of libjpeg mean invented pixels. */
__attribute__((format(printf, 4, 0))) static int keep_warning(TIFF *tiff, void *context, const char *module,
                                                              const char *format, va_list arguments)
{
    return module && strcmp(module, "JPEGLib") == 0 ? keep_error(tiff, context, module, format, arguments)
                                                    : 1;
}

static ws_status damaged(const tiff_reader *r, ws_error *err)
{
    if (errno == ENOMEM)
        return WS_FAIL_MEMORY(err);
    return WS_FAIL(err, WS_ERR_FORMAT, "a damaged TIFF (%s)",
                   r->complaint[0] ? r->complaint : "it ends early");
}

static void close_tiff(tiff_reader *r)
{
    if (r->tiff)
        TIFFClose(r->tiff);
}

static ws_status open_tiff(const char *path, tiff_reader *r, ws_error *err)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return WS_FAIL_MEMORY(err);
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_error, r);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_warning, r);
    errno = 0;
    r->tiff = TIFFOpenExt(path, "rm", options); /* not mapped: a file that shrinks would be a crash */
    TIFFOpenOptionsFree(options);
    if (!r->tiff)
        return damaged(r, err);
    TIFFGetField(r->tiff, TIFFTAG_IMAGEWIDTH, &r->width);
    TIFFGetField(r->tiff, TIFFTAG_IMAGELENGTH, &r->height);
    TIFFGetField(r->tiff, TIFFTAG_ORIENTATION, &r->orientation);
    WS_TRY(ws_size_check(r->width, r->height, err));
    if (TIFFIsTiled(r->tiff)) {
        TIFFGetField(r->tiff, TIFFTAG_TILEWIDTH, &r->block_width);
        TIFFGetField(r->tiff, TIFFTAG_TILELENGTH, &r->block_height);
        WS_TRY(ws_size_check(r->block_width, r->block_height, err));
    } else {
        r->block_width = r->width;
        TIFFGetFieldDefaulted(r->tiff, TIFFTAG_ROWSPERSTRIP, &r->block_height);
    }
    r->block_height = r->block_height < r->height ? r->block_height : r->height;
    return ws_size_check(r->block_width, r->block_height, err);
}

ws_status ws_tiff_read(const char *path, ws_image *image, ws_error *err)
{
    WS_SCOPED(close_tiff) tiff_reader r = {0};
    WS_TRY(open_tiff(path, &r, err));
    char reason[1024];
    if (!TIFFRGBAImageOK(r.tiff, reason))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "this kind of TIFF is not supported (%s); save it as JPEG or PNG", reason);
    r.complaint[0] = 0; /* a bad tag harms no pixel */
    /* Transparency is ignored, as in a PNG. libtiff would darken the colours by it. */
    uint16_t extra_count = 0, *extras = NULL;
    if (TIFFGetField(r.tiff, TIFFTAG_EXTRASAMPLES, &extra_count, &extras) && extra_count > 0)
        extras[0] = EXTRASAMPLE_ASSOCALPHA;
    WS_TRY(ws_image_reserve(image, WS_PIXEL_RGBX, (int)r.width, (int)r.height, err));
    /* libtiff can mirror but not turn, so it is asked for the pixels as they are stored. */
    if (!TIFFReadRGBAImageOriented(r.tiff, r.width, r.height, (uint32_t *)image->pixels,
                                   ws_max(r.orientation, ORIENTATION_TOPLEFT), 1) ||
        r.complaint[0])
        return damaged(&r, err);
    return ws_image_make_upright(image, r.orientation, err);
}

static void convert_row(const tiff_reader *r, const void *samples, int count, uint16_t *values)
{
    if (r->format == SAMPLEFORMAT_IEEEFP)
        for (int x = 0; x < count; x++)
            values[x] = ws_depth_from_float(((const float *)samples)[x]);
    else if (r->format == SAMPLEFORMAT_INT)
        for (int x = 0; x < count; x++)
            values[x] = (uint16_t)ws_max(((const int16_t *)samples)[x], 0);
    else
        memcpy(values, samples, (size_t)count * sizeof *values);
}

static ws_status read_blocks(const tiff_reader *r, uint8_t *block, ws_depth *depth, ws_error *err)
{
    const size_t row_bytes = (size_t)r->block_width * r->bits / 8;
    uint32_t index = 0;
    for (int top = 0; top < depth->height; top += (int)r->block_height)
        for (int left = 0; left < depth->width; left += (int)r->block_width, index++) {
            const int rows = ws_min((int)r->block_height, depth->height - top);
            const tmsize_t bytes = (tmsize_t)(row_bytes * (size_t)rows);
            if ((TIFFIsTiled(r->tiff) ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(r->tiff, index, block,
                                                                                    bytes) != bytes)
                return damaged(r, err);
            for (int y = 0; y < rows; y++)
                convert_row(r, block + (size_t)y * row_bytes,
                            ws_min((int)r->block_width, depth->width - left),
                            depth->values + (size_t)(top + y) * (size_t)depth->width + (size_t)left);
        }
    return WS_OK;
}

ws_status ws_depth_tiff_read(const char *path, double unit_mm, ws_depth *depth, int *orientation,
                             ws_error *err)
{
    WS_SCOPED(close_tiff) tiff_reader r = {0};
    WS_TRY(open_tiff(path, &r, err));
    *orientation = r.orientation;
    uint16_t channels = 1;
    TIFFGetFieldDefaulted(r.tiff, TIFFTAG_SAMPLESPERPIXEL, &channels);
    TIFFGetFieldDefaulted(r.tiff, TIFFTAG_BITSPERSAMPLE, &r.bits);
    TIFFGetFieldDefaulted(r.tiff, TIFFTAG_SAMPLEFORMAT, &r.format);
    WS_TRY(ws_depth_check_samples(channels, r.bits, err));
    if (r.bits != (r.format == SAMPLEFORMAT_IEEEFP ? 32 : 16))
        return WS_FAIL(
            err, WS_ERR_UNSUPPORTED,
            "a TIFF with this kind of %d-bit sample is not supported; save depth as 16-bit integers", r.bits);
    WS_TRY(ws_depth_reserve(depth, (int)r.width, (int)r.height, unit_mm, err));
    uint8_t *block = calloc((size_t)r.block_width * r.block_height, r.bits / 8);
    const ws_status status = block ? read_blocks(&r, block, depth, err) : WS_FAIL_MEMORY(err);
    free(block);
    return status;
}
