#include "cli/pictures/weigh_setup.h"

#include "data/formats/given_boxes.h"
#include "vision/detect/targets.h"
#include "vision/model/model.h"
#include "vision/timing/network_timing.h"
#include "vision/weigh/rgbd_picture.h"
#include "vision/weigh/weigh_model.h"

ws_status cli_model_load_for(const char *path, ws_model_task task, ws_model **model, ws_error *err)
{
    WS_TRY(ws_model_load(path, model, err));
    ws_weigh_spec spec;
    const ws_status status =
        task == WS_TASK_WEIGH ? ws_weigh_spec_read(*model, &spec, err) : ws_model_require(*model, task, err);
    if (status != WS_OK)
        ws_error_prefix(err, "%s", path);
    return status;
}

static ws_status check_roles(const char *path, const ws_model_info *detector, const ws_product *product,
                             ws_error *err)
{
    for (const ws_species *at = detector->species; at < detector->species + detector->species_count; at++)
        if (at->role == WS_ROLE_CROP && ws_product_covers(product, at->name))
            cli_warn("'%s' has rates but gets no dose, since it is a crop to %s", at->name, path);
    return ws_check_finds_weeds(detector, path, err);
}

ws_status cli_survey_load(cli_survey *survey, cli_list models, const char *detector, const char *product,
                          ws_error *err)
{
    if (models.count > WS_MAX_SPECIES)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there can be at most %d models", WS_MAX_SPECIES);
    for (int i = 0; i < models.count; i++)
        WS_TRY(cli_model_load_for(models.items[i], WS_TASK_WEIGH, &survey->models[i], err));
    if (detector)
        WS_TRY(cli_model_load_for(detector, WS_TASK_DETECT, &survey->detector, err));
    if (product)
        WS_TRY(ws_product_load(product, &survey->product, err));
    if (product && detector)
        WS_TRY(check_roles(detector, ws_model_describe(survey->detector), survey->product, err));
    survey->setup = (ws_survey_setup){.models = (const ws_model *const *)survey->models,
                                      .model_count = models.count,
                                      .detector = survey->detector,
                                      .product = survey->product};
    return WS_OK;
}

void cli_survey_free(cli_survey *survey)
{
    ws_product_free(survey->product);
    ws_model_free(survey->detector);
    for (int i = 0; i < WS_MAX_SPECIES; i++)
        ws_model_free(survey->models[i]);
}

static ws_status read_picture(const char *path, bool boxes, ws_inputs *inputs, ws_rgbd_picture *pair,
                              const ws_given_plants **given, ws_error *err)
{
    WS_TRY(ws_rgbd_picture_read(pair, path, WS_DEPTH_IF_PRESENT, err));
    if (!boxes)
        return WS_OK;
    const ws_given_plants *const *entries = NULL;
    WS_TRY(ws_inputs_collect(&path, 1, inputs, err));
    WS_TRY(ws_given_boxes(inputs, NULL, &entries, err));
    *given = entries[0];
    return inputs->items[0].problem ? WS_FAIL(err, WS_ERR_FORMAT, "%s", inputs->items[0].problem) : WS_OK;
}

ws_status cli_survey_time(const cli_call *call, const cli_survey *survey, const char *path, double seconds,
                          ws_bench_result *result, ws_error *err)
{
    ws_inputs inputs = {0};
    ws_rgbd_picture pair = {0};
    ws_pool *pool = NULL;
    const ws_given_plants *given = NULL;
    ws_status status = read_picture(path, !survey->detector, &inputs, &pair, &given, err);
    if (status == WS_OK)
        status = ws_pool_create(call->threads, &pool, err);
    if (status == WS_OK)
        status = ws_bench_survey(&survey->setup, &pair.input, given, pool, seconds, result, err);
    ws_pool_free(pool);
    ws_rgbd_picture_free(&pair);
    ws_inputs_free(&inputs);
    return status;
}
