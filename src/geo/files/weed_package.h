/* weeds.gpkg: the layers weeds, unsure and cells, in the mosaic's coordinate system. */
#ifndef WS_GEO_FILES_WEED_PACKAGE_H
#define WS_GEO_FILES_WEED_PACKAGE_H

#include "base/path.h"
#include "geo/files/layer.h"
#include "geo/tiles/findings.h"

/* Start with {0}. It must not move once it is begun. */
typedef struct ws_weed_package {
    ws_path path;
    const ws_map_layout *layout;
    void *dataset;
    ws_map_layer weeds, cells, unsure;
} ws_weed_package;

/* The caller closes `package`, on failure too. */
ws_status ws_weed_package_begin(ws_weed_package *package, const char *path, const ws_map_layout *layout,
                                ws_error *err);
/* Crop plants are left out. */
ws_status ws_weed_package_add(const ws_weed_package *package, const ws_mapped_plant *plant, ws_error *err);
/* Adds the cells, once the grid is decided. */
ws_status ws_weed_package_finish(ws_weed_package *package, ws_error *err);
void ws_weed_package_close(ws_weed_package *package);

#endif
