/* The folder of a map. Its files are written out of sight, and replace an earlier map's only when all are
 * whole, so that nobody sprays by parts of two maps. */
#ifndef WS_GEO_FILES_MAP_FOLDER_H
#define WS_GEO_FILES_MAP_FOLDER_H

#include "base/staging.h"

#define WS_MAP_CLASSES "classes.tif"
#define WS_MAP_WEEDS "weeds.gpkg"
#define WS_MAP_SHAPES "prescription.shp"
#define WS_MAP_TASK "TASKDATA"
#define WS_MAP_PLOTS "plots.csv"
#define WS_MAP_TRIAL "trial.csv"
#define WS_MAP_REPORT "report.html"

/* Refuses a folder where a map would replace one of the `inputs`, some of which may be NULL, or any file that
 * is not an earlier map's. After success, write to `staging->hidden`, and end it. */
ws_status ws_map_folder_begin(ws_staging *staging, const char *folder, const char *const *inputs, int count,
                              ws_error *err);
/* Keeps the files only if `status` is good, and passes it on. */
ws_status ws_map_folder_end(ws_staging *staging, ws_status status, ws_error *err);

#endif
