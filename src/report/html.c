#include "report/html.h"
#include "vision/model/metadata.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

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

void ws_html_text(FILE *out, const char *text)
{
    char printable[WS_TEXT_BYTES];
    for (const char *c = ws_text_printable(text, printable, sizeof printable); *c; c++) {
        if (*c == '<' || *c == '>' || *c == '&' || *c == '"' || *c == '\'')
            fprintf(out, "&#%d;", *c);
        else
            fputc(*c, out);
    }
}

void ws_html_part(FILE *out, const char *data, const char *part, bool synthetic)
{
    ws_html_text(out, data);
    fputs(", ", out);
    ws_html_text(out, part);
    fputs(synthetic ? " <mark>synthetic</mark>" : "", out);
}

static void put_fact(FILE *out, const char *name, const char *text)
{
    if (!*text)
        return;
    fprintf(out, "<tr><th>%s<td>", name);
    ws_html_text(out, text);
    fputc('\n', out);
}

void ws_html_head(FILE *out)
{
    fputs(HEAD, out);
}

void ws_html_model(FILE *out, const char *model, const ws_model_info *info, const ws_history *history)
{
    fputs("<table class=\"facts\">\n", out);
    put_fact(out, "Model", model);
    put_fact(out, "Crops", info->crops);
    put_fact(out, "Architecture", info->architecture);
    put_fact(out, "Credits", info->credits);
    put_fact(out, "Licence", info->licence);
    put_fact(out, "Images left out", info->left_out);
    if (info->task != WS_TASK_WEIGH)
        fprintf(out, "<tr><th>Working size<td>%d pixels\n", info->working_size);
    if (ws_budget_at(info, info->weed_threshold) > 0)
        fprintf(out, "<tr><th>Weed threshold<td>%.6g, chosen with a budget of %g%% of crop plants harmed\n",
                info->weed_threshold, info->crop_budget);
    if (history)
        fprintf(out, "<tr><th>Training<td>%d steps in %.1f minutes; the model is from step %d\n",
                history->steps, history->seconds / 60, ws_history_kept_step(history));
    fputs("</table>\n", out);
}

void ws_html_begin(FILE *out, const char *model, const ws_model_info *info, const ws_history *history)
{
    ws_html_head(out);
    ws_html_model(out, model, info, history);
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

void ws_html_training(FILE *out, const ws_history *history, const char *score)
{
    fputs("<h2>Training</h2>\n<div class=\"row\">\n", out);
    put_curve(out, "Loss<small>On the augmented samples</small>", "Loss", history->losses, WS_CURVE_POINTS,
              history, NULL);
    put_curve(out, "Images set aside<small>The ring is the step that was kept</small>", score,
              history->scores, history->scorings, history, &history->best);
    fputs("</div>\n", out);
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

void ws_html_picture(FILE *out, const char *description, ws_jpeg_bytes jpeg)
{
    fprintf(out, "<img alt=\"%s\" src=\"data:image/jpeg;base64,", description);
    put_base64(out, jpeg.data, jpeg.size);
    fputs("\">", out);
}
