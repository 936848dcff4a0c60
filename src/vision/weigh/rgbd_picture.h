/* A picture with what a data set keeps beside it: for PART/images/STEM.jpg, PART/depth/STEM.png and
 * PART/camera.json. */
#ifndef WS_VISION_WEIGH_RGBD_PICTURE_H
#define WS_VISION_WEIGH_RGBD_PICTURE_H

#include <weedsight/weigh.h>

#include "base/path.h"
#include "image/image.h"

/* Start with {0}. Reading again reuses the memory, and the camera of the same part. */
typedef struct ws_rgbd_picture {
    ws_weigh_input input; /* points at the fields below; `depth` and `lens` are NULL where there is none */
    ws_path depth_path;
    ws_image colour;
    ws_depth depth;
    ws_path part; /* that the camera is of */
    bool has_camera;
    ws_rgbd_camera camera;
    ws_registration *registration;
} ws_rgbd_picture;

/* Depth that is not required is left out if it is unusable. */
typedef enum ws_depth_use { WS_DEPTH_IF_PRESENT, WS_DEPTH_REQUIRED } ws_depth_use;

/* The folder above the picture's, if that is called images; or else the picture's own. */
ws_path ws_part_of_picture(const char *path);

ws_status ws_rgbd_picture_read(ws_rgbd_picture *rgbd, const char *path, ws_depth_use use, ws_error *err);
void ws_rgbd_picture_free(ws_rgbd_picture *rgbd);

/* As ws_stamp_file, for the picture and all that its part says about it. */
uint64_t ws_rgbd_picture_stamp(uint64_t stamp, const char *path);

#endif
