/* Boxes, marks and labels for overlays. They go on an RGBX image, in its pixels, and are clipped to it. Lines
 * and letters grow with the image. */
#ifndef WS_IMAGE_DRAW_H
#define WS_IMAGE_DRAW_H

#include "image/image.h"

typedef struct ws_ink {
    uint8_t r, g, b;
} ws_ink;

#define WS_UNSURE_INK ((ws_ink){70, 170, 255})

/* Green for a crop. Weeds get colours that are neither green nor blue, one for each `species` from 0, which
 * repeat after a while. */
ws_ink ws_ink_for(bool crop, int species);

void ws_draw_box(ws_image *image, float left, float top, float width, float height, ws_ink ink);
/* A cross, as for a stem. */
void ws_draw_mark(ws_image *image, float x, float y, ws_ink ink);
/* A line of UTF-8 on a strip of `ink` that stands on the point, moved into the image if need be. Latin
 * letters lose their accents, and a character of any other script shows as a small box. */
void ws_draw_label(ws_image *image, float left, float bottom, const char *text, ws_ink ink);

#endif
