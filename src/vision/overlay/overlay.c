#include <weedsight/overlay.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/num.h"
#include "image/codec.h"
#include "image/mask.h"
#include "image/resample.h"
#include "vision/detect/box_overlay.h"
#include "vision/dose/frame_doses.h"
#include "vision/dose/picture_weigher.h"

enum { JPEG_QUALITY = 90 };

struct ws_overlay {
    ws_image image;
};

static ws_status create(ws_overlay **overlay, ws_error *err)
{
    *overlay = calloc(1, sizeof **overlay);
    return *overlay ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_overlay_of_frame(const ws_frame *frame, ws_overlay **overlay, ws_error *err)
{
    *overlay = NULL;
    WS_TRY(ws_frame_check(frame, err));
    WS_TRY(create(overlay, err));
    return WS_OR_RELEASE(ws_image_resize(frame, frame->width, frame->height, &(*overlay)->image, err),
                         ws_overlay_free, overlay);
}

ws_status ws_overlay_of_file(const char *path, ws_overlay **overlay, ws_error *err)
{
    WS_TRY(create(overlay, err));
    return WS_OR_RELEASE(ws_image_read(path, 0, &(*overlay)->image, err), ws_overlay_free, overlay);
}

void ws_overlay_free(ws_overlay *overlay)
{
    if (overlay)
        ws_image_free(&overlay->image);
    free(overlay);
}

ws_status ws_overlay_add_classes(ws_overlay *overlay, const uint8_t *classes, int width, int height,
                                 ws_error *err)
{
    const ws_frame *frame = &overlay->image.frame;
    if (width != frame->width || height != frame->height)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the class map is %dx%d, and its picture %dx%d", width, height,
                       frame->width, frame->height);
    ws_mask_tint(classes, &overlay->image);
    return WS_OK;
}

void ws_overlay_add_detected(ws_overlay *overlay, const ws_model *model, const ws_plant *plants, int count)
{
    ws_draw_detected(&overlay->image, plants, count, ws_model_describe(model), 1, ws_caption_among(count));
}

/* Afterwards `other` has the old picture. */
static void swap(ws_overlay *overlay, ws_image *other)
{
    const ws_image old = overlay->image;
    overlay->image = *other;
    *other = old;
}

ws_status ws_overlay_add_weighed(ws_overlay *overlay, const ws_picture_weigher *weigher,
                                 const ws_plant *plants, int count, ws_error *err)
{
    const ws_doser shown = {.list = {.plants = (ws_plant *)plants, .count = count},
                            .setup = ws_picture_weigher_setup(weigher)};
    WS_SCOPED(ws_image_free) ws_image drawn = {0};
    WS_TRY(ws_draw_doses(&shown, &overlay->image.frame, &drawn, err));
    swap(overlay, &drawn);
    return WS_OK;
}

ws_status ws_overlay_shrink(ws_overlay *overlay, int longest_px, ws_error *err)
{
    const ws_frame *frame = &overlay->image.frame;
    const double scale = (double)longest_px / ws_max(frame->width, frame->height);
    if (scale >= 1)
        return WS_OK;
    WS_SCOPED(ws_image_free) ws_image small = {0};
    WS_TRY(ws_image_resize(frame, ws_max((int)lround(scale * frame->width), 1),
                           ws_max((int)lround(scale * frame->height), 1), &small, err));
    swap(overlay, &small);
    return WS_OK;
}

const ws_frame *ws_overlay_frame(const ws_overlay *overlay)
{
    return &overlay->image.frame;
}

ws_status ws_overlay_write(const ws_overlay *overlay, const char *path, ws_error *err)
{
    const char *dot = strrchr(path, '.');
    if (dot && strcasecmp(dot, ".png") == 0)
        return ws_png_write(path, &overlay->image.frame, err);
    if (dot && (strcasecmp(dot, ".jpg") == 0 || strcasecmp(dot, ".jpeg") == 0))
        return ws_jpeg_write(path, &overlay->image.frame, JPEG_QUALITY, err);
    return WS_FAIL(err, WS_ERR_ARGUMENT, "%s: an overlay's name must end in .png or .jpg", path);
}
