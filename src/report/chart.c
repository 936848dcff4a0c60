/* A line chart, as inline SVG. */
#include "report/html.h"

#include <math.h>

enum { WIDTH = 460, HEIGHT = 260, LEFT = 58, RIGHT = WIDTH - 24, TOP = 12, BOTTOM = HEIGHT - 44, TICKS = 4 };

static double share_along(const ws_chart_axis *axis, double value)
{
    const double inside = fmin(fmax(value, axis->low), axis->high);
    return axis->logarithmic ? log(inside / axis->low) / log(axis->high / axis->low)
                             : (inside - axis->low) / (axis->high - axis->low);
}

static double value_along(const ws_chart_axis *axis, double share)
{
    return axis->logarithmic ? axis->low * pow(axis->high / axis->low, share)
                             : axis->low + share * (axis->high - axis->low);
}

static int x_of(const ws_chart *chart, double value)
{
    return LEFT + (int)lround(share_along(&chart->x, value) * (RIGHT - LEFT));
}

static int y_of(const ws_chart *chart, double value)
{
    return BOTTOM - (int)lround(share_along(&chart->y, value) * (BOTTOM - TOP));
}

static void put_axes(FILE *out, const ws_chart *chart)
{
    for (int tick = 0; tick <= TICKS; tick++) {
        const double x = value_along(&chart->x, (double)tick / TICKS),
                     y = value_along(&chart->y, (double)tick / TICKS);
        fprintf(out, "<path d=\"M%d %dH%d\"/>", LEFT, y_of(chart, y), RIGHT);
        fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%.3g</text>", LEFT - 5, y_of(chart, y) + 4,
                y);
        fprintf(out, "<text x=\"%d\" y=\"%d\">%.*g</text>\n", x_of(chart, x), BOTTOM + 18, x < 100 ? 3 : 9,
                x < 100 ? x : round(x));
    }
    fprintf(out, "<text x=\"%d\" y=\"%d\">%s</text>", (LEFT + RIGHT) / 2, HEIGHT - 6, chart->x.title);
    fprintf(out, "<text transform=\"translate(12 %d) rotate(-90)\">%s</text>\n", (TOP + BOTTOM) / 2,
            chart->y.title);
}

void ws_chart_put(FILE *out, const ws_chart *chart)
{
    fprintf(out,
            "<figure><figcaption>%s</figcaption><svg role=\"img\" width=\"%d\" viewBox=\"0 0 %d %d\" "
            "text-anchor=\"middle\">\n",
            chart->title, WIDTH, WIDTH, HEIGHT);
    put_axes(out, chart);
    if (chart->limit_x > 0)
        fprintf(out, "<path class=\"limit\" d=\"M%d %dV%d\"/>", x_of(chart, chart->limit_x), TOP, BOTTOM);
    fputs("<polyline points=\"", out);
    for (const ws_chart_point *at = chart->points; at < chart->points + chart->count; at++)
        fprintf(out, "%d,%d ", x_of(chart, at->x), y_of(chart, at->y));
    fputs("\"/>\n", out);
    for (int i = 0; i < chart->dot_count; i++)
        fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"4\" height=\"4\" rx=\"2\" opacity=\".45\"/>",
                x_of(chart, chart->dots[i].x) - 2, y_of(chart, chart->dots[i].y) - 2);
    if (chart->chosen)
        fprintf(out, "<circle cx=\"%d\" cy=\"%d\" r=\"5\"/>", x_of(chart, chart->chosen->x),
                y_of(chart, chart->chosen->y));
    fputs("</svg></figure>\n", out);
}
