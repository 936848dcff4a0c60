/* The crop and the weeds. A species is a row in a table: a plant is a whorl of shoots, and a shoot is a stalk
 * that carries leaves. The greens overlap, so that colour alone does not tell crop from weed.
 *
 * A plant weighs what its stem, stalks and leaves do, at their real lengths. How upright it stands is drawn
 * apart from its size, so of two plants that look alike from above, the taller is heavier. */
#include <stdlib.h>

#include "base/num.h"
#include "sim/ground.h"

#define GRAMS_PER_MM3 0.00095F
#define WATER_SPREAD 0.015F /* between plants: a standard deviation that no camera can see */

typedef struct stature {
    float stem;  /* its height, in radii */
    float slope; /* of the shoots: rise over run */
} stature;

typedef struct species {
    ws_blade_form leaf;
    ws_colour old, young, stalk;
    int fewest_shoots, most_shoots;
    int leaflets;       /* that fan out from the end of a stalk */
    float stalk_share;  /* of the plant's radius */
    float leaf_share;   /* likewise, a leaf's length */
    float width_share;  /* of a leaf's length */
    float bend, height; /* the most that a leaf bends; in radii, how far it is above what it shades */
    ws_field_species name;
    stature flattest, tallest;
    float leaf_mm; /* the thickness of a leaf 30 mm long */
} species;

/* clang-format off */
static const species crops[] = {
    /* A bean or soy: three broad leaflets. */
    {{.skew = 0.25F, .pointed = 0.3F, .dome = 0.13F, .fold = 0.09F, .midrib = 0.6F, .veins = 0.3F, .roughness = 0.07F},
     {62, 104, 52}, {114, 158, 76}, {116, 146, 76}, 3, 6, 3, 0.48F, 0.58F, 0.68F, 0.12F, 0.45F,
     WS_FIELD_CROP, {0.4F, 0.2F}, {0.7F, 0.4F}, 0.22F},
    /* A peanut: four oval leaflets. */
    {{.skew = -0.2F, .pointed = 0.05F, .dome = 0.1F, .fold = 0.12F, .midrib = 0.55F, .veins = 0.1F, .roughness = 0.06F},
     {66, 110, 64}, {112, 160, 88}, {120, 152, 80}, 6, 9, 4, 0.62F, 0.38F, 0.62F, 0.08F, 0.4F,
     WS_FIELD_CROP, {0.3F, 0.2F}, {0.55F, 0.4F}, 0.25F},
};

static const species weeds[] = {
    /* A grass. */
    {{.skew = 0.5F, .pointed = 0.45F, .dome = 0.14F, .fold = 0.1F, .roughness = 0.08F},
     {78, 122, 54}, {132, 172, 82}, {0, 0, 0}, 4, 11, 1, 0, 1.3F, 0.085F, 0.45F, 0.25F,
     WS_FIELD_GRASS, {0.1F, 0.2F}, {0.5F, 0.8F}, 0.3F},
    /* A rosette with toothed leaves, like a dandelion. */
    {{.skew = -0.7F, .pointed = 0.45F, .teeth = 5, .tooth_depth = 0.6F, .dome = 0.1F, .fold = 0.1F, .midrib = 0.8F, .roughness = 0.12F},
     {54, 96, 44}, {98, 146, 62}, {0, 0, 0}, 7, 12, 1, 0, 1, 0.36F, 0.2F, 0.1F,
     WS_FIELD_ROSETTE, {0.08F, 0.1F}, {0.15F, 0.8F}, 0.5F},
    /* A grey-green broadleaf, like lambsquarters. */
    {{.skew = 0.75F, .pointed = 0.9F, .teeth = 4, .tooth_depth = 0.25F, .dome = 0.12F, .fold = 0.06F, .midrib = 0.3F, .veins = 0.15F, .roughness = 0.16F},
     {78, 118, 80}, {136, 168, 132}, {134, 116, 96}, 5, 10, 1, 0.28F, 0.58F, 0.62F, 0.15F, 0.3F,
     WS_FIELD_BROADLEAF, {0.35F, 0.1F}, {1.5F, 0.45F}, 0.4F},
};
/* clang-format on */

const char *ws_field_species_name(ws_field_species which)
{
    static const char *const names[WS_FIELD_SPECIES] = {"crop", "grass", "rosette", "broadleaf"};
    return names[which];
}

typedef struct grown_plant {
    const species *species;
    ws_point stem;
    float radius_mm;
    float yellowing; /* below 0 it is bluer */
    stature stature;
    float ground_mm, top_mm; /* levels */
    float volume_mm3;        /* so far */
} grown_plant;

static float rod_volume_mm3(float length_mm, float diameter_mm)
{
    return (float)M_PI_4 * diameter_mm * diameter_mm * length_mm;
}

/* Tilts the blade up from its base and paints it. Returns its real length. */
static float paint_rising(ws_canvas *canvas, grown_plant *p, ws_blade *blade, float slope)
{
    blade->tip_level_mm = blade->base_level_mm + slope * blade->length_mm;
    p->top_mm = fmaxf(p->top_mm, blade->tip_level_mm);
    ws_canvas_paint(canvas, blade);
    return blade->length_mm * hypotf(1, slope);
}

static void paint_leaf(ws_canvas *canvas, grown_plant *p, ws_blade leaf, float slope, ws_random *random)
{
    const species *s = p->species;
    leaf.angle += ws_random_uniform(random, -0.16F, 0.16F);
    leaf.length_mm *= ws_random_uniform(random, 0.85F, 1.1F);
    leaf.width_mm = leaf.length_mm * s->width_share * ws_random_uniform(random, 0.75F, 1.1F);
    leaf.bend = ws_random_uniform(random, -s->bend, s->bend);
    leaf.colour = ws_colour_scale(leaf.colour, ws_random_uniform(random, 0.86F, 1.14F));
    const float length_mm = paint_rising(canvas, p, &leaf, slope);
    const float thickness_mm = s->leaf_mm * powf(length_mm / 30, 0.3F); /* a long leaf needs stouter ribs */
    p->volume_mm3 += ws_blade_form_area(leaf.form) * length_mm * leaf.width_mm * thickness_mm;
}

/* `youth` is 0 for the oldest shoot and nears 1 for the newest, which is short, pale and on top. */
static void paint_shoot(ws_canvas *canvas, grown_plant *p, float angle, float youth, ws_random *random)
{
    static const ws_blade_form stalk_form = {.dome = 0.15F, .roughness = 0.08F};
    const species *s = p->species;
    const float radius_mm = p->radius_mm * ws_random_uniform(random, 0.85F, 1.05F);
    const float slope = p->stature.slope * ws_random_uniform(random, 0.85F, 1.15F) * (1 + 0.4F * youth);
    ws_blade stalk = {.form = &stalk_form,
                      .base = p->stem,
                      .angle = angle,
                      .length_mm = radius_mm * s->stalk_share * (1 - 0.75F * youth),
                      .width_mm = 1 + 0.02F * radius_mm,
                      .height_mm = radius_mm * s->height * 0.4F,
                      .colour = s->stalk,
                      .label = s->name == WS_FIELD_CROP ? WS_MASK_CROP : WS_MASK_WEED,
                      .base_level_mm = p->ground_mm + p->stature.stem * p->radius_mm * (0.5F + 0.5F * youth)};
    ws_blade leaf = stalk;
    leaf.form = &s->leaf;
    leaf.length_mm = radius_mm * s->leaf_share * (1 - 0.45F * youth);
    leaf.height_mm = radius_mm * s->height * (1 - 0.6F * youth);
    leaf.colour = ws_colour_mix(s->old, s->young, youth);
    leaf.colour.r *= 1 + p->yellowing;
    leaf.colour.b *= 1 - p->yellowing;

    if (s->stalk_share > 0) {
        p->volume_mm3 += rod_volume_mm3(paint_rising(canvas, p, &stalk, slope), 0.7F * stalk.width_mm);
        leaf.base = ws_blade_tip(&stalk);
        leaf.base_level_mm = stalk.tip_level_mm;
    }
    for (int i = 0; i < s->leaflets; i++) {
        leaf.angle = angle + 4.4F / (float)s->leaflets * ((float)i - (float)(s->leaflets - 1) / 2);
        paint_leaf(canvas, p, leaf, slope, random);
    }
}

static void paint_shoots(ws_canvas *canvas, grown_plant *p, ws_random *random)
{
    const float golden_angle = 2.4F;
    const species *s = p->species;
    const int shoots = s->fewest_shoots + ws_random_below(random, s->most_shoots - s->fewest_shoots + 1);
    float angle = ws_random_uniform(random, 0, 2 * (float)M_PI);
    for (int i = 0; i < shoots; i++) {
        paint_shoot(canvas, p, angle, (float)i / (float)shoots, random);
        angle += golden_angle + ws_random_uniform(random, -0.3F, 0.3F);
    }
}

/* Once memory has run out, the room is -1. */
static ws_field_plant *add_plant(ws_canvas *canvas)
{
    if (canvas->plant_count == canvas->plant_room) {
        ws_field_plant *plants =
            reallocarray(canvas->plants, 2 * (size_t)canvas->plant_room + 64, sizeof *plants);
        canvas->plant_room = plants ? 2 * canvas->plant_room + 64 : -1;
        canvas->plants = plants ? plants : canvas->plants;
    }
    return canvas->plant_room < 0 ? NULL : &canvas->plants[canvas->plant_count++];
}

static void paint_plant(ws_canvas *canvas, grown_plant *p, ws_random *random)
{
    const species *s = p->species;
    const ws_field_view *view = &canvas->view;
    ws_field_plant *truth = add_plant(canvas);
    if (!truth)
        return;
    const float upright = ws_random_uniform(random, 0, 1);
    p->stature = (stature){s->flattest.stem + (s->tallest.stem - s->flattest.stem) * upright,
                           s->flattest.slope + (s->tallest.slope - s->flattest.slope) * upright};
    p->top_mm = p->ground_mm = ws_earth_level_mm(view, p->stem);
    p->volume_mm3 = rod_volume_mm3(p->stature.stem * p->radius_mm, 1 + 0.05F * p->radius_mm);
    const ws_point seen = ws_canvas_project(canvas, p->stem, p->ground_mm);
    *truth = (ws_field_plant){.id = ws_random_bits(random),
                              .species = s->name,
                              .x_mm = view->left_mm + p->stem.x,
                              .y_mm = view->top_mm + p->stem.y,
                              .stem_x = seen.x / view->mm_per_pixel,
                              .stem_y = seen.y / view->mm_per_pixel};
    paint_shoots(canvas, p, random);
    truth->height_mm = p->top_mm - p->ground_mm;
    truth->grams = p->volume_mm3 * GRAMS_PER_MM3 * (1 + WATER_SPREAD * ws_random_normal(random));
}

typedef struct planting {
    const species *crop;
    float row_spacing_mm, plant_spacing_mm, crop_radius_mm, yellowing;
    float weed_chance, weed_radius_mm; /* per cell; of the largest */
} planting;

static planting choose_planting(uint64_t seed)
{
    ws_random random = ws_random_stream(seed, WS_LAYER_PLANTING);
    planting p;
    p.crop = &crops[ws_random_below(&random, WS_COUNT(crops))];
    p.row_spacing_mm = ws_random_uniform(&random, 260, 420);
    p.crop_radius_mm = ws_random_uniform(&random, 54, 86);
    p.plant_spacing_mm = p.crop_radius_mm * ws_random_uniform(&random, 1.4F, 2.3F);
    p.yellowing = ws_random_uniform(&random, -0.12F, 0.18F);
    p.weed_chance = ws_random_uniform(&random, 0.3F, 0.75F);
    p.weed_radius_mm = ws_random_uniform(&random, 40, 62);
    return p;
}

static void paint_crop(ws_canvas *canvas, const void *context, ws_point centre, ws_random *random)
{
    const planting *field = context;
    if (ws_random_uniform(random, 0, 1) < 0.08F) /* the seed did not come up */
        return;
    grown_plant p = {.species = field->crop};
    p.stem = ws_point_near(centre, 10, 0.15F * field->plant_spacing_mm, random);
    p.radius_mm = field->crop_radius_mm * ws_random_uniform(random, 0.75F, 1.15F);
    p.yellowing = field->yellowing + ws_random_uniform(random, -0.06F, 0.06F);
    paint_plant(canvas, &p, random);
}

enum { WEED_CELL_MM = 85, PLANT_REACH_MM = 170 };

static void paint_weed(ws_canvas *canvas, const void *context, ws_point centre, ws_random *random)
{
    const planting *field = context;
    if (ws_random_uniform(random, 0, 1) > field->weed_chance)
        return;
    grown_plant p = {.species = &weeds[ws_random_below(random, WS_COUNT(weeds))]};
    p.stem = ws_point_near(centre, WEED_CELL_MM / 2.0F, WEED_CELL_MM / 2.0F, random);
    p.radius_mm = field->weed_radius_mm * ws_random_uniform(random, 0.4F, 1);
    p.yellowing = field->yellowing + ws_random_uniform(random, -0.12F, 0.15F);
    paint_plant(canvas, &p, random);
}

ws_status ws_paint_plants(ws_canvas *canvas, ws_error *err)
{
    const planting field = choose_planting(canvas->view.seed);
    const ws_grid all_over = {WS_LAYER_WEEDS, WEED_CELL_MM, WEED_CELL_MM, PLANT_REACH_MM};
    const ws_grid rows = {WS_LAYER_CROP, field.row_spacing_mm, field.plant_spacing_mm, PLANT_REACH_MM};
    ws_grid_paint(canvas, all_over, paint_weed, &field);
    ws_grid_paint(canvas, rows, paint_crop, &field);
    return canvas->plant_room < 0 ? WS_FAIL_MEMORY(err) : WS_OK;
}
