/* Class masks: one byte per pixel, in rows without gaps. */
#ifndef WS_IMAGE_MASK_H
#define WS_IMAGE_MASK_H

#include "image/image.h"

enum { WS_MASK_SOIL, WS_MASK_CROP, WS_MASK_WEED, WS_MASK_CLASSES, WS_MASK_UNLABELLED = 255 };

/* Gives a WS_PIXEL_GREY image that holds only the values above, or names the first other value and where it
 * is. The caller frees `mask`, on failure too. */
ws_status ws_mask_read(const char *path, ws_image *mask, ws_error *err);

/* What a pixel of somebody else's mask holds: a value up to 65535, or a colour 0xRRGGBB made into a code.
 * Grey counts as a value. */
static inline int32_t ws_mask_colour_code(int32_t rgb)
{
    return rgb == (rgb & 0xFF) * 0x010101 ? rgb & 0xFF : rgb | 1 << 24;
}

typedef struct ws_mask_code {
    int32_t code;
    uint8_t meaning; /* soil, crop, weed or unlabelled */
} ws_mask_code;

typedef struct ws_mask_coding {
    ws_mask_code *codes;
    int count; /* 0 for our own coding */
} ws_mask_coding;

/* As ws_mask_read, by `coding`. A mask that we wrote is still read as ours. */
ws_status ws_mask_read_coded(const char *path, const ws_mask_coding *coding, ws_image *mask, ws_error *err);

/* A palette PNG: black, green, red, and white for unlabelled. Leaves a complete file or none. */
ws_status ws_mask_write(const char *path, const uint8_t *classes, int width, int height, ws_error *err);

/* The same with a code for each value of `mask`, as 8- or 16-bit grey or as RGB: 1, 2 or 3 bytes a pixel. */
ws_status ws_mask_write_coded(const char *path, const ws_image *mask, const int32_t codes[256],
                              int pixel_bytes, ws_error *err);

/* Sets `pixels` to how many of `count` values are soil, crop and weed. */
void ws_mask_count(const uint8_t *classes, size_t count, uint64_t pixels[WS_MASK_CLASSES]);

/* Lists the pixels of the plant that has one at `start`, corners joining, and makes them unlabelled. Returns
 * their number. `pixels` has room for all of that class. */
size_t ws_mask_take_plant(uint8_t *labels, int width, int height, int start, int *pixels);

/* Tints crop green, weeds red and what is unsure or unlabelled blue, in an RGBX picture of the mask's size.
 */
void ws_mask_tint(const uint8_t *restrict classes, ws_image *picture);
/* The same in `overlay`, which becomes a copy of `frame` at that size. */
ws_status ws_mask_overlay(const ws_frame *frame, const uint8_t *classes, int width, int height,
                          ws_image *overlay, ws_error *err);

#endif
