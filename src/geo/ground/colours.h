/* From a mosaic's bands to the colours that a network takes. */
#ifndef WS_GEO_GROUND_COLOURS_H
#define WS_GEO_GROUND_COLOURS_H

#include <stdbool.h>

#include <weedsight/frame.h>

#include "base/buffer.h"

enum { WS_MAX_MOSAIC_BANDS = 64, WS_COLOUR_STEPS = 4096 };

typedef struct ws_mosaic_colours {
    int numbers[4]; /* of red, green, blue and alpha, from 1; alpha may be 0 */
    bool masked;    /* the file has a mask */
    bool has_missing_value;
    float missing_value;
    bool deep;          /* it has more than 8 bits, and so needs the rest */
    bool multispectral; /* it has other bands than these */
    float steps_a_unit;
    uint8_t curve[WS_COLOUR_STEPS];
} ws_mosaic_colours;

/* Finds the colours in GDAL's `dataset`. `chosen` has the numbers of red, green and blue, or zeros. */
ws_status ws_mosaic_colours_choose(void *dataset, const int chosen[3], ws_mosaic_colours *bands,
                                   ws_error *err);

/* A pixel's fourth byte is 0 where there is no data. The others are then the colour of soil, since a network
 * sees plants in a hard black edge. */
void ws_fill_without_data(uint8_t *rgbx, int pixels);

/* Reads `box`, which lies within the raster, as such RGBX pixels. `scratch` is reused between calls. */
ws_status ws_mosaic_colours_read(const ws_mosaic_colours *bands, void *dataset, ws_pixel_box box,
                                 ws_buffer *scratch, uint8_t *rgbx, size_t stride, ws_error *err);

#endif
