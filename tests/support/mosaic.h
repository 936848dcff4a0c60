/* GeoTIFFs for the colour model, made from rectangles of crop and weed on grey soil. */
#ifndef WS_TESTS_MOSAIC_H
#define WS_TESTS_MOSAIC_H

#include "image/image.h"

/* Where a mosaic's top left corner lies, in UTM zone 31 north. */
enum { MOSAIC_EAST_M = 500000, MOSAIC_NORTH_M = 5000000 };

typedef enum mosaic_paint { PAINT_SOIL, PAINT_CROP, PAINT_WEED, PAINT_DOUBTFUL, PAINT_NO_DATA } mosaic_paint;

/* The caller frees `picture`. */
void mosaic_begin(int width, int height, ws_image *picture);
void mosaic_paint_box(ws_image *picture, ws_pixel_box box, mosaic_paint paint);
/* From RGBX, whose fourth byte becomes an alpha band. Without georeference if `mm_per_pixel` is 0. */
void mosaic_write(const char *path, const ws_image *picture, double mm_per_pixel);
/* A raster of one byte a pixel, in tiles. The caller frees `classes`. */
void mosaic_read_classes(const char *path, ws_image *classes);

#endif
