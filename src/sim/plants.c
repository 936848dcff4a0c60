/* The crop and the weeds. A species is a row in a table: a plant is a whorl of shoots, and a shoot is a stalk
 * that carries leaves. The greens overlap, so that colour alone does not tell crop from weed. */
#include "base/num.h"
#include "sim/ground.h"

typedef struct species {
    ws_blade_form leaf;
    ws_colour old, young, stalk;
    int fewest_shoots, most_shoots;
    int leaflets;       /* that fan out from the end of a stalk */
    int side_pairs;     /* of leaves along it */
    float stalk_share;  /* of the plant's radius */
    float leaf_share;   /* likewise, a leaf's length */
    float width_share;  /* of a leaf's length */
    float bend, height; /* the most that a leaf bends; the plant's height in radii */
} species;

/* clang-format off */
static const species crops[] = {
    /* A bean or soy: three broad leaflets. */
    {{.skew = 0.25F, .pointed = 0.3F, .dome = 0.13F, .fold = 0.09F, .midrib = 0.6F, .veins = 0.3F, .roughness = 0.07F},
     {62, 104, 52}, {114, 158, 76}, {116, 146, 76}, 3, 6, 3, 0, 0.48F, 0.58F, 0.68F, 0.12F, 0.45F},
    /* A peanut: four oval leaflets. */
    {{.skew = -0.2F, .pointed = 0.05F, .dome = 0.1F, .fold = 0.12F, .midrib = 0.55F, .veins = 0.1F, .roughness = 0.06F},
     {66, 110, 64}, {112, 160, 88}, {120, 152, 80}, 6, 9, 4, 0, 0.62F, 0.38F, 0.62F, 0.08F, 0.4F},
};

static const species weeds[] = {
    /* A grass. */
    {{.skew = 0.5F, .pointed = 0.45F, .dome = 0.14F, .fold = 0.1F, .roughness = 0.08F},
     {78, 122, 54}, {132, 172, 82}, {0, 0, 0}, 4, 11, 1, 0, 0, 1.3F, 0.085F, 0.45F, 0.25F},
    /* A rosette with toothed leaves, like a dandelion. */
    {{.skew = -0.7F, .pointed = 0.45F, .teeth = 5, .tooth_depth = 0.6F, .dome = 0.1F, .fold = 0.1F, .midrib = 0.8F, .roughness = 0.12F},
     {54, 96, 44}, {98, 146, 62}, {0, 0, 0}, 7, 12, 1, 0, 0, 1, 0.36F, 0.2F, 0.1F},
    /* A grey-green broadleaf, like lambsquarters. */
    {{.skew = 0.75F, .pointed = 0.9F, .teeth = 4, .tooth_depth = 0.25F, .dome = 0.12F, .fold = 0.06F, .midrib = 0.3F, .veins = 0.15F, .roughness = 0.16F},
     {78, 118, 80}, {136, 168, 132}, {134, 116, 96}, 5, 10, 1, 0, 0.28F, 0.58F, 0.62F, 0.15F, 0.3F},
    /* A creeper with red stems, like purslane. */
    {{.skew = -0.6F, .dome = 0.22F, .roughness = 0.06F},
     {76, 112, 56}, {124, 156, 76}, {150, 84, 66}, 3, 6, 3, 2, 0.8F, 0.22F, 0.58F, 0.1F, 0.08F},
    /* A seedling. */
    {{.skew = 0.1F, .pointed = 0.3F, .dome = 0.15F, .fold = 0.06F, .midrib = 0.3F, .roughness = 0.08F},
     {92, 138, 62}, {132, 172, 84}, {0, 0, 0}, 2, 4, 1, 0, 0, 0.42F, 0.45F, 0.15F, 0.1F},
};
/* clang-format on */

typedef struct plant {
    const species *species;
    ws_point stem;
    float radius_mm;
    float yellowing; /* below 0 it is bluer */
    uint8_t label;
} plant;

static void paint_leaf(ws_canvas *canvas, const species *s, ws_blade leaf, ws_random *random)
{
    leaf.angle += ws_random_uniform(random, -0.16F, 0.16F);
    leaf.length_mm *= ws_random_uniform(random, 0.85F, 1.1F);
    leaf.width_mm = leaf.length_mm * s->width_share * ws_random_uniform(random, 0.75F, 1.1F); /* some tilt */
    leaf.bend = ws_random_uniform(random, -s->bend, s->bend);
    leaf.colour = ws_colour_scale(leaf.colour, ws_random_uniform(random, 0.86F, 1.14F));
    ws_canvas_paint(canvas, &leaf);
}

/* `youth` is 0 for the oldest shoot and nears 1 for the newest, which is short, pale and on top. */
static void paint_shoot(ws_canvas *canvas, const plant *p, float angle, float youth, ws_random *random)
{
    static const ws_blade_form stalk_form = {.dome = 0.15F, .roughness = 0.08F};
    const species *s = p->species;
    const float radius_mm = p->radius_mm * ws_random_uniform(random, 0.85F, 1.05F);
    const ws_blade stalk = {.form = &stalk_form,
                            .base = p->stem,
                            .angle = angle,
                            .length_mm = radius_mm * s->stalk_share * (1 - 0.75F * youth),
                            .width_mm = 1 + 0.02F * radius_mm,
                            .height_mm = radius_mm * s->height * 0.4F,
                            .colour = s->stalk,
                            .label = p->label};
    ws_blade leaf = stalk;
    leaf.form = &s->leaf;
    leaf.length_mm = radius_mm * s->leaf_share * (1 - 0.45F * youth);
    leaf.height_mm = radius_mm * s->height * (1 - 0.6F * youth); /* above what it shades */
    leaf.colour = ws_colour_mix(s->old, s->young, youth);
    leaf.colour.r *= 1 + p->yellowing;
    leaf.colour.b *= 1 - p->yellowing;

    const ws_point tip = ws_blade_tip(&stalk);
    if (s->stalk_share > 0)
        ws_canvas_paint(canvas, &stalk);
    for (int i = 0; i < 2 * s->side_pairs; i++) {
        const int node = i / 2 + 1;
        const float share = (float)node / (float)(s->side_pairs + 1);
        leaf.base =
            (ws_point){p->stem.x + (tip.x - p->stem.x) * share, p->stem.y + (tip.y - p->stem.y) * share};
        leaf.angle = angle + (i % 2 ? 1.1F : -1.1F);
        paint_leaf(canvas, s, leaf, random);
    }
    leaf.base = tip;
    for (int i = 0; i < s->leaflets; i++) {
        leaf.angle = angle + 4.4F / (float)s->leaflets * ((float)i - (float)(s->leaflets - 1) / 2);
        paint_leaf(canvas, s, leaf, random);
    }
}

static void paint_plant(ws_canvas *canvas, const plant *p, ws_random *random)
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
    p.weed_chance = ws_random_uniform(&random, 0.25F, 0.7F);
    p.weed_radius_mm = ws_random_uniform(&random, 40, 62);
    return p;
}

static void paint_crop(ws_canvas *canvas, const void *context, ws_point centre, ws_random *random)
{
    const planting *field = context;
    if (ws_random_uniform(random, 0, 1) < 0.08F) /* the seed did not come up */
        return;
    plant p = {.species = field->crop, .label = WS_MASK_CROP};
    p.stem = ws_point_near(centre, 10, 0.15F * field->plant_spacing_mm, random);
    p.radius_mm = field->crop_radius_mm * ws_random_uniform(random, 0.75F, 1.15F);
    p.yellowing = field->yellowing + ws_random_uniform(random, -0.06F, 0.06F);
    paint_plant(canvas, &p, random);
}

enum { WEED_CELL_MM = 85, TALL_WEED_CELL_MM = 240, PLANT_REACH_MM = 170 };

static void paint_weed(ws_canvas *canvas, const void *context, ws_point centre, ws_random *random)
{
    const planting *field = context;
    if (ws_random_uniform(random, 0, 1) > field->weed_chance)
        return;
    plant p = {.species = &weeds[ws_random_below(random, WS_COUNT(weeds))], .label = WS_MASK_WEED};
    p.stem = ws_point_near(centre, WEED_CELL_MM / 2.0F, WEED_CELL_MM / 2.0F, random);
    p.radius_mm = field->weed_radius_mm * ws_random_uniform(random, 0.4F, 1);
    p.yellowing = field->yellowing + ws_random_uniform(random, -0.12F, 0.15F);
    paint_plant(canvas, &p, random);
}

void ws_paint_plants(ws_canvas *canvas)
{
    const planting field = choose_planting(canvas->view.seed);
    const ws_grid low = {WS_LAYER_LOW_WEEDS, WEED_CELL_MM, WEED_CELL_MM, PLANT_REACH_MM};
    const ws_grid rows = {WS_LAYER_CROP, field.row_spacing_mm, field.plant_spacing_mm, PLANT_REACH_MM};
    /* Cells of an odd width keep these from always standing in the rows. */
    const ws_grid tall = {WS_LAYER_TALL_WEEDS, 0.7F * TALL_WEED_CELL_MM, TALL_WEED_CELL_MM, PLANT_REACH_MM};
    ws_grid_paint(canvas, low, paint_weed, &field);
    ws_grid_paint(canvas, rows, paint_crop, &field);
    ws_grid_paint(canvas, tall, paint_weed, &field);
}
