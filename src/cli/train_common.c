#include "cli/train_common.h"

#include <inttypes.h>

static void show_progress(double fraction, const char *text)
{
    static double last;
    if (fraction < last)
        cli_progress_end();
    last = fraction;
    cli_progress(fraction, "%s", text);
}

static void show_note(const char *text)
{
    cli_note("%s", text);
}

ws_watch cli_watch(void)
{
    return (ws_watch){show_progress, show_note, cli_catch_interrupt()};
}

ws_status cli_model_output(const char *chosen, const char *command, const char **path, ws_error *err)
{
    static char made[PATH_MAX];
    *path = chosen;
    if (chosen)
        return WS_OK;
    const char *folder = NULL;
    WS_TRY(cli_output_folder(NULL, command, &folder, err));
    snprintf(made, sizeof made, "%s/model.onnx", folder);
    *path = made;
    return WS_OK;
}

void cli_scores_json(const ws_scored *result, json_t *object)
{
    const ws_scores *scores = &result->scores;
    json_object_update_new(object, json_pack("{so so si sb}", "data", cli_json_text(result->data), "part",
                                             cli_json_text(result->part), "images", scores->images,
                                             "synthetic", scores->synthetic));
    for (int m = 0; m < WS_METRICS; m++) {
        const ws_metric metric = ws_metric_at(scores, m);
        json_object_set_new(object, metric.key, cli_json_number(metric.value));
    }
    json_t *confusion = json_array();
    for (int label = 0; label < WS_CLASS_COUNT; label++) {
        const uint64_t *row = scores->confusion[label];
        json_array_append_new(confusion, json_pack("[III]", (json_int_t)row[WS_SOIL],
                                                   (json_int_t)row[WS_CROP], (json_int_t)row[WS_WEED]));
    }
    json_object_set_new(object, "confusion", confusion);
    json_t *sizes = json_array();
    for (const ws_weed_size *size = scores->weeds; size < scores->weeds + WS_WEED_SIZES; size++)
        json_array_append_new(sizes,
                              json_pack("{sI sI sI so}", "min_pixels", (json_int_t)size->min_pixels, "weeds",
                                        (json_int_t)size->weeds, "found", (json_int_t)size->found, "share",
                                        cli_json_number(ws_percent(size->found, size->weeds))));
    json_object_set_new(object, "weeds_by_size", sizes);
}

void cli_scores_table(const cli_call *call, const ws_scored *result)
{
    const ws_scores *scores = &result->scores;
    cli_print(call, "%s, %s: %d image%s%s", result->data, result->part, scores->images,
              scores->images == 1 ? "" : "s",
              scores->synthetic ? " (synthetic: these scores say nothing about a real field)" : "");
    for (int m = 0; m < WS_METRICS; m++) {
        const ws_metric metric = ws_metric_at(scores, m);
        cli_print(call, "  %-18s %8s", metric.title, ws_percent_label(metric.value, 2).text);
    }
    cli_print(call, "  Weeds found, by size in pixels");
    for (int size = 0; size < WS_WEED_SIZES; size++) {
        const ws_weed_size *weeds = &scores->weeds[size];
        cli_print(call, "    %-16s %8s  of %" PRIu64, ws_weed_size_label(scores, size).text,
                  ws_percent_label(ws_percent(weeds->found, weeds->weeds), 0).text, weeds->weeds);
    }
}
