#include "cli/weigh_scores.h"

#include "cli/train_common.h"
#include "train/weigh_report.h"
#include "vision/model.h"

#define ROW_FORMAT "  %-22s %6s %9s %7s %7s %7s %12s"

/* Prints a row, and returns it as JSON; null without plants. */
static json_t *show_row(const cli_call *call, const char *label, const ws_weight_scores *scores)
{
    if (scores->plants == 0)
        return json_null();
    const ws_weight_cells cells = ws_weight_cells_of(scores);
    cli_print(call, ROW_FORMAT, label, cells.text[0], cells.text[1], cells.text[2], cells.text[3],
              cells.text[4], cells.text[5]);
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
        json_object_set_new(row, "name", cli_json_text(group->label));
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
    json_object_update_new(object, json_pack("{so so sb}", "data", cli_json_text(result->data), "part",
                                             cli_json_text(result->part), "synthetic", result->synthetic));
    json_object_update_new(object, show_row(call, "All", &result->scores));
    json_object_set_new(object, "other_ground", show_row(call, WS_OTHER_GROUND_TITLE, &result->other_ground));
    json_object_set_new(object, "area_baseline", show_row(call, WS_BASELINE_TITLE, &result->baseline));
    for (ws_breakdown by = 0; by < WS_BREAKDOWNS; by++)
        json_object_set_new(object, keys[by], show_groups(call, result, by));
    json_object_set_new(object, "not_weighed", show_unweighed(call, result));
    cli_print(call, "%s", "");
}

typedef struct job {
    ws_model *detector;
    ws_specimens set;
    ws_pool *pool;
    ws_region memory;
} job;

static ws_status evaluate(cli_call *call, const ws_model *model, const cli_weigh_evaluation *asked, job *work,
                          ws_error *err)
{
    if (asked->detector)
        WS_TRY(cli_model_for(asked->detector, WS_TASK_DETECT, &work->detector, err));
    WS_TRY(ws_specimens_add(&work->set, asked->data, WS_PART_VAL, WS_ROLE_CROP, err));
    WS_TRY(ws_pool_create(call->threads, &work->pool, err));
    const ws_weigh_scoring scoring = {.detector = work->detector,
                                      .min_score = asked->min_score,
                                      .pool = work->pool,
                                      .stop = cli_catch_interrupt(),
                                      .memory = &work->memory};
    ws_weigh_result result;
    WS_TRY(ws_weigh_evaluate(model, &work->set, &scoring, &result, err));
    json_object_set_new(call->result, "model", cli_json_text(asked->path));
    cli_weigh_result_show(call, &result, call->result);
    if (!asked->report)
        return WS_OK;
    WS_TRY(
        ws_weigh_report_write(asked->report, &(ws_weigh_report){asked->path, model, NULL, &result, 1}, err));
    json_object_set_new(call->result, "report", cli_json_text(asked->report));
    cli_print(call, "Report: %s", asked->report);
    return WS_OK;
}

ws_status cli_eval_weigh(cli_call *call, const ws_model *model, const cli_weigh_evaluation *asked,
                         ws_error *err)
{
    job work = {0};
    const ws_status status = evaluate(call, model, asked, &work, err);
    ws_region_free(&work.memory);
    ws_pool_free(work.pool);
    ws_specimens_free(&work.set);
    ws_model_free(work.detector);
    return status;
}

ws_status cli_model_for(const char *path, ws_model_task task, ws_model **model, ws_error *err)
{
    WS_TRY(ws_model_load(path, model, err));
    const ws_status status = ws_model_require(*model, task, err);
    if (status != WS_OK)
        ws_error_prefix(err, "%s", path);
    return status;
}
