#include "train/report.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "train/chart.h"

static const char HEAD[] =
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\"><title>Weedsight report</title>\n<style>\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:64em;margin:2em auto;padding:0 1em;color:#1d241c}\n"
    "table{border-collapse:collapse;margin:0 2em 1em 0}caption,figcaption{text-align:left;font-weight:600}\n"
    "td,th{padding:.25em .7em;border-bottom:1px solid #d5dad2;text-align:right;vertical-align:top}\n"
    "th:first-child,.facts td{text-align:left}small{display:block;color:#5c6659;font-weight:400}\n"
    ".row{display:flex;flex-wrap:wrap;align-items:start}figure{margin:0 1em 1em 0}mark{padding:0 .3em}\n"
    "svg{max-width:100%;font-size:12px}path{stroke:#d5dad2}.limit{stroke:#c8281e;stroke-dasharray:4}\n"
    "polyline,circle{fill:none;stroke:#2b7a3b;stroke-width:2}circle{stroke:#1d241c}\n"
    "td small{white-space:nowrap}img{max-width:32%;margin-right:1%}\n</style>\n<h1>Weedsight report</h1>\n";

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
    put_fact(out, "Images left out", report->info->left_out);
    fprintf(out, "<tr><th>Working size<td>%d pixels\n", report->info->working_size);
    if (report->info->crop_budget > 0)
        fprintf(out, "<tr><th>Weed threshold<td>%.6g, chosen to keep crop called weed under %g%%\n",
                report->info->weed_threshold, report->info->crop_budget);
    const ws_history *history = report->history;
    if (history)
        fprintf(out, "<tr><th>Training<td>%d steps in %.1f minutes; the model is from step %d\n",
                history->steps, history->seconds / 60, ws_history_kept_step(history));
    fputs("</table>\n", out);
}

/* Rings the point `kept`, if there is one. */
static void put_curve(FILE *out, const char *title, const char *quantity, const point *points, int count,
                      const ws_history *history, const point *kept)
{
    _Static_assert(WS_CURVE_POINTS > WS_MAX_SCORINGS, "the losses are the longest curve");
    ws_chart_point used[WS_CURVE_POINTS];
    const ws_chart_point chosen = {ws_history_kept_step(history), kept ? kept->value : 0};
    ws_chart chart = {title,
                      {"Step", 0, history->steps, false},
                      {quantity, INFINITY, -INFINITY, false},
                      used,
                      .chosen = kept ? &chosen : NULL};
    for (const point *at = points; at < points + count; at++)
        if (at->count > 0) {
            used[chart.count++] = (ws_chart_point){at->step, at->value};
            chart.y.low = fmin(chart.y.low, at->value);
            chart.y.high = fmax(chart.y.high, at->value);
        }
    chart.y.high = chart.y.high > chart.y.low ? chart.y.high : chart.y.low + 1;
    if (chart.count > 0)
        ws_chart_put(out, &chart);
}

static void put_training(FILE *out, const ws_history *history)
{
    fputs("<h2>Training</h2>\n<div class=\"row\">\n", out);
    put_curve(out, "Loss<small>On the augmented samples</small>", "Loss", history->losses, WS_CURVE_POINTS,
              history, NULL);
    put_curve(
        out, "Images set aside<small>Under the most likely class; the ring is the step that was kept</small>",
        "mIoU, %", history->scores, history->scorings, history, &history->best);
    fputs("</div>\n", out);
}

static void put_tradeoff(FILE *out, const ws_scored *result, double budget)
{
    const ws_called_weed *crop = &result->tradeoff.crop, *weed = &result->tradeoff.weed;
    if (crop->labelled == 0 || weed->labelled == 0)
        return;
    ws_chart_point points[WS_LEVELS];
    for (int level = 0; level < WS_LEVELS; level++)
        points[level] = (ws_chart_point){ws_percent(crop->at_level[level], crop->labelled),
                                         ws_percent(weed->at_level[level], weed->labelled)};
    const ws_chart_point chosen = {result->scores.crop_as_weed, result->scores.weed_recall};
    const ws_chart chart = {"Weed recall against crop damage<small>Every threshold; the ring is the one in "
                            "use, and a dashed line the budget</small>",
                            {"Crop called weed, % (0.01 stands for less too)", 0.01, 100, true},
                            {"Weed recall, %", 0, 100, false},
                            points,
                            WS_LEVELS,
                            &chosen,
                            budget};
    ws_chart_put(out, &chart);
}

static void put_base64(FILE *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

static void put_worst(FILE *out, const ws_scored *result)
{
    static const char *const view_names[WS_WORST_VIEWS] = {"the picture", "its labels", "the answer"};
    if (result->worst_count > 0)
        fputs("<h3>Worst images<small>The picture, its labels and the answer: crop is green and weed red. "
              "Ranked by wrong pixels, where crop called weed counts tenfold.</small></h3>\n",
              out);
    for (const ws_worst_image *worst = result->worst; worst < result->worst + result->worst_count; worst++) {
        fputs("<figure><figcaption>", out);
        put_text(out, worst->stem);
        fprintf(out, "<small>Wrong pixels: %s. Crop called weed: %s</small></figcaption>\n",
                ws_percent_label(worst->wrong, 1).text, ws_percent_label(worst->crop_as_weed, 1).text);
        for (int view = 0; view < WS_WORST_VIEWS; view++) {
            fprintf(out, "<img alt=\"%s\" src=\"data:image/jpeg;base64,", view_names[view]);
            put_base64(out, worst->views[view].data, worst->views[view].size);
            fputs("\">", out);
        }
        fputs("</figure>\n", out);
    }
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
        for (int m = 0; m < WS_METRICS; m++) {
            const ws_metric metric = ws_metric_at(&result->scores, m);
            fprintf(out, "<td>%s<small>%s</small>", ws_percent_label(metric.value, 2).text,
                    ws_interval_label(metric.interval).text);
        }
    }
    fputs("\n</table>\n", out);
    const double threshold = report->results->scores.weed_threshold;
    if (threshold > 0)
        fprintf(out, "<p>Weed is decided with a threshold of %.6g.", threshold);
    else
        fputs("<p>Each pixel has its most likely class.", out);
    fputs(" Under a score is its 95% bootstrap interval over the images.\n", out);
    if (report->has_set_aside)
        fputs(
            "The images that were set aside chose the model and its threshold, so their scores flatter it.\n",
            out);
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
    if (report->history)
        put_training(out, report->history);
    for (const ws_scored *result = report->results; result < report->results + report->result_count;
         result++) {
        fputs("<h2>", out);
        put_name(out, result);
        fputs("</h2>\n<div class=\"row\">\n", out);
        put_confusion(out, &result->scores);
        put_weeds(out, &result->scores);
        put_tradeoff(out, result, report->info->crop_budget);
        fputs("</div>\n", out);
        put_worst(out, result);
    }
    fputs("</html>\n", out);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}
