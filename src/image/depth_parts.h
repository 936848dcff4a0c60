/* What the files behind weedsight/depth.h and weedsight/rgbd.h share. */
#ifndef WS_IMAGE_DEPTH_PARTS_H
#define WS_IMAGE_DEPTH_PARTS_H

#include <jansson.h>

#include <weedsight/depth.h>

#include "base/path.h"
#include "image/image.h"

/* For depth that a caller has put together. */
ws_status ws_depth_check(const ws_depth *depth, ws_error *err);

/* Cameras write the highest value, as well as 0, where they have no reading. */
static inline uint16_t ws_depth_reading(uint16_t stored)
{
    return stored == UINT16_MAX ? 0 : stored;
}

/* Fills `depth`, which has its size and unit, from as many numbers. Those are steps of that unit, but
 * `fractions` that would mostly lie within 20 mm of the lens are metres. Whatever does not fit is missing:
 * zero, negative, NaN and infinite values too. */
void ws_depth_from_floats(const float *numbers, bool fractions, ws_depth *depth);

/* The messages leave out the file's name. */
ws_status ws_rgbd_camera_from_json(const json_t *root, ws_rgbd_camera *camera, ws_error *err);
ws_status ws_rgbd_camera_check(const ws_rgbd_camera *camera, ws_error *err);

/* As ws_depth_read_for, for many files of one camera. *registration starts as NULL, and the caller frees it.
 * `turned` is that of the colour picture, as in ws_image. */
ws_status ws_depth_read_next(const char *path, const ws_rgbd_camera *camera, ws_registration **registration,
                             int width, int height, int turned, ws_depth *depth, ws_error *err);

/* Whether `folder` has the depth for a picture. If not, *depth is the PNG that it should have. */
bool ws_depth_find(const char *folder, const char *picture, ws_path *depth);

#endif
