/* Plants from a mask, for the formats that hold nothing else. Plants of one kind that touch become one. */
#include <stdlib.h>
#include <string.h>

#include "data/export_parts.h"
#include "data/formats.h"
#include "data/outline.h"

typedef struct separator {
    ws_annotations *annotations;
    ws_annotated_image *image;
    ws_annotations named; /* by labelmap.txt */
    ws_image mask;
    int *pixels;
} separator;

static bool is_plant(const ws_category *kind)
{
    return kind->role == WS_MASK_CROP || kind->role == WS_MASK_WEED;
}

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
    ws_annotations named = {0};
    ws_status status = ws_labelmap_read(part, &named, err);
    int index = 0;
    for (int i = 0; status == WS_OK && i < named.category_count; i++)
        if (is_plant(&named.categories[i]))
            status = find_category(annotations, &named.categories[i], &index, err);
    const bool plain =
        named.category_count == 0 || ws_is_folder(ws_path_join(part->folder, "labelling").text);
    for (int role = WS_MASK_CROP; status == WS_OK && plain && role <= WS_MASK_WEED; role++) {
        const ws_category kind = plain_kind(role);
        status = find_category(annotations, &kind, &index, err);
    }
    ws_annotations_free(&named);
    return status;
}

/* Gives the pixels of each named species the value WS_FIRST_SPECIES + its place in the label map. */
static ws_status read_species(separator *s, const ws_item *item, ws_error *err)
{
    WS_TRY(ws_labelmap_read(&item->part->files, &s->named, err));
    ws_part_labels labels = *item->example->labels;
    const ws_mask_coding *known = &item->example->labels->coding;
    labels.coding.codes = ws_region_alloc(&s->named.memory, (size_t)known->count, sizeof *known->codes);
    if (!labels.coding.codes)
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < known->count; i++) {
        ws_mask_code *code = &labels.coding.codes[i];
        *code = known->codes[i];
        for (int j = 0; j < s->named.category_count && j < WS_MASK_SPECIES; j++) {
            const ws_category *kind = &s->named.categories[j];
            if (is_plant(kind) && kind->id == code->code && kind->role == code->meaning)
                code->meaning = (uint8_t)(WS_FIRST_SPECIES + j);
        }
    }
    ws_example example = *item->example;
    example.labels = &labels;
    return ws_example_read_mask(&example, s->image->width, s->image->height, &s->mask, err);
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static ws_status take_plant(const separator *s, int start, ws_error *err)
{
    const int value = s->mask.pixels[start], width = s->image->width, height = s->image->height;
    const ws_category kind =
        value < WS_FIRST_SPECIES ? plain_kind(value) : s->named.categories[value - WS_FIRST_SPECIES];
    ws_annotation *plant = NULL;
    WS_TRY(ws_annotations_add_plant(s->annotations, s->image, &plant, err));
    WS_TRY(find_category(s->annotations, &kind, &plant->category, err));
    const size_t count = ws_mask_take_plant(s->mask.pixels, width, height, start, s->pixels);
    for (size_t i = 0; i < count; i++)
        s->pixels[i] = s->pixels[i] % width * height + s->pixels[i] / width;
    qsort(s->pixels, count, sizeof *s->pixels, compare_ints);
    ws_run_builder builder = {0};
    ws_region *memory = &s->annotations->memory;
    for (size_t i = 0; i < count; i++)
        if (!ws_runs_add(&builder, (uint32_t)s->pixels[i], (uint32_t)s->pixels[i] + 1, memory))
            return WS_FAIL_MEMORY(err);
    if (!ws_runs_finish(&builder, (uint32_t)(width * height), memory, &plant->outline))
        return WS_FAIL_MEMORY(err);
    plant->area = ws_outline_measure(&plant->outline, height, plant);
    return WS_OK;
}

static ws_status take_unlabelled(const separator *s, ws_error *err)
{
    ws_annotations *all = s->annotations;
    int kind = 0;
    while (kind < all->other_count && all->others[kind].role != WS_MASK_UNLABELLED)
        kind++;
    if (kind == all->other_count && !ws_category_append(&all->memory, &all->others, &all->other_count))
        return WS_FAIL_MEMORY(err);
    if (!all->others[kind].name)
        all->others[kind] = plain_kind(WS_MASK_UNLABELLED);
    s->image->patches = ws_region_extend(&all->memory, NULL, 0, sizeof *s->image->patches);
    if (!s->image->patches)
        return WS_FAIL_MEMORY(err);
    s->image->patch_count = 1;
    *s->image->patches = (ws_annotation){.category = kind, .crowd = true};
    return ws_annotation_from_pixels(s->image->patches, s->mask.pixels, s->image->width, s->image->height,
                                     WS_MASK_UNLABELLED, &all->memory, err);
}

static ws_status separate(separator *s, const ws_item *item, ws_error *err)
{
    WS_TRY(read_species(s, item, err));
    const int count = s->image->width * s->image->height;
    s->pixels = malloc((size_t)count * sizeof *s->pixels);
    if (!s->pixels)
        return WS_FAIL_MEMORY(err);
    s->image->labelled = true;
    if (memchr(s->mask.pixels, WS_MASK_UNLABELLED, (size_t)count))
        WS_TRY(take_unlabelled(s, err));
    for (int i = 0; i < count; i++)
        if (s->mask.pixels[i] != WS_MASK_SOIL && s->mask.pixels[i] != WS_MASK_UNLABELLED)
            WS_TRY(take_plant(s, i, err));
    return WS_OK;
}

ws_status ws_plants_from_mask(const ws_item *item, ws_annotations *annotations, ws_annotated_image *image,
                              ws_error *err)
{
    separator s = {.annotations = annotations, .image = image};
    const ws_status status = separate(&s, item, err);
    ws_annotations_free(&s.named);
    ws_image_free(&s.mask);
    free(s.pixels);
    return status;
}
