#include "report/segment_report.h"

#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "report/html.h"

static void put_tradeoff(FILE *out, const ws_scored *result)
{
    const ws_treated *crops = &result->tradeoff.crops, *weeds = &result->tradeoff.weeds;
    if (crops->labelled == 0 || weeds->labelled == 0)
        return;
    ws_chart_point points[WS_LEVELS];
    for (int level = 0; level < WS_LEVELS; level++)
        points[level] = (ws_chart_point){ws_treated_percent(crops, level), ws_treated_percent(weeds, level)};
    const ws_chart_point chosen = {result->scores.crops_harmed, result->scores.weeds_found};
    const ws_chart chart = {
        "Weeds found against crop plants harmed<small>Every threshold; the ring is the one "
        "in use, and a dashed line the budget</small>",
        {"Crop plants harmed, % (0.1 stands for less too)", 0.1, 100, true},
        {"Weeds found, %", 0, 100, false},
        points,
        WS_LEVELS,
        &chosen,
        .limit_x = result->crop_budget};
    ws_chart_put(out, &chart);
}

static void put_worst(FILE *out, const ws_scored *result)
{
    static const char *const view_names[WS_WORST_VIEWS] = {"the picture", "its labels", "the answer"};
    if (result->worst_count > 0)
        fputs("<h3>Worst images<small>The picture, its labels and the answer: crop is green, weed red, and "
              "unsure or unlabelled blue. "
              "Ranked by wrong pixels, where crop called weed counts tenfold.</small></h3>\n",
              out);
    for (const ws_worst_image *worst = result->worst; worst < result->worst + result->worst_count; worst++) {
        fputs("<figure><figcaption>", out);
        ws_html_text(out, worst->stem);
        fprintf(out, "<small>Wrong pixels: %s. Crop called weed: %s</small></figcaption>\n",
                ws_percent_label(worst->wrong, 1).text, ws_percent_label(worst->crop_as_weed, 1).text);
        for (int view = 0; view < WS_WORST_VIEWS; view++)
            ws_html_picture(out, view_names[view], worst->views[view]);
        fputs("</figure>\n", out);
    }
}

static void put_scores(FILE *out, const ws_report *report)
{
    fputs("<h2>Scores</h2>\n<table><tr><th>Data<th>Images", out);
    for (int m = 0; m < WS_METRICS; m++)
        fprintf(out, "<th>%s", ws_metric_at(&report->results->scores, m).title);
    for (const ws_scored *result = report->results; result < report->results + report->result_count;
         result++) {
        fputs("\n<tr><th>", out);
        ws_html_part(out, result->data, result->part, result->scores.synthetic);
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
        fprintf(out, "<p>A plant is treated where its weed probability is above %.6g.", threshold);
    else
        fputs("<p>Each pixel has its most likely class.", out);
    fputs(" A weed is found if a quarter of it is treated, and a crop plant is harmed if over 5% of it is. "
          "Under a score is its 95% interval.\n",
          out);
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
    fputs("<th>Unsure", out);
    for (ws_class label = WS_SOIL; label < WS_CLASS_COUNT; label++) {
        const uint64_t *called = scores->confusion[label];
        const uint64_t row[WS_ANSWERS] = {called[WS_SOIL], called[WS_CROP], called[WS_WEED],
                                          scores->unsure[label]};
        const uint64_t pixels = row[WS_SOIL] + row[WS_CROP] + row[WS_WEED] + row[WS_ANSWER_UNSURE];
        fprintf(out, "\n<tr><th>%s<td>%" PRIu64, ws_class_name(label), pixels);
        for (unsigned answer = 0; answer < WS_ANSWERS; answer++) {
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
    ws_html_begin(out, report->model, report->info, report->history);
    if (report->result_count > 0)
        put_scores(out, report);
    if (report->history)
        ws_html_training(out, report->history, "mIoU under the most likely class, %");
    for (const ws_scored *result = report->results; result < report->results + report->result_count;
         result++) {
        fputs("<h2>", out);
        ws_html_part(out, result->data, result->part, result->scores.synthetic);
        fputs("</h2>\n", out);
        if (result->crop_budget > 0 && !result->chose_threshold)
            fprintf(out, "<p>%s\n", ws_budget_check(&result->scores, result->crop_budget).text);
        fputs("<div class=\"row\">\n", out);
        put_confusion(out, &result->scores);
        put_weeds(out, &result->scores);
        put_tradeoff(out, result);
        fputs("</div>\n", out);
        put_worst(out, result);
    }
    fputs("</html>\n", out);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}
