/* Other colour spaces as sRGB, in which the models were trained. */
#ifndef WS_IMAGE_COLOUR_H
#define WS_IMAGE_COLOUR_H

#include "image/image.h"

/* Converts an RGBX image from an ICC profile, and keeps its fourth bytes. As in a viewer, a profile that is
 * damaged or not for RGB counts as sRGB, and so does one of no bytes. */
ws_status ws_image_apply_profile(ws_image *image, const void *profile, size_t size, ws_error *err);

/* Makes RGBX of an image whose four bytes are CMYK, by its profile if it has one. With `inverted`, 255 is no
 * ink. */
ws_status ws_image_apply_inks(ws_image *image, bool inverted, const void *profile, size_t size,
                              ws_error *err);

/* Video and HEIF name their colours by the numbers of ITU-T H.273. */
typedef struct ws_colour_code {
    int primaries, transfer;
} ws_colour_code;

/* Whether it is wide or HDR. All others are near enough to sRGB. */
bool ws_colour_code_needs_mapping(ws_colour_code code);

/* Start with {0}. */
typedef struct ws_colour_map {
    ws_colour_code code;
    void *transform;
} ws_colour_map;

/* Converts rows of RGBX in place. `map` keeps what it has worked out for the next picture. */
ws_status ws_colour_map_run(ws_colour_map *map, ws_colour_code code, uint8_t *pixels, int width, int height,
                            size_t stride, ws_error *err);
void ws_colour_map_free(ws_colour_map *map);

/* The sRGB value, from 0 to 1, of an amount of light. */
float ws_srgb_of_light(float light);

#endif
