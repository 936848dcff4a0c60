/* The models and the product file that weighing and dosing work with. */
#ifndef WS_VISION_DOSE_DOSE_SETUP_H
#define WS_VISION_DOSE_DOSE_SETUP_H

#include <weedsight/weigh.h>

/* Start with {0}. */
typedef struct ws_dose_setup {
    const ws_model *models[WS_MAX_SPECIES]; /* that weigh; without any, each weed gets the full rate */
    int model_count;
    const ws_model *detector;  /* or NULL */
    const ws_product *product; /* or NULL */
    /* Loading leaves these as they are. */
    int views;           /* 0 for each model's own */
    double min_score;    /* 0 for the detector's own */
    const char *species; /* of a picture that is one plant, or NULL */
} ws_dose_setup;

/* `detector` and `product` may be NULL. The caller unloads `setup`, on failure too. */
ws_status ws_dose_setup_load(ws_dose_setup *setup, const char *const *models, int model_count,
                             const char *detector, const char *product, ws_error *err);
void ws_dose_setup_unload(ws_dose_setup *setup);

/* A detector that does not know its weeds would seem to save all the herbicide. */
ws_status ws_detector_require_weeds(const ws_model_info *detector, const char *path, ws_error *err);

/* Refuses a model for another task. The caller frees it, on failure too. */
ws_status ws_model_load_for(const char *path, ws_model_task task, ws_model **model, ws_error *err);

#endif
