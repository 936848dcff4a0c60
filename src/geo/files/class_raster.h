/* classes.tif. GDAL lays the file out with the mosaic's georeference, and libtiff then fills in tiles that
 * the threads have already compressed, in any order. */
#ifndef WS_GEO_FILES_CLASS_RASTER_H
#define WS_GEO_FILES_CLASS_RASTER_H

#include "base/path.h"
#include "geo/tiles/findings.h"

/* Start with {0}. */
typedef struct ws_class_raster {
    ws_path path;
    struct tiff *tiff;
} ws_class_raster;

/* The caller closes `raster`, on failure too. */
ws_status ws_class_raster_begin(ws_class_raster *raster, const char *path, const ws_map_layout *layout,
                                ws_error *err);
ws_status ws_class_raster_add(ws_class_raster *raster, const ws_findings *findings, ws_error *err);
ws_status ws_class_raster_finish(ws_class_raster *raster, ws_error *err);
void ws_class_raster_close(ws_class_raster *raster);

#endif
