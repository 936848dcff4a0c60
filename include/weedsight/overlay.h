/* A copy of a picture with a result drawn on it, as the commands write in overlays/. */
#ifndef WEEDSIGHT_OVERLAY_H
#define WEEDSIGHT_OVERLAY_H

#include <weedsight/weigh_picture.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread draws on an overlay at a time. */
typedef struct ws_overlay ws_overlay;

ws_status ws_overlay_of_frame(const ws_frame *frame, ws_overlay **overlay, ws_error *err);
/* Of the upright picture, at its full size. */
ws_status ws_overlay_of_file(const char *path, ws_overlay **overlay, ws_error *err);
void ws_overlay_free(ws_overlay *overlay);

/* Tints crop green, weeds red and unsure plants blue. The class map must have the picture's size. */
ws_status ws_overlay_add_classes(ws_overlay *overlay, const uint8_t *classes, int width, int height,
                                 ws_error *err);
/* Draws the boxes of plants that the detector `model` found. */
void ws_overlay_add_detected(ws_overlay *overlay, const ws_model *model, const ws_plant *plants, int count);
/* Draws boxes with grams and doses. A picture that is too small for the captions is enlarged first. */
ws_status ws_overlay_add_weighed(ws_overlay *overlay, const ws_picture_weigher *weigher,
                                 const ws_plant *plants, int count, ws_error *err);

/* Shrinks it until its longer side has at most `longest_px`. */
ws_status ws_overlay_shrink(ws_overlay *overlay, int longest_px, ws_error *err);

/* WS_PIXEL_RGBX in rows without gaps. It holds until the overlay's next use. */
const ws_frame *ws_overlay_frame(const ws_overlay *overlay);
/* As PNG or JPEG, by the end of the name. Leaves a complete file or none. */
ws_status ws_overlay_write(const ws_overlay *overlay, const char *path, ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
