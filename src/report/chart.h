/* A line chart, as inline SVG. */
#ifndef WS_REPORT_CHART_H
#define WS_REPORT_CHART_H

#include <stdbool.h>
#include <stdio.h>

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
