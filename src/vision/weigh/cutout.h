/* From a frame and a box to the network's input, and from its output to grams. Training and weighing both go
 * through here. A patch is the plant and its ground at the model's scale; a view lays it on a square canvas.
 */
#ifndef WS_VISION_WEIGH_CUTOUT_H
#define WS_VISION_WEIGH_CUTOUT_H

#include <math.h>

#include "image/image.h"
#include "vision/weigh/weigh_model.h"

enum { WS_HEIGHT_STEPS_PER_MM = 8 };

/* The ground on each side of a box, as a share of its longer side. */
#define WS_CROP_MARGIN 0.1F

/* Pure black stands for no picture, and has no height. */
typedef struct ws_patch_pixel {
    int16_t r, g, b, height;
} ws_patch_pixel;

static inline bool ws_patch_is_black(const ws_patch_pixel *pixel)
{
    return (pixel->r | pixel->g | pixel->b) == 0;
}

static inline bool ws_patch_is_green(const ws_patch_pixel *pixel)
{
    return 2 * pixel->g - pixel->r - pixel->b > 20;
}

/* One of WS_PATCH_COLOURS. */
static inline int ws_patch_colour(const ws_patch_pixel *pixel)
{
    return (pixel->r / 16 * 16 + pixel->g / 16) * 16 + pixel->b / 16;
}

static inline float ws_box_longer_side(ws_box box)
{
    return fmaxf(box.right - box.left, box.bottom - box.top);
}

/* Whether the centre of a pixel is in the box. */
static inline bool ws_box_holds(ws_box box, int x, int y)
{
    return (float)x + 0.5F >= box.left && (float)x + 0.5F < box.right && (float)y + 0.5F >= box.top &&
           (float)y + 0.5F < box.bottom;
}

/* Start with {0}. Cutting again reuses the memory. */
typedef struct ws_patch {
    ws_patch_pixel *pixels;
    size_t capacity;
    int width, height;
    ws_box box;       /* in the patch's pixels */
    ws_box source;    /* the patch in the picture's pixels */
    bool whole;       /* the box is the whole picture */
    float ground_mm;  /* the distance to the ground under the box; 0 without depth */
    float beyond_mm;  /* the ground is this much farther than the patch makes it seem */
    float pixel_area; /* in the model's pixels: makes up for that, and for rounding the patch's size */
    int head;         /* the caller's to set: the plane of the network's output for this plant */
} ws_patch;

/* What cutting works in. Start with {0}. */
typedef struct ws_patch_scratch {
    ws_image colour;
    ws_depth depth;
} ws_patch_scratch;

void ws_patch_free(ws_patch *patch);
void ws_patch_scratch_free(ws_patch_scratch *scratch);

/* Whether it is a whole picture of which much was blacked out, as in a data set of cut-outs. */
bool ws_patch_lies_on_black(const ws_patch *patch);

/* Checks that the sizes in `input` agree. */
ws_status ws_weigh_input_check(const ws_weigh_input *input, ws_error *err);

/* Takes `spare` times the box's longer side more on each side than weighing needs. Uses depth wherever
 * `input` has it, and does not check its plausibility. A plant that is nearer or farther than the model's
 * range is shown as from the end of that range. The patch is good if *outcome is WS_WEIGHED. */
ws_status ws_patch_cut(const ws_weigh_spec *spec, const ws_weigh_input *input, ws_box box, float spare,
                       ws_patch_scratch *scratch, ws_patch *patch, ws_weigh_outcome *outcome, ws_error *err);

/* The side, in the model's pixels, of a box's longer side with the ground around it. */
float ws_crop_side(float box_side);
/* The box with that ground, in whole pixels. It may reach outside the patch. */
ws_box ws_crop_window(const ws_patch *patch, ws_box box);

typedef struct ws_view {
    ws_box box;        /* in the patch */
    int turn;          /* bit 0 mirrors x, bit 1 mirrors y and bit 2 swaps them */
    float angle, zoom; /* about the box's centre */
    float farther_mm;  /* added to the camera's distance */
    float gain;        /* of the colours */
} ws_view;

/* The patch as it is, in one of WS_VIEWS orientations. */
ws_view ws_view_plain(const ws_patch *patch, int turn);

/* The smallest canvas on which the network gives, for this patch, just what it gives on that of training. */
int ws_canvas_side(const ws_weigh_spec *spec, const ws_patch *patch);

/* Writes all of `planes` [ws_crop_planes, side, side], with the view at the top left and zeros elsewhere. A
 * view that is too large loses its rim. `areas` [side / cell, side / cell] gets the true area of what each
 * cell shows, in pixels at the middle of the model's range of depth. */
void ws_view_render(const ws_weigh_spec *spec, const ws_patch *patch, const ws_view *view, int side,
                    float *planes, float *areas);

/* Grams, from the network's output for `cells` cells: the average of a positive mass, times the crop's true
 * area. `gradient`, unless NULL, gets their derivative by each output. */
double ws_mass_sum(const ws_weigh_spec *spec, const float *outputs, const float *areas, int cells,
                   float *gradient);

/* Sets the heights and `ground_mm` of a patch that has its colours, from the whole picture's `depth`. Changes
 * nothing if too little of the plant was measured. */
ws_status ws_patch_add_depth(ws_patch *patch, const ws_depth *depth, ws_depth *scratch, ws_error *err);

#endif
