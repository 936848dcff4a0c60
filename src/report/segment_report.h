/* The HTML report of a training run or an evaluation: one file that loads nothing else. */
#ifndef WS_REPORT_SEGMENT_REPORT_H
#define WS_REPORT_SEGMENT_REPORT_H

#include "eval/evaluate.h"
#include "eval/history.h"

typedef struct ws_report {
    const char *model; /* its file */
    const ws_model_info *info;
    const ws_history *history; /* NULL if there was no training */
    const ws_scored *results;
    int result_count;
    bool has_set_aside; /* among the results */
} ws_report;

/* Leaves a complete file or none. */
ws_status ws_report_write(const char *path, const ws_report *report, ws_error *err);

#endif
