/* Writing PNG. libpng is tied to zlib, which is slow, so the four chunks are put together here. */
#include <stdlib.h>
#include <string.h>

#include <libdeflate.h>

#include "base/file.h"
#include "image/codec.h"
#include "image/depth_parts.h"
#include "image/formats.h"
#include "image/mask.h"

enum { COLOUR_GREY = 0, COLOUR_RGB = 2, COLOUR_PALETTE = 3, PALETTE_BYTES = 3 * 256, FASTEST_LEVEL = 1 };

static void put_u32(uint8_t *bytes, size_t value)
{
    for (int i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(value >> (24 - 8 * i));
}

/* The commit finds write errors. */
static void write_chunk(FILE *stream, const char *name, const void *data, size_t size)
{
    uint8_t length[4], checksum[4];
    put_u32(length, size);
    put_u32(checksum, libdeflate_crc32(libdeflate_crc32(0, name, 4), data, size));
    fwrite(length, 1, 4, stream);
    fwrite(name, 1, 4, stream);
    fwrite(data, 1, size, stream);
    fwrite(checksum, 1, 4, stream);
}

ws_status ws_png_write_content(const char *path, const ws_png_content *png, ws_error *err)
{
    uint8_t header[13] = {[8] = 8, [9] = png->palette ? COLOUR_PALETTE : COLOUR_RGB};
    if (png->grey_bytes) {
        header[8] = (uint8_t)(8 * png->grey_bytes);
        header[9] = COLOUR_GREY;
    }
    put_u32(header, (size_t)png->width);
    put_u32(header + 4, (size_t)png->height);
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    fputs("\x89PNG\r\n\x1A\n", file.stream);
    write_chunk(file.stream, "IHDR", header, sizeof header);
    if (png->palette)
        write_chunk(file.stream, "PLTE", png->palette, PALETTE_BYTES);
    write_chunk(file.stream, "IDAT", png->deflated, png->size);
    write_chunk(file.stream, "IEND", "", 0);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}

/* Writes row `y` of `picture`, each byte less the same one of the pixel before it. */
typedef void filter_fn(const void *picture, size_t y, uint8_t *restrict row);

static void filter_rgbx(const void *picture, size_t y, uint8_t *restrict row)
{
    const ws_frame *frame = picture;
    const uint8_t *restrict rgbx = frame->planes[0] + y * frame->strides[0];
    memcpy(row, rgbx, 3);
    for (size_t x = 1, width = (size_t)frame->width; x < width; x++)
        for (size_t c = 0; c < 3; c++)
            row[3 * x + c] = (uint8_t)(rgbx[4 * x + c] - rgbx[4 * (x - 1) + c]);
}

static void filter_depth(const void *picture, size_t y, uint8_t *restrict row)
{
    const ws_depth *depth = picture;
    const uint16_t *values = depth->values + y * (size_t)depth->width;
    for (size_t x = 0; x < (size_t)depth->width; x++) {
        const uint16_t before = x > 0 ? values[x - 1] : 0;
        row[2 * x] = (uint8_t)((values[x] >> 8) - (before >> 8));
        row[2 * x + 1] = (uint8_t)(values[x] - before);
    }
}

static ws_status write_filtered(const char *path, ws_png_content png, filter_fn *filter, const void *picture,
                                ws_error *err)
{
    const size_t row_bytes = 1 + (size_t)(png.grey_bytes ? png.grey_bytes : 3) * (size_t)png.width,
                 size = row_bytes * (size_t)png.height;
    const size_t room = libdeflate_zlib_compress_bound(NULL, size);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
    uint8_t *rows = malloc(size + room);
    ws_status status = compressor && rows ? WS_OK : WS_FAIL_MEMORY(err);
    if (status == WS_OK) {
        for (size_t y = 0; y < (size_t)png.height; y++) {
            rows[y * row_bytes] = WS_PNG_FILTER_SUB;
            filter(picture, y, rows + y * row_bytes + 1);
        }
        png.deflated = rows + size;
        png.size = libdeflate_zlib_compress(compressor, rows, size, rows + size, room);
        status = ws_png_write_content(path, &png, err);
    }
    free(rows);
    libdeflate_free_compressor(compressor);
    return status;
}

ws_status ws_depth_write(const char *path, const ws_depth *depth, ws_error *err)
{
    WS_TRY(ws_depth_check(depth, err));
    const ws_png_content png = {.width = depth->width, .height = depth->height, .grey_bytes = 2};
    return write_filtered(path, png, filter_depth, depth, err);
}

typedef struct coded_mask {
    const ws_image *mask;
    const int32_t *codes;
    int bytes; /* of a pixel */
} coded_mask;

static void filter_coded(const void *picture, size_t y, uint8_t *restrict row)
{
    const coded_mask *coded = picture;
    const uint8_t *values = ws_image_row(coded->mask, (int)y);
    int32_t before = 0;
    for (int x = 0; x < coded->mask->frame.width; x++) {
        int32_t code = coded->codes[values[x]];
        code *= coded->bytes == 3 && code <= UINT8_MAX ? 0x010101 : 1;
        for (int shift = 8 * (coded->bytes - 1); shift >= 0; shift -= 8)
            *row++ = (uint8_t)((code >> shift) - (before >> shift));
        before = code;
    }
}

ws_status ws_mask_write_coded(const char *path, const ws_image *mask, const int32_t codes[256],
                              int pixel_bytes, ws_error *err)
{
    const ws_png_content png = {.width = mask->frame.width,
                                .height = mask->frame.height,
                                .grey_bytes = pixel_bytes < 3 ? pixel_bytes : 0};
    return write_filtered(path, png, filter_coded, &(coded_mask){mask, codes, pixel_bytes}, err);
}

ws_status ws_png_write(const char *path, const ws_frame *frame, ws_error *err)
{
    ws_image spare = {0};
    const ws_frame *rgbx = NULL;
    ws_status status = ws_frame_as_rgbx(frame, &spare, &rgbx, err);
    if (status == WS_OK)
        status = write_filtered(path, (ws_png_content){.width = rgbx->width, .height = rgbx->height},
                                filter_rgbx, rgbx, err);
    ws_image_free(&spare);
    return status;
}
