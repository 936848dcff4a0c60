#include "cli/pictures/scores.h"

#include "cli/common/train_common.h"
#include "report/detect_report.h"

/* Beyond this many points of mAP50-95, the user should know. */
#define WORRYING_LOSS 2.0

static json_t *show_kind(const cli_call *call, const char *name, const char *remark,
                         const ws_kind_scores *kind)
{
    cli_print(call, "  %7d %8s %8s %10s %8s  %s (%s)", kind->plants, ws_percent_label(kind->ap50, 2).text,
              ws_percent_label(kind->ap50_95, 2).text, ws_percent_label(kind->precision, 2).text,
              ws_percent_label(kind->recall, 2).text, name, remark);
    return json_pack("{si so so so so}", "plants", kind->plants, "ap50", cli_json_number(kind->ap50),
                     "ap50_95", cli_json_number(kind->ap50_95), "precision", cli_json_number(kind->precision),
                     "recall", cli_json_number(kind->recall));
}

static void show_species(const cli_call *call, const ws_detect_scored *result, json_t *object)
{
    cli_print(call, "  %7s %8s %8s %10s %8s", "Plants", "AP50", "AP50-95", "Precision", "Recall");
    json_t *list = json_array();
    for (int i = 0; i < result->info.species_count; i++) {
        const ws_species *species = &result->info.species[i];
        const bool known = i < result->known_species;
        json_t *entry =
            show_kind(call, species->name, known ? ws_role_name(species->role) : "unknown to the model",
                      &result->scores.species[i]);
        WS_JSON_ADD(entry, "{so ss sb}", "name", ws_json_text(species->name), "role",
                    ws_role_name(species->role), "known", known);
        json_array_append_new(list, entry);
    }
    json_object_set_new(object, "species", list);
    for (ws_role role = 0; role < WS_ROLE_COUNT; role++)
        json_object_set_new(object, ws_role_name(role),
                            show_kind(call, role == WS_ROLE_CROP ? "All crop" : "All weeds", "as one class",
                                      &result->scores.roles[role]));
}

static void show_stems(const cli_call *call, const ws_detect_scores *scores, json_t *object)
{
    if (scores->stems == 0)
        return;
    cli_print(call,
              "  Stem error in pixels, over %d plants: median %.1f, 90th percentile %.1f (box's centre: "
              "%.1f, %.1f)",
              scores->stems, scores->stem.median_px, scores->stem.p90_px, scores->centre.median_px,
              scores->centre.p90_px);
    json_object_set_new(object, "stems",
                        json_pack("{si sf sf sf sf}", "plants", scores->stems, "median_px",
                                  scores->stem.median_px, "p90_px", scores->stem.p90_px, "centre_median_px",
                                  scores->centre.median_px, "centre_p90_px", scores->centre.p90_px));
}

void cli_detect_scores_show(const cli_call *call, const ws_detect_scored *result, json_t *object)
{
    const ws_detect_scores *scores = &result->scores;
    cli_print(call, "%s, %s: %d image%s%s", result->data, result->part, scores->images,
              scores->images == 1 ? "" : "s",
              result->synthetic ? " (synthetic: these scores say nothing about a real field)" : "");
    const ws_box_plant_counts *plants = &scores->plants;
    json_t *intervals = json_object();
    WS_JSON_ADD(object, "{so ss si sb sf si si sO}", "data", ws_json_text(result->data), "part", result->part,
                "images", scores->images, "synthetic", result->synthetic, "min_score", scores->min_score,
                "true_weeds", plants->weeds, "true_crops", plants->crops, "intervals", intervals);
    const ws_metric metrics[] = {
        {"weeds_found", "Weeds found", scores->weeds_found, &scores->weeds_found_interval},
        {"crops_harmed", "Crops harmed", scores->crops_harmed, &scores->crops_harmed_interval},
        {"map50", "mAP50", scores->map50, &scores->map50_interval},
        {"map50_95", "mAP50-95", scores->map50_95, NULL},
        {"mean_iou", "Mean IoU", scores->mean_iou, NULL},
        {"crop_as_weed", "Crop called weed", scores->crop_as_weed, NULL}};
    for (const ws_metric *metric = metrics; metric < metrics + WS_COUNT(metrics); metric++) {
        cli_metric_print(call, metric);
        json_object_set_new(object, metric->key, cli_json_number(metric->value));
        if (metric->interval)
            json_object_set_new(intervals, metric->key,
                                json_pack("[oo]", cli_json_number(metric->interval->low),
                                          cli_json_number(metric->interval->high)));
    }
    json_decref(intervals);
    cli_print(call, "  The boxes that would be treated find %d of %d weeds, and harm %d of %d crop plants.",
              plants->weeds_found, plants->weeds, plants->crops_harmed, plants->crops);
    show_species(call, result, object);
    show_stems(call, scores, object);
    cli_print(call, "  All but AP count the boxes with a score of at least %.3g.", scores->min_score);
}

void cli_detect_quantized_show(const cli_call *call, const ws_detect_quantized *result, json_t *object)
{
    const ws_int8_scores *scores = &result->scores;
    WS_JSON_ADD(object, "{si so so so so}", "images", result->images, "float_map50_95",
                cli_json_number(scores->original), "calibrated_map50_95", cli_json_number(scores->calibrated),
                "tuned_map50_95", cli_json_number(scores->tuned), "int8_map50_95",
                cli_json_number(scores->kept));
    cli_print(call, "mAP50-95 on %d training images: %s in float, %s in int8 (%s).", result->images,
              ws_percent_label(scores->original, 2).text, ws_percent_label(scores->kept, 2).text,
              scores->kept > scores->calibrated ? "fine-tuned" : "calibrated");
    if (scores->original - scores->kept > WORRYING_LOSS)
        cli_warn(
            "int8 loses %.1f points of mAP50-95; try 'weedsight quantize' with more --steps, and compare "
            "both models with 'weedsight eval'",
            scores->original - scores->kept);
}

ws_status cli_detect_eval(cli_call *call, const ws_model *model, const ws_detect_scoring *scoring,
                          const char *report, ws_error *err)
{
    WS_SCOPED(ws_part_free) ws_part part = {0};
    WS_SCOPED(ws_annotations_free) ws_annotations annotations = {0};
    ws_detect_scored result;
    WS_TRY(ws_part_open_plants(call->operands[1], WS_PART_VAL, &part, &annotations, err));
    WS_TRY(ws_detect_score_part(model, &part, &annotations, scoring, &result, err));
    if (result.scores.images < part.count)
        cli_warn("%d of %d images have no labels, and are left out", part.count - result.scores.images,
                 part.count);
    cli_detect_scores_show(call, &result, call->result);
    const ws_detect_report page = {call->operands[0], ws_model_describe(model), NULL, &result, 1};
    return report ? ws_detect_report_write(report, &page, err) : WS_OK;
}
