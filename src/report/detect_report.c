#include "report/detect_report.h"

#include <string.h>

#include "base/file.h"
#include "eval/metrics.h"

static void put_percent(FILE *out, double value)
{
    fprintf(out, "<td>%s", ws_percent_label(value, 2).text);
}

static void put_with_interval(FILE *out, double value, const ws_interval *interval)
{
    put_percent(out, value);
    fprintf(out, "<small>%s</small>", ws_interval_label(interval).text);
}

static void put_scores(FILE *out, const ws_detect_report *report)
{
    fputs("<h2>Scores</h2>\n<table><tr><th>Data<th>Images<th>Weeds found<th>Crop plants harmed"
          "<th>mAP50<th>mAP50-95<th>Mean IoU<th>Crop called weed",
          out);
    bool set_aside = false;
    for (const ws_detect_scored *result = report->results; result < report->results + report->result_count;
         result++) {
        const ws_detect_scores *scores = &result->scores;
        fputs("\n<tr><th>", out);
        ws_html_part(out, result->data, result->part, result->synthetic);
        fprintf(out, "<td>%d", scores->images);
        put_with_interval(out, scores->weeds_found, &scores->weeds_found_interval);
        put_with_interval(out, scores->crops_harmed, &scores->crops_harmed_interval);
        put_with_interval(out, scores->map50, &scores->map50_interval);
        put_percent(out, scores->map50_95);
        put_percent(out, scores->mean_iou);
        put_percent(out, scores->crop_as_weed);
        set_aside |= strcmp(result->part, "set aside") == 0;
    }
    fprintf(out,
            "\n</table>\n<p>The first two figures count only the boxes that would be treated. Under a figure "
            "is its "
            "95%% bootstrap interval over the images. AP is COCO's. The other "
            "figures count boxes with a score of at least %.3g that overlap a plant's by an IoU of 0.5.\n%s",
            report->results->scores.min_score,
            set_aside ? "The images that were set aside chose the model and that score, so they flatter it.\n"
                      : "");
}

static void put_kind(FILE *out, const char *name, const char *remark, const ws_kind_scores *kind)
{
    fputs("\n<tr><th>", out);
    ws_html_text(out, name);
    fprintf(out, "<small>%s</small><td>%d", remark, kind->plants);
    put_percent(out, kind->ap50);
    put_percent(out, kind->ap50_95);
    put_percent(out, kind->precision);
    put_percent(out, kind->recall);
}

static void put_species(FILE *out, const ws_detect_scored *result)
{
    fputs("<table><caption>By species</caption><tr><th>Species<th>Plants<th>AP50<th>AP50-95<th>Precision"
          "<th>Recall",
          out);
    for (int i = 0; i < result->info.species_count; i++) {
        const ws_species *species = &result->info.species[i];
        put_kind(out, species->name,
                 i < result->known_species ? ws_role_name(species->role) : "unknown to the model",
                 &result->scores.species[i]);
    }
    put_kind(out, "Crop", "as one class", &result->scores.roles[WS_ROLE_CROP]);
    put_kind(out, "Weeds", "as one class", &result->scores.roles[WS_ROLE_WEED]);
    fputs("\n</table>\n", out);
}

static void put_stems(FILE *out, const ws_detect_scores *scores)
{
    if (scores->stems > 0)
        fprintf(
            out,
            "<table><caption>Distance to %d stems, in pixels</caption><tr><th>From<th>Median<th>90th "
            "percentile\n"
            "<tr><th>The model's stem<td>%.1f<td>%.1f\n<tr><th>Its box's centre<td>%.1f<td>%.1f\n</table>\n",
            scores->stems, scores->stem.median_px, scores->stem.p90_px, scores->centre.median_px,
            scores->centre.p90_px);
}

static void put_worst(FILE *out, const ws_detect_scored *result)
{
    if (result->worst_count > 0)
        fputs("<h3>Worst images<small>The labels, and the answer. Crop is green.</small></h3>\n", out);
    for (const struct ws_worst_detection *worst = result->worst; worst < result->worst + result->worst_count;
         worst++) {
        fputs("<figure><figcaption>", out);
        ws_html_text(out, worst->stem);
        fprintf(out, "<small>Plants missed: %d. False boxes: %d</small></figcaption>\n", worst->missed,
                worst->false_alarms);
        ws_html_picture(out, "the labels", worst->labels);
        ws_html_picture(out, "the answer", worst->answer);
        fputs("</figure>\n", out);
    }
}

ws_status ws_detect_report_write(const char *path, const ws_detect_report *report, ws_error *err)
{
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    FILE *out = file.stream;
    ws_html_begin(out, report->model, report->info, report->history);
    fputs("<style>img{max-width:49%}</style>\n", out);
    if (report->result_count > 0)
        put_scores(out, report);
    if (report->history)
        ws_html_training(out, report->history, "mAP50-95, %");
    for (const ws_detect_scored *result = report->results; result < report->results + report->result_count;
         result++) {
        fputs("<h2>", out);
        ws_html_part(out, result->data, result->part, result->synthetic);
        fputs("</h2>\n<div class=\"row\">\n", out);
        put_species(out, result);
        put_stems(out, &result->scores);
        fputs("</div>\n", out);
        put_worst(out, result);
    }
    fputs("</html>\n", out);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}
