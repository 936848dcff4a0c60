/* Between a camera's pixels and flat ground in the machine's frame. */
#ifndef WS_CONTROL_GEOMETRY_CAMERA_MODEL_H
#define WS_CONTROL_GEOMETRY_CAMERA_MODEL_H

#include "control/geometry/machine.h"
#include "control/geometry/pose.h"

typedef struct ws_camera_model {
    ws_lens lens;
    ws_xy foot; /* the ground under the lens */
    double height_mm;
    double axes[3][3]; /* the picture's right, its down and the line of sight, each as x, y and up */
} ws_camera_model;

ws_camera_model ws_camera_model_of(const ws_camera_settings *camera);

/* False for a point behind the camera, or so far out that the lens's polynomial folds back. The pixel may lie
 * outside the picture. */
bool ws_camera_to_pixel(const ws_camera_model *model, ws_xy ground, ws_xy *pixel);
/* False for a pixel that looks at the horizon or above it, or that the lens cannot have made. */
bool ws_camera_to_ground(const ws_camera_model *model, ws_xy pixel, ws_xy *ground);

typedef struct ws_ground_box {
    double left_mm, right_mm, rear_mm, front_mm;
} ws_ground_box;

static inline void ws_ground_box_include(ws_ground_box *box, ws_xy p)
{
    *box = (ws_ground_box){fmin(box->left_mm, p.x), fmax(box->right_mm, p.x), fmin(box->rear_mm, p.y),
                           fmax(box->front_mm, p.y)};
}

/* The box around the ground that the camera sees, as far as that is within twice its height of its foot.
 * False if there is none. */
bool ws_camera_view(const ws_camera_settings *camera, ws_ground_box *view);

#endif
