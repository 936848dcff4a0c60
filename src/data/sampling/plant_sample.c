#include "data/sampling/plant_sample.h"

#include <string.h>

#include "base/num.h"
#include "vision/detect/suppress.h"
#include "vision/model/model.h"

/* The ranges of the changes. Factors go both ways. */
#define FOCUS_CHANCE 0.6F /* that a picture is placed on a plant, and not just anywhere */
#define MAX_ZOOM 1.45F
#define MAX_STRETCH 1.12F
#define MAX_DONOR_ZOOM 1.6F
#define LEAST_MOSAIC_PART 0.3F
#define LARGEST_DONOR 0.6F /* of the crop's side */
#define MOST_HIDDEN 0.35F  /* of a plant's box, by one pasted over it */
#define LEAST_SIDE 3.0F
#define SLIVER_SIDE 12.0F
#define SLIVER_SHARE 0.35F

/* Each cut can add a point to a convex outline, and rounding a few more. */
enum { PASTE_ATTEMPTS = 4, MAX_CUT_POINTS = 2 * WS_HULL_POINTS };

typedef struct maker {
    const ws_plant_corpus *plants;
    const ws_plant_set *set;
    const ws_plant_changes *changes;
    float size;
    ws_random *random;
    ws_sample sample;
    ws_box_targets *targets;
} maker;

int ws_box_targets_capacity(const ws_plant_corpus *plants)
{
    return WS_MOSAIC_PARTS * plants->most_plants + WS_MAX_PASTED;
}

/* A species is drawn by the fourth root of its count, so a rare one comes up often, though not so often that
 * its few plants are learnt by heart. NULL if the lists are empty. */
static const ws_plant_label *choose_plant(const maker *m, const ws_plant_list *lists)
{
    const ws_plant_list *chosen = NULL;
    float total = 0;
    for (const ws_plant_list *list = lists; list < lists + m->plants->info->species_count; list++) {
        const float weight = sqrtf(sqrtf((float)list->count));
        total += weight;
        if (ws_random_uniform(m->random, 0, total) < weight)
            chosen = list;
    }
    return chosen ? chosen->plants[ws_random_below(m->random, chosen->count)] : NULL;
}

/* Without a centre. */
static ws_placement turned(const maker *m, const ws_picture *picture, float turn_chance, float most_zoom)
{
    ws_random *random = m->random;
    ws_placement place = {.picture = picture};
    if (ws_random_chance(random, turn_chance)) {
        ws_placement_turn(&place, 1, random);
    } else {
        place.across[0] = ws_random_chance(random, 0.5F) ? -1 : 1;
        place.down[1] = ws_random_chance(random, 0.5F) ? -1 : 1;
    }
    const float step = picture->detail * ws_random_factor(random, most_zoom);
    const float stretch = ws_random_factor(random, MAX_STRETCH);
    for (int axis = 0; axis < 2; axis++) {
        place.across[axis] *= step * stretch;
        place.down[axis] *= step / stretch;
    }
    return place;
}

/* Moves `place` so that the picture's `point` is at x and y of the crop. */
static void pin(ws_placement *place, const float point[2], float x, float y, float size)
{
    for (int axis = 0; axis < 2; axis++)
        place->centre[axis] =
            point[axis] - (x - size / 2) * place->across[axis] - (y - size / 2) * place->down[axis];
}

static void to_crop(const ws_placement *place, const float point[2], float size, float at[2])
{
    const float x = point[0] - place->centre[0], y = point[1] - place->centre[1];
    const float area = place->across[0] * place->down[1] - place->across[1] * place->down[0];
    at[0] = size / 2 + (x * place->down[1] - y * place->down[0]) / area;
    at[1] = size / 2 + (y * place->across[0] - x * place->across[1]) / area;
}

typedef struct sample_outline {
    float points[MAX_CUT_POINTS][2];
    int count;
} sample_outline;

static ws_box box_of(const sample_outline *shape)
{
    ws_box box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < shape->count; i++) {
        const float *at = shape->points[i];
        box = (ws_box){ws_minf(box.left, at[0]), ws_minf(box.top, at[1]), ws_maxf(box.right, at[0]),
                       ws_maxf(box.bottom, at[1])};
    }
    return box;
}

static sample_outline outline_of(const ws_plant_label *plant, const ws_placement *place, float size)
{
    sample_outline shape = {.count = WS_HULL_POINTS};
    for (int i = 0; i < WS_HULL_POINTS; i++)
        to_crop(place, plant->hull[i], size, shape.points[i]);
    return shape;
}

/* Keeps the part on one `side`, 1 or -1, of `limit` along an axis. */
static sample_outline cut(const sample_outline *shape, int axis, float limit, float side)
{
    sample_outline kept = {.count = 0};
    for (int i = 0; i < shape->count && kept.count + 2 <= MAX_CUT_POINTS; i++) {
        const float *from = shape->points[i], *to = shape->points[(i + 1) % shape->count];
        const bool inside = side * (from[axis] - limit) >= 0;
        if (inside)
            memcpy(kept.points[kept.count++], from, sizeof *kept.points);
        if (inside != (side * (to[axis] - limit) >= 0)) {
            const float along = (limit - from[axis]) / (to[axis] - from[axis]);
            kept.points[kept.count][axis] = limit;
            kept.points[kept.count++][!axis] = from[!axis] + along * (to[!axis] - from[!axis]);
        }
    }
    return kept;
}

/* A plant that an edge cuts gets the box of what is left, as a person would draw it. */
static void add_target(maker *m, const ws_plant_label *plant, const ws_placement *place, ws_box within)
{
    sample_outline shape = outline_of(plant, place, m->size);
    const ws_box whole = box_of(&shape);
    if (ws_box_overlap(whole, within) <= 0)
        return;
    const float limits[] = {within.left, within.top, within.right, within.bottom};
    for (int i = 0; i < WS_COUNT(limits); i++)
        shape = cut(&shape, i % 2, limits[i], i < 2 ? 1 : -1);
    ws_box_target target = {.box = box_of(&shape), .species = plant->species};
    const float side = ws_minf(target.box.right - target.box.left, target.box.bottom - target.box.top);
    if (!(side > 0))
        return;
    target.ignored = plant->crowd || side < LEAST_SIDE ||
                     (side < SLIVER_SIDE && ws_box_area(target.box) < SLIVER_SHARE * ws_box_area(whole));
    to_crop(place, plant->stem, m->size, target.stem);
    target.has_stem = plant->has_stem && target.stem[0] >= within.left && target.stem[0] <= within.right &&
                      target.stem[1] >= within.top && target.stem[1] <= within.bottom;
    m->targets->items[m->targets->count++] = target;
}

static void add_inlay(maker *m, const ws_placement *place, ws_box part, int only_class)
{
    m->sample.inlays[m->sample.inlay_count++] =
        (ws_inlay){*place,     (int)part.left, (int)part.top, (int)ceilf(part.right), (int)ceilf(part.bottom),
                   only_class, false};
}

/* Fills a part of the crop, whose edges are whole numbers, from one picture. */
static void fill_part(maker *m, ws_box part)
{
    ws_random *random = m->random;
    const ws_plant_label *focus =
        ws_random_chance(random, FOCUS_CHANCE) ? choose_plant(m, m->set->by_species) : NULL;
    const ws_picture_list *loaded = &m->set->source->loaded;
    const ws_planted *planted =
        focus ? focus->in : ws_planted_of(m->set, loaded->pictures[ws_random_below(random, loaded->count)]);
    ws_placement place = turned(m, planted->picture, (float)m->changes->turn_percent / 100, MAX_ZOOM);
    const ws_frame *frame = &planted->picture->image.frame;
    const float sides[2] = {(float)frame->width, (float)frame->height};
    const ws_box on = focus ? focus->box : (ws_box){0};
    const float plant[2] = {(on.left + on.right) / 2, (on.top + on.bottom) / 2};
    float middle[2];
    for (int axis = 0; axis < 2; axis++) {
        const float reach = hypotf(place.across[axis] * (part.right - part.left),
                                   place.down[axis] * (part.bottom - part.top)) /
                            2;
        middle[axis] = ws_centre_random(sides[axis], reach, focus ? &plant[axis] : NULL, random);
    }
    pin(&place, middle, (part.left + part.right) / 2, (part.top + part.bottom) / 2, m->size);
    add_inlay(m, &place, part, WS_ALL_CLASSES);
    for (int i = 0; m->targets && i < planted->count; i++)
        add_target(m, &planted->plants[i], &place, part);
}

static bool hides_a_plant(const ws_box_targets *targets, ws_box box, int species)
{
    for (const ws_box_target *other = targets->items; other < targets->items + targets->count; other++) {
        /* Within one of its own species, it could not be told from that. */
        const float area = ws_box_area(other->box);
        if (ws_box_overlap(box, other->box) >
            MOST_HIDDEN * (other->species == species ? ws_minf(area, ws_box_area(box)) : area))
            return true;
    }
    return false;
}

/* Crop plants are pasted too, or the cut edge would give the weeds away. */
static void paste_plant(maker *m)
{
    const ws_plant_label *plant = choose_plant(m, m->set->donors);
    if (!plant)
        return;
    ws_placement place = turned(m, plant->in->picture, 1, MAX_DONOR_ZOOM);
    const float middle[2] = {(plant->box.left + plant->box.right) / 2,
                             (plant->box.top + plant->box.bottom) / 2};
    for (int attempt = 0; attempt < PASTE_ATTEMPTS; attempt++) {
        const float x = ws_random_uniform(m->random, 0, m->size),
                    y = ws_random_uniform(m->random, 0, m->size);
        pin(&place, middle, x, y, m->size);
        const sample_outline shape = outline_of(plant, &place, m->size);
        const ws_box box = box_of(&shape);
        if (ws_maxf(box.right - box.left, box.bottom - box.top) > LARGEST_DONOR * m->size ||
            hides_a_plant(m->targets, box, plant->species))
            continue;
        const ws_box part = {ws_maxf(box.left, 0), ws_maxf(box.top, 0), ws_minf(box.right, m->size),
                             ws_minf(box.bottom, m->size)};
        add_inlay(m, &place, part, ws_role_class(m->plants->info->species[plant->species].role));
        add_target(m, plant, &place, (ws_box){0, 0, m->size, m->size});
        return;
    }
}

ws_sample ws_plant_sample(const ws_plant_corpus *plants, const ws_plant_changes *changes, int crop_size,
                          int index, int count, ws_random *random, ws_box_targets *targets)
{
    const float size = (float)crop_size;
    const ws_corpus_set *set = ws_corpus_set_random(plants->corpus, index, count, random);
    maker m = {plants, &plants->sets[set - plants->corpus->sets], changes, size, random, .targets = targets};
    if (targets)
        targets->count = 0;
    if (ws_random_chance(random, (float)changes->mosaic_percent / 100)) {
        const float x = roundf(size * ws_random_uniform(random, LEAST_MOSAIC_PART, 1 - LEAST_MOSAIC_PART));
        const float y = roundf(size * ws_random_uniform(random, LEAST_MOSAIC_PART, 1 - LEAST_MOSAIC_PART));
        const ws_box parts[WS_MOSAIC_PARTS] = {
            {0, 0, x, y}, {x, 0, size, y}, {0, y, x, size}, {x, y, size, size}};
        for (int i = 0; i < WS_MOSAIC_PARTS; i++)
            fill_part(&m, parts[i]);
    } else {
        fill_part(&m, (ws_box){0, 0, size, size});
    }
    for (int pasted = targets ? ws_random_below(random, changes->pasted + 1) : 0; pasted > 0; pasted--)
        paste_plant(&m);
    ws_sample_recolour(&m.sample, random);
    ws_sample_spoil(&m.sample, crop_size, random);
    return m.sample;
}
