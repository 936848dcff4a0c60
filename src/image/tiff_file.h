/* The samples of a TIFF file, in strips or tiles and with any compression that libtiff knows. Messages leave
 * out the file's name. */
#ifndef WS_IMAGE_TIFF_FILE_H
#define WS_IMAGE_TIFF_FILE_H

#include <tiffio.h>

#include "image/image.h"

/* Start with {0}. It must not move while it is open. */
typedef struct ws_tiff {
    TIFF *tiff;
    uint32_t width, height;
    uint16_t orientation, photometric, bands, bits, format, planar;
    uint32_t block_width, block_height; /* a strip is a tile as wide as the picture */
    float no_data;                      /* GDAL's value for that, or NaN */
    char complaint[200];
} ws_tiff;

/* The caller closes `file`, on failure too. */
ws_status ws_tiff_open(const char *path, ws_tiff *file, ws_error *err);
void ws_tiff_close(ws_tiff *file);
/* Moves on to the one-band picture that says which pixels hold data, if the file has one. */
ws_status ws_tiff_seek_mask(ws_tiff *file, bool *found, ws_error *err);

/* One of GDAL's tags, or NULL. */
const char *ws_tiff_text(const ws_tiff *file, uint32_t tag);
ws_status ws_tiff_damaged(const ws_tiff *file, ws_error *err);

/* A run of samples in one row, from pixel `first` of the picture on, of the band at `place` in the list.
 * Those without data are NaN. */
typedef void ws_tiff_run_fn(void *context, int place, size_t first, const float *samples, int count);
/* Gives all samples of the listed bands. Those of one pixel come in the list's order. */
ws_status ws_tiff_read_bands(ws_tiff *file, const int *bands, int count, ws_tiff_run_fn *take, void *context,
                             ws_error *err);

#endif
