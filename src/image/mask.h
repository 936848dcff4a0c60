/* Class masks: one byte per pixel, in rows without gaps. */
#ifndef WS_IMAGE_MASK_H
#define WS_IMAGE_MASK_H

#include "image/image.h"

enum { WS_MASK_SOIL, WS_MASK_CROP, WS_MASK_WEED, WS_MASK_CLASSES, WS_MASK_UNLABELLED = 255 };

/* Gives a WS_PIXEL_GREY image that holds only the values above, or names the first other value and where it
 * is. The caller frees `mask`, on failure too. */
ws_status ws_mask_read(const char *path, ws_image *mask, ws_error *err);

/* A palette PNG: black, green, red, and white for unlabelled. Leaves a complete file or none. */
ws_status ws_mask_write(const char *path, const uint8_t *classes, int width, int height, ws_error *err);

/* Sets `pixels` to how many of `count` values are soil, crop and weed. */
void ws_mask_count(const uint8_t *classes, size_t count, uint64_t pixels[WS_MASK_CLASSES]);

/* Lists the pixels of the plant that has one at `start`, corners joining, and makes them unlabelled. Returns
 * their number. `pixels` has room for all of that class. */
size_t ws_mask_take_plant(uint8_t *labels, int width, int height, int start, int *pixels);

/* Makes `overlay` an RGBX copy of `frame` at the mask's size, with crop tinted green and weeds red. */
ws_status ws_mask_overlay(const ws_frame *frame, const uint8_t *classes, int width, int height,
                          ws_image *overlay, ws_error *err);

#endif
