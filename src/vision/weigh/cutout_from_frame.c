/* Cutting a plant out of a frame. */
#include <math.h>
#include <stdlib.h>

#include "base/num.h"
#include "image/resample.h"
#include "vision/weigh/size_fit.h"

enum { MIN_MARGIN = 4 };

void ws_patch_free(ws_patch *patch)
{
    free(patch->pixels);
    *patch = (ws_patch){0};
}

void ws_patch_scratch_free(ws_patch_scratch *scratch)
{
    ws_image_free(&scratch->colour);
    ws_depth_free(&scratch->depth);
}

static float margin_of(float box_side)
{
    return fmaxf(MIN_MARGIN, WS_CROP_MARGIN * box_side);
}

float ws_crop_side(float box_side)
{
    return box_side + 2 * margin_of(box_side) + 1;
}

ws_box ws_crop_window(const ws_patch *patch, ws_box box)
{
    const float margin = patch->whole ? 0 : margin_of(ws_box_longer_side(box));
    return (ws_box){roundf(box.left - margin), roundf(box.top - margin), roundf(box.right + margin),
                    roundf(box.bottom + margin)};
}

ws_status ws_weigh_input_check(const ws_weigh_input *input, ws_error *err)
{
    const ws_frame *colour = input->colour;
    const ws_depth *depth = input->depth;
    const ws_intrinsics *lens = input->lens;
    WS_TRY(ws_frame_check(colour, err));
    if (depth && (depth->width != colour->width || depth->height != colour->height))
        return WS_FAIL(err, WS_ERR_FORMAT, "depth is %dx%d and colour %dx%d; register depth to colour first",
                       depth->width, depth->height, colour->width, colour->height);
    if (depth && (!lens || !depth->values || !(depth->unit_mm > 0)))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "depth needs its values, its unit and the lens's focal length");
    if (lens &&
        (lens->width != colour->width || lens->height != colour->height || !(lens->fx > 0 && lens->fy > 0)))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the picture is %dx%d, and its camera is described at %dx%d with a focal length of "
                       "%g; correct camera.json",
                       colour->width, colour->height, lens->width, lens->height, lens->fx);
    return WS_OK;
}

bool ws_patch_lies_on_black(const ws_patch *patch)
{
    int black = 0;
    for (int i = 0; patch->whole && i < patch->width * patch->height; i++)
        black += ws_patch_is_black(&patch->pixels[i]);
    return 4 * black > patch->width * patch->height;
}

/* `left` and `top` are even, so that they fall on a chroma sample. */
static ws_frame part_of(const ws_frame *frame, int left, int top, int width, int height)
{
    ws_plane_shape before[3];
    ws_frame part = *frame;
    part.width = width;
    part.height = height;
    for (int p = ws_frame_planes(frame->format, left, top, before); p-- > 0;)
        part.planes[p] += (size_t)before[p].height * frame->strides[p] +
                          (size_t)before[p].width * (size_t)before[p].channels;
    return part;
}

static ws_status take_colour(const ws_frame *frame, ws_image *resized, ws_patch *patch, ws_error *err)
{
    const ws_box at = patch->source;
    const ws_frame part =
        part_of(frame, (int)at.left, (int)at.top, (int)(at.right - at.left), (int)(at.bottom - at.top));
    WS_TRY(ws_image_resize(&part, patch->width, patch->height, resized, err));
    const size_t count = (size_t)patch->width * (size_t)patch->height;
    if (count > patch->capacity) {
        free(patch->pixels);
        patch->pixels = malloc(count * sizeof *patch->pixels);
        patch->capacity = patch->pixels ? count : 0;
    }
    if (!patch->pixels)
        return WS_FAIL_MEMORY(err);
    for (int y = 0; y < patch->height; y++) {
        const uint8_t *rgbx = ws_image_row(resized, y);
        for (int x = 0; x < patch->width; x++, rgbx += 4)
            patch->pixels[y * patch->width + x] = (ws_patch_pixel){rgbx[0], rgbx[1], rgbx[2], 0};
    }
    return WS_OK;
}

/* Without a focal length, a picture is taken to show as much as those of training, whatever its size. */
static double scale_without_lens(const ws_weigh_spec *spec, const ws_frame *picture)
{
    return spec->short_side_px > 0
               ? spec->scale * spec->short_side_px / ws_min(picture->width, picture->height)
               : spec->scale;
}

/* Chooses the part of the picture and the patch's size. */
static ws_weigh_outcome place(const ws_weigh_spec *spec, const ws_weigh_input *input, ws_box box, float spare,
                              float zoom, ws_patch *patch)
{
    const float width = (float)input->colour->width, height = (float)input->colour->height;
    const double scale = scale_without_lens(spec, input->colour);
    const bool by_lens = input->lens && spec->focal_px > 0;
    const float scale_x = zoom * (float)(by_lens ? spec->focal_px / input->lens->fx : scale);
    const float scale_y = zoom * (float)(by_lens ? spec->focal_px / input->lens->fy : scale);
    if (!(box.left < box.right && box.top < box.bottom && box.right > 0 && box.bottom > 0 &&
          box.left < width && box.top < height))
        return WS_WEIGH_BAD_BOX;
    const int edges = (box.left < 1) + (box.top < 1) + (box.right > width - 1) + (box.bottom > height - 1);
    patch->whole = edges == 4;
    if (patch->whole)
        box = (ws_box){0, 0, width, height};
    else if (edges > 0)
        return WS_WEIGH_CUT_OFF;
    /* Only a size fit, or a model that learnt from whole pictures, takes any amount of ground around a plant.
     */
    const float side = fmaxf((box.right - box.left) * scale_x, (box.bottom - box.top) * scale_y);
    if (side > (spec->fit.powers || (patch->whole && spec->boxes == 0) ? 4 : 1.5F) * (float)spec->canvas ||
        fminf(scale_x, scale_y) * fminf(width, height) < 1 || fmaxf(scale_x, scale_y) > 16)
        return WS_WEIGH_BAD_BOX;
    const float margin = margin_of(side) + spare * side + 1;
    const ws_box at = {2 * floorf(fmaxf(0, box.left - margin / scale_x) / 2),
                       2 * floorf(fmaxf(0, box.top - margin / scale_y) / 2),
                       ceilf(fminf(width, box.right + margin / scale_x)),
                       ceilf(fminf(height, box.bottom + margin / scale_y))};
    patch->source = at;
    patch->width = ws_max(1, (int)lroundf((at.right - at.left) * scale_x));
    patch->height = ws_max(1, (int)lroundf((at.bottom - at.top) * scale_y));
    const float got_x = (float)patch->width / (at.right - at.left),
                got_y = (float)patch->height / (at.bottom - at.top);
    patch->box = (ws_box){(box.left - at.left) * got_x, (box.top - at.top) * got_y,
                          (box.right - at.left) * got_x, (box.bottom - at.top) * got_y};
    patch->pixel_area = scale_x * scale_y / (got_x * got_y * zoom * zoom);
    patch->ground_mm = patch->beyond_mm = 0;
    return WS_WEIGHED;
}

static ws_status cut_at(const ws_weigh_spec *spec, const ws_weigh_input *input, ws_box box, float spare,
                        float zoom, ws_patch_scratch *scratch, ws_patch *patch, ws_weigh_outcome *outcome,
                        ws_error *err)
{
    const bool other_size =
        spec->cutout_px > 0 && ws_min(input->colour->width, input->colour->height) != spec->cutout_px;
    *outcome = other_size ? WS_WEIGH_UNFAMILIAR : place(spec, input, box, spare, zoom, patch);
    /* Such a fit counts a leaf by its place in the box. */
    if (*outcome == WS_WEIGHED && spec->fit.powers && spec->boxes > 0 && patch->whole)
        *outcome = WS_WEIGH_BAD_BOX;
    if (*outcome != WS_WEIGHED)
        return WS_OK;
    WS_TRY(take_colour(input->colour, &scratch->colour, patch, err));
    if (input->depth)
        WS_TRY(ws_patch_add_depth(patch, input->depth, &scratch->depth, err));
    if (spec->depth && patch->ground_mm == 0)
        *outcome = WS_WEIGH_NO_DEPTH;
    else if ((spec->cutout_px > 0 && !ws_patch_lies_on_black(patch)) ||
             (spec->fit.powers && !ws_plant_size_of(spec, patch).has_leaves))
        *outcome = WS_WEIGH_UNFAMILIAR;
    return WS_OK;
}

/* A network's answer for a distance that it has never seen can be out by a factor of two and more. */
ws_status ws_patch_cut(const ws_weigh_spec *spec, const ws_weigh_input *input, ws_box box, float spare,
                       ws_patch_scratch *scratch, ws_patch *patch, ws_weigh_outcome *outcome, ws_error *err)
{
    static const float harmless_share = 0.03F;
    WS_TRY(cut_at(spec, input, box, spare, 1, scratch, patch, outcome, err));
    if (*outcome != WS_WEIGHED || spec->far_mm == 0 || !ws_depth_plausible(spec, patch->ground_mm))
        return WS_OK;
    const float zoom =
        patch->ground_mm / fminf(fmaxf(patch->ground_mm, (float)spec->near_mm), (float)spec->far_mm);
    if (fabsf(zoom - 1) <= harmless_share)
        return WS_OK;
    WS_TRY(cut_at(spec, input, box, spare, zoom, scratch, patch, outcome, err));
    patch->beyond_mm = patch->ground_mm * (1 - 1 / zoom);
    return WS_OK;
}
