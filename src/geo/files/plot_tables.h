/* plots.csv, with a line for each plot, and trial.csv, with a line for each plot and species. */
#ifndef WS_GEO_FILES_PLOT_TABLES_H
#define WS_GEO_FILES_PLOT_TABLES_H

#include "geo/tiles/findings.h"

ws_status ws_plot_tables_write(const char *plots_path, const char *trial_path, const ws_map_layout *layout,
                               ws_error *err);

#endif
