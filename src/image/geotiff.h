/* The ground scale in a GeoTIFF's tags, for commands that take it as an ordinary picture. Where it lies on
 * the earth needs GDAL, and is left to geo/. */
#ifndef WS_IMAGE_GEOTIFF_H
#define WS_IMAGE_GEOTIFF_H

#include <tiffio.h>

/* 0 unless the tags give a drone's or a camera's scale, in pixels that are about square. */
double ws_geotiff_mm_per_pixel(TIFF *tiff);

#endif
