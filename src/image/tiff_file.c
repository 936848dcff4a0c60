#include "image/tiff_file.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/memory.h"
#include "base/num.h"
#include "image/formats.h"
#include "image/samples.h"

__attribute__((format(printf, 4, 0))) static int keep_error(TIFF *tiff, void *context, const char *module,
                                                            const char *format, va_list arguments)
{
    (void)tiff, (void)module;
    ws_tiff *file = context;
    if (!file->complaint[0])
        vsnprintf(file->complaint, sizeof file->complaint, format, arguments);
    return 1; /* handled, so libtiff prints nothing */
}

/* Most warnings are of tags that libtiff does not know. Those of libjpeg mean invented pixels. */
__attribute__((format(printf, 4, 0))) static int keep_warning(TIFF *tiff, void *context, const char *module,
                                                              const char *format, va_list arguments)
{
    return module && strcmp(module, "JPEGLib") == 0 ? keep_error(tiff, context, module, format, arguments)
                                                    : 1;
}

ws_status ws_tiff_damaged(const ws_tiff *file, ws_error *err)
{
    if (errno == ENOMEM)
        return WS_FAIL_MEMORY(err);
    return WS_FAIL(err, WS_ERR_FORMAT, "a damaged TIFF (%s)",
                   file->complaint[0] ? file->complaint : "it ends early");
}

void ws_tiff_close(ws_tiff *file)
{
    if (file->tiff)
        TIFFClose(file->tiff);
}

const char *ws_tiff_text(const ws_tiff *file, uint32_t tag)
{
    const TIFFField *field = TIFFFindField(file->tiff, tag, TIFF_ASCII);
    const char *text = NULL;
    if (field && TIFFFieldPassCount(field)) /* a tag that this libtiff does not know */
        TIFFGetField(file->tiff, tag, &(uint32_t){0}, &text);
    else if (field)
        TIFFGetField(file->tiff, tag, &text);
    return text;
}

static ws_status read_layout(ws_tiff *file, ws_error *err)
{
    WS_IN_C_LOCALE;
    TIFF *tiff = file->tiff;
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &file->width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &file->height);
    TIFFGetField(tiff, TIFFTAG_ORIENTATION, &file->orientation);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &file->bands);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &file->bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &file->format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &file->planar);
    if (!TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &file->photometric))
        file->photometric = PHOTOMETRIC_MINISBLACK;
    const char *no_data = ws_tiff_text(file, TIFFTAG_GDAL_NODATA);
    file->no_data = no_data && *no_data ? strtof(no_data, NULL) : NAN;
    WS_TRY(ws_size_check(file->width, file->height, err));
    if (TIFFIsTiled(tiff)) {
        TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &file->block_width);
        TIFFGetField(tiff, TIFFTAG_TILELENGTH, &file->block_height);
        WS_TRY(ws_size_check(file->block_width, file->block_height, err));
    } else {
        file->block_width = file->width;
        TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &file->block_height);
    }
    file->block_height = file->block_height < file->height ? file->block_height : file->height;
    file->complaint[0] = 0; /* a bad tag harms no pixel */
    return ws_size_check(file->block_width, file->block_height, err);
}

ws_status ws_tiff_open(const char *path, ws_tiff *file, ws_error *err)
{
    TIFFOpenOptions *options = WS_TRY_ALLOC(TIFFOpenOptionsAlloc(), err);
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_error, file);
    TIFFOpenOptionsSetWarningHandlerExtR(options, keep_warning, file);
    errno = 0;
    file->tiff = TIFFOpenExt(path, "rm", options); /* not mapped: a file that shrinks would be a crash */
    TIFFOpenOptionsFree(options);
    return file->tiff ? read_layout(file, err) : ws_tiff_damaged(file, err);
}

ws_status ws_tiff_seek_mask(ws_tiff *file, bool *found, ws_error *err)
{
    enum { MOST_PICTURES = 64 }; /* a map's smaller copies may come first */
    const uint32_t width = file->width, height = file->height;
    uint32_t kind = 0;
    for (int i = 0; kind != FILETYPE_MASK && i < MOST_PICTURES && TIFFReadDirectory(file->tiff); i++)
        TIFFGetFieldDefaulted(file->tiff, TIFFTAG_SUBFILETYPE, &kind);
    *found = kind == FILETYPE_MASK;
    if (*found)
        WS_TRY(read_layout(file, err));
    *found &= file->width == width && file->height == height;
    return WS_OK;
}

/* Samples of other sizes than 8, 16, 32 and 64 bits are packed, with the highest bit first. */
static void unpack(const uint8_t *row, int bits, size_t first, size_t step, int count, float *samples)
{
    for (int x = 0; x < count; x++) {
        const uint64_t start = (uint64_t)(first + (size_t)x * step) * (unsigned)bits;
        unsigned value = 0;
        for (uint64_t bit = start; bit < start + (unsigned)bits; bit++)
            value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
        samples[x] = (float)value;
    }
}

static bool find_sample_type(const ws_tiff *file, ws_sample_type *type)
{
    const char *kind = file->format == SAMPLEFORMAT_IEEEFP ? "f"
                       : file->format == SAMPLEFORMAT_INT  ? "i"
                                                           : "u";
    return file->bits % 8 == 0 && ws_sample_type_of(*kind, file->bits / 8, type);
}

typedef struct band_reader {
    ws_tiff *file;
    const int *bands;
    ws_tiff_run_fn *take;
    void *context;
    size_t step, row_bytes; /* samples in a block's pixel, and bytes in its row */
    uint8_t *block;
    float *samples;
} band_reader;

static void give_run(const band_reader *r, const uint8_t *row, int place, size_t first, int count)
{
    const size_t band = r->step > 1 ? (size_t)r->bands[place] : 0;
    ws_sample_type type;
    if (find_sample_type(r->file, &type))
        ws_samples_to_floats(row + band * r->file->bits / 8, type, r->step, (size_t)count, r->samples);
    else
        unpack(row, r->file->bits, band, r->step, count, r->samples);
    const float no_data = r->file->no_data;
    for (int x = 0; !isnan(no_data) && x < count; x++)
        r->samples[x] = r->samples[x] == no_data ? NAN : r->samples[x];
    r->take(r->context, place, first, r->samples, count);
}

/* Of the listed bands from `first` to before `end`, which share their blocks. */
static ws_status read_blocks(const band_reader *r, int first, int end, ws_error *err)
{
    const ws_tiff *file = r->file;
    const uint16_t plane = r->step > 1 ? 0 : (uint16_t)r->bands[first];
    for (uint32_t top = 0; top < file->height; top += file->block_height)
        for (uint32_t left = 0; left < file->width; left += file->block_width) {
            const int rows = ws_min((int)file->block_height, (int)(file->height - top));
            const tmsize_t bytes = (tmsize_t)(r->row_bytes * (size_t)rows);
            const tmsize_t got =
                TIFFIsTiled(file->tiff)
                    ? TIFFReadEncodedTile(file->tiff, TIFFComputeTile(file->tiff, left, top, 0, plane),
                                          r->block, bytes)
                    : TIFFReadEncodedStrip(file->tiff, TIFFComputeStrip(file->tiff, top, plane), r->block,
                                           bytes);
            if (got != bytes || file->complaint[0])
                return ws_tiff_damaged(file, err);
            for (size_t y = 0; y < (size_t)rows; y++)
                for (int place = first; place < end; place++)
                    give_run(r, r->block + y * r->row_bytes, place, (top + y) * file->width + left,
                             ws_min((int)file->block_width, (int)(file->width - left)));
        }
    return WS_OK;
}

ws_status ws_tiff_read_bands(ws_tiff *file, const int *bands, int count, ws_tiff_run_fn *take, void *context,
                             ws_error *err)
{
    const bool whole = file->format == SAMPLEFORMAT_UINT || file->format == SAMPLEFORMAT_VOID;
    if (!(whole && file->bits < 16) &&
        !((whole || file->format <= SAMPLEFORMAT_IEEEFP) && find_sample_type(file, &(ws_sample_type){0})))
        return WS_FAIL(
            err, WS_ERR_UNSUPPORTED,
            "a TIFF with this kind of %d-bit sample is not supported; save it with 16-bit integers",
            file->bits);
    const size_t step = file->planar == PLANARCONFIG_CONTIG ? file->bands : 1;
    const uint64_t row_bytes = ((uint64_t)file->block_width * step * file->bits + 7) / 8;
    if (row_bytes * file->block_height > WS_MAX_IMAGE_FILE_BYTES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "one strip or tile is above the limit of %zu MB; save it in tiles",
                       WS_MAX_IMAGE_FILE_BYTES >> 20);
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    uint8_t *block = WS_TRY_ALLOC(ws_region_alloc(&memory, file->block_height, (size_t)row_bytes), err);
    float *samples = WS_TRY_ALLOC(ws_region_alloc(&memory, file->block_width, sizeof *samples), err);
    const band_reader r = {file, bands, take, context, step, (size_t)row_bytes, block, samples};
    const int together = step > 1 || file->bands == 1 ? count : 1;
    for (int first = 0; first < count; first += together)
        WS_TRY(read_blocks(&r, first, first + together, err));
    return WS_OK;
}
