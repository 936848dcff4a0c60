/* A camera's frames redrawn as seen from straight above, on a grid along the machine's axes. Odometry and the
 * map work on this grid, and so need not know about lenses and tilt. It holds for the camera's set height: at
 * another, every place moves from the camera's foot in proportion. */
#ifndef WS_CONTROL_ODOMETRY_OVERHEAD_H
#define WS_CONTROL_ODOMETRY_OVERHEAD_H

#include <weedsight/depth.h>

#include "base/memory.h"
#include "control/geometry/camera_model.h"
#include "image/resample.h"

typedef enum ws_cover { WS_COVER_OUT_OF_VIEW, WS_COVER_MACHINE, WS_COVER_SOIL, WS_COVER_GREEN } ws_cover;

typedef struct ws_overhead_source {
    float x, y;          /* in the frame */
    int32_t shrunken;    /* the first of the four pixels to blend, or minus 1 minus the cell's ws_cover */
    uint8_t right, down; /* their weights, of 128 */
} ws_overhead_source;

typedef struct ws_overhead {
    ws_camera_model model;
    int frame_width, frame_height;
    int columns, rows; /* row 0 is the rearmost */
    double pitch_mm;
    ws_xy first; /* the middle of the first cell, from the camera's foot */
    double mm_per_pixel;
    ws_overhead_source *sources;

    /* Of the last frame. */
    uint8_t *luma, *cover;
    double brightness, glare, focus; /* each from 0 to 1; glare is the share of burnt-out cells */

    ws_resampler *resampler;
    int shrunken_width, shrunken_height;
    uint8_t *rgbx_row, *shrunken_luma, *shrunken_cover;
    ws_region memory;
} ws_overhead;

/* `mask` is NULL, empty, or the RGBX picture that the camera's settings name. The caller frees `view`, on
 * failure too. */
ws_status ws_overhead_init(ws_overhead *view, const ws_camera_settings *camera, const ws_image *mask,
                           ws_error *err);
void ws_overhead_free(ws_overhead *view);

ws_status ws_overhead_draw(ws_overhead *view, const ws_frame *frame, ws_error *err);

/* How much the last frame's hue varies, as a share of its brightness: near 0 for a grey picture, even a
 * tinted one. The frame's pixels must still be there. */
double ws_overhead_colourfulness(const ws_overhead *view);

/* The lens's height by the depth of the last frame's soil, or 0 if too little of that was measured. */
double ws_overhead_height_mm(const ws_overhead *view, const ws_depth *depth);

/* From the camera's foot. */
static inline ws_xy ws_overhead_place(const ws_overhead *view, double column, double row)
{
    return (ws_xy){view->first.x + column * view->pitch_mm, view->first.y + row * view->pitch_mm};
}

/* Where a camera was when it took a frame. */
typedef struct ws_viewpoint {
    ws_pose foot; /* on the ground, turned as the machine is */
    double scale; /* its height over its set height */
} ws_viewpoint;

#endif
