/* Earth from layers of noise, lit as a relief, and the crumbs, clods, stones and straw that lie on it. */
#include <string.h>

#include "base/memory.h"
#include "base/num.h"
#include "sim/ground.h"

typedef struct soil {
    ws_colour dry, damp;
    float relief;
    float crumbs, clods, stones, straw; /* chances per cell */
} soil;

static soil choose_soil(uint64_t seed)
{
    static const ws_colour earths[] = {{142, 116, 90}, {168, 146, 116}, {112, 94, 78},
                                       {146, 108, 82}, {134, 124, 112}, {122, 96, 70}};
    ws_random random = ws_random_stream(seed, WS_LAYER_SOIL);
    soil s;
    const ws_colour first = earths[ws_random_below(&random, WS_COUNT(earths))];
    const ws_colour second = earths[ws_random_below(&random, WS_COUNT(earths))];
    s.dry = ws_colour_mix(first, second, ws_random_uniform(&random, 0, 0.5F));
    s.damp = ws_colour_scale(s.dry, ws_random_uniform(&random, 0.62F, 0.88F));
    s.damp.b *= 0.94F;
    s.relief = ws_random_uniform(&random, 0.6F, 1.2F);
    s.crumbs = ws_random_uniform(&random, 0.3F, 1);
    s.clods = ws_random_uniform(&random, 0.1F, 0.7F);
    s.stones = ws_random_uniform(&random, 0, 0.1F);
    s.straw = 0.3F * powf(ws_random_uniform(&random, 0, 1), 2);
    return s;
}

/* Smooth noise of one wavelength, and how much it adds to each property of the earth. */
static const struct octave {
    float wavelength_mm, dampness, slope, grain, level_mm;
} octaves[] = {{230, 0.5F, 0, 0, 16},       {61, 0.22F, 0.05F, 0, 4},  {17.3F, 0.12F, 0.07F, 0, 1},
               {5.9F, 0, 0.085F, 0.35F, 0}, {2.3F, 0, 0.07F, 0.4F, 0}, {0.93F, 0, 0, 0.55F, 0}};

#define SHEAR 0.43 /* of the lattice, which hides it */

/* One row of the picture, and the noise's lattice along it. */
typedef struct earth_row {
    float *dampness, *slope, *grain;
    float *values, *rises;
    float *levels_mm;
} earth_row;

static float lattice_value(uint64_t seed, int64_t column, int64_t row)
{
    ws_random random = ws_cell_random(seed, column, row);
    return ws_random_uniform(&random, -1, 1);
}

static float ease(float t)
{
    return t * t * (3 - 2 * t);
}

static uint64_t octave_seed(const ws_field_view *view, int octave)
{
    return ws_random_stream(ws_random_stream(view->seed, WS_LAYER_RELIEF).state, (uint64_t)octave).state;
}

float ws_earth_level_mm(const ws_field_view *view, ws_point at)
{
    float level_mm = 0;
    for (int i = 0; octaves[i].level_mm > 0; i++) {
        const double down = (view->top_mm + at.y) / octaves[i].wavelength_mm;
        const double across = (view->left_mm + at.x) / octaves[i].wavelength_mm + SHEAR * down;
        const float right = ease((float)(across - floor(across))), below = ease((float)(down - floor(down)));
        for (int corner = 0; corner < 4; corner++)
            level_mm += octaves[i].level_mm * (corner & 1 ? right : 1 - right) *
                        (corner & 2 ? below : 1 - below) *
                        lattice_value(octave_seed(view, i), (int64_t)floor(across) + corner % 2,
                                      (int64_t)floor(down) + corner / 2);
    }
    return level_mm;
}

static void add_octave(const ws_canvas *canvas, const struct octave *octave, uint64_t seed, int y,
                       const earth_row *row)
{
    const ws_field_view *view = &canvas->view;
    /* Detail much finer than a pixel would only alias, so it is kept at that size. */
    const double wavelength_mm = fmaxf(octave->wavelength_mm, view->mm_per_pixel);
    const double down = (view->top_mm + (y + 0.5) * view->mm_per_pixel) / wavelength_mm;
    const double left = (view->left_mm + 0.5 * view->mm_per_pixel) / wavelength_mm + SHEAR * down;
    const int64_t first_column = (int64_t)floor(left), lattice_row = (int64_t)floor(down);
    const float step = (float)(view->mm_per_pixel / wavelength_mm), start = (float)(left - floor(left));
    const float below = (float)(down - floor(down));
    for (int i = 0; i < (int)(start + step * (float)view->width) + 2; i++) {
        const float upper = lattice_value(seed, first_column + i, lattice_row);
        const float change = lattice_value(seed, first_column + i, lattice_row + 1) - upper;
        row->values[i] = upper + change * ease(below);
        row->rises[i] = change * 6 * below * (1 - below) * canvas->light.sun_y;
    }
    const struct octave shares = *octave;
    const float sun_x = canvas->light.sun_x;
    for (int x = 0; x < view->width; x++) {
        const float position = start + step * (float)x;
        const int i = (int)position;
        const float t = position - (float)i, eased = ease(t), change = row->values[i + 1] - row->values[i];
        const float value = row->values[i] + change * eased;
        const float rise = row->rises[i] + (row->rises[i + 1] - row->rises[i]) * eased;
        row->dampness[x] += shares.dampness * value;
        row->levels_mm[x] += shares.level_mm * value;
        row->grain[x] += shares.grain * value;
        row->slope[x] += shares.slope * (rise + change * 6 * t * (1 - t) * sun_x);
    }
}

static ws_status paint_earth(ws_canvas *canvas, const soil *s, ws_error *err)
{
    const size_t width = (size_t)canvas->view.width, room = width + 4;
    ws_region region = {0};
    float *memory = WS_TRY_ALLOC(ws_region_alloc(&region, 5 * room, sizeof *memory), err);
    earth_row row = {memory, memory + room, memory + 2 * room, memory + 3 * room, memory + 4 * room, NULL};
    for (int y = 0; y < canvas->view.height; y++) {
        memset(memory, 0, 3 * room * sizeof *memory);
        row.levels_mm = memset(canvas->heights_mm + (size_t)y * width, 0, width * sizeof(float));
        for (int i = 0; i < WS_COUNT(octaves); i++)
            add_octave(canvas, &octaves[i], octave_seed(&canvas->view, i), y, &row);
        for (size_t x = 0; x < width; x++) {
            const ws_colour earth = ws_colour_mix(s->dry, s->damp, 0.45F + row.dampness[x]);
            const float gain = 1 - s->relief * row.slope[x] + 0.15F * row.grain[x];
            canvas->spots[(size_t)y * width + x] =
                (ws_spot){ws_colour_scale(earth, gain), 0, row.grain[x], -1};
            canvas->owners[(size_t)y * width + x] = -1;
        }
    }
    memset(canvas->classes, WS_MASK_SOIL, width * (size_t)canvas->view.height);
    ws_region_free(&region);
    return WS_OK;
}

static void paint_lump(ws_canvas *canvas, ws_point at, float size_mm, ws_colour colour, float roughness,
                       ws_random *random)
{
    ws_blade_form form = {.dome = 0.24F, .roughness = roughness};
    form.skew = ws_random_uniform(random, -0.6F, 0.6F);
    form.teeth = ws_random_uniform(random, 1.5F, 4.5F);
    form.tooth_depth = ws_random_uniform(random, 0.05F, 0.1F + roughness);
    ws_blade lump = {.form = &form, .base = at, .length_mm = size_mm, .height_mm = 0.35F * size_mm};
    lump.angle = ws_random_uniform(random, 0, 2 * (float)M_PI);
    lump.width_mm = size_mm * ws_random_uniform(random, 0.7F, 1.1F);
    lump.bend = ws_random_uniform(random, -0.3F, 0.3F);
    lump.colour = ws_colour_scale(colour, ws_random_uniform(random, 0.8F, 1.1F));
    ws_canvas_paint(canvas, &lump);
}

enum { CRUMB_CELL_MM = 11, LITTER_CELL_MM = 34 };

static void paint_crumb(ws_canvas *canvas, const void *context, ws_point centre, ws_random *random)
{
    const soil *s = context;
    if (ws_random_uniform(random, 0, 1) > s->crumbs)
        return;
    const ws_point at = ws_point_near(centre, CRUMB_CELL_MM, CRUMB_CELL_MM, random);
    const float size = ws_random_uniform(random, 0, 1);
    paint_lump(canvas, at, 2 + 6 * size * size, s->dry, 0.25F, random);
}

static void paint_straw(ws_canvas *canvas, ws_point at, ws_random *random)
{
    static const ws_blade_form form = {.dome = 0.12F, .fold = 0.1F, .roughness = 0.2F};
    ws_blade straw = {.form = &form, .base = at, .height_mm = 3};
    straw.angle = ws_random_uniform(random, 0, 2 * (float)M_PI);
    straw.length_mm = ws_random_uniform(random, 12, 75);
    straw.width_mm = ws_random_uniform(random, 1, 3.5F);
    straw.bend = ws_random_uniform(random, -0.15F, 0.15F);
    straw.colour =
        ws_colour_mix((ws_colour){214, 194, 146}, (ws_colour){128, 104, 76}, ws_random_uniform(random, 0, 1));
    ws_canvas_paint(canvas, &straw);
}

static void paint_litter(ws_canvas *canvas, const void *context, ws_point centre, ws_random *random)
{
    const soil *s = context;
    const ws_point at = ws_point_near(centre, LITTER_CELL_MM, LITTER_CELL_MM, random);
    const float kind = ws_random_uniform(random, 0, 1), size = ws_random_uniform(random, 0, 1);
    const float size_mm = 6 + 20 * size * size * size;
    if (kind < s->straw)
        paint_straw(canvas, at, random);
    else if (kind < s->straw + s->stones)
        paint_lump(canvas, at, size_mm, ws_colour_mix(s->dry, (ws_colour){182, 178, 170}, 0.65F), 0.1F,
                   random);
    else if (kind < s->straw + s->stones + s->clods)
        paint_lump(canvas, at, size_mm, ws_colour_mix(s->dry, s->damp, 0.15F), 0.28F, random);
}

ws_status ws_paint_soil(ws_canvas *canvas, ws_error *err)
{
    const soil s = choose_soil(canvas->view.seed);
    WS_TRY(paint_earth(canvas, &s, err));
    ws_grid_paint(canvas, (ws_grid){WS_LAYER_CRUMBS, CRUMB_CELL_MM, CRUMB_CELL_MM, 20}, paint_crumb, &s);
    ws_grid_paint(canvas, (ws_grid){WS_LAYER_LITTER, LITTER_CELL_MM, LITTER_CELL_MM, 100}, paint_litter, &s);
    return WS_OK;
}
