#include "vision/dose/dose_setup.h"

#include "vision/model/model.h"
#include "vision/weigh/weigh_model.h"

ws_status ws_model_load_for(const char *path, ws_model_task task, ws_model **model, ws_error *err)
{
    WS_TRY(ws_model_load(path, model, err));
    ws_weigh_spec spec;
    return WS_WITHIN(task == WS_TASK_WEIGH ? ws_weigh_spec_read(*model, &spec, err)
                                           : ws_model_require(*model, task, err),
                     err, "%s", path);
}

ws_status ws_detector_require_weeds(const ws_model_info *detector, const char *path, ws_error *err)
{
    for (int i = 0; i < detector->species_count; i++)
        if (detector->species[i].role == WS_ROLE_WEED)
            return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT,
                   "%s: none of its classes is a weed, so nothing could get a dose; for an Ultralytics "
                   "model, list them as NAME,weed in a classes.csv beside it",
                   path);
}

ws_status ws_dose_setup_load(ws_dose_setup *setup, const char *const *models, int model_count,
                             const char *detector, const char *product, ws_error *err)
{
    if (model_count > WS_MAX_SPECIES)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "there can be at most %d models", WS_MAX_SPECIES);
    setup->model_count = model_count;
    for (int i = 0; i < model_count; i++)
        WS_TRY(ws_model_load_for(models[i], WS_TASK_WEIGH, (ws_model **)&setup->models[i], err));
    if (detector)
        WS_TRY(ws_model_load_for(detector, WS_TASK_DETECT, (ws_model **)&setup->detector, err));
    if (product)
        WS_TRY(ws_product_load(product, (ws_product **)&setup->product, err));
    return product && detector ? ws_detector_require_weeds(ws_model_describe(setup->detector), detector, err)
                               : WS_OK;
}

void ws_dose_setup_unload(ws_dose_setup *setup)
{
    ws_product_free((ws_product *)setup->product);
    ws_model_free((ws_model *)setup->detector);
    for (int i = 0; i < setup->model_count; i++)
        ws_model_free((ws_model *)setup->models[i]);
}
