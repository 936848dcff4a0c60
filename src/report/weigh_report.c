#include "report/weigh_report.h"

#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "nets/two_stream.h"
#include "report/html.h"
#include "vision/model/model.h"

enum { MOST_DOTS = 2000 };

const char *const ws_weight_columns[WS_WEIGHT_COLUMNS] = {"Plants", "RMSE, g", "R2",
                                                          "MAPE",   "Bias",    "In interval"};

const char *ws_breakdown_title(const ws_weigh_result *result, ws_breakdown by)
{
    static const char *const titles[WS_BREAKDOWNS] = {"By species", "By size stage", "By cover",
                                                      "By the detected box's IoU"};
    return by == WS_BY_IOU && result->misplaced ? "By the IoU of true boxes moved at random" : titles[by];
}

ws_weight_cells ws_weight_cells_of(const ws_weight_scores *scores)
{
    const double values[WS_WEIGHT_COLUMNS] = {scores->plants, scores->rmse_g, scores->r2,
                                              scores->mape,   scores->bias,   scores->coverage};
    const int decimals[WS_WEIGHT_COLUMNS] = {0, scores->rmse_g < 10 ? 3 : 1, 3, 1, 1, 1};
    ws_weight_cells cells;
    for (int i = 0; i < WS_WEIGHT_COLUMNS; i++)
        cells.labels[i] = ws_score_label(values[i], decimals[i], i >= 3 ? "%" : "");
    return cells;
}

static void begin_table(FILE *out, const char *caption)
{
    fprintf(out, "<table><caption>%s</caption><tr><th>", caption);
    for (int i = 0; i < WS_WEIGHT_COLUMNS; i++)
        fprintf(out, "<th>%s", ws_weight_columns[i]);
}

static void put_row(FILE *out, const char *label, const ws_weight_scores *scores)
{
    if (scores->plants == 0)
        return;
    fputs("\n<tr><th>", out);
    ws_html_text(out, label);
    const ws_weight_cells cells = ws_weight_cells_of(scores);
    for (int i = 0; i < WS_WEIGHT_COLUMNS; i++)
        fprintf(out, "<td>%s", cells.labels[i].text);
}

static void put_scatter(FILE *out, const ws_weigh_result *result, bool logarithmic)
{
    ws_chart_point dots[MOST_DOTS];
    const int count = ws_min(result->scores.plants, MOST_DOTS);
    double low = INFINITY, high = 0;
    for (int i = 0; i < count; i++) {
        const ws_estimate *at = &result->estimates[(int64_t)i * result->scores.plants / count];
        dots[i] = (ws_chart_point){at->true_grams, at->grams};
        low = fmin(low, at->true_grams);
        high = fmax(high, fmax(at->true_grams, at->grams));
    }
    low = logarithmic ? low / 1.5 : 0;
    const ws_chart_point truth[] = {{low, low}, {high, high}};
    const ws_chart chart = {logarithmic
                                ? "The same on log scales<small>A like share of error looks alike</small>"
                                : "Predicted against true weight<small>The line is no error</small>",
                            {"True weight, g", low, high, logarithmic},
                            {"Predicted weight, g", low, high, logarithmic},
                            truth,
                            WS_COUNT(truth),
                            .dots = dots,
                            .dot_count = count};
    ws_chart_put(out, &chart);
}

static void put_unweighed(FILE *out, const ws_weigh_result *result)
{
    if (result->missed > 0)
        fprintf(out, "<p>Missed by the detector, and not scored: %d.\n", result->missed);
    for (ws_weigh_outcome outcome = 0; outcome < WS_WEIGH_OUTCOMES; outcome++)
        if (result->unweighed[outcome] > 0)
            fprintf(out, "<p>Not weighed (%s), and not scored: %d.\n", ws_weigh_outcome_name(outcome),
                    result->unweighed[outcome]);
}

static void put_result(FILE *out, const ws_weigh_result *result)
{
    fputs("<h2>", out);
    ws_html_part(out, result->data, result->part, result->synthetic);
    fputs("</h2>\n", out);
    begin_table(out, "Scores<small>The intervals aim to hold 90% of true weights</small>");
    put_row(out, "The model", &result->scores);
    put_row(out, WS_UNNAMED_TITLE, &result->unnamed);
    put_row(out, WS_OTHER_GROUND_TITLE, &result->other_ground);
    put_row(out, WS_BASELINE_TITLE, &result->baseline);
    fputs("\n</table>\n", out);
    put_unweighed(out, result);
    fputs("<div class=\"row\">\n", out);
    put_scatter(out, result, false);
    put_scatter(out, result, true);
    for (ws_breakdown by = 0; by < WS_BREAKDOWNS; by++) {
        const ws_weight_groups *groups = &result->by[by];
        if (groups->count == 0)
            continue;
        begin_table(out, ws_breakdown_title(result, by));
        for (int i = 0; i < groups->count; i++)
            put_row(out, groups->groups[i].label, &groups->groups[i].scores);
        fputs("\n</table>\n", out);
    }
    fputs("</div>\n", out);
}

/* The mean size of the weights with which a convolution reads each of `sources` equally wide inputs. */
static void put_connections(FILE *out, const ws_tensor *weights, int sources)
{
    double means[WS_MAX_JOIN] = {0}, largest = 1e-30;
    const size_t count = ws_shape_count(&weights->shape),
                 per_source = count / (size_t)weights->shape.dim[0] / (size_t)sources;
    for (size_t i = 0; per_source > 0 && i < count; i++)
        means[i / per_source % (size_t)sources] +=
            fabsf(((const float *)weights->data)[i]) * sources / (double)count;
    for (int i = 0; i < sources; i++)
        largest = fmax(largest, means[i]);
    for (int i = 0; i < sources; i++)
        fprintf(out, "<td style=\"background:rgb(200 40 30/%d%%)\">%.3f",
                (int)(70 * pow(means[i] / largest, 2)), means[i]);
}

static bool joins_nin_units(const ws_graph *graph, const ws_node *node)
{
    const char *name = graph->tensors[node->outputs[0]].name;
    return node->op == WS_OP_CONCAT && node->input_count <= WS_MAX_JOIN && name &&
           strncmp(name, WS_NIN_SCOPE, strlen(WS_NIN_SCOPE)) == 0;
}

/* In a block, each join is one part longer than the last, and the convolution after it reads it. */
static void put_heat_maps(FILE *out, const ws_graph *graph)
{
    int units = 0, blocks = 0;
    for (const ws_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        units = joins_nin_units(graph, node) ? ws_max(units, node->input_count - 1) : units;
    if (units == 0)
        return;
    fputs("<h2>Dense connections in the depth stream</h2>\n<p>The mean absolute weight with which each layer "
          "reads those before it. "
          "The first unit has only the input to read.\n<div class=\"row\">\n",
          out);
    for (const ws_node *node = graph->nodes; node + 1 < graph->nodes + graph->node_count; node++) {
        const ws_tensor *weights = node[1].op == WS_OP_CONV ? &graph->tensors[node[1].inputs[1]] : NULL;
        if (!joins_nin_units(graph, node) || !weights || !weights->data || weights->type != WS_F32)
            continue;
        if (node->input_count == 2)
            fprintf(out, "<table><caption>Block %d</caption><tr><th><th>Input", ++blocks);
        for (int unit = 1; node->input_count == 2 && unit <= units; unit++)
            fprintf(out, "<th>Unit %d", unit);
        fprintf(out, node->input_count > units ? "\n<tr><th>Transition" : "\n<tr><th>Unit %d",
                node->input_count);
        put_connections(out, weights, node->input_count);
        fputs(node->input_count > units ? "\n</table>\n" : "", out);
    }
    fputs("</div>\n", out);
}

ws_status ws_weigh_report_write(const char *path, const ws_weigh_report *report, ws_error *err)
{
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    ws_html_begin(file.stream, report->path, ws_model_describe(report->model), report->history);
    for (int i = 0; i < report->result_count; i++)
        put_result(file.stream, &report->results[i]);
    if (report->history)
        ws_html_training(file.stream, report->history, "");
    put_heat_maps(file.stream, ws_model_member(report->model, 0));
    fputs("</html>\n", file.stream);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}
