/* The plots of a trial, as outlines in a mosaic's pixels. */
#ifndef WS_GEO_GROUND_PLOTS_H
#define WS_GEO_GROUND_PLOTS_H

#include "data/formats/csv_columns.h"
#include "geo/ground/mosaic.h"
#include "geo/ground/tally.h"

enum { WS_MAX_PLOTS = 100000, WS_MAX_PLOT_CORNERS = 2000000, WS_MAX_PLOT_FILE_BYTES = 64 << 20 };

typedef struct ws_plot {
    const char *name;
    const ws_sheet_note *notes; /* its other columns, such as the treatment */
    int note_count;
    /* Closed rings, one after another. A place is inside if it is within an odd number of them. */
    ws_geo_point *corners;
    int *ring_ends;
    int corner_count, ring_count;
    ws_geo_point low, high; /* of its box */
    ws_ground_tally tally;
} ws_plot;

/* Start with {0}. */
typedef struct ws_plots {
    ws_plot *items;
    int count;
    ws_region memory;
} ws_plots;

/* docs/reference/maps.md lists the forms of the file. Without a `path`, the whole mosaic is one plot. The
 * caller frees `plots`, on failure too. */
ws_status ws_plots_read(const char *path, ws_mosaic *mosaic, ws_plots *plots, ws_error *err);
void ws_plots_free(ws_plots *plots);

/* Whether its box reaches `box`. */
bool ws_plot_near(const ws_plot *plot, ws_pixel_box box);
bool ws_plot_holds(const ws_plot *plot, ws_geo_point place);
/* Fills `xs`, which has room for as many as the plot has corners, with the places where its outline crosses
 * the height `y`, from the left. Returns their number. */
int ws_plot_crossings(const ws_plot *plot, double y, double *xs);

#endif
