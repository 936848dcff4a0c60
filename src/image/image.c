#include "image/image.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/num.h"

ws_status ws_size_check(int64_t width, int64_t height, ws_error *err)
{
    if (width < 1 || height < 1)
        return WS_FAIL(err, WS_ERR_FORMAT, "a picture of %" PRId64 "x%" PRId64 " pixels is empty", width,
                       height);
    if (width > WS_MAX_SIDE || height > WS_MAX_SIDE || width * height > WS_MAX_PIXELS)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "%" PRId64 "x%" PRId64 " pixels is above the limit of %d megapixels and %d pixels a "
                       "side; shrink the picture or cut it into tiles",
                       width, height, WS_MAX_PIXELS / 1000000, WS_MAX_SIDE);
    return WS_OK;
}

int ws_frame_planes(ws_pixel_format format, int width, int height, ws_plane_shape shapes[3])
{
    const int half_width = ws_div_up(width, 2), half_height = ws_div_up(height, 2);
    shapes[0] = (ws_plane_shape){width, height, 1};
    switch (format) {
    case WS_PIXEL_RGB:
    case WS_PIXEL_BGR:
        shapes[0].channels = 3;
        return 1;
    case WS_PIXEL_RGBX:
        shapes[0].channels = 4;
        return 1;
    case WS_PIXEL_GREY:
        return 1;
    case WS_PIXEL_YUV420:
        shapes[1] = shapes[2] = (ws_plane_shape){half_width, half_height, 1};
        return 3;
    case WS_PIXEL_NV12:
        shapes[1] = (ws_plane_shape){half_width, half_height, 2};
        return 2;
    case WS_PIXEL_YUYV:
        shapes[0] = (ws_plane_shape){half_width, height, 4};
        return 1;
    }
    return 0;
}

static size_t row_bytes(ws_plane_shape shape)
{
    return (size_t)shape.width * (size_t)shape.channels;
}

ws_status ws_frame_check(const ws_frame *frame, ws_error *err)
{
    WS_TRY(ws_size_check(frame->width, frame->height, err));
    ws_plane_shape shapes[3];
    const int planes = ws_frame_planes(frame->format, frame->width, frame->height, shapes);
    if (planes == 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "unknown pixel format %d", (int)frame->format);
    for (int p = 0; p < planes; p++) {
        if (!frame->planes[p])
            return WS_FAIL(err, WS_ERR_ARGUMENT, "plane %d of the frame is missing", p);
        if (frame->strides[p] < row_bytes(shapes[p]))
            return WS_FAIL(err, WS_ERR_ARGUMENT, "plane %d has a stride of %zu bytes, but a row takes %zu", p,
                           frame->strides[p], row_bytes(shapes[p]));
    }
    return WS_OK;
}

ws_frame ws_frame_packed(ws_pixel_format format, int width, int height, const uint8_t *pixels)
{
    ws_frame frame = {.format = format, .width = width, .height = height};
    ws_plane_shape shapes[3];
    const int planes = ws_frame_planes(format, width, height, shapes);
    for (int p = 0; p < planes && pixels; p++) {
        frame.planes[p] = pixels;
        frame.strides[p] = row_bytes(shapes[p]);
        pixels += frame.strides[p] * (size_t)shapes[p].height;
    }
    return frame;
}

size_t ws_frame_packed_bytes(ws_pixel_format format, int width, int height)
{
    ws_plane_shape shapes[3];
    const int planes = ws_frame_planes(format, width, height, shapes);
    size_t bytes = 0;
    for (int p = 0; p < planes; p++)
        bytes += row_bytes(shapes[p]) * (size_t)shapes[p].height;
    return bytes;
}

/* Faulting in a large photo's pages 4 kB at a time takes as long as decoding it. */
static void ask_for_huge_pages(uint8_t *pixels, size_t bytes)
{
    const size_t huge = 2 << 20, before = -(uintptr_t)pixels % huge;
    if (bytes >= 4 * huge)
        madvise(pixels + before, (bytes - before) / huge * huge, MADV_HUGEPAGE);
}

ws_status ws_image_reserve(ws_image *image, ws_pixel_format format, int width, int height, ws_error *err)
{
    WS_TRY(ws_size_check(width, height, err));
    const size_t bytes = ws_frame_packed_bytes(format, width, height) + WS_IMAGE_SPARE_BYTES;
    if (!image->pixels || bytes > image->capacity) {
        ws_image_free(image);
        image->pixels = WS_TRY_ALLOC(malloc(bytes), err);
        image->capacity = bytes;
        ask_for_huge_pages(image->pixels, bytes);
    }
    image->frame = ws_frame_packed(format, width, height, image->pixels);
    image->turned = 0;
    image->one_band = image->has_alpha = false;
    image->gap_share = 0;
    image->mm_per_pixel = 0;
    image->full_width = width;
    image->full_height = height;
    return WS_OK;
}

void ws_image_free(ws_image *image)
{
    free(image->pixels);
    *image = (ws_image){0};
}

/* Where an upright plane's first cell is in the stored one, and the bytes to the next column and row. */
typedef struct turn_walk {
    const uint8_t *start;
    ptrdiff_t across, down;
} turn_walk;

static turn_walk walk_plane(const uint8_t *pixels, size_t stride, ws_plane_shape stored, int orientation)
{
    ptrdiff_t column = stored.channels, row = (ptrdiff_t)stride;
    if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) {
        pixels += column * (stored.width - 1);
        column = -column;
    }
    if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) {
        pixels += row * (stored.height - 1);
        row = -row;
    }
    return ws_orientation_swaps(orientation) ? (turn_walk){pixels, row, column}
                                             : (turn_walk){pixels, column, row};
}

/* Goes in narrow strips, so that a turned picture's source rows stay in the cache. */
static inline void copy_cells(turn_walk from, ws_plane_shape shape, size_t channels, uint8_t *to)
{
    enum { STRIP = 64 };
    for (int left = 0; left < shape.width; left += STRIP)
        for (int y = 0; y < shape.height; y++)
            for (int x = left; x < ws_min(left + STRIP, shape.width); x++)
                memcpy(to + ((size_t)y * (size_t)shape.width + (size_t)x) * channels,
                       from.start + y * from.down + x * from.across, channels);
}

ws_status ws_image_orient(const ws_frame *from, int orientation, ws_image *to, ws_error *err)
{
    const int width = ws_orientation_swaps(orientation) ? from->height : from->width;
    const int height = ws_orientation_swaps(orientation) ? from->width : from->height;
    WS_TRY(ws_image_reserve(to, from->format, width, height, err));
    to->frame.full_range = from->full_range;
    to->frame.bt709 = from->bt709;
    ws_plane_shape stored[3], upright[3];
    const int planes = ws_frame_planes(from->format, from->width, from->height, stored);
    ws_frame_planes(from->format, width, height, upright);
    for (int p = 0; p < planes; p++) {
        const turn_walk source = walk_plane(from->planes[p], from->strides[p], stored[p], orientation);
        uint8_t *target = to->pixels + (to->frame.planes[p] - to->pixels);
        /* A constant size turns the copy of a cell into one move. */
        if (stored[p].channels == 4)
            copy_cells(source, upright[p], 4, target);
        else if (stored[p].channels == 1)
            copy_cells(source, upright[p], 1, target);
        else
            copy_cells(source, upright[p], (size_t)stored[p].channels, target);
    }
    return WS_OK;
}

void ws_image_place_rows(ws_image *upright, int orientation, uint8_t *const *rows, int first, int count)
{
    const int inverse = orientation == 6 ? 8 : orientation == 8 ? 6 : orientation;
    const ws_plane_shape shape = {upright->frame.width, upright->frame.height, 4};
    const turn_walk to = walk_plane(upright->pixels, upright->frame.strides[0], shape, inverse);
    const ptrdiff_t width = ws_orientation_swaps(orientation) ? shape.height : shape.width;
    uint8_t *start = upright->pixels + (to.start - upright->pixels) + first * to.down;
    for (ptrdiff_t x = 0; x < width; x++)
        for (int y = 0; y < count; y++)
            memcpy(start + x * to.across + y * to.down, rows[y] + 4 * x, 4);
}

ws_status ws_image_make_upright(ws_image *image, int orientation, ws_error *err)
{
    if (!ws_orientation_moves(orientation))
        return WS_OK;
    ws_image upright = {0};
    WS_TRY(ws_image_orient(&image->frame, orientation, &upright, err));
    upright.full_width = ws_orientation_swaps(orientation) ? image->full_height : image->full_width;
    upright.full_height = ws_orientation_swaps(orientation) ? image->full_width : image->full_height;
    upright.turned = orientation;
    ws_image_free(image);
    *image = upright;
    return WS_OK;
}

ws_frame ws_frame_pack(const ws_frame *frame, uint8_t *pixels)
{
    ws_frame packed = ws_frame_packed(frame->format, frame->width, frame->height, pixels);
    packed.full_range = frame->full_range;
    packed.bt709 = frame->bt709;
    ws_plane_shape shapes[3];
    const int planes = ws_frame_planes(frame->format, frame->width, frame->height, shapes);
    for (int plane = 0; plane < planes; plane++)
        for (int y = 0; y < shapes[plane].height; y++)
            pixels = mempcpy(pixels, frame->planes[plane] + (size_t)y * frame->strides[plane],
                             packed.strides[plane]);
    return packed;
}

ws_status ws_image_copy(const ws_frame *frame, ws_image *image, ws_error *err)
{
    WS_TRY(ws_image_reserve(image, frame->format, frame->width, frame->height, err));
    image->frame = ws_frame_pack(frame, image->pixels);
    return WS_OK;
}

ws_frame ws_frame_part(const ws_frame *frame, ws_pixel_box box)
{
    ws_frame part = *frame;
    ws_plane_shape skipped[3];
    const int planes = ws_frame_planes(frame->format, box.left, box.top, skipped);
    for (int i = 0; i < planes; i++)
        part.planes[i] +=
            (size_t)skipped[i].height * frame->strides[i] + (size_t)(skipped[i].width * skipped[i].channels);
    part.width = box.width;
    part.height = box.height;
    return part;
}
