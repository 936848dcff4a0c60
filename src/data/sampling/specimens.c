/* Joining weights.csv to a part's pictures and boxes. */
#include "data/sampling/specimens.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/path.h"
#include "data/formats/weights.h"
#include "image/codec.h"

typedef struct reading {
    ws_specimens *set;
    ws_role unboxed_role;
    ws_part part;
    ws_annotations annotations;
    ws_weights weights;
    ws_rgbd_camera camera; /* zeros without one */
    ws_path table;
} reading;

/* A row, and the example that it names. */
typedef struct joined {
    const ws_weight_row *row;
    int example;
} joined;

static int picture_order(const void *a, const void *b)
{
    const joined *one = a, *other = b;
    return one->example != other->example ? one->example - other->example : one->row->line - other->row->line;
}

static ws_status species_named(ws_specimens *set, const char *name, ws_role role, int *index, ws_error *err)
{
    for (*index = 0; *index < set->species_count; ++*index)
        if (ws_same_name(set->species[*index].name, name))
            return WS_OK;
    if (set->species_count == WS_MAX_SPECIES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "there are more than %d species", WS_MAX_SPECIES);
    const char *kept = WS_TRY_ALLOC(ws_region_strdup(&set->memory, name), err);
    set->species[set->species_count++] = (ws_species){kept, role};
    return WS_OK;
}

static ws_status take_whole(reading *in, const ws_weight_row *row, ws_specimen *plant, ws_error *err)
{
    int width = in->camera.colour.width, height = in->camera.colour.height;
    if (width == 0)
        WS_TRY(ws_image_measure(plant->picture, &width, &height, err));
    plant->box = (ws_box){0, 0, (float)width, (float)height};
    return species_named(in->set, *row->species ? row->species : in->part.name, in->unboxed_role,
                         &plant->species, err);
}

static ws_status take_boxed(reading *in, const ws_annotation *label, ws_specimen *plant, ws_error *err)
{
    const ws_category *category = &in->annotations.categories[label->category];
    plant->boxed = true;
    plant->box = (ws_box){(float)label->x, (float)label->y, (float)(label->x + label->width),
                          (float)(label->y + label->height)};
    plant->covered = label->has_covered ? label->covered : -1;
    /* The category's name is the one that a detector will give. */
    return species_named(in->set, category->name,
                         category->role == WS_MASK_WEED ? WS_ROLE_WEED : WS_ROLE_CROP, &plant->species, err);
}

static ws_status take_row(reading *in, const joined *at, bool same_picture, ws_error *err)
{
    ws_specimens *set = in->set;
    const ws_weight_row *row = at->row;
    const ws_annotated_image *image = &in->annotations.images[at->example];
    const ws_annotation *label = ws_weights_find_plant(row, image);
    ws_specimen *plant = &set->plants[set->count];
    if (!label && row->annotation >= 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s has no annotation %lld", row->image,
                       (long long)row->annotation);
    if ((same_picture && !(label && plant[-1].boxed)) || (!label && image->count > 1))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s has several plants or weights; name each one's box in a column 'annotation'",
                       row->image);
    *plant = (ws_specimen){
        .picture = same_picture ? plant[-1].picture
                                : ws_region_strdup(&set->memory, in->part.examples[at->example].image),
        .tag = ws_region_strdup(&set->memory, row->tag),
        .grams = row->grams,
        .covered = -1,
        .focal_px = in->camera.colour.fx};
    if (!plant->picture || !plant->tag)
        return WS_FAIL_MEMORY(err);
    WS_TRY(label ? take_boxed(in, label, plant, err) : take_whole(in, row, plant, err));
    set->count++;
    return WS_OK;
}

static ws_status take_rows(reading *in, ws_error *err)
{
    const int count = in->weights.count;
    joined *rows = ws_region_alloc(&in->part.memory, (size_t)count, sizeof *rows);
    int *examples = NULL;
    WS_TRY(ws_weights_find_images(&in->weights, &in->part, &in->part.memory, &examples, err));
    ws_specimen *plants =
        rows ? reallocarray(in->set->plants, (size_t)in->set->count + (size_t)count, sizeof *plants) : NULL;
    if (!plants)
        return WS_FAIL_MEMORY(err);
    in->set->plants = plants;
    for (int i = 0; i < count; i++) {
        const ws_weight_row *row = &in->weights.rows[i];
        rows[i] = (joined){row, examples[i]};
        if (rows[i].example < 0)
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "%s: line %d: there is no image '%s'; correct or remove the row", in->table.text,
                           row->line, row->image);
    }
    qsort(rows, (size_t)count, sizeof *rows, picture_order);
    for (int i = 0; i < count; i++) {
        WS_TRY(WS_WITHIN(take_row(in, &rows[i], i > 0 && rows[i - 1].example == rows[i].example, err), err,
                         "%s: line %d", in->table.text, rows[i].row->line));
    }
    return WS_OK;
}

static ws_status read_part(reading *in, const char *data, ws_part_kind kind, ws_error *err)
{
    ws_specimens *set = in->set;
    WS_TRY(ws_part_open_images(data, kind, &in->part, err));
    in->table = ws_path_join(in->part.folder, "weights.csv");
    WS_TRY(ws_weights_read(in->table.text, WS_WEIGHTS_BY_IMAGE, &in->weights, err));
    if (in->weights.count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: no plant has a weight", in->table.text);
    WS_TRY(ws_part_annotations(&in->part, &in->annotations, err));
    const ws_path camera = ws_path_join(in->part.folder, "camera.json");
    if (ws_is_file(camera.text))
        WS_TRY(ws_rgbd_camera_read(camera.text, &in->camera, err));
    if (!set->name) {
        set->name = ws_region_strdup(&set->memory, in->part.name);
        set->role = ws_region_strdup(&set->memory, in->part.role);
    }
    set->synthetic |= in->part.synthetic;
    set->lacks_depth |= !ws_is_folder(ws_path_join(in->part.folder, "depth").text);
    return set->name && set->role ? take_rows(in, err) : WS_FAIL_MEMORY(err);
}

ws_status ws_specimens_add(ws_specimens *set, const char *data, ws_part_kind kind, ws_role unboxed_role,
                           ws_error *err)
{
    reading in = {.set = set, .unboxed_role = unboxed_role};
    const ws_status status = read_part(&in, data, kind, err);
    ws_weights_free(&in.weights);
    ws_annotations_free(&in.annotations);
    ws_part_free(&in.part);
    return status;
}

static ws_status mark_listed(const ws_specimens *set, const char *names, bool *kept, ws_error *err)
{
    for (const char *at = names + strspn(names, ", "); *at; at += strspn(at, ", ")) {
        const size_t length = strcspn(at, ",");
        int end = (int)length, i = 0;
        while (at[end - 1] == ' ')
            end--;
        const ws_path name = ws_path_of("%.*s", end, at);
        while (i < set->species_count && !ws_same_name(set->species[i].name, name.text))
            i++;
        if (i == set->species_count)
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "no weighed plant is of the species '%.80s'; one that is there is '%s'", name.text,
                           set->species[0].name);
        kept[i] = true;
        at += length;
    }
    return WS_OK;
}

static int group_of(const ws_specimens *set, int index)
{
    const ws_specimen *plant = &set->plants[index];
    for (int i = 0; *plant->tag && i < index; i++)
        if (ws_tags_match(set->plants[i].tag, plant->tag))
            return set->plants[i].group;
    return !*plant->tag && index > 0 && plant[-1].picture == plant->picture ? plant[-1].group : index;
}

ws_status ws_specimens_select(ws_specimens *set, const char *names, ws_error *err)
{
    bool kept[WS_MAX_SPECIES] = {false};
    bool any_weed = false;
    for (int i = 0; i < set->species_count; i++)
        any_weed |= set->species[i].role == WS_ROLE_WEED;
    for (int i = 0; !names && i < set->species_count; i++)
        kept[i] = !any_weed || set->species[i].role == WS_ROLE_WEED;
    if (names)
        WS_TRY(mark_listed(set, names, kept, err));
    int renumbered[WS_MAX_SPECIES] = {0};
    const int species_before = set->species_count, before = set->count;
    set->species_count = set->count = 0;
    for (int i = 0; i < species_before; i++)
        if (kept[i]) {
            renumbered[i] = set->species_count;
            set->species[set->species_count++] = set->species[i];
        }
    for (int i = 0; i < before; i++)
        if (kept[set->plants[i].species]) {
            ws_specimen *plant = &set->plants[set->count];
            *plant = set->plants[i];
            plant->species = renumbered[plant->species];
            plant->group = group_of(set, set->count++);
        }
    return WS_OK;
}

bool ws_specimens_any_known(const ws_specimens *set, const ws_model_info *info)
{
    for (int i = 0; i < set->species_count; i++)
        if (ws_weigh_species_index(info, set->species[i].name) >= 0)
            return true;
    return false;
}

void ws_specimens_free(ws_specimens *set)
{
    for (int i = 0; i < set->count; i++)
        ws_patch_free(&set->plants[i].patch);
    free(set->plants);
    ws_region_free(&set->memory);
    *set = (ws_specimens){0};
}
