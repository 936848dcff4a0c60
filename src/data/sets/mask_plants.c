/* Outlines from a mask, for the formats that hold nothing else. A plant that has only a box gets its pixels,
 * and the rest become new plants, of which those of one kind that touch become one. */
#include <math.h>
#include <string.h>

#include "data/formats/formats.h"
#include "data/formats/outline.h"
#include "data/sets/export_parts.h"

typedef struct separator {
    ws_annotations *annotations;
    ws_annotated_image *image;
    ws_annotations named; /* by labelmap.txt */
    ws_image mask;
    int *pixels; /* of one connected region */
    int *owners; /* for each pixel: 1 + the index of its plant, or 0 */
} separator;

static ws_status find_category(ws_annotations *annotations, const ws_category *kind, int *index,
                               ws_error *err)
{
    WS_TRY(ws_annotations_add_category(annotations, kind->name, kind->role, index, err));
    if (annotations->categories[*index].role != kind->role)
        return WS_FAIL(err, WS_ERR_FORMAT, "'%s' is both a crop and a weed; give the two names of their own",
                       kind->name);
    return WS_OK;
}

static ws_category plain_kind(int role)
{
    return (ws_category){.name = ws_role_word(role), .role = role};
}

/* Masks of ours, which `label` may have added to CVAT's, know no species. */
ws_status ws_add_mask_categories(const ws_part *part, ws_annotations *annotations, ws_error *err)
{
    WS_SCOPED(ws_annotations_free) ws_annotations named = {0};
    WS_TRY(ws_labelmap_read(part, &named, err));
    int index = 0;
    for (int i = 0; i < named.category_count; i++)
        if (ws_category_is_plant(&named.categories[i]))
            WS_TRY(find_category(annotations, &named.categories[i], &index, err));
    const bool plain =
        named.category_count == 0 || ws_is_folder(ws_path_join(part->folder, "labelling").text);
    for (int role = WS_MASK_CROP; plain && role <= WS_MASK_WEED; role++) {
        const ws_category kind = plain_kind(role);
        WS_TRY(find_category(annotations, &kind, &index, err));
    }
    return WS_OK;
}

/* Gives the pixels of each named species the value WS_FIRST_SPECIES + its place in the label map. */
static ws_status read_species(separator *s, const ws_item *item, ws_error *err)
{
    WS_TRY(ws_labelmap_read(&item->part->files, &s->named, err));
    ws_part_labels labels = *item->example->labels;
    const ws_mask_coding *known = &item->example->labels->coding;
    labels.coding.codes =
        WS_TRY_ALLOC(ws_region_alloc(&s->named.memory, (size_t)known->count, sizeof *known->codes), err);
    for (int i = 0; i < known->count; i++) {
        ws_mask_code *code = &labels.coding.codes[i];
        *code = known->codes[i];
        for (int j = 0; j < s->named.category_count && j < WS_MASK_SPECIES; j++) {
            const ws_category *kind = &s->named.categories[j];
            if (ws_category_is_plant(kind) && kind->id == code->code && kind->role == code->meaning)
                code->meaning = (uint8_t)(WS_FIRST_SPECIES + j);
        }
    }
    ws_example example = *item->example;
    example.labels = &labels;
    return ws_example_read_mask(&example, s->image->width, s->image->height, &s->mask, err);
}

static int role_of(const separator *s, int value)
{
    const bool named = value >= WS_FIRST_SPECIES && value != WS_MASK_UNLABELLED;
    return named ? s->named.categories[value - WS_FIRST_SPECIES].role : value;
}

/* Where boxes overlap, the smaller wins. */
static void claim_box(const separator *s, int index)
{
    const ws_annotation *plants = s->image->plants, *box = &plants[index];
    const int width = s->image->width, role = s->annotations->categories[box->category].role;
    const int right = (int)fmin(round(box->x + box->width), width),
              bottom = (int)fmin(round(box->y + box->height), s->image->height);
    for (int y = (int)fmax(round(box->y), 0); y < bottom; y++)
        for (int x = (int)fmax(round(box->x), 0); x < right; x++) {
            int *owner = &s->owners[y * width + x];
            const ws_annotation *rival = *owner ? &plants[*owner - 1] : NULL;
            if (role_of(s, s->mask.pixels[y * width + x]) == role &&
                (!rival || box->width * box->height < rival->width * rival->height))
                *owner = index + 1;
        }
}

/* A leaf that sticks out of its plant's box is no plant of its own. */
static ws_status take_region(const separator *s, int start, ws_error *err)
{
    const int value = s->mask.pixels[start];
    const size_t count =
        ws_mask_take_plant(s->mask.pixels, s->image->width, s->image->height, start, s->pixels);
    int owner = 0;
    for (size_t i = 0; i < count && !owner; i++)
        owner = s->owners[s->pixels[i]];
    if (!owner) {
        const ws_category kind =
            value < WS_FIRST_SPECIES ? plain_kind(value) : s->named.categories[value - WS_FIRST_SPECIES];
        ws_annotation *plant = NULL;
        WS_TRY(ws_annotations_add_plant(s->annotations, s->image, &plant, err));
        WS_TRY(find_category(s->annotations, &kind, &plant->category, err));
        owner = s->image->count;
    }
    for (size_t i = 0; i < count; i++)
        s->owners[s->pixels[i]] = s->owners[s->pixels[i]] ? s->owners[s->pixels[i]] : owner;
    return WS_OK;
}

/* The first `boxed` plants keep the boxes that they came with. */
static bool make_outlines(const separator *s, int boxed, ws_run_builder *builders)
{
    const int width = s->image->width, height = s->image->height;
    ws_region *memory = &s->annotations->memory;
    for (int x = 0; x < width; x++)
        for (int y = 0; y < height; y++) {
            const int owner = s->owners[y * width + x];
            const uint32_t place = (uint32_t)(x * height + y);
            if (owner && !ws_runs_add(&builders[owner - 1], place, place + 1, memory))
                return false;
        }
    for (int i = 0; i < s->image->count; i++) {
        ws_annotation *plant = &s->image->plants[i], unused;
        if (builders[i].end == 0)
            continue;
        if (!ws_runs_finish(&builders[i], (uint32_t)(width * height), memory, &plant->outline))
            return false;
        plant->area = ws_outline_measure(&plant->outline, height, i < boxed ? &unused : plant);
    }
    return true;
}

static ws_status take_unlabelled(const separator *s, ws_error *err)
{
    ws_annotations *all = s->annotations;
    int kind = 0;
    while (kind < all->other_count && all->others[kind].role != WS_MASK_UNLABELLED)
        kind++;
    if (kind == all->other_count &&
        !WS_APPEND(&all->memory, all->others, all->other_count, plain_kind(WS_MASK_UNLABELLED)))
        return WS_FAIL_MEMORY(err);
    if (!WS_APPEND(&all->memory, s->image->patches, s->image->patch_count,
                   (ws_annotation){.category = kind, .crowd = true}))
        return WS_FAIL_MEMORY(err);
    return ws_annotation_from_pixels(s->image->patches, s->mask.pixels, s->image->width, s->image->height,
                                     WS_MASK_UNLABELLED, &all->memory, err);
}

static ws_status separate(separator *s, const ws_item *item, ws_error *err)
{
    WS_TRY(read_species(s, item, err));
    const int count = s->image->width * s->image->height;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    s->pixels = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)count, sizeof *s->pixels), err);
    s->owners = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)count, sizeof *s->owners), err);
    s->image->labelled = true;
    if (s->image->patch_count == 0 && memchr(s->mask.pixels, WS_MASK_UNLABELLED, (size_t)count))
        WS_TRY(take_unlabelled(s, err));
    const int boxed = s->image->count;
    for (int i = 0; i < boxed; i++)
        WS_TRY(ws_outline_paint(&s->image->plants[i].outline, s->image->width, s->image->height, WS_MASK_SOIL,
                                s->mask.pixels, err));
    for (int i = 0; i < boxed; i++)
        if (!ws_outline_present(&s->image->plants[i].outline))
            claim_box(s, i);
    for (int i = 0; i < count; i++)
        if (s->mask.pixels[i] != WS_MASK_SOIL && s->mask.pixels[i] != WS_MASK_UNLABELLED)
            WS_TRY(take_region(s, i, err));
    ws_run_builder *builders = ws_region_alloc(&memory, (size_t)s->image->count, sizeof *builders);
    return builders && make_outlines(s, boxed, builders) ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_plants_from_mask(const ws_item *item, ws_annotations *annotations, ws_annotated_image *image,
                              ws_error *err)
{
    separator s = {.annotations = annotations, .image = image};
    const ws_status status = separate(&s, item, err);
    ws_annotations_free(&s.named);
    ws_image_free(&s.mask);
    return status;
}

ws_status ws_mask_differs(const ws_item *item, const ws_annotations *annotations,
                          const ws_annotated_image *image, bool *differs, ws_error *err)
{
    /* Tools differ by less than this on which pixels an outline covers. */
    enum { ONE_IN = 20 };
    WS_SCOPED(ws_image_free) ws_image mask = {0}, painted = {0};
    WS_TRY(ws_example_read_mask(item->example, image->width, image->height, &mask, err));
    WS_TRY(ws_annotations_mask(annotations, image, &painted, err));
    int64_t plants = 0, unlike = 0;
    for (int i = 0; i < image->width * image->height; i++) {
        plants += mask.pixels[i] != WS_MASK_SOIL;
        unlike += mask.pixels[i] != painted.pixels[i];
    }
    *differs = unlike * ONE_IN > plants;
    return WS_OK;
}
