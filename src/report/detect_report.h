/* The HTML report on a detector. */
#ifndef WS_REPORT_DETECT_REPORT_H
#define WS_REPORT_DETECT_REPORT_H

#include "eval/detect_eval.h"
#include "report/html.h"

typedef struct ws_detect_report {
    const char *model; /* its file */
    const ws_model_info *info;
    const ws_history *history; /* NULL if there was no training */
    const ws_detect_scored *results;
    int result_count;
} ws_detect_report;

/* Leaves a complete file or none. */
ws_status ws_detect_report_write(const char *path, const ws_detect_report *report, ws_error *err);

#endif
