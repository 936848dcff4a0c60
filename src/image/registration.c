/* Each depth pixel is a small patch of surface. It is moved into the colour lens's space and drawn there at
 * the size that it appears, into a z-buffer. Drawing patches, not points, leaves no gaps through which a
 * hidden surface would show. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/num.h"
#include "image/depth_parts.h"
#include "image/lens.h"

/* Patches overlap by this share, which closes the cracks that noise and a slight roll open between them. */
#define OVERLAP 1.12F

/* A depth pixel, in the colour lens's space, as it would be at a depth of 1. */
typedef struct patch {
    float x, y, z;
    float half_width, half_height; /* in colour pixels */
} patch;

struct ws_registration {
    ws_rgbd_camera camera;
    float widest_ray; /* squared; beyond the picture a distortion's polynomial can fold back into it */
    patch patches[];
};

static patch turned_ray(const ws_rgbd_camera *camera, double column, double row)
{
    const ws_ray ray = ws_lens_ray(&camera->depth, column, row);
    const double *r = camera->rotation;
    return (patch){.x = (float)(r[0] * ray.x + r[1] * ray.y + r[2]),
                   .y = (float)(r[3] * ray.x + r[4] * ray.y + r[5]),
                   .z = (float)(r[6] * ray.x + r[7] * ray.y + r[8])};
}

static ws_ray seen_in_colour(const ws_rgbd_camera *camera, patch p)
{
    return ws_lens_distort(&camera->colour, (ws_ray){p.x / p.z, p.y / p.z});
}

/* The size comes from the steps to two neighbours, which are at hand. */
static void size_patch(const ws_rgbd_camera *camera, patch *p, patch beside, patch below)
{
    const ws_ray at = seen_in_colour(camera, *p), a = seen_in_colour(camera, beside),
                 b = seen_in_colour(camera, below);
    const float scale = OVERLAP / 2 * p->z;
    p->half_width = scale * (float)camera->colour.fx * (fabsf(a.x - at.x) + fabsf(b.x - at.x));
    p->half_height = scale * (float)camera->colour.fy * (fabsf(a.y - at.y) + fabsf(b.y - at.y));
}

static void plan_patches(ws_registration *r)
{
    const int width = r->camera.depth.width, height = r->camera.depth.height;
    patch *p = r->patches;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++, p++) {
            *p = turned_ray(&r->camera, x, y);
            size_patch(&r->camera, p, x > 0 ? p[-1] : turned_ray(&r->camera, -1, y),
                       y > 0 ? p[-width] : turned_ray(&r->camera, x, -1));
        }
    const ws_intrinsics *colour = &r->camera.colour;
    for (int corner = 0; corner < 4; corner++) {
        const ws_ray ray =
            ws_lens_ray(colour, corner & 1 ? colour->width : -1, corner & 2 ? colour->height : -1);
        r->widest_ray = fmaxf(r->widest_ray, 1.2F * (ray.x * ray.x + ray.y * ray.y));
    }
}

ws_status ws_registration_create(const ws_rgbd_camera *camera, ws_registration **registration, ws_error *err)
{
    enum { MOST_MEGAPIXELS = 50 };
    if (!camera->has_depth_lens)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the camera has no depth lens of its own to register from");
    WS_TRY(ws_rgbd_camera_check(camera, err));
    const size_t count = (size_t)camera->depth.width * (size_t)camera->depth.height;
    if (count > (size_t)MOST_MEGAPIXELS * 1000000)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "depth of over %d megapixels cannot be registered",
                       MOST_MEGAPIXELS);
    ws_registration *r = WS_TRY_ALLOC(calloc(1, sizeof *r + count * sizeof(patch)), err);
    r->camera = *camera;
    plan_patches(r);
    *registration = r;
    return WS_OK;
}

void ws_registration_free(ws_registration *registration)
{
    free(registration);
}

/* The first pixel whose centre lies beyond `position`, within 0 to `size`. NaN gives 0. */
static inline int first_pixel_after(float position, int size)
{
    return position >= 0 ? (position < (float)size ? ws_min((int)position + 1, size) : size) : 0;
}

static inline void draw_patch(ws_depth *out, float x, float y, float half_width, float half_height,
                              uint16_t value)
{
    const int left = first_pixel_after(x - half_width, out->width),
              right = first_pixel_after(x + half_width, out->width);
    const int bottom = first_pixel_after(y + half_height, out->height);
    for (int row = first_pixel_after(y - half_height, out->height); row < bottom; row++) {
        uint16_t *values = out->values + (size_t)row * (size_t)out->width;
        for (int column = left; column < right; column++) /* less 1, a missing pixel is the farthest */
            values[column] = (uint16_t)(values[column] - 1) < value ? values[column] : value;
    }
}

static void draw_patches(const ws_registration *r, const ws_depth *raw, ws_depth *out)
{
    const ws_intrinsics lens = r->camera.colour;
    const bool distorts = ws_lens_distorts(&lens);
    const float fx = (float)lens.fx, fy = (float)lens.fy, cx = (float)lens.cx, cy = (float)lens.cy;
    float shift[3];
    for (int i = 0; i < 3; i++)
        shift[i] = (float)(r->camera.translation_mm[i] / raw->unit_mm);
    for (size_t i = 0, count = (size_t)raw->width * (size_t)raw->height; i < count; i++) {
        const patch p = r->patches[i];
        const float depth = raw->values[i], z = p.z * depth + shift[2];
        /* What has come four times as near would be a huge patch, and lies outside any camera's range. */
        if (depth == 0 || !(z >= 1 && z > depth / 4 && z < UINT16_MAX))
            continue;
        const float nearness = 1 / z, growth = depth * nearness;
        ws_ray ray = {(p.x * depth + shift[0]) * nearness, (p.y * depth + shift[1]) * nearness};
        if (ray.x * ray.x + ray.y * ray.y > r->widest_ray)
            continue;
        if (distorts)
            ray = ws_lens_distort(&lens, ray);
        draw_patch(out, ray.x * fx + cx, ray.y * fy + cy, p.half_width * growth, p.half_height * growth,
                   (uint16_t)lrintf(z));
    }
}

ws_status ws_depth_register(ws_registration *registration, const ws_depth *raw, ws_depth *registered,
                            ws_error *err)
{
    const ws_rgbd_camera *camera = &registration->camera;
    WS_TRY(ws_depth_check(raw, err));
    if (raw->width != camera->depth.width || raw->height != camera->depth.height)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the depth is %dx%d, but camera.json's depth lens gives %dx%d; if depth is aligned to colour "
            "already, take the registration out of camera.json",
            raw->width, raw->height, camera->depth.width, camera->depth.height);
    WS_TRY(ws_depth_reserve(registered, camera->colour.width, camera->colour.height, raw->unit_mm, err));
    memset(registered->values, 0, (size_t)registered->width * (size_t)registered->height * sizeof(uint16_t));
    draw_patches(registration, raw, registered);
    return WS_OK;
}
