/* Writing PNG. libpng is tied to zlib, which is slow, so the four chunks are put together here. ISA-L
 * compresses them: on a mask it is ten times as fast as libdeflate, which takes as long as the network. */
#include <stdlib.h>
#include <string.h>

#include <libdeflate.h>

#include "base/file.h"
#include "base/memory.h"
#include "image/codec.h"
#include "image/depth_parts.h"
#include "image/formats.h"
#include "image/mask.h"
#include "image/zlib_pack.h"

enum { COLOUR_GREY = 0, COLOUR_RGB = 2, COLOUR_PALETTE = 3, PALETTE_BYTES = 3 * 256 };
enum { FILTER_NONE = 0, FILTER_SUB = 1 };

/* Writes row `y` of `picture`. Unless it has a palette, each byte is less the same one of the pixel before.
 */
typedef void filter_fn(const void *picture, size_t y, uint8_t *restrict row);

typedef struct png_content {
    int width, height;
    int pixel_bytes;        /* 1 or 2 for grey, and 3 for RGB */
    const uint8_t *palette; /* R, G and B of 256 entries, where a pixel's one byte is an index; or NULL */
    filter_fn *filter;
    const void *picture;
} png_content;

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

static ws_status write_chunks(const char *path, const png_content *png, const uint8_t *deflated, size_t size,
                              ws_error *err)
{
    const uint8_t colour = png->palette ? COLOUR_PALETTE : png->pixel_bytes == 3 ? COLOUR_RGB : COLOUR_GREY;
    uint8_t header[13] = {[8] = png->pixel_bytes == 2 ? 16 : 8, [9] = colour};
    put_u32(header, (size_t)png->width);
    put_u32(header + 4, (size_t)png->height);
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    fputs("\x89PNG\r\n\x1A\n", file.stream);
    write_chunk(file.stream, "IHDR", header, sizeof header);
    if (png->palette)
        write_chunk(file.stream, "PLTE", png->palette, PALETTE_BYTES);
    write_chunk(file.stream, "IDAT", deflated, size);
    write_chunk(file.stream, "IEND", "", 0);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}

static ws_status write_png(const char *path, const png_content *png, ws_error *err)
{
    WS_TRY(ws_size_check(png->width, png->height, err));
    const size_t row_bytes = 1 + (size_t)png->pixel_bytes * (size_t)png->width;
    const size_t size = row_bytes * (size_t)png->height, room = ws_zlib_room(size);
    uint8_t *rows = WS_TRY_ALLOC(malloc(size + room), err);
    for (size_t y = 0; y < (size_t)png->height; y++) {
        rows[y * row_bytes] = png->palette ? FILTER_NONE : FILTER_SUB;
        png->filter(png->picture, y, rows + y * row_bytes + 1);
    }
    const ws_status status = write_chunks(path, png, rows + size, ws_zlib_pack(rows, size, rows + size), err);
    free(rows);
    return status;
}

static void copy_indices(const void *picture, size_t y, uint8_t *restrict row)
{
    const ws_frame *mask = picture;
    memcpy(row, mask->planes[0] + y * mask->strides[0], (size_t)mask->width);
}

ws_status ws_mask_write(const char *path, const uint8_t *classes, int width, int height, ws_error *err)
{
    static const uint8_t palette[256][3] = {
        [WS_MASK_CROP] = {0, 255, 0}, [WS_MASK_WEED] = {255, 0, 0}, [WS_MASK_UNLABELLED] = {255, 255, 255}};
    const ws_frame mask = ws_frame_packed(WS_PIXEL_GREY, width, height, classes);
    return write_png(path, &(png_content){width, height, 1, (const uint8_t *)palette, copy_indices, &mask},
                     err);
}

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

ws_status ws_depth_write(const char *path, const ws_depth *depth, ws_error *err)
{
    WS_TRY(ws_depth_check(depth, err));
    return write_png(path, &(png_content){depth->width, depth->height, 2, NULL, filter_depth, depth}, err);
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
    const coded_mask coded = {mask, codes, pixel_bytes};
    const png_content png = {mask->frame.width, mask->frame.height, pixel_bytes, NULL, filter_coded, &coded};
    return write_png(path, &png, err);
}

ws_status ws_png_write(const char *path, const ws_frame *frame, ws_error *err)
{
    WS_SCOPED(ws_image_free) ws_image spare = {0};
    const ws_frame *rgbx = NULL;
    WS_TRY(ws_frame_as_rgbx(frame, &spare, &rgbx, err));
    return write_png(path, &(png_content){rgbx->width, rgbx->height, 3, NULL, filter_rgbx, rgbx}, err);
}
