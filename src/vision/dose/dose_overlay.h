/* Showing weights and doses on their picture. */
#ifndef WS_VISION_DOSE_DOSE_OVERLAY_H
#define WS_VISION_DOSE_DOSE_OVERLAY_H

#include "image/image.h"
#include "vision/dose/frame_doses.h"

/* Draws each plant's box, species, grams and dose on an RGBX copy of the doser's last frame. */
ws_status ws_draw_doses(const ws_doser *doser, const ws_frame *frame, ws_image *overlay, ws_error *err);

#endif
