#include "sim/film.h"

#include <string.h>

#include "base/num.h"
#include "base/random.h"

enum { NOISE_LEVELS = 3, NOISE_SHIFTS = 4096, MOST_TAPS = 16 };

ws_status ws_film_init(ws_film *f, const ws_terrain *terrain, const ws_camera_settings *camera, ws_error *err)
{
    *f = (ws_film){.terrain = terrain,
                   .model = ws_camera_model_of(camera),
                   .width = camera->width,
                   .height = camera->height};
    const size_t count = (size_t)f->width * (size_t)f->height;
    f->rays = ws_region_alloc(&f->memory, count, sizeof *f->rays);
    f->noise = ws_region_alloc(&f->memory, (size_t)f->width + NOISE_SHIFTS, 1);
    f->colours = ws_region_alloc(&f->memory, count, sizeof *f->colours);
    f->classes = ws_region_alloc(&f->memory, count, 1);
    f->heights_mm = ws_region_alloc(&f->memory, count, 1);
    f->depth_mm = ws_region_alloc(&f->memory, count, sizeof *f->depth_mm);
    if (!f->rays || !f->noise || !f->colours || !f->classes || !f->heights_mm || !f->depth_mm)
        return WS_FAIL_MEMORY(err);
    f->frame = ws_frame_packed(WS_PIXEL_RGBX, f->width, f->height, (const uint8_t *)f->colours);
    ws_camera_view(camera, &f->view);
    const double far_mm = 4 * camera->height_mm;
    for (int i = 0; i < f->width * f->height; i++) {
        const int y = i / f->width;
        ws_xy p = f->model.foot;
        ws_camera_to_ground(&f->model, (ws_xy){i % f->width, y}, &p);
        f->rays[i][0] = (float)ws_limit(p.x - f->model.foot.x, -far_mm, far_mm);
        f->rays[i][1] = (float)ws_limit(p.y - f->model.foot.y, -far_mm, far_mm);
    }
    ws_random random = {0};
    for (int i = 0; i < f->width + NOISE_SHIFTS; i++)
        f->noise[i] = (int8_t)(ws_random_below(&random, 2 * NOISE_LEVELS + 1) - NOISE_LEVELS);
    return WS_OK;
}

void ws_film_free(ws_film *film)
{
    ws_region_free(&film->memory);
}

static inline int wrapped(int at, int size)
{
    return (unsigned)at < (unsigned)size ? at : (at % size + size) % size;
}

static inline int mirrored(int at, int size)
{
    at = wrapped(at, 2 * size);
    return at < size ? at : 2 * size - 1 - at;
}

/* Two channels at a time. `share` is of 256. */
static inline uint32_t mix(uint32_t a, uint32_t b, uint32_t share)
{
    const uint32_t lanes = 0x00FF00FF, half = 0x00800080;
    const uint32_t even = (a & lanes) * (256 - share) + (b & lanes) * share + half;
    const uint32_t odd = (a >> 8 & lanes) * (256 - share) + (b >> 8 & lanes) * share + half;
    return (even >> 8 & lanes) | (odd & ~lanes);
}

/* A place on the terrain, in 256ths of a pixel from the first one's middle. */
typedef struct spot {
    int x, y;
} spot;

static inline int index_at(const ws_terrain *t, int column, int row)
{
    return wrapped(row, t->rows) * t->width + mirrored(column, t->width);
}

static inline uint32_t colour_at(const ws_terrain *t, const uint32_t *colours, spot s)
{
    const int column = s.x >> 8, row = s.y >> 8;
    const uint32_t across = (uint32_t)s.x & 255, along = (uint32_t)s.y & 255;
    if ((unsigned)column < (unsigned)t->width - 1 && (unsigned)row < (unsigned)t->rows - 1) {
        const uint32_t *at = colours + row * t->width + column;
        return mix(mix(at[0], at[1], across), mix(at[t->width], at[t->width + 1], across), along);
    }
    return mix(mix(colours[index_at(t, column, row)], colours[index_at(t, column + 1, row)], across),
               mix(colours[index_at(t, column, row + 1)], colours[index_at(t, column + 1, row + 1)], across),
               along);
}

/* The camera's foot on the terrain, in its pixels, within the first lap. */
static ws_pose foot_in_pixels(const ws_film *f, const ws_shot *shot)
{
    const ws_terrain *t = f->terrain;
    const ws_xy foot = ws_pose_apply(shot->machine, f->model.foot);
    const double row = foot.y / t->mm_per_pixel - 0.5;
    return (ws_pose){foot.x / t->mm_per_pixel + t->width / 2.0 - 0.5, row - floor(row / t->rows) * t->rows,
                     shot->machine.turn_rad};
}

static void raise_pixels(const ws_film *f, ws_xy pixel, uint8_t height_mm)
{
    if (!(pixel.x >= 0 && pixel.x < f->width - 1 && pixel.y >= 0 && pixel.y < f->height - 1))
        return;
    for (int i = 0; i < 4; i++) {
        uint8_t *seen = &f->heights_mm[((int)pixel.y + i / 2) * f->width + (int)pixel.x + i % 2];
        *seen = *seen > height_mm ? *seen : height_mm;
    }
}

/* Finds the height of the leaf that each pixel sees. */
static void raise_plants(const ws_film *f, const ws_shot *shot, ws_pose foot)
{
    const ws_terrain *t = f->terrain;
    const double set_mm = f->model.height_mm, lens_mm = set_mm + shot->rise_mm;
    const double c = cos(foot.turn_rad), s = sin(foot.turn_rad),
                 pixels_per_mm = lens_mm / set_mm / t->mm_per_pixel;
    ws_ground_box box = {INFINITY, -INFINITY, INFINITY, -INFINITY};
    ws_ground_box_include(&box, (ws_xy){foot.x_mm, foot.y_mm});
    for (int i = 0; i < 4; i++) {
        const ws_xy corner = {
            ((i % 2 ? f->view.right_mm : f->view.left_mm) - f->model.foot.x) * pixels_per_mm,
            ((i / 2 ? f->view.front_mm : f->view.rear_mm) - f->model.foot.y) * pixels_per_mm};
        ws_ground_box_include(&box, ws_pose_apply(foot, corner));
    }
    memset(f->heights_mm, 0, (size_t)f->width * (size_t)f->height);
    for (int row = (int)box.rear_mm; row <= (int)box.front_mm; row++)
        for (int column = (int)box.left_mm; column <= (int)box.right_mm; column++) {
            const uint8_t height_mm = t->heights_mm[index_at(t, column, row)];
            if (height_mm == 0 || height_mm >= lens_mm)
                continue;
            const double magnification = t->mm_per_pixel * set_mm / (lens_mm - height_mm),
                         x = column - foot.x_mm, y = row - foot.y_mm;
            const ws_xy seeming = {f->model.foot.x + magnification * (c * x + s * y),
                                   f->model.foot.y + magnification * (c * y - s * x)};
            ws_xy pixel;
            if (ws_camera_to_pixel(&f->model, seeming, &pixel))
                raise_pixels(f, pixel, height_mm);
        }
}

static void expose_row(const ws_film *f, int y, const uint8_t *levels, ws_random *random)
{
    const int8_t *noise = f->noise + ws_random_below(random, NOISE_SHIFTS);
    uint8_t *rgbx = (uint8_t *)(f->colours + y * f->width);
    for (int x = 0; x < f->width; x++, rgbx += 4) {
        const uint8_t *noisy = levels + NOISE_LEVELS + noise[x];
        for (int channel = 0; channel < 3; channel++)
            rgbx[channel] = noisy[rgbx[channel]];
    }
}

void ws_film_shoot(ws_film *f, const ws_shot *shot)
{
    const ws_terrain *t = f->terrain;
    const ws_pose foot = foot_in_pixels(f, shot);
    if (t->heights_mm)
        raise_plants(f, shot, foot);
    const double per_height = 256 / (t->mm_per_pixel * f->model.height_mm);
    const float c = (float)(cos(foot.turn_rad) * per_height), s = (float)(sin(foot.turn_rad) * per_height);
    const float lens_mm = (float)(f->model.height_mm + shot->rise_mm);
    const spot origin = {(int)lround(256 * foot.x_mm), (int)lround(256 * foot.y_mm)};
    const int taps = ws_clamp((int)ceil(shot->smear_mm / t->mm_per_pixel), 1, MOST_TAPS);
    const int tap_step = (int)(256 * shot->smear_mm / t->mm_per_pixel / taps);
    uint8_t levels[256 + 2 * NOISE_LEVELS];
    for (int i = 0; i < WS_COUNT(levels); i++)
        levels[i] = (uint8_t)ws_clamp((int)lround((i - NOISE_LEVELS) * shot->gain), 0, 255);
    ws_random random = {shot->seed};
    for (int y = 0; y < f->height; y++) {
        for (int i = y * f->width; i < (y + 1) * f->width; i++) {
            const float *ray = f->rays[i], drop_mm = lens_mm - (float)f->heights_mm[i];
            spot at = {origin.x + (int)(drop_mm * (c * ray[0] - s * ray[1])),
                       origin.y + (int)(drop_mm * (s * ray[0] + c * ray[1]))};
            const bool bare = t->soil && f->heights_mm[i] == 0;
            f->classes[i] =
                bare ? WS_MASK_SOIL : t->classes[index_at(t, (at.x + 128) >> 8, (at.y + 128) >> 8)];
            at.y -= (taps - 1) * tap_step / 2;
            uint32_t colour = colour_at(t, bare ? t->soil : t->colours, at);
            for (int tap = 1; tap < taps; tap++) {
                at.y += tap_step;
                colour =
                    mix(colour, colour_at(t, bare ? t->soil : t->colours, at), 256 / (uint32_t)(tap + 1));
            }
            f->colours[i] = colour;
        }
        expose_row(f, y, levels, &random);
    }
}

void ws_film_sound(ws_film *f, const ws_shot *shot)
{
    const double *sight = f->model.axes[2], set_mm = f->model.height_mm;
    ws_random random = {shot->seed + 1};
    for (int y = 0; y < f->height; y++) {
        const int8_t *noise = f->noise + ws_random_below(&random, NOISE_SHIFTS);
        for (int x = 0, i = y * f->width; x < f->width; x++, i++) {
            const double per_drop = (sight[0] * f->rays[i][0] + sight[1] * f->rays[i][1]) / set_mm - sight[2];
            f->depth_mm[i] = (uint16_t)ws_limit(
                per_drop * (set_mm + shot->rise_mm - f->heights_mm[i]) + noise[x] + 0.5, 0, UINT16_MAX);
        }
    }
}
