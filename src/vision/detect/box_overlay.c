#include "vision/detect/box_overlay.h"

#include <stdio.h>

#include "base/num.h"
#include "vision/model/model.h"

ws_ink ws_plant_ink(const ws_plant *plant, int species)
{
    return plant->verdict == WS_UNSURE ? WS_UNSURE_INK : ws_ink_for(plant->verdict == WS_SPARE, species);
}

void ws_draw_plant_box(ws_image *image, const ws_plant *plant, float scale, ws_ink ink)
{
    const ws_box box = plant->box;
    ws_draw_box(image, scale * box.left, scale * box.top, scale * (box.right - box.left),
                scale * (box.bottom - box.top), ink);
}

void ws_draw_detected(ws_image *image, const ws_plant *plants, int count, const ws_model_info *info,
                      float scale, ws_caption caption)
{
    for (int i = count - 1; i >= 0; i--) {
        const ws_plant *plant = &plants[i];
        const ws_ink ink = ws_plant_ink(plant, ws_species_find(info, plant->species));
        ws_draw_plant_box(image, plant, scale, ink);
        if (info->stems)
            ws_draw_mark(image, scale * plant->x, scale * plant->y, ink);
        char text[256];
        snprintf(text, sizeof text, caption == WS_CAPTION_SCORE ? "%s %.0f%%" : "%s", plant->species,
                 100.0 * ws_maxf(plant->crop, plant->weed));
        if (caption != WS_CAPTION_NONE)
            ws_draw_label(image, scale * plant->box.left, scale * plant->box.top, text, ink);
    }
}
