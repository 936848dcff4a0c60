/* A georeferenced picture of any size, which is read in parts. */
#ifndef WS_GEO_GROUND_MOSAIC_H
#define WS_GEO_GROUND_MOSAIC_H

#include <math.h>

#include "base/pool.h"
#include "geo/ground/colours.h"
#include "geo/ground/georeference.h"

enum { WS_MAX_MOSAIC_SIDE = 2000000, WS_COARSEST_MOSAIC_MM = 100 };

/* Start with {0}. It must not move once it is open. */
typedef struct ws_mosaic {
    const char *path; /* borrowed */
    int width, height;
    int block_width, block_height; /* what the file's compression lets us read at once */
    char date[11];                 /* as the file says, YYYY-MM-DD, or empty */
    ws_georeference where;
    ws_mosaic_colours bands;
    /* GDAL needs a handle for each thread. */
    struct ws_mosaic_reader {
        void *dataset;
        ws_buffer scratch;
    } readers[WS_MAX_THREADS];
} ws_mosaic;

/* `bands` is as for ws_mosaic_colours_choose. The caller closes `mosaic`, on failure too. */
ws_status ws_mosaic_open(const char *path, const int bands[3], ws_mosaic *mosaic, ws_error *err);
void ws_mosaic_close(ws_mosaic *mosaic);

static inline double ws_mosaic_mm_per_pixel(const ws_mosaic *mosaic)
{
    return sqrt(mosaic->where.mm_across * mosaic->where.mm_down);
}

/* Reads `box` as ws_mosaic_colours_read does, on the pool's threads. What lies outside the mosaic has no
 * data. */
ws_status ws_mosaic_read(ws_mosaic *mosaic, ws_pixel_box box, ws_pool *pool, uint8_t *rgbx, size_t stride,
                         ws_error *err);

/* The pixels that both have, which may be none. */
ws_pixel_box ws_box_overlap(ws_pixel_box a, ws_pixel_box b);

#endif
