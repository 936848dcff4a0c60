#include "sim/canvas.h"

#include <math.h>

#include "base/num.h"

/* A blade or its shadow in pixels: u runs from base to tip, and v across. */
typedef struct outline {
    ws_blade_form form;
    float x, y, cos, sin;
    float length, half_width, swing;
    float edge; /* the width over which it fades out */
} outline;

/* One pixel, as a blade sees it. */
typedef struct place {
    float along;  /* 0 at the base, 1 at the tip */
    float across; /* pixels from the midrib */
    float cover;  /* 0 to 1, or less than 0 well outside */
} place;

static inline float unit_clamp(float value)
{
    return ws_minf(ws_maxf(value, 0), 1);
}

/* Between 0 and 1 with period 1, for phases that are not negative. */
static inline float zigzag(float phase)
{
    return 2 * fabsf(phase - (float)(int)phase - 0.5F);
}

ws_point ws_blade_tip(const ws_blade *blade)
{
    const float c = cosf(blade->angle) * blade->length_mm, s = sinf(blade->angle) * blade->length_mm;
    return (ws_point){blade->base.x + c - s * blade->bend, blade->base.y + s + c * blade->bend};
}

/* The share of its full width that a blade has at `along`. */
static inline float breadth(const ws_blade_form *form, float along)
{
    const float skewed = along * (1 + form->skew * (1 - along));
    const float lens = ws_maxf(4 * skewed * (1 - skewed), 0), ellipse = sqrtf(lens);
    return (ellipse + (lens - ellipse) * form->pointed) *
           (1 - form->tooth_depth * zigzag(along * form->teeth));
}

float ws_blade_form_area(const ws_blade_form *form)
{
    enum { STEPS = 40 };
    float sum = 0;
    for (int i = 0; i < STEPS; i++)
        sum += breadth(form, ((float)i + 0.5F) / STEPS);
    return sum / STEPS;
}

static inline place locate(const outline *o, int x, int y)
{
    const float dx = (float)x + 0.5F - o->x, dy = (float)y + 0.5F - o->y;
    const float u = dx * o->cos + dy * o->sin;
    const float along = unit_clamp(u * (1 / o->length));
    const float across = dy * o->cos - dx * o->sin - o->swing * along * along;
    const float reach = o->half_width * breadth(&o->form, along);
    const float inside = ws_minf(reach - fabsf(across), ws_minf(u, o->length - u));
    return (place){along, across, ws_minf(inside * (1 / o->edge) + 0.5F, 1)};
}

/* Narrows `range` to the x for which slope * x + offset lies between `low` and `high`. */
static void narrow(float range[2], float slope, float offset, float low, float high)
{
    if (fabsf(slope) < 1e-4F)
        return;
    const float a = (low - offset) / slope, b = (high - offset) / slope;
    range[0] = ws_maxf(range[0], ws_minf(a, b));
    range[1] = ws_minf(range[1], ws_maxf(a, b));
}

typedef struct pixel_range {
    int first, end;
} pixel_range;

static pixel_range pixels_between(float low, float high, int size)
{
    return (pixel_range){(int)ws_minf(ws_maxf(low, 0), (float)size),
                         (int)ws_maxf(ws_minf(high + 1, (float)size), 0)};
}

static pixel_range rows_of(const outline *o, int height)
{
    const float margin = (o->half_width + fabsf(o->swing)) * fabsf(o->cos) + o->edge,
                rise = o->length * o->sin;
    return pixels_between(o->y + ws_minf(rise, 0) - margin, o->y + ws_maxf(rise, 0) + margin, height);
}

/* Where row `y` crosses the turned rectangle around the outline. */
static pixel_range columns_of(const outline *o, int y, int width)
{
    const float dy = (float)y + 0.5F - o->y, side = o->half_width + o->edge / 2;
    float range[2] = {-INFINITY, INFINITY};
    narrow(range, o->cos, dy * o->sin, -o->edge / 2, o->length + o->edge / 2);
    narrow(range, -o->sin, dy * o->cos, ws_minf(o->swing, 0) - side, ws_maxf(o->swing, 0) + side);
    return pixels_between(o->x + range[0], o->x + range[1], width);
}

static void cast_shadow(ws_canvas *canvas, outline o, float height, float level_mm)
{
    o.x -= canvas->light.sun_x * canvas->light.shadow_length * height;
    o.y -= canvas->light.sun_y * canvas->light.shadow_length * height;
    o.edge += canvas->light.shadow_blur * height;
    const float density = ws_minf(2 * o.half_width / o.edge, 1); /* thin things cast faint shadows */
    const pixel_range rows = rows_of(&o, canvas->view.height);
    for (int y = rows.first; y < rows.end; y++) {
        const size_t row = (size_t)y * (size_t)canvas->view.width;
        ws_spot *spots = canvas->spots + row;
        const pixel_range columns = columns_of(&o, y, canvas->view.width);
        for (int x = columns.first; x < columns.end; x++)
            if (canvas->heights_mm[row + (size_t)x] < level_mm)
                spots[x].shade = ws_maxf(spots[x].shade, density * locate(&o, x, y).cover);
    }
}

/* How much paler the ribs make a place. */
static inline float ribs_at(const outline *o, place p)
{
    enum { VEIN_PAIRS = 6 };
    const float side = fabsf(p.across);
    const float midrib = unit_clamp(0.5F + o->length * 0.016F * (1.2F - p.along) - side);
    const float phase = VEIN_PAIRS * (p.along + 4 - 1.1F * side * (1 / o->length));
    const float vein = unit_clamp(1 - zigzag(ws_maxf(phase, 0)) * o->length * (0.5F / VEIN_PAIRS));
    return ws_maxf(o->form.midrib * midrib, o->form.veins * vein);
}

/* Notes that the newest plant reaches pixel `i`, and makes it the owner unless a higher leaf is there. */
static inline bool claim(ws_canvas *canvas, const ws_blade *blade, size_t i, place p)
{
    const int32_t plant = canvas->plant_count - 1;
    const float level_mm = blade->base_level_mm + (blade->tip_level_mm - blade->base_level_mm) * p.along;
    const bool seen = canvas->owners[i] < 0 || level_mm >= canvas->heights_mm[i];
    if (p.cover < 0.5F)
        return seen;
    canvas->plants[plant].pixels += canvas->spots[i].last_plant != plant;
    canvas->spots[i].last_plant = plant;
    if (seen) {
        canvas->heights_mm[i] = ws_maxf(level_mm, canvas->heights_mm[i]); /* it lies over any clod */
        canvas->owners[i] = plant;
        canvas->classes[i] = blade->label;
    }
    return seen;
}

static void paint_surface(ws_canvas *canvas, outline o, const ws_blade *blade)
{
    const ws_colour colour = blade->colour;
    const float sun_along = canvas->light.sun_x * o.cos + canvas->light.sun_y * o.sin;
    const float sun_across = canvas->light.sun_y * o.cos - canvas->light.sun_x * o.sin;
    const ws_colour pale = {colour.r * 1.3F + 45, colour.g * 1.2F + 45, colour.b * 1.2F + 30};
    const pixel_range rows = rows_of(&o, canvas->view.height);
    for (int y = rows.first; y < rows.end; y++) {
        const size_t row = (size_t)y * (size_t)canvas->view.width;
        const pixel_range columns = columns_of(&o, y, canvas->view.width);
        for (int x = columns.first; x < columns.end; x++) {
            const place p = locate(&o, x, y);
            if (p.cover <= 0)
                continue;
            if (blade->label == WS_MASK_SOIL)
                canvas->heights_mm[row + (size_t)x] +=
                    blade->height_mm * p.cover * 4 * p.along * (1 - p.along);
            else if (!claim(canvas, blade, row + (size_t)x, p))
                continue;
            ws_spot *spot = &canvas->spots[row + (size_t)x];
            const float facing =
                p.across / (o.half_width + 0.5F) * sun_across + (2 * p.along - 1) * sun_along;
            const float crease = 2 * unit_clamp(0.5F + 0.5F * p.across) - 1;
            const float gain =
                1 + o.form.dome * facing - o.form.fold * crease * sun_across + o.form.roughness * spot->grain;
            const ws_colour surface = ws_colour_scale(ws_colour_mix(colour, pale, ribs_at(&o, p)), gain);
            spot->colour = ws_colour_mix(spot->colour, surface, p.cover);
            spot->shade *= 1 - p.cover;
        }
    }
}

static float magnification(const ws_canvas *canvas, float level_mm)
{
    return canvas->camera_height_mm > 0 ? canvas->camera_height_mm / (canvas->camera_height_mm - level_mm)
                                        : 1;
}

ws_point ws_canvas_project(const ws_canvas *canvas, ws_point point, float level_mm)
{
    const ws_field_view *view = &canvas->view;
    const float growth = magnification(canvas, level_mm) - 1;
    return (ws_point){point.x + growth * (point.x - view->mm_per_pixel * (float)view->width / 2),
                      point.y + growth * (point.y - view->mm_per_pixel * (float)view->height / 2)};
}

/* Moves the ends to where the camera sees them. The slight change of scale between them is left out. */
static ws_blade in_perspective(const ws_canvas *canvas, ws_blade blade)
{
    const ws_point end = {blade.base.x + cosf(blade.angle) * blade.length_mm,
                          blade.base.y + sinf(blade.angle) * blade.length_mm};
    const ws_point tip = ws_canvas_project(canvas, end, blade.tip_level_mm);
    const float swing_mm = blade.bend * blade.length_mm * magnification(canvas, blade.tip_level_mm);
    blade.base = ws_canvas_project(canvas, blade.base, blade.base_level_mm);
    blade.angle = atan2f(tip.y - blade.base.y, tip.x - blade.base.x);
    blade.length_mm = ws_maxf(hypotf(tip.x - blade.base.x, tip.y - blade.base.y), 0.1F);
    blade.width_mm *= magnification(canvas, (blade.base_level_mm + blade.tip_level_mm) / 2);
    blade.bend = swing_mm / blade.length_mm;
    return blade;
}

static bool in_view(const ws_field_view *view, ws_point point)
{
    return point.x >= 0 && point.x < view->mm_per_pixel * (float)view->width && point.y >= 0 &&
           point.y < view->mm_per_pixel * (float)view->height;
}

void ws_canvas_paint(ws_canvas *canvas, const ws_blade *blade)
{
    const bool soil = blade->label == WS_MASK_SOIL;
    const ws_blade seen = soil || canvas->camera_height_mm == 0 ? *blade : in_perspective(canvas, *blade);
    if (!soil && !in_view(&canvas->view, ws_blade_tip(&seen)))
        canvas->plants[canvas->plant_count - 1].cut = true;
    const float pixels_per_mm = 1 / canvas->view.mm_per_pixel;
    const outline o = {.form = *seen.form,
                       .x = seen.base.x * pixels_per_mm,
                       .y = seen.base.y * pixels_per_mm,
                       .cos = cosf(seen.angle),
                       .sin = sinf(seen.angle),
                       .length = seen.length_mm * pixels_per_mm,
                       .half_width = seen.width_mm / 2 * pixels_per_mm,
                       .swing = seen.bend * seen.length_mm * pixels_per_mm,
                       .edge = 1.3F};
    cast_shadow(canvas, o, blade->height_mm * pixels_per_mm, soil ? INFINITY : blade->tip_level_mm);
    paint_surface(canvas, o, blade);
}

static uint8_t to_level(float value)
{
    return (uint8_t)ws_clamp((int)(value + 0.5F), 0, 255);
}

void ws_canvas_develop(const ws_canvas *canvas, uint8_t *rgbx)
{
    const ws_light light = canvas->light;
    const size_t count = (size_t)canvas->view.width * (size_t)canvas->view.height;
    for (size_t i = 0; i < count; i++, rgbx += 4) {
        const ws_spot spot = canvas->spots[i];
        const float loss = light.shadow_depth * spot.shade; /* the sky still lights a shadow, in blue */
        rgbx[0] = to_level(spot.colour.r * light.cast.r * (1 - loss));
        rgbx[1] = to_level(spot.colour.g * light.cast.g * (1 - 0.95F * loss));
        rgbx[2] = to_level(spot.colour.b * light.cast.b * (1 - 0.84F * loss));
        rgbx[3] = 255;
    }
}
