#include "vision/model/input_layout.h"

#include <math.h>

#include "base/num.h"
#include "image/image.h"

/* A tile bounds the network's memory. The margin costs a quarter more work at this size. */
enum { TILE_SIDE = 1024, TILE_MARGIN = 64, LONGEST_SIDE = 32768 };

bool ws_layout_by_ground_scale(const ws_model_info *info, double mm_per_pixel)
{
    return mm_per_pixel > 0 && info->mm_per_pixel > 0;
}

/* A model without a scale may well have been trained on whole photos, so for that it takes more than a photo.
 */
bool ws_layout_shrinks_blindly(const ws_model_info *info, int width, int height, double mm_per_pixel)
{
    const double most = info->mm_per_pixel > 0 ? 2.5 : 10;
    return !ws_layout_by_ground_scale(info, mm_per_pixel) &&
           ws_min(width, height) > most * info->working_size;
}

ws_status ws_ground_scale_check(double mm_per_pixel, ws_error *err)
{
    if (!isfinite(mm_per_pixel) || mm_per_pixel < 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%g mm per pixel: give a positive number, or 0 if it is unknown",
                       mm_per_pixel);
    return WS_OK;
}

/* By ground scale, the size that the network needs is not known before the picture's own is. */
int ws_layout_short_side(const ws_model_info *info, double mm_per_pixel)
{
    return ws_layout_by_ground_scale(info, mm_per_pixel) ? 0 : info->working_size;
}

static int round_up(int size, int multiple)
{
    return ws_div_up(size, multiple) * multiple;
}

static ws_axis whole_axis(double size, int multiple)
{
    const int rounded = ws_max(1, (int)lround(size));
    const int padded = round_up(rounded, multiple);
    return (ws_axis){.size = rounded, .padded = padded, .tile = padded, .tile_count = 1};
}

/* Tiles are all of one size, so that one session runs them, and no larger than their number needs. */
static void split(ws_axis *axis, int multiple)
{
    const int longest = TILE_SIDE / multiple * multiple;
    if (axis->padded <= longest)
        return;
    axis->margin = round_up(TILE_MARGIN, multiple);
    const int inner = axis->padded - 2 * axis->margin;
    axis->tile_count = ws_div_up(inner, longest - 2 * axis->margin);
    axis->tile = round_up(ws_div_up(inner, axis->tile_count), multiple) + 2 * axis->margin;
}

void ws_layout_at_scale(const ws_model_info *info, int width, int height, double scale, ws_layout *layout)
{
    *layout = (ws_layout){.x = whole_axis(scale * width, info->size_multiple),
                          .y = whole_axis(scale * height, info->size_multiple)};
    if (layout->x.padded * layout->y.padded > TILE_SIDE * TILE_SIDE) {
        split(&layout->x, info->size_multiple);
        split(&layout->y, info->size_multiple);
    }
}

static ws_axis centred_axis(const ws_model_info *info, double size, int fit)
{
    ws_axis axis = whole_axis(rint(size), info->fixed_size ? fit : info->size_multiple);
    axis.start = (axis.padded - axis.size) / 2;
    return axis;
}

static ws_layout letterbox(const ws_model_info *info, int width, int height)
{
    const double scale = fmin((double)info->fit_width / width, (double)info->fit_height / height);
    return (ws_layout){centred_axis(info, scale * width, info->fit_width),
                       centred_axis(info, scale * height, info->fit_height), true};
}

/* `exact` would give the picture the model's own ground scale. Within the tolerance, enlarging costs time and
 * shows nothing new, and shrinking further than `usual`, the working size, loses small plants. */
static double tolerated_scale(double exact, double tolerance, double usual)
{
    if (exact > 1)
        return fmax(1, exact / tolerance);
    return fmax(exact, fmin(usual, fmin(1, exact * tolerance)));
}

double ws_layout_ground_scale(const ws_model_info *info, double mm_per_pixel)
{
    return ws_layout_by_ground_scale(info, mm_per_pixel)
               ? tolerated_scale(mm_per_pixel / info->mm_per_pixel, fmax(info->scale_tolerance, 1), 1)
               : 1;
}

ws_status ws_layout_choose(const ws_model_info *info, int width, int height, double mm_per_pixel,
                           ws_layout *layout, ws_error *err)
{
    if (info->fit_width > 0 && info->fit_height > 0) {
        *layout = letterbox(info, width, height);
        return WS_OK;
    }
    const double most = (double)LONGEST_SIDE / ws_max(width, height);
    double scale = fmin((double)info->working_size / ws_min(width, height), most);
    if (ws_layout_by_ground_scale(info, mm_per_pixel)) {
        scale = tolerated_scale(mm_per_pixel / info->mm_per_pixel, fmax(info->scale_tolerance, 1), scale);
        if (scale > most || scale * width * scale * height > WS_MAX_PIXELS)
            return WS_FAIL(
                err, WS_ERR_ARGUMENT,
                "at %g mm per pixel, %dx%d pixels are %.0fx%.0f at the model's %g, which is too large; "
                "check the ground scale",
                mm_per_pixel, width, height, scale * width, scale * height, info->mm_per_pixel);
    }
    ws_layout_at_scale(info, width, height, scale, layout);
    return WS_OK;
}

void ws_layout_join_tiles(ws_layout *layout)
{
    for (ws_axis *axis = &layout->x; axis; axis = axis == &layout->x ? &layout->y : NULL)
        *axis = (ws_axis){axis->size, axis->padded, axis->start, .tile = axis->padded, .tile_count = 1};
}

bool ws_layout_tiled(const ws_layout *layout)
{
    return layout->x.tile_count * layout->y.tile_count > 1;
}

int ws_tile_start(const ws_axis *axis, int tile)
{
    return ws_min(tile * (axis->tile - 2 * axis->margin), axis->padded - axis->tile);
}
