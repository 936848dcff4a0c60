#include "cli/common/train_common.h"

#include <inttypes.h>

#include "cli/common/decision.h"

/* Beyond this many points of mIoU, the user should know. */
#define WORRYING_LOSS 1.0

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

static json_t *tradeoff_json(const ws_tradeoff *tradeoff)
{
    enum { LEVELS_APART = 8 };
    json_t *points = json_array();
    for (int level = 0; level < WS_LEVELS; level += LEVELS_APART)
        WS_JSON_APPEND(points, "{sf so so so so}", "threshold", ws_level_threshold(level), "weeds_found",
                       cli_json_number(ws_treated_percent(&tradeoff->weeds, level)), "crops_harmed",
                       cli_json_number(ws_treated_percent(&tradeoff->crops, level)), "weed_recall",
                       cli_json_number(ws_treated_percent(&tradeoff->weed_pixels, level)), "crop_as_weed",
                       cli_json_number(ws_treated_percent(&tradeoff->crop_pixels, level)));
    return points;
}

static json_t *by_class_json(const uint64_t counts[WS_CLASS_COUNT])
{
    return json_pack("[III]", (json_int_t)counts[WS_SOIL], (json_int_t)counts[WS_CROP],
                     (json_int_t)counts[WS_WEED]);
}

void cli_scores_json(const ws_scored *result, json_t *object)
{
    const ws_scores *scores = &result->scores;
    WS_JSON_ADD(object, "{so so si sb}", "data", ws_json_text(result->data), "part",
                ws_json_text(result->part), "images", scores->images, "synthetic", scores->synthetic);
    json_t *intervals = json_object();
    for (int m = 0; m < WS_METRICS; m++) {
        const ws_metric metric = ws_metric_at(scores, m);
        json_object_set_new(object, metric.key, cli_json_number(metric.value));
        if (metric.interval)
            json_object_set_new(intervals, metric.key,
                                json_pack("[oo]", cli_json_number(metric.interval->low),
                                          cli_json_number(metric.interval->high)));
    }
    WS_JSON_ADD(object, "{so sf so}", "intervals", intervals, "weed_threshold", scores->weed_threshold,
                "tradeoff", tradeoff_json(&result->tradeoff));
    json_t *confusion = json_array();
    for (int label = 0; label < WS_CLASS_COUNT; label++)
        json_array_append_new(confusion, by_class_json(scores->confusion[label]));
    WS_JSON_ADD(object, "{so so sI sI sb}", "confusion", confusion, "unsure", by_class_json(scores->unsure),
                "weeds", (json_int_t)scores->true_plants[WS_WEED], "crops",
                (json_int_t)scores->true_plants[WS_CROP], "chose_threshold", result->chose_threshold);
    json_object_set_new(object, "unfamiliar", json_integer(scores->unfamiliar));
    json_t *sizes = json_array();
    for (const ws_weed_size *size = scores->weeds; size < scores->weeds + WS_WEED_SIZES; size++)
        WS_JSON_APPEND(sizes, "{sI sI sI so}", "min_pixels", (json_int_t)size->min_pixels, "weeds",
                       (json_int_t)size->weeds, "found", (json_int_t)size->found, "share",
                       cli_json_number(ws_percent(size->found, size->weeds)));
    json_object_set_new(object, "weeds_by_size", sizes);
}

void cli_metric_print(const cli_call *call, const ws_metric *metric)
{
    const ws_label interval = ws_interval_label(metric->interval);
    cli_print(call, "  %-18s %8s%s%s", metric->title, ws_percent_label(metric->value, 2).text,
              *interval.text ? "  95% interval " : "", interval.text);
}

void cli_scores_table(const cli_call *call, const ws_scored *result)
{
    const ws_scores *scores = &result->scores;
    cli_print(call, "%s, %s: %d image%s with %" PRIu64 " weeds and %" PRIu64 " crop plants%s", result->data,
              result->part, scores->images, scores->images == 1 ? "" : "s", scores->true_plants[WS_WEED],
              scores->true_plants[WS_CROP],
              scores->synthetic ? " (synthetic: these scores say nothing about a real field)" : "");
    for (int m = 0; m < WS_METRICS; m++) {
        const ws_metric metric = ws_metric_at(scores, m);
        cli_metric_print(call, &metric);
    }
    cli_print(call, "  Weeds found, by size in pixels");
    for (int size = 0; size < WS_WEED_SIZES; size++) {
        const ws_weed_size *weeds = &scores->weeds[size];
        cli_print(call, "    %-16s %8s  of %" PRIu64, ws_weed_size_label(scores, size).text,
                  ws_percent_label(ws_percent(weeds->found, weeds->weeds), 0).text, weeds->weeds);
    }
    cli_unfamiliar_warn(scores->unfamiliar, scores->images);
    if (result->chose_threshold)
        cli_print(
            call,
            "  Images of a train part choose the threshold, so they cannot show that it keeps its budget.");
    else if (result->crop_budget > 0)
        cli_print(call, "  %s", ws_budget_check(scores, result->crop_budget).text);
}

void cli_threshold_show(cli_call *call, const ws_threshold *threshold)
{
    cli_budget_show(call, threshold->value, threshold->budget);
    WS_JSON_ADD(call->result, "{si si}", "threshold_images", threshold->images, "threshold_trained_images",
                threshold->trained_images);
    if (threshold->images == 0)
        cli_warn("no labelled image shows crop, so %s; choose a threshold with 'weedsight "
                 "train segment DATA --from MODEL --steps 0'",
                 threshold->value > 0 ? "the inherited threshold is unchecked" : "nothing spares it");
    else if (threshold->trained_images > 0 || threshold->images < WS_ENOUGH_THRESHOLD_IMAGES)
        cli_warn("too little crop was set aside: %d of the %d images that chose the threshold were trained "
                 "on, so on others more crop may be harmed; check it on val, and label more or raise "
                 "--set-aside",
                 threshold->trained_images, threshold->images);
    if (threshold->value == 1)
        cli_warn("this model keeps the crop budget only by treating nothing; check the labels, train for "
                 "longer or raise --crop-budget");
}

void cli_quantized_show(cli_call *call, const ws_quantized *result, json_t *object)
{
    const ws_int8_scores *scores = &result->scores;
    WS_JSON_ADD(object, "{si sb so so so so}", "images", result->images, "synthetic", result->synthetic,
                "float_miou", cli_json_number(scores->original), "calibrated_miou",
                cli_json_number(scores->calibrated), "tuned_miou", cli_json_number(scores->tuned),
                "int8_miou", cli_json_number(scores->kept));
    cli_print(call, "mIoU on %d training images%s: %.2f%% in float, %.2f%% in int8 (%s).", result->images,
              result->synthetic ? " (with synthetic ones)" : "", scores->original, scores->kept,
              scores->kept > scores->calibrated ? "fine-tuned" : "calibrated");
    if (scores->original - scores->kept > WORRYING_LOSS)
        cli_warn("int8 loses %.1f points of mIoU; try 'weedsight quantize' with more --steps, and compare "
                 "both models with 'weedsight eval'",
                 scores->original - scores->kept);
}
