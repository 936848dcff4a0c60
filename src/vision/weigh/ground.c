/* Finding the ground under a plant, and its height above that. */
#include "vision/weigh/cutout.h"

#include <math.h>

#include "base/num.h"

enum { GROUND_POINTS = 1024, ENOUGH_GROUND_POINTS = 24, DEPTH_STEPS_PER_UNIT = 4 };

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
typedef struct ground_point {
    float x, y, z;
} ground_point;

/* Measured pixels of the window that are not in `hole`, thinned evenly. */
static int gather(const ws_patch *patch, const ws_depth *depth, ws_box hole,
                  ground_point points[GROUND_POINTS])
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
            points[count++] = (ground_point){(float)x + 0.5F - centre_x, (float)y + 0.5F - centre_y, z};
        }
    return count;
}

/* The depth that a tenth of the points lie beyond. */
static float far_decile(const ground_point *points, int count)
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
static ground_point refit(const ground_point *points, int count, ground_point plane, float band, float side)
{
    double n = 0, sx = 0, sy = 0, sz = 0, xx = 0, xy = 0, yy = 0, xz = 0, yz = 0;
    for (const ground_point *p = points; p < points + count; p++) {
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
    return (ground_point){plane.x + (float)dx, plane.y + (float)dy,
                          plane.z + (float)((sz - dx * sx - dy * sy) / n)};
}

/* Starts from the far side of the points, since neighbours' leaves are all nearer than the ground. */
static ground_point fit_ground(const ws_patch *patch, const ws_depth *depth)
{
    static const float band_shares[] = {0.025F, 0.018F, 0.012F};
    ground_point points[GROUND_POINTS];
    int count = gather(patch, depth, patch->box, points);
    if (count < ENOUGH_GROUND_POINTS)
        count = gather(patch, depth, (ws_box){0}, points);
    ground_point plane = {0, 0, far_decile(points, count)};
    for (int i = 0; i < WS_COUNT(band_shares); i++)
        plane = refit(points, count, plane, band_shares[i] * plane.z, ws_box_longer_side(patch->box));
    return plane;
}

static ws_status add_heights(ws_patch *patch, ws_depth *depth, ws_error *err)
{
    const ground_point plane = fit_ground(patch, depth);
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

ws_status ws_patch_add_depth(ws_patch *patch, const ws_depth *depth, ws_depth *scratch, ws_error *err)
{
    WS_TRY(shrink_depth(depth, patch, scratch, err));
    const bool usable = mostly_measured(patch, scratch, 1) && mostly_measured(patch, scratch, 0.5F);
    return usable ? add_heights(patch, scratch, err) : WS_OK;
}
