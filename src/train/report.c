#include "train/report.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"

static const char HEAD[] =
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\"><title>Weedsight report</title>\n<style>\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:62em;margin:2em auto;padding:0 1em;color:#1d241c}\n"
    "table{border-collapse:collapse;margin:0 2em 1em 0}caption,figcaption{text-align:left;font-weight:600}\n"
    "td,th{padding:.25em .7em;border-bottom:1px solid "
    "#d5dad2;text-align:right}th:first-child{text-align:left}\n"
    ".facts td{text-align:left}.row{display:flex;flex-wrap:wrap;align-items:start}figure{margin:0 1em 1em "
    "0}\n"
    "svg{max-width:100%;font-size:12px}svg "
    "line{stroke:#d5dad2}polyline{fill:none;stroke:#2b7a3b;stroke-width:2}\n"
    "circle{fill:#2b7a3b}mark{padding:0 .3em}\n</style>\n<h1>Weedsight report</h1>\n";

enum { CHART_WIDTH = 460, CHART_HEIGHT = 250, CHART_MARGIN = 45, CHART_TICKS = 4 };

typedef struct ws_curve_point point;

static void put_text(FILE *out, const char *text)
{
    char printable[WS_TEXT_BYTES];
    for (const char *c = ws_text_printable(text, printable, sizeof printable); *c; c++) {
        if (*c == '<' || *c == '>' || *c == '&' || *c == '"' || *c == '\'')
            fprintf(out, "&#%d;", *c);
        else
            fputc(*c, out);
    }
}

static void put_fact(FILE *out, const char *name, const char *text)
{
    if (!*text)
        return;
    fprintf(out, "<tr><th>%s<td>", name);
    put_text(out, text);
    fputc('\n', out);
}

static void put_facts(FILE *out, const ws_report *report)
{
    fputs("<table class=\"facts\">\n", out);
    put_fact(out, "Model", report->model);
    put_fact(out, "Crops", report->info->crops);
    put_fact(out, "Architecture", report->info->architecture);
    put_fact(out, "Credits", report->info->credits);
    put_fact(out, "Licence", report->info->licence);
    fprintf(out, "<tr><th>Working size<td>%d pixels\n", report->info->working_size);
    const ws_history *history = report->history;
    if (history)
        fprintf(out, "<tr><th>Training<td>%d steps in %.1f minutes; the model is from step %d\n",
                history->steps, history->seconds / 60, ws_history_kept_step(history));
    fputs("</table>\n", out);
}

/* `share` is 0 to 1 along an axis of `size` pixels. */
static int chart_place(double share, int size)
{
    return (int)lround(CHART_MARGIN + share * (size - 1.4 * CHART_MARGIN));
}

static void put_axes(FILE *out, double low, double high, int steps)
{
    for (int tick = 0; tick <= CHART_TICKS; tick++) {
        const double share = (double)tick / CHART_TICKS;
        const int y = CHART_HEIGHT - chart_place(share, CHART_HEIGHT);
        fprintf(out, "<line x1=\"%d\" x2=\"%d\" y1=\"%d\" y2=\"%d\"/>", CHART_MARGIN,
                chart_place(1, CHART_WIDTH), y, y);
        fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%.3g</text>", CHART_MARGIN - 5, y + 4,
                low + share * (high - low));
        fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%.0f</text>\n",
                chart_place(share, CHART_WIDTH), CHART_HEIGHT - CHART_MARGIN + 18, share * steps);
    }
}

static void put_points(FILE *out, const point *points, int count, double low, double high, int steps,
                       bool dots)
{
    for (const point *at = points; at < points + count; at++) {
        const int x = chart_place((double)at->step / steps, CHART_WIDTH);
        const int y = CHART_HEIGHT - chart_place((at->value - low) / (high - low), CHART_HEIGHT);
        if (at->count > 0)
            fprintf(out, dots ? "<circle cx=\"%d\" cy=\"%d\" r=\"2\"/>" : "%d,%d ", x, y);
    }
}

static void put_chart(FILE *out, const char *title, const point *points, int count, int steps)
{
    double low = INFINITY;
    double high = -INFINITY;
    for (const point *at = points; at < points + count; at++)
        if (at->count > 0) {
            low = fmin(low, at->value);
            high = fmax(high, at->value);
        }
    if (low > high)
        return;
    high = high > low ? high : low + 1;
    fprintf(out, "<figure><figcaption>%s</figcaption><svg role=\"img\" width=\"%d\" viewBox=\"0 0 %d %d\">\n",
            title, CHART_WIDTH, CHART_WIDTH, CHART_HEIGHT);
    put_axes(out, low, high, steps);
    fputs("<polyline points=\"", out);
    put_points(out, points, count, low, high, steps, false);
    fputs("\"/>\n", out);
    put_points(out, points, count, low, high, steps, true);
    fputs("</svg></figure>\n", out);
}

static void put_name(FILE *out, const ws_scored *result)
{
    put_text(out, result->data);
    fputs(", ", out);
    put_text(out, result->part);
    fputs(result->scores.synthetic ? " <mark>synthetic</mark>" : "", out);
}

static void put_scores(FILE *out, const ws_report *report)
{
    fputs("<h2>Scores</h2>\n<table><tr><th>Data<th>Images", out);
    for (int m = 0; m < WS_METRICS; m++)
        fprintf(out, "<th>%s", ws_metric_at(&report->results->scores, m).title);
    for (const ws_scored *result = report->results; result < report->results + report->result_count;
         result++) {
        fputs("\n<tr><th>", out);
        put_name(out, result);
        fprintf(out, "<td>%d", result->scores.images);
        for (int m = 0; m < WS_METRICS; m++)
            fprintf(out, "<td>%s", ws_percent_label(ws_metric_at(&result->scores, m).value, 2).text);
    }
    fputs("\n</table>\n", out);
    if (report->history && report->history->scorings > 0)
        fputs("<p>The images that were set aside chose the model, so their scores flatter it.\n", out);
}

static void put_confusion(FILE *out, const ws_scores *scores)
{
    fputs("<table><caption>Confusion matrix</caption><tr><th>Labelled<th>Pixels", out);
    for (ws_class answer = WS_SOIL; answer < WS_CLASS_COUNT; answer++)
        fprintf(out, "<th>Called %s", ws_class_name(answer));
    for (ws_class label = WS_SOIL; label < WS_CLASS_COUNT; label++) {
        const uint64_t *row = scores->confusion[label];
        const uint64_t pixels = row[WS_SOIL] + row[WS_CROP] + row[WS_WEED];
        fprintf(out, "\n<tr><th>%s<td>%" PRIu64, ws_class_name(label), pixels);
        for (ws_class answer = WS_SOIL; answer < WS_CLASS_COUNT; answer++) {
            const double share = ws_percent(row[answer], pixels);
            fprintf(out, "<td style=\"background:rgb(%s/%d%%)\">%s",
                    answer == label ? "43 122 59" : "200 40 30", pixels ? (int)(5 * sqrt(share)) : 0,
                    ws_percent_label(share, 2).text);
        }
    }
    fputs("\n</table>\n", out);
}

static void put_weeds(FILE *out, const ws_scores *scores)
{
    fputs("<table><caption>Weeds found, by size</caption><tr><th>Pixels<th>Weeds<th>Found", out);
    for (int size = 0; size < WS_WEED_SIZES; size++) {
        const ws_weed_size *weeds = &scores->weeds[size];
        fprintf(out, "\n<tr><th>%s<td>%" PRIu64 "<td>%s", ws_weed_size_label(scores, size).text, weeds->weeds,
                ws_percent_label(ws_percent(weeds->found, weeds->weeds), 0).text);
    }
    fputs("\n</table>\n", out);
}

ws_status ws_report_write(const char *path, const ws_report *report, ws_error *err)
{
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    FILE *out = file.stream;
    fputs(HEAD, out);
    put_facts(out, report);
    if (report->result_count > 0)
        put_scores(out, report);
    const ws_history *history = report->history;
    if (history) {
        fputs("<h2>Training</h2>\n<div class=\"row\">\n", out);
        put_chart(out, "Loss, by step", history->losses, WS_CURVE_POINTS, history->steps);
        put_chart(out, "mIoU on the images set aside, by step", history->scores, history->scorings,
                  history->steps);
        fputs("</div>\n", out);
    }
    for (const ws_scored *result = report->results; result < report->results + report->result_count;
         result++) {
        fputs("<h2>", out);
        put_name(out, result);
        fputs("</h2>\n<div class=\"row\">\n", out);
        put_confusion(out, &result->scores);
        put_weeds(out, &result->scores);
        fputs("</div>\n", out);
    }
    fputs("</html>\n", out);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}
