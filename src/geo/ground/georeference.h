/* Where a mosaic lies on the earth. A place is in one of three frames: the mosaic's pixels, from its top left
 * corner; its own coordinate system; or degrees of WGS 84, with longitude as x. */
#ifndef WS_GEO_GROUND_GEOREFERENCE_H
#define WS_GEO_GROUND_GEOREFERENCE_H

#include <pthread.h>
#include <stdbool.h>

#include <weedsight/frame.h>

#include "base/error.h"

typedef struct ws_geo_point {
    double x, y;
} ws_geo_point;

/* Takes (x, y) to origin + x * across + y * down. */
typedef struct ws_geo_affine {
    ws_geo_point origin, across, down;
} ws_geo_affine;

static inline ws_geo_point ws_geo_apply(const ws_geo_affine *map, double x, double y)
{
    return (ws_geo_point){map->origin.x + x * map->across.x + y * map->down.x,
                          map->origin.y + x * map->across.y + y * map->down.y};
}

/* Start with {0}. It must not move once it is read. */
typedef struct ws_georeference {
    void *system, *wgs84; /* GDAL's handles; the first belongs to the data set */
    ws_geo_affine pixels_to_system, system_to_pixels;
    ws_geo_point middle;          /* in degrees */
    ws_geo_point metres_a_degree; /* there */
    double mm_across, mm_down;    /* a pixel's sides on the ground */
    void *to_degrees, *from_degrees;
    pthread_mutex_t lock; /* over those two */
} ws_georeference;

/* Of GDAL's `dataset`, which must outlive it. The caller frees `where`, on failure too. */
ws_status ws_georeference_read(void *dataset, int width, int height, ws_georeference *where, ws_error *err);
void ws_georeference_free(ws_georeference *where);

/* These convert in place, from any thread. A longitude stays within 180 degrees of the mosaic's middle. */
ws_status ws_pixels_to_degrees(ws_georeference *where, ws_geo_point *points, int count, ws_error *err);
ws_status ws_degrees_to_system(ws_georeference *where, ws_geo_point *points, int count, ws_error *err);
/* The same with one of GDAL's transformations. */
ws_status ws_geo_transform(void *transformation, ws_geo_point *points, int count, ws_error *err);

/* From pixels to degrees within `box`. The earth's curve moves a place by under a millimetre in 100 m. */
ws_status ws_degrees_within(ws_georeference *where, ws_pixel_box box, ws_geo_affine *map, ws_error *err);

#endif
