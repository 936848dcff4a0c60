/* The parts that all HTML reports share. A report is one file that loads nothing else. */
#ifndef WS_REPORT_HTML_H
#define WS_REPORT_HTML_H

#include <stdbool.h>
#include <stdio.h>

#include <weedsight/frame.h>
#include <weedsight/model.h>

#include "eval/history.h"
#include "eval/kept_picture.h"

/* The head, and a table of facts about the model in the file `model`. `history` is NULL without training. */
void ws_html_begin(FILE *out, const char *model, const ws_model_info *info, const ws_history *history);
/* The two halves of that. */
void ws_html_head(FILE *out);
void ws_html_model(FILE *out, const char *model, const ws_model_info *info, const ws_history *history);
/* Escapes a user's text. The other calls write theirs as it is. */
void ws_html_text(FILE *out, const char *text);
/* What was scored, escaped: "soy, val". */
void ws_html_part(FILE *out, const char *data, const char *part, bool synthetic);
/* The curves of the loss and of the score on the images set aside, whose axis is called `score`. */
void ws_html_training(FILE *out, const ws_history *history, const char *score);

void ws_html_picture(FILE *out, const char *description, ws_jpeg_bytes jpeg);

typedef struct ws_chart_point {
    double x, y;
} ws_chart_point;

/* Values beyond an axis are drawn at its end. */
typedef struct ws_chart_axis {
    const char *title;
    double low, high;
    bool logarithmic;
} ws_chart_axis;

/* Its texts are written as they are, so they must not be a user's. */
typedef struct ws_chart {
    const char *title;
    ws_chart_axis x, y;
    const ws_chart_point *points;
    int count;
    const ws_chart_point *chosen; /* a point to ring, or NULL */
    double limit_x;               /* where to draw a dashed line, if positive */
    const ws_chart_point *dots;   /* to scatter beside the line */
    int dot_count;
} ws_chart;

void ws_chart_put(FILE *out, const ws_chart *chart);

#endif
