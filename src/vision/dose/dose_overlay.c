/* Showing weights and doses on their picture. */
#include "vision/dose/frame_doses.h"

#include <stdio.h>

#include "base/num.h"
#include "image/resample.h"
#include "vision/detect/box_overlay.h"
#include "vision/weigh/weigh_model.h"

enum { LEGIBLE_SIDE = 384 };

/* Each species that can be weighed has a colour, and the other weeds share the next. */
static ws_ink ink_of(const ws_dose_setup *setup, const ws_plant *plant)
{
    int before = 0, index = -1;
    for (int m = 0; plant->species && index < 0 && m < setup->model_count; m++) {
        const ws_model_info *info = ws_model_describe(setup->models[m]);
        index = ws_weigh_species_index(info, plant->species);
        before += index < 0 ? info->species_count : index;
    }
    return ws_plant_ink(plant, before);
}

static void draw_caption(const ws_plant *plant, float zoom, ws_ink ink, ws_image *overlay)
{
    const double grams = plant->weight.grams;
    char weight[32] = "", dose[32] = "", text[128];
    if (plant->weight.outcome == WS_WEIGHED)
        snprintf(weight, sizeof weight, " %.*f g", grams < 1 ? 2 : grams < 100, grams);
    if (plant->dose.l_per_ha > 0)
        snprintf(dose, sizeof dose, " %.3g L/ha%s", plant->dose.l_per_ha, plant->dose.flagged ? "!" : "");
    else if (plant->dose.basis == WS_DOSE_MAY_BE_CROP)
        snprintf(dose, sizeof dose, " spared");
    snprintf(text, sizeof text, "%.60s%s%s", plant->species ? plant->species : "plant", weight, dose);
    ws_draw_label(overlay, zoom * plant->box.left, zoom * plant->box.top, text, ink);
}

ws_status ws_draw_doses(const ws_doser *doser, const ws_frame *frame, ws_image *overlay, ws_error *err)
{
    const int times = ws_div_up(LEGIBLE_SIDE, ws_max(frame->width, frame->height));
    WS_TRY(ws_image_resize(frame, times * frame->width, times * frame->height, overlay, err));
    const ws_plant *plants = doser->list.plants;
    for (int i = 0; i < doser->list.count; i++)
        ws_draw_plant_box(overlay, &plants[i], (float)times, ink_of(doser->setup, &plants[i]));
    for (int i = 0; i < doser->list.count; i++)
        draw_caption(&plants[i], (float)times, ink_of(doser->setup, &plants[i]), overlay);
    return WS_OK;
}
