/* Writing a layer of points or of four-sided polygons through GDAL. */
#ifndef WS_GEO_FILES_LAYER_H
#define WS_GEO_FILES_LAYER_H

#include "geo/gdal/library.h"
#include "geo/ground/georeference.h"

typedef struct ws_map_layer_field {
    const char *name;    /* NULL ends a list */
    int type;            /* WS_GDAL_INTEGER, WS_GDAL_REAL or WS_GDAL_STRING */
    int width, decimals; /* for a shapefile */
} ws_map_layer_field;

typedef struct ws_map_layer {
    const char *path; /* borrowed, for messages */
    const ws_map_layer_field *fields;
    int corners; /* 1 or 4 */
    void *handle;
} ws_map_layer;

/* Set the rest of `layer` first. It ends with its data set. */
ws_status ws_map_layer_create(ws_map_layer *layer, void *dataset, const char *name, void *system,
                              ws_gdal_words options, ws_error *err);

/* `numbers` has a value for each field, where NaN is none. Fields of text take `texts` in turn instead. */
ws_status ws_map_layer_add(const ws_map_layer *layer, const ws_geo_point *corners, const double *numbers,
                           const char *const *texts, ws_error *err);

#endif
