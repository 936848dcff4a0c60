/* Drawing plants as boxes, on an RGBX copy of their picture that is `scale` times its size. */
#ifndef WS_VISION_DETECT_BOX_OVERLAY_H
#define WS_VISION_DETECT_BOX_OVERLAY_H

#include <weedsight/detect.h>

#include "image/draw.h"

/* Crop has one colour and unsure plants another. Weeds have one for each `species`, from 0. */
ws_ink ws_plant_ink(const ws_plant *plant, int species);
void ws_draw_plant_box(ws_image *image, const ws_plant *plant, float scale, ws_ink ink);

typedef enum ws_caption { WS_CAPTION_NONE, WS_CAPTION_SPECIES, WS_CAPTION_SCORE } ws_caption;

/* Among very many plants, captions would hide the picture. The colours still tell the species. */
static inline ws_caption ws_caption_among(int plants)
{
    return plants > 200 ? WS_CAPTION_NONE : WS_CAPTION_SCORE;
}

/* For plants whose species are in `info`. The first comes out on top. */
void ws_draw_detected(ws_image *image, const ws_plant *plants, int count, const ws_model_info *info,
                      float scale, ws_caption caption);

#endif
