#include "data/sampling/plant_corpus.h"

#include <libdeflate.h>
#include <math.h>

#include "base/num.h"
#include "vision/detect/suppress.h"
#include "vision/model/model.h"

/* What a donor needs, in pixels and in shares of its box. */
#define DONOR_MARGIN 2.0F
#define DONOR_LEAST_SIDE 10.0F
#define DONOR_LEAST_FILL 0.2F
#define DONOR_MOST_OVERLAP 0.1F

static ws_status add_species(const ws_corpus_set *set, const ws_category *category, ws_model_info *info,
                             ws_error *err)
{
    const int known = ws_species_find(info, category->name);
    if (known >= 0 && info->species[known].role != ws_category_role(category))
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: '%s' is a %s here and a %s in another data set; rename one, or train a model for each",
            set->part.folder, category->name, ws_role_name(ws_category_role(category)),
            ws_role_name(info->species[known].role));
    if (known < 0 && info->species_count == WS_MAX_SPECIES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s: a detector can learn at most %d species; merge some",
                       set->part.folder, WS_MAX_SPECIES);
    if (known < 0)
        info->species[info->species_count++] = (ws_species){category->name, ws_category_role(category)};
    return WS_OK;
}

static bool has_plants(const ws_corpus_set *set, int category)
{
    for (int i = 0; i < set->part.count; i++)
        for (int j = 0; j < set->annotations.images[i].count; j++)
            if (set->annotations.images[i].plants[j].category == category)
                return true;
    return false;
}

ws_status ws_corpus_species(const ws_corpus *corpus, ws_model_info *info, ws_error *err)
{
    info->species_count = 0;
    for (const ws_corpus_set *set = corpus->sets; set < corpus->sets + corpus->count; set++)
        for (int i = 0; i < set->annotations.category_count; i++)
            if (has_plants(set, i))
                WS_TRY(add_species(set, &set->annotations.categories[i], info, err));
    if (info->species_count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: no plant is labelled; draw boxes with 'weedsight label'",
                       corpus->sets[0].part.folder);
    return WS_OK;
}

/* For each of some directions, the point that lies furthest that way. */
typedef struct hull {
    float directions[WS_HULL_POINTS][2], points[WS_HULL_POINTS][2], reach[WS_HULL_POINTS];
} hull;

static void include_point(hull *h, double x, double y)
{
    for (int i = 0; i < WS_HULL_POINTS; i++) {
        const float reach = (float)x * h->directions[i][0] + (float)y * h->directions[i][1];
        if (reach > h->reach[i]) {
            h->reach[i] = reach;
            h->points[i][0] = (float)x;
            h->points[i][1] = (float)y;
        }
    }
}

static void include_outline(hull *h, const ws_outline *outline, int height)
{
    for (const ws_polygon *p = outline->polygons; p && p < outline->polygons + outline->polygon_count; p++)
        for (const double *xy = p->xy; xy < p->xy + 2 * (size_t)p->count; xy += 2)
            include_point(h, xy[0], xy[1]);
    int64_t at = 0;
    for (int i = 0; i < outline->run_count; at += outline->runs[i++]) {
        const int64_t ends[] = {at, at + outline->runs[i] - 1};
        for (int end = 0; i % 2 == 1 && end < 2; end++) {
            const int64_t column = ends[end] / height;
            include_point(h, (double)column, (double)(ends[end] % height));
        }
    }
}

/* The hull is stretched to touch the box on every side. Without an outline it is an ellipse. */
static void find_hull(const ws_outline *outline, int height, ws_plant_label *plant)
{
    hull h = {0};
    for (int i = 0; i < WS_HULL_POINTS; i++) {
        h.directions[i][0] = cosf(2 * (float)M_PI * (float)i / WS_HULL_POINTS);
        h.directions[i][1] = sinf(2 * (float)M_PI * (float)i / WS_HULL_POINTS);
        h.reach[i] = -INFINITY;
    }
    if (ws_outline_present(outline))
        include_outline(&h, outline, height);
    const float low[2] = {plant->box.left, plant->box.top}, high[2] = {plant->box.right, plant->box.bottom};
    for (int axis = 0; axis < 2; axis++) {
        const float most = h.points[axis * WS_HULL_POINTS / 4][axis];
        const float least = h.points[(axis + 2) * WS_HULL_POINTS / 4][axis];
        for (int i = 0; i < WS_HULL_POINTS; i++) {
            const float place =
                most > least ? (h.points[i][axis] - least) / (most - least) : (h.directions[i][axis] + 1) / 2;
            plant->hull[i][axis] = low[axis] + place * (high[axis] - low[axis]);
        }
    }
}

static ws_plant_label plant_of(const ws_annotation *label, const ws_annotated_image *image,
                               const ws_planted *in)
{
    const float across = (float)in->picture->image.frame.width / (float)image->width;
    const float down = (float)in->picture->image.frame.height / (float)image->height;
    const ws_box box = ws_annotation_box(label);
    ws_plant_label plant = {.box = {box.left * across, box.top * down, box.right * across, box.bottom * down},
                            .stem = {(float)label->stem_x * across, (float)label->stem_y * down},
                            .has_stem = label->has_stem,
                            .crowd = label->crowd,
                            .in = in};
    find_hull(&label->outline, image->height, &plant);
    return plant;
}

static ws_status fill_picture(ws_plant_corpus *all, const ws_corpus_set *set, ws_planted *planted,
                              ws_error *err)
{
    const ws_annotated_image *image = &set->annotations.images[planted->picture - set->pictures];
    planted->plants = ws_region_alloc(&all->memory, (size_t)image->count + 1, sizeof *planted->plants);
    if (!planted->plants)
        return WS_FAIL_MEMORY(err);
    for (const ws_annotation *label = image->plants; label < image->plants + image->count; label++) {
        ws_plant_label plant = plant_of(label, image, planted);
        plant.species = ws_species_find(all->info, set->annotations.categories[label->category].name);
        if (plant.species < 0 || !(label->width > 0 && label->height > 0))
            continue;
        planted->plants[planted->count++] = plant;
        all->stems |= plant.has_stem;
        const double facts[] = {label->x,      label->y,      label->width,  label->height,
                                label->stem_x, label->stem_y, plant.species, plant.crowd};
        all->checksum = libdeflate_crc32(all->checksum, facts, sizeof facts);
    }
    all->most_plants = ws_max(all->most_plants, planted->count);
    return WS_OK;
}

/* Pasting takes the pixels in the box that are labelled as the plant's role. */
static bool can_donate(const ws_plant_label *plant, const ws_model_info *info)
{
    const ws_box box = plant->box;
    const ws_image *image = &plant->in->picture->image;
    const ws_role role = info->species[plant->species].role;
    if (ws_minf(box.left, box.top) < DONOR_MARGIN || box.right > (float)image->frame.width - DONOR_MARGIN ||
        box.bottom > (float)image->frame.height - DONOR_MARGIN ||
        ws_minf(box.right - box.left, box.bottom - box.top) < DONOR_LEAST_SIDE)
        return false;
    float overlap = 0;
    for (const ws_plant_label *other = plant->in->plants; other < plant->in->plants + plant->in->count;
         other++)
        if (other != plant && info->species[other->species].role == role)
            overlap += ws_box_overlap(box, other->box);
    const int code = 1 << (WS_LABEL_BITS * ws_role_class(role));
    int filled = 0;
    for (int y = (int)box.top; y < (int)box.bottom; y++)
        for (int x = (int)box.left; x < (int)box.right; x++)
            filled += ws_image_row(image, y)[4 * x + 3] == code;
    return overlap <= DONOR_MOST_OVERLAP * ws_box_area(box) &&
           (float)filled >= DONOR_LEAST_FILL * ws_box_area(box);
}

static void list_plants(ws_plant_set *set, ws_planted *planted, const ws_model_info *info)
{
    for (ws_plant_label *plant = planted->plants; plant < planted->plants + planted->count; plant++) {
        if (plant->crowd)
            continue;
        if (!planted->donors_known)
            plant->donor = can_donate(plant, info);
        ws_plant_list *all = &set->by_species[plant->species], *donors = &set->donors[plant->species];
        all->plants[all->count++] = plant;
        if (plant->donor)
            donors->plants[donors->count++] = plant;
    }
    planted->donors_known = true;
}

void ws_plant_corpus_follow(ws_plant_corpus *plants)
{
    for (ws_plant_set *set = plants->sets; set < plants->sets + plants->corpus->count; set++) {
        if (set->listed_at == set->source->rotation.position)
            continue;
        set->listed_at = set->source->rotation.position;
        for (int species = 0; species < plants->info->species_count; species++)
            set->by_species[species].count = set->donors[species].count = 0;
        for (int i = 0; i < set->source->loaded.count; i++)
            list_plants(set, ws_planted_of(set, set->source->loaded.pictures[i]), plants->info);
    }
}

static ws_status fill_set(ws_plant_corpus *all, const ws_corpus_set *from, ws_plant_set *set, ws_error *err)
{
    set->source = from;
    set->listed_at = -1;
    set->pictures = ws_region_alloc(&all->memory, (size_t)from->part.count, sizeof *set->pictures);
    if (!set->pictures)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < from->train.count; i++) {
        ws_planted *planted = ws_planted_of(set, from->train.pictures[i]);
        planted->picture = from->train.pictures[i];
        WS_TRY(fill_picture(all, from, planted, err));
        for (const ws_plant_label *plant = planted->plants; plant < planted->plants + planted->count; plant++)
            set->totals[plant->species] += !plant->crowd;
    }
    for (int species = 0; species < all->info->species_count; species++) {
        const size_t total = (size_t)set->totals[species];
        const ws_plant_label **lists = ws_region_alloc(&all->memory, 2 * total + 1, sizeof(ws_plant_label *));
        if (!lists)
            return WS_FAIL_MEMORY(err);
        set->by_species[species].plants = lists;
        set->donors[species].plants = lists + total;
    }
    return WS_OK;
}

ws_status ws_plant_corpus_make(const ws_corpus *corpus, const ws_model_info *info, ws_plant_corpus *plants,
                               ws_error *err)
{
    *plants = (ws_plant_corpus){.corpus = corpus, .info = info, .checksum = corpus->checksum};
    plants->sets = ws_region_alloc(&plants->memory, (size_t)corpus->count, sizeof *plants->sets);
    if (!plants->sets)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < corpus->count; i++)
        WS_TRY(fill_set(plants, &corpus->sets[i], &plants->sets[i], err));
    ws_plant_corpus_follow(plants);
    return WS_OK;
}
