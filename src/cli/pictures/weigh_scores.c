#include "cli/pictures/scores.h"

#include "report/weigh_report.h"
#include "vision/dose/dose_setup.h"
#include "vision/model/model.h"

#define ROW_FORMAT "  %-22s %6s %9s %7s %7s %7s %12s"

/* Prints a row, and returns it as JSON; null without plants. */
static json_t *show_row(const cli_call *call, const char *label, const ws_weight_scores *scores)
{
    if (scores->plants == 0)
        return json_null();
    const ws_weight_cells cells = ws_weight_cells_of(scores);
    cli_print(call, ROW_FORMAT, label, cells.labels[0].text, cells.labels[1].text, cells.labels[2].text,
              cells.labels[3].text, cells.labels[4].text, cells.labels[5].text);
    return json_pack("{si so so so so so}", "plants", scores->plants, "rmse_g",
                     cli_json_number(scores->rmse_g), "r2", cli_json_number(scores->r2), "mape",
                     cli_json_number(scores->mape), "bias", cli_json_number(scores->bias), "coverage",
                     cli_json_number(scores->coverage));
}

static json_t *show_groups(const cli_call *call, const ws_weigh_result *result, ws_breakdown by)
{
    const ws_weight_groups *groups = &result->by[by];
    json_t *rows = json_array();
    if (groups->count > 0)
        cli_print(call, " %s", ws_breakdown_title(result, by));
    for (const ws_weight_group *group = groups->groups; group && group < groups->groups + groups->count;
         group++) {
        json_t *row = show_row(call, group->label, &group->scores);
        json_object_set_new(row, "name", ws_json_text(group->label));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *show_unweighed(const cli_call *call, const ws_weigh_result *result)
{
    json_t *counts = json_pack("{si}", "missed", result->missed);
    if (result->missed > 0)
        cli_print(call, " Missed by the detector: %d", result->missed);
    for (ws_weigh_outcome outcome = WS_WEIGHED + 1; outcome < WS_WEIGH_OUTCOMES; outcome++) {
        json_object_set_new(counts, ws_weigh_outcome_name(outcome), json_integer(result->unweighed[outcome]));
        if (result->unweighed[outcome] > 0)
            cli_print(call, " Not weighed (%s): %d", ws_weigh_outcome_name(outcome),
                      result->unweighed[outcome]);
    }
    return counts;
}

void cli_weigh_result_show(const cli_call *call, const ws_weigh_result *result, json_t *object)
{
    static const char *const keys[WS_BREAKDOWNS] = {"by_species", "by_size", "by_cover", "by_iou"};
    const char *const *columns = ws_weight_columns;
    cli_print(call, "%s, %s%s", result->data, result->part, result->synthetic ? " (synthetic)" : "");
    cli_print(call, ROW_FORMAT, "", columns[0], columns[1], columns[2], columns[3], columns[4], columns[5]);
    WS_JSON_ADD(object, "{so so sb}", "data", ws_json_text(result->data), "part", ws_json_text(result->part),
                "synthetic", result->synthetic);
    json_object_update_new(object, show_row(call, "All", &result->scores));
    json_object_set_new(object, "unnamed", show_row(call, WS_UNNAMED_TITLE, &result->unnamed));
    json_object_set_new(object, "other_ground", show_row(call, WS_OTHER_GROUND_TITLE, &result->other_ground));
    json_object_set_new(object, "area_baseline", show_row(call, WS_BASELINE_TITLE, &result->baseline));
    for (ws_breakdown by = 0; by < WS_BREAKDOWNS; by++)
        json_object_set_new(object, keys[by], show_groups(call, result, by));
    json_object_set_new(object, "not_weighed", show_unweighed(call, result));
    cli_print(call, "%s", "");
}

ws_status cli_weigh_eval(cli_call *call, const ws_model *model, const char *detector,
                         ws_weigh_scoring scoring, const char *report, ws_error *err)
{
    WS_SCOPED(ws_model_free_at) ws_model *loaded = NULL;
    if (detector)
        WS_TRY(ws_model_load_for(detector, WS_TASK_DETECT, &loaded, err));
    scoring.detector = loaded;
    WS_SCOPED(ws_specimens_free) ws_specimens set = {0};
    WS_TRY(ws_specimens_add(&set, call->operands[1], WS_PART_VAL, WS_ROLE_CROP, err));
    ws_weigh_result result;
    WS_TRY(ws_weigh_evaluate(model, &set, &scoring, &result, err));
    cli_weigh_result_show(call, &result, call->result);
    const ws_weigh_report page = {call->operands[0], model, NULL, &result, 1};
    return report ? ws_weigh_report_write(report, &page, err) : WS_OK;
}
