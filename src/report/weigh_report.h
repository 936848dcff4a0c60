/* The HTML report on a weight model. */
#ifndef WS_REPORT_WEIGH_REPORT_H
#define WS_REPORT_WEIGH_REPORT_H

#include "eval/history.h"
#include "eval/metrics.h"
#include "eval/weigh_eval.h"

typedef struct ws_weigh_report {
    const char *path; /* the model's */
    const ws_model *model;
    const ws_history *history; /* NULL if there was no training */
    const ws_weigh_result *results;
    int result_count;
} ws_weigh_report;

/* Leaves a complete file or none. */
ws_status ws_weigh_report_write(const char *path, const ws_weigh_report *report, ws_error *err);

/* What reports and the commands call things. */
enum { WS_WEIGHT_COLUMNS = 6 };
extern const char *const ws_weight_columns[WS_WEIGHT_COLUMNS];
const char *ws_breakdown_title(const ws_weigh_result *result, ws_breakdown by);
#define WS_BASELINE_TITLE "Canopy area alone"
#define WS_UNNAMED_TITLE "Without their names"
#define WS_OTHER_GROUND_TITLE "On other ground"

typedef struct ws_weight_cells {
    ws_label labels[WS_WEIGHT_COLUMNS];
} ws_weight_cells;

ws_weight_cells ws_weight_cells_of(const ws_weight_scores *scores);

#endif
