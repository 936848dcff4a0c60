/* Cutting a plant out of a frame, and finding the ground under it. */
#include <math.h>
#include <stdlib.h>

#include "base/num.h"
#include "image/resample.h"
#include "vision/weigh_crop.h"

enum { MIN_MARGIN = 4, GROUND_POINTS = 1024, ENOUGH_GROUND_POINTS = 24, DEPTH_STEPS_PER_UNIT = 4 };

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

static float longer_side(ws_box box)
{
    return fmaxf(box.right - box.left, box.bottom - box.top);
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
    const float margin = patch->whole ? 0 : margin_of(longer_side(box));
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

/* The source pixels, at least one, under pixel `at` of `count` that span `first` to `last`. */
static void span_under(int at, int count, float first, float last, int span[2])
{
    const float step = (last - first) / (float)count;
    span[0] = ws_min((int)(first + (float)at * step + fminf(0.5F, step / 2)), (int)last - 1);
    span[1] = ws_clamp((int)(first + (float)(at + 1) * step + 0.5F), span[0] + 1, (int)last);
}

/* Averages the measured pixels under each of the patch's, in a finer unit where the range allows. */
static ws_status shrink_depth(const ws_depth *depth, const ws_patch *patch, ws_depth *small, ws_error *err)
{
    const float gain = depth->unit_mm >= 1 ? DEPTH_STEPS_PER_UNIT : 1;
    WS_TRY(ws_depth_reserve(small, patch->width, patch->height, depth->unit_mm / gain, err));
    for (int y = 0; y < patch->height; y++) {
        int rows[2];
        span_under(y, patch->height, patch->source.top, patch->source.bottom, rows);
        for (int x = 0; x < patch->width; x++) {
            int columns[2];
            span_under(x, patch->width, patch->source.left, patch->source.right, columns);
            uint64_t sum = 0;
            int count = 0;
            for (int v = rows[0]; v < rows[1]; v++) {
                const uint16_t *row = depth->values + (size_t)v * (size_t)depth->width;
                for (int u = columns[0]; u < columns[1]; u++) {
                    sum += row[u];
                    count += row[u] != 0;
                }
            }
            const float mean = count ? gain * (float)sum / (float)count + 0.5F : 0;
            small->values[y * patch->width + x] = mean < UINT16_MAX ? (uint16_t)mean : UINT16_MAX;
        }
    }
    return WS_OK;
}

/* The middle `share` of each side of the box must be half measured: filled from the ground around it, a plant
 * would seem flat, weigh too little and be underdosed. */
static bool mostly_measured(const ws_patch *patch, const ws_depth *depth, float share)
{
    const ws_box box = patch->box;
    const float rim_x = (box.right - box.left) * (1 - share) / 2,
                rim_y = (box.bottom - box.top) * (1 - share) / 2;
    int shown = 0, measured = 0;
    for (int y = (int)(box.top + rim_y); y < ws_min((int)ceilf(box.bottom - rim_y), patch->height); y++)
        for (int x = (int)(box.left + rim_x); x < ws_min((int)ceilf(box.right - rim_x), patch->width); x++) {
            shown += !ws_patch_is_black(&patch->pixels[y * patch->width + x]);
            measured += depth->values[y * patch->width + x] != 0;
        }
    return measured > 0 && shown > 0 && 2 * measured >= shown;
}

/* x and y count from the box's centre; z is in the depth's unit. */
typedef struct point {
    float x, y, z;
} point;

/* Measured pixels of the window that are not in `hole`, thinned evenly. */
static int gather(const ws_patch *patch, const ws_depth *depth, ws_box hole, point points[GROUND_POINTS])
{
    const ws_box window = ws_crop_window(patch, patch->box);
    const float centre_x = (patch->box.left + patch->box.right) / 2,
                centre_y = (patch->box.top + patch->box.bottom) / 2;
    int count = 0, seen = 0, every = 1;
    for (int y = ws_max(0, (int)window.top); y < ws_min((int)window.bottom, patch->height); y++)
        for (int x = ws_max(0, (int)window.left); x < ws_min((int)window.right, patch->width); x++) {
            const uint16_t z = depth->values[y * patch->width + x];
            if (z == 0 || ws_box_holds(hole, x, y) || (seen++ & (every - 1)) != 0)
                continue;
            if (count == GROUND_POINTS) {
                for (count = 0; count < GROUND_POINTS / 2; count++)
                    points[count] = points[2 * count];
                every *= 2;
            }
            points[count++] = (point){(float)x + 0.5F - centre_x, (float)y + 0.5F - centre_y, z};
        }
    return count;
}

/* The depth that a tenth of the points lie beyond. */
static float far_decile(const point *points, int count)
{
    int level = 0;
    for (int bit = 1 << 15; bit > 0; bit /= 2) {
        int beyond = 0;
        for (int i = 0; i < count; i++)
            beyond += points[i].z >= (float)(level + bit);
        level += 10 * beyond >= count ? bit : 0;
    }
    return (float)level;
}

/* Least squares on the points within `band` of `plane`, whose x and y are slopes. They are damped a little,
 * for ground that shows on one side only. */
static point refit(const point *points, int count, point plane, float band, float side)
{
    double n = 0, sx = 0, sy = 0, sz = 0, xx = 0, xy = 0, yy = 0, xz = 0, yz = 0;
    for (const point *p = points; p < points + count; p++) {
        const double off = p->z - (plane.z + plane.x * p->x + plane.y * p->y);
        if (fabs(off) > band)
            continue;
        n++;
        sx += p->x;
        sy += p->y;
        sz += off;
        xx += p->x * p->x;
        xy += p->x * p->y;
        yy += p->y * p->y;
        xz += p->x * off;
        yz += p->y * off;
    }
    if (n == 0)
        return plane;
    const double damping = n * (1 + side * side / 400);
    xx += damping - sx * sx / n;
    yy += damping - sy * sy / n;
    xy -= sx * sy / n;
    xz -= sx * sz / n;
    yz -= sy * sz / n;
    const double determinant = xx * yy - xy * xy;
    const double dx = (xz * yy - yz * xy) / determinant, dy = (yz * xx - xz * xy) / determinant;
    return (point){plane.x + (float)dx, plane.y + (float)dy, plane.z + (float)((sz - dx * sx - dy * sy) / n)};
}

/* Starts from the far side of the points, since neighbours' leaves are all nearer than the ground. */
static point fit_ground(const ws_patch *patch, const ws_depth *depth)
{
    static const float band_shares[] = {0.025F, 0.018F, 0.012F};
    point points[GROUND_POINTS];
    int count = gather(patch, depth, patch->box, points);
    if (count < ENOUGH_GROUND_POINTS)
        count = gather(patch, depth, (ws_box){0}, points);
    point plane = {0, 0, far_decile(points, count)};
    for (int i = 0; i < WS_COUNT(band_shares); i++)
        plane = refit(points, count, plane, band_shares[i] * plane.z, longer_side(patch->box));
    return plane;
}

static ws_status add_heights(ws_patch *patch, ws_depth *depth, ws_error *err)
{
    const point plane = fit_ground(patch, depth);
    WS_TRY(ws_depth_fill(depth, WS_FILL_NEIGHBOURS, err));
    patch->ground_mm = plane.z * (float)depth->unit_mm;
    const float steps = (float)depth->unit_mm * WS_HEIGHT_STEPS_PER_MM;
    const float first_x = 0.5F - (patch->box.left + patch->box.right) / 2,
                first_y = 0.5F - (patch->box.top + patch->box.bottom) / 2;
    /* A stray measurement far below the ground or at the lens must not swamp the rest. */
    const int highest = (int)fminf(INT16_MAX, 0.8F * plane.z * steps), lowest = -highest / 16;
    for (int y = 0; y < patch->height; y++) {
        const float ground = plane.z + plane.x * first_x + plane.y * (first_y + (float)y);
        for (int x = 0, i = y * patch->width; x < patch->width; x++, i++) {
            const float height = (ground + plane.x * (float)x - (float)depth->values[i]) * steps;
            patch->pixels[i].height =
                ws_patch_is_black(&patch->pixels[i]) ? 0 : (int16_t)ws_clamp((int)height, lowest, highest);
        }
    }
    return WS_OK;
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
    /* Only a model that learnt from whole pictures takes any amount of ground around a plant. */
    const float side = fmaxf((box.right - box.left) * scale_x, (box.bottom - box.top) * scale_y);
    if (side > (patch->whole && spec->boxes == 0 ? 4 : 1.5F) * (float)spec->canvas ||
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
    *outcome = place(spec, input, box, spare, zoom, patch);
    if (*outcome != WS_WEIGHED)
        return WS_OK;
    WS_TRY(take_colour(input->colour, &scratch->colour, patch, err));
    if (input->depth)
        WS_TRY(shrink_depth(input->depth, patch, &scratch->depth, err));
    if (input->depth && mostly_measured(patch, &scratch->depth, 1) &&
        mostly_measured(patch, &scratch->depth, 0.5F))
        return add_heights(patch, &scratch->depth, err);
    *outcome = spec->depth ? WS_WEIGH_NO_DEPTH : WS_WEIGHED;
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
