#include "data/formats/part.h"

#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/names.h"
#include "base/num.h"
#include "data/formats/formats.h"

static ws_status refuse_shared_stems(const ws_part *part, ws_error *err)
{
    WS_SCOPED(ws_names_free) ws_names seen = {0};
    for (int i = 0; i < part->count; i++) {
        const ws_example *example = &part->examples[i];
        const ws_path stem = ws_name_composed(example->stem);
        const int earlier = ws_names_get(&seen, stem.text);
        if (earlier >= 0)
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "%s and %s would share one mask or label file; rename or remove one",
                           part->examples[earlier].image, example->image);
        WS_TRY(ws_names_set(&seen, stem.text, i, err));
    }
    return WS_OK;
}

ws_status ws_part_open_images(const char *data, ws_part_kind kind, ws_part *part, ws_error *err)
{
    *part = (ws_part){0};
    WS_TRY(ws_part_locate(data, kind, part, err));
    WS_TRY(refuse_shared_stems(part, err));
    part->labels = WS_TRY_ALLOC(ws_region_alloc(&part->memory, 1, sizeof *part->labels), err);
    for (int i = 0; i < part->count; i++) {
        part->examples[i].labels = part->labels;
        part->synthetic |= strncmp(part->examples[i].stem, "synthetic", strlen("synthetic")) == 0;
    }
    WS_TRY(ws_classes_read(part->folder, &part->labels->classes, err));
    return ws_classes_read(part->root, &part->labels->classes, err);
}

ws_path ws_mask_folder(const ws_part *part)
{
    static const char *const names[] = {"masks", "SegmentationClass", "semantics"};
    for (int i = 0; i < WS_COUNT(names); i++) {
        const ws_path folder = ws_folder_beside(part->examples[0].image, names[i]);
        if (ws_is_folder(folder.text))
            return folder;
    }
    return ws_path_of("%s", "");
}

static ws_status add_code(ws_part *part, int32_t code, int role, ws_error *err)
{
    ws_mask_coding *coding = &part->labels->coding;
    const ws_mask_code added = {code, (uint8_t)role};
    return WS_APPEND(&part->memory, coding->codes, coding->count, added) ? WS_OK : WS_FAIL_MEMORY(err);
}

/* A class may be called "0", and its line in classes.csv then says nothing about the value 0. */
static bool is_class_name(const ws_annotations *named, const char *name)
{
    for (int i = 0; i < named->category_count; i++)
        if (strcasecmp(named->categories[i].name, name) == 0)
            return true;
    return false;
}

static ws_status learn_coding(ws_part *part, ws_error *err)
{
    const ws_classes *classes = &part->labels->classes;
    WS_SCOPED(ws_annotations_free) ws_annotations named = {0};
    WS_TRY(ws_labelmap_read(part, &named, err));
    for (int i = 0; i < classes->count; i++) {
        const ws_class_role *entry = &classes->entries[i];
        if (ws_code_of_name(entry->name) >= 0 && !is_class_name(&named, entry->name))
            WS_TRY(add_code(part, ws_code_of_name(entry->name), entry->role, err));
    }
    for (int i = 0; i < named.category_count; i++)
        WS_TRY(add_code(part, (int32_t)named.categories[i].id, named.categories[i].role, err));
    return WS_OK;
}

ws_status ws_part_find_masks(ws_part *part, ws_error *err)
{
    const ws_path folder = ws_mask_folder(part);
    if (!*folder.text)
        return WS_OK;
    for (ws_example *example = part->examples; example < part->examples + part->count; example++) {
        ws_path path = ws_path_of("%s/%s.png", folder.text, example->stem);
        if (!ws_is_file(path.text))
            path = ws_path_of("%s/%s.PNG", folder.text, example->stem);
        if (ws_is_file(path.text) && !(example->mask = ws_region_strdup(&part->memory, path.text)))
            return WS_FAIL_MEMORY(err);
    }
    WS_TRY(learn_coding(part, err));
    if (part->labels->coding.count == 0 &&
        strcmp(folder.text, ws_folder_beside(part->examples[0].image, "masks").text) != 0)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: which value of these masks is crop, and which is weed? Say so in a file classes.csv in the "
            "data set's folder, with lines such as 0,soil and 1,weed or #00ff00,crop",
            folder.text);
    return WS_OK;
}

static int count_unlabelled(const ws_part *part)
{
    int count = 0;
    for (int i = 0; i < part->count; i++)
        count += !part->examples[i].mask;
    return count;
}

ws_status ws_part_find_outlines(ws_part *part, ws_error *err)
{
    ws_annotations *outlines = &part->labels->outlines;
    WS_TRY(ws_part_annotations(part, outlines, err));
    if (!ws_annotations_have_outlines(outlines))
        return WS_OK;
    const ws_label_source source = ws_label_source_of(part);
    const char *last = NULL;
    for (int i = 0; i < part->count; i++) {
        ws_example *example = &part->examples[i];
        if (example->mask || !outlines->images[i].labelled)
            continue;
        const ws_path file = ws_label_file(&source, example);
        if (!last || strcmp(last, file.text) != 0)
            last =
                WS_TRY_ALLOC(ws_region_strdup(&part->memory, *file.text ? file.text : example->image), err);
        example->mask = last;
        example->outlines = &outlines->images[i];
    }
    return WS_OK;
}

static ws_status refuse_unlabelled(const ws_part *part, ws_error *err)
{
    const int count = count_unlabelled(part);
    if (count == 0)
        return WS_OK;
    const ws_example *first = part->examples;
    while (first->mask)
        first++;
    const ws_path masks = ws_mask_folder(part);
    if (*masks.text)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s: its mask, %s/%s.png, is missing (%d of %d images have none); label them or move "
                       "them out of images/",
                       first->image, ws_path_name(masks.text), first->stem, count, part->count);
    if (count < part->count)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: it has no labels (%d of %d images have none); label them or move them out of the set",
            first->image, count, part->count);
    return WS_FAIL(err, WS_ERR_FORMAT, "%s: no masks/ folder%s; each image needs masks/STEM.png, or outlines",
                   part->folder,
                   part->labels->outlines.category_count ? ", and its plants are only boxes" : "");
}

ws_status ws_part_open(const char *data, ws_part_kind kind, ws_part *part, ws_error *err)
{
    WS_TRY(ws_part_open_images(data, kind, part, err));
    WS_TRY(ws_part_find_masks(part, err));
    const int unlabelled = count_unlabelled(part);
    if (unlabelled == 0)
        return WS_OK;
    if (unlabelled == part->count || !ws_is_folder(ws_path_join(part->folder, "labelling").text)) {
        WS_TRY(ws_part_find_outlines(part, err));
        return refuse_unlabelled(part, err);
    }
    int kept = 0;
    for (int i = 0; i < part->count; i++)
        if (part->examples[i].mask)
            part->examples[kept++] = part->examples[i];
    part->count = kept;
    return WS_OK;
}

void ws_part_free(ws_part *part)
{
    if (part->labels) {
        ws_classes_free(&part->labels->classes);
        ws_annotations_free(&part->labels->outlines);
    }
    ws_region_free(&part->memory);
    *part = (ws_part){0};
}

const char *ws_size_remedy(int label_width, int label_height, int width, int height)
{
    return label_width == height && label_height == width
               ? "if it was labelled without its EXIF rotation, remove that from the image"
               : "save both at the same size";
}

ws_status ws_example_read_mask(const ws_example *example, int width, int height, ws_image *mask,
                               ws_error *err)
{
    if (example->outlines)
        WS_TRY(ws_annotations_mask(&example->labels->outlines, example->outlines, mask, err));
    else if (example->labels)
        WS_TRY(ws_mask_read_coded(example->mask, &example->labels->coding, mask, err));
    else
        WS_TRY(ws_mask_read(example->mask, mask, err));
    if (mask->frame.width == width && mask->frame.height == height)
        return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT, "%s: the mask%s%s is %dx%d but its image, upright, is %dx%d; %s",
                   example->mask, example->outlines ? " of " : "", example->outlines ? example->stem : "",
                   mask->frame.width, mask->frame.height, width, height,
                   ws_size_remedy(mask->frame.width, mask->frame.height, width, height));
}
