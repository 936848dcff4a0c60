/* Laying a patch on the network's canvas, and summing what the network makes of it. */
#include <math.h>
#include <string.h>

#include "base/num.h"
#include "vision/weigh/cutout.h"

enum { MIRROR_X = 1, MIRROR_Y = 2, SWAP = 4 };

/* These bring the depth planes to about the size of the colour ones. */
static const float HEIGHT_UNIT_MM = 100, DISTANCE_GAIN = 4;

typedef float patch_sample __attribute__((vector_size(16))); /* red, green, blue and height */

ws_view ws_view_plain(const ws_patch *patch, int turn)
{
    return (ws_view){.box = patch->box, .turn = turn, .zoom = 1, .gain = 1};
}

int ws_canvas_side(const ws_weigh_spec *spec, const ws_patch *patch)
{
    /* The canvas's far edges must lie where they did in training, or beyond what the crop's last cell sees.
     */
    const ws_box window = ws_crop_window(patch, patch->box);
    const int crop = (int)fmaxf(window.right - window.left, window.bottom - window.top);
    const int seen = ws_max(crop, (crop - 1) / spec->cell * spec->cell + spec->reach + 1);
    return ws_div_up(ws_min(seen, ws_max(crop, spec->canvas)), spec->multiple) * spec->multiple;
}

static patch_sample pixel_at(const ws_patch *patch, int x, int y)
{
    if ((unsigned)x >= (unsigned)patch->width || (unsigned)y >= (unsigned)patch->height)
        return (patch_sample){0};
    const ws_patch_pixel *pixel = &patch->pixels[y * patch->width + x];
    return (patch_sample){pixel->r, pixel->g, pixel->b, pixel->height};
}

/* The first pixel's centre is (0, 0). */
static patch_sample sample_at(const ws_patch *patch, float x, float y)
{
    const int left = (int)x - (x < 0), top = (int)y - (y < 0);
    const float across = x - (float)left, down = y - (float)top;
    const patch_sample first = pixel_at(patch, left, top);
    if (across == 0 && down == 0)
        return first;
    const patch_sample upper = first * (1 - across) + pixel_at(patch, left + 1, top) * across;
    const patch_sample lower =
        pixel_at(patch, left, top + 1) * (1 - across) + pixel_at(patch, left + 1, top + 1) * across;
    return upper * (1 - down) + lower * down;
}

/* Where the canvas's pixels lie in the patch. */
typedef struct mapping {
    int width, height;
    float origin[2], along[2], down[2];
} mapping;

static mapping map_view(const ws_patch *patch, const ws_view *view, int side)
{
    const ws_box window = ws_crop_window(patch, view->box);
    const float size[2] = {window.right - window.left, window.bottom - window.top};
    const float centre[2] = {(window.left + window.right - 1) / 2, (window.top + window.bottom - 1) / 2};
    const bool swap = view->turn & SWAP;
    const float c = cosf(view->angle) / view->zoom, s = sinf(view->angle) / view->zoom;
    const float axes[2][2] = {{c, s}, {-s, c}};
    mapping map = {.width = ws_clamp((int)lroundf(size[swap] * view->zoom), 1, side),
                   .height = ws_clamp((int)lroundf(size[!swap] * view->zoom), 1, side)};
    for (int d = 0; d < 2; d++) {
        map.along[d] = view->turn & MIRROR_X ? -axes[swap][d] : axes[swap][d];
        map.down[d] = view->turn & MIRROR_Y ? -axes[!swap][d] : axes[!swap][d];
        map.origin[d] =
            centre[d] - map.along[d] * (float)(map.width - 1) / 2 - map.down[d] * (float)(map.height - 1) / 2;
    }
    return map;
}

void ws_view_render(const ws_weigh_spec *spec, const ws_patch *patch, const ws_view *view, int side,
                    float *planes, float *areas)
{
    const size_t plane = (size_t)side * (size_t)side;
    const int columns = side / spec->cell;
    memset(planes, 0, (size_t)ws_crop_planes(spec) * plane * sizeof *planes);
    memset(areas, 0, (size_t)columns * (size_t)columns * sizeof *areas);
    const mapping map = map_view(patch, view, side);
    const ws_box box = view->box;
    const float centre_x = (box.left + box.right - 1) / 2, centre_y = (box.top + box.bottom - 1) / 2;
    /* To a model that knows boxes, a picture of one plant is a box with its ground. */
    const float ends = patch->whole ? 2 * (1 + 2 * WS_CROP_MARGIN) : 2;
    const float per_x = ends / (box.right - box.left), per_y = ends / (box.bottom - box.top);
    const bool boxes = spec->boxes > 0;
    const float gain = view->gain / 255,
                per_mm = spec->depth ? (float)(2 / (spec->near_mm + spec->far_mm)) : 0;
    const float ground = spec->depth ? (patch->ground_mm + view->farther_mm) * per_mm : 1;
    for (int v = 0; v < map.height; v++)
        for (int first = 0; first < map.width; first += spec->cell) {
            float area = 0;
            for (int u = first; u < ws_min(first + spec->cell, map.width); u++) {
                const float x = map.origin[0] + map.along[0] * (float)u + map.down[0] * (float)v;
                const float y = map.origin[1] + map.along[1] * (float)u + map.down[1] * (float)v;
                const patch_sample value = sample_at(patch, x, y);
                float *out = planes + (size_t)v * (size_t)side + (size_t)u;
                for (size_t c = 0; c < 3; c++)
                    out[c * plane] = ws_minf(value[c] * gain, 1);
                /* A tent over the box tells a cell whose leaf it sees: the plant's own, or a neighbour's. */
                const float in_x = 1 - fabsf(x - centre_x) * per_x, in_y = 1 - fabsf(y - centre_y) * per_y;
                out[3 * plane] = !boxes ? 1 : in_x > 0 && in_y > 0 ? 0.5F + in_x * in_y : 0;
                const float height_mm = value[3] * (1.0F / WS_HEIGHT_STEPS_PER_MM),
                            distance = ground - height_mm * per_mm;
                area += distance * distance;
                if (spec->depth) {
                    out[4 * plane] = height_mm * (1 / HEIGHT_UNIT_MM);
                    out[5 * plane] = DISTANCE_GAIN * (ground - patch->beyond_mm * per_mm - 1);
                }
            }
            areas[v / spec->cell * columns + first / spec->cell] += area * patch->pixel_area;
        }
}

/* The mass is softplus squared: it falls fast to nothing on bare ground, and spans a seedling's leaf and a
 * dense head without the overshoot of an exponential. */
double ws_mass_sum(const ws_weigh_spec *spec, const float *outputs, const float *areas, int cells,
                   float *gradient)
{
    double grams = 0;
    if (gradient)
        memset(gradient, 0, (size_t)cells * sizeof *gradient);
    for (int i = 0; i < cells; i++) {
        if (areas[i] == 0)
            continue;
        const float softplus = fmaxf(outputs[i], 0) + log1pf(expf(-fabsf(outputs[i])));
        const double unit_g = spec->unit_g * areas[i];
        grams += isinf(outputs[i]) ? NAN : unit_g * softplus * softplus;
        if (gradient)
            gradient[i] = (float)(unit_g * 2 * softplus / (1 + expf(-outputs[i])));
    }
    return grams;
}
