/* A decided grid in the two forms that a sprayer's terminal takes. */
#ifndef WS_GEO_FILES_PRESCRIPTION_H
#define WS_GEO_FILES_PRESCRIPTION_H

#include "geo/ground/grid.h"

typedef struct ws_prescription {
    const ws_spray_grid *grid;
    double l_per_ha;     /* 0 for on and off */
    const char *product; /* or NULL */
    const char *field;
    double field_m2;
} ws_prescription;

/* Rectangles of cells, since many terminals cannot read a polygon with holes. Counts them in `polygons`. */
ws_status ws_shapefile_write(const char *path, const ws_prescription *prescription, void *wgs84,
                             int *polygons, ws_error *err);

/* Makes `folder`, with the two files of an ISO 11783-10 task. */
#define WS_TASK_FILE "TASKDATA.XML"
#define WS_TASK_GRID "GRD00001"
ws_status ws_task_data_write(const char *folder, const ws_prescription *prescription, ws_error *err);

#endif
