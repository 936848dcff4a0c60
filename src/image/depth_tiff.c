/* Depth from TIFF files, in strips or tiles and with any compression that libtiff knows. */
#include <stdlib.h>
#include <string.h>

#include <tiffio.h>

#include "base/num.h"
#include "image/depth_parts.h"

typedef struct tiff_reader {
    TIFF *tiff;
    uint16_t bits, format;
    uint32_t block_width, block_height; /* a strip is a tile as wide as the picture */
    char complaint[200];
} tiff_reader;

__attribute__((format(printf, 4, 0))) static int keep_error(TIFF *tiff, void *context, const char *module,
                                                            const char *format, va_list arguments)
{
    (void)tiff, (void)module;
    tiff_reader *r = context;
    if (r && !r->complaint[0])
        vsnprintf(r->complaint, sizeof r->complaint, format, arguments);
    return 1; /* handled, so libtiff prints nothing */
}

static ws_status damaged(const tiff_reader *r, ws_error *err)
{
    return WS_FAIL(err, WS_ERR_FORMAT, "a damaged TIFF (%s)",
                   r->complaint[0] ? r->complaint : "it ends early");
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

static ws_status read_layout(tiff_reader *r, uint32_t *width, uint32_t *height, ws_error *err)
{
    uint16_t channels = 1;
    TIFFGetField(r->tiff, TIFFTAG_IMAGEWIDTH, width);
    TIFFGetField(r->tiff, TIFFTAG_IMAGELENGTH, height);
    TIFFGetFieldDefaulted(r->tiff, TIFFTAG_SAMPLESPERPIXEL, &channels);
    TIFFGetFieldDefaulted(r->tiff, TIFFTAG_BITSPERSAMPLE, &r->bits);
    TIFFGetFieldDefaulted(r->tiff, TIFFTAG_SAMPLEFORMAT, &r->format);
    WS_TRY(ws_size_check(*width, *height, err));
    WS_TRY(ws_depth_check_samples(channels, r->bits, err));
    if (r->bits != (r->format == SAMPLEFORMAT_IEEEFP ? 32 : 16))
        return WS_FAIL(
            err, WS_ERR_UNSUPPORTED,
            "a TIFF with this kind of %d-bit sample is not supported; save depth as 16-bit integers",
            r->bits);
    if (TIFFIsTiled(r->tiff)) {
        TIFFGetField(r->tiff, TIFFTAG_TILEWIDTH, &r->block_width);
        TIFFGetField(r->tiff, TIFFTAG_TILELENGTH, &r->block_height);
    } else {
        r->block_width = *width;
        TIFFGetFieldDefaulted(r->tiff, TIFFTAG_ROWSPERSTRIP, &r->block_height);
    }
    r->block_height = r->block_height < *height ? r->block_height : *height;
    return ws_size_check(r->block_width, r->block_height, err);
}

static ws_status read_open(tiff_reader *r, double unit_mm, ws_depth *depth, int *orientation, ws_error *err)
{
    uint32_t width = 0, height = 0;
    WS_TRY(read_layout(r, &width, &height, err));
    WS_TRY(ws_depth_reserve(depth, (int)width, (int)height, unit_mm, err));
    uint16_t turn = 0;
    TIFFGetField(r->tiff, TIFFTAG_ORIENTATION, &turn);
    *orientation = turn;
    uint8_t *block = calloc((size_t)r->block_width * r->block_height, r->bits / 8);
    const ws_status status = block ? read_blocks(r, block, depth, err) : WS_FAIL_MEMORY(err);
    free(block);
    return status;
}

ws_status ws_depth_tiff_read(const char *path, double unit_mm, ws_depth *depth, int *orientation,
                             ws_error *err)
{
    tiff_reader r = {0};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return WS_FAIL_MEMORY(err);
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_error, &r);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_error, NULL);
    r.tiff = TIFFOpenExt(path, "rm", options); /* not mapped: a file that shrinks would be a crash */
    TIFFOpenOptionsFree(options);
    if (!r.tiff)
        return damaged(&r, err);
    const ws_status status = read_open(&r, unit_mm, depth, orientation, err);
    TIFFClose(r.tiff);
    return status;
}
