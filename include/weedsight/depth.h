/* Depth pictures: reading them, registering them to colour, and filling their holes. */
#ifndef WEEDSIGHT_DEPTH_H
#define WEEDSIGHT_DEPTH_H

#include <weedsight/frame.h>
#include <weedsight/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Distances along the camera's axis. Start with {0}: a function that fills one reuses or frees the memory
 * that it holds. To lend pixels of your own as an input, set everything but `capacity` and do not free it. */
typedef struct ws_depth {
    uint16_t *values; /* in rows without gaps; 0 is missing */
    int width, height;
    double unit_mm;
    size_t capacity;
} ws_depth;

/* The values are left unset. */
ws_status ws_depth_reserve(ws_depth *depth, int width, int height, double unit_mm, ws_error *err);
void ws_depth_free(ws_depth *depth);

/* OpenCV's camera model: the centre of the first pixel is (0, 0). */
typedef struct ws_intrinsics {
    int width, height;
    double fx, fy, cx, cy;
    double distortion[5]; /* k1, k2, p1, p2, k3 */
} ws_intrinsics;

/* What camera.json holds. */
typedef struct ws_rgbd_camera {
    ws_intrinsics colour;
    double depth_unit_mm;
    /* Whether depth comes from a lens of its own, and so needs registering. The rest counts only then. */
    bool has_depth_lens;
    ws_intrinsics depth;
    double rotation[9], translation_mm[3]; /* from the depth lens's space to the colour one's, row by row */
} ws_rgbd_camera;

ws_status ws_rgbd_camera_read(const char *path, ws_rgbd_camera *camera, ws_error *err);
ws_status ws_rgbd_camera_write(const char *path, const ws_rgbd_camera *camera, ws_error *err);

/* A 16-bit grey PNG or TIFF, upright, or a TIFF of floats in the same unit. Refuses 8-bit and colour files,
 * and one without a single measurement. The caller frees `depth`, on failure too. */
ws_status ws_depth_read(const char *path, double unit_mm, ws_depth *depth, ws_error *err);
/* The same for the depth that goes with a colour picture of `width` x `height`: the result has that size,
 * registered if need be. Refuses sizes that do not fit `camera`. Holes are left as they are. */
ws_status ws_depth_read_for(const char *path, const ws_rgbd_camera *camera, int width, int height,
                            ws_depth *depth, ws_error *err);
/* A 16-bit PNG. Leaves a complete file or none. */
ws_status ws_depth_write(const char *path, const ws_depth *depth, ws_error *err);

/* Redraws depth as the colour lens sees it. One thread drives a registration at a time. */
typedef struct ws_registration ws_registration;

/* `camera` must have a depth lens. */
ws_status ws_registration_create(const ws_rgbd_camera *camera, ws_registration **registration, ws_error *err);
void ws_registration_free(ws_registration *registration);
/* The nearest surface hides the others, and what the depth lens could not see is missing. `registered` must
 * not be `raw`, and is allocated only the first time. */
ws_status ws_depth_register(ws_registration *registration, const ws_depth *raw, ws_depth *registered,
                            ws_error *err);

enum { WS_FILL_NEIGHBOURS = 5, WS_MAX_FILL_NEIGHBOURS = 32 };

/* Sets every missing pixel, in place, to the rounded mean of the `k` nearest measured ones, or of all if
 * there are fewer. Of pixels equally far, the first in reading order counts. Fails if nothing was measured.
 */
ws_status ws_depth_fill(ws_depth *depth, int k, ws_error *err);

/* The median of the measured pixels on a grid of some thousands; 0 if there is none in the whole picture. */
double ws_depth_median_mm(const ws_depth *depth);

/* A binary PLY file with a coloured point, in metres, for each measured pixel. `colour` and `depth` have the
 * size of `lens`. x points right, y up and z at the viewer. Leaves a complete file or none. */
ws_status ws_ply_write(const char *path, const ws_frame *colour, const ws_depth *depth,
                       const ws_intrinsics *lens, ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
