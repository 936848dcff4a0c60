#include "data/sets/dataset.h"

#include <string.h>

#include "data/formats/formats.h"
#include "image/depth_parts.h"

/* Sets *index to the place of `category` among the plants' kinds, or among the others. */
static ws_status unite_category(ws_annotations *kinds, const ws_category *category, bool other, int *index,
                                ws_error *err)
{
    ws_category **list = other ? &kinds->others : &kinds->categories;
    int *count = other ? &kinds->other_count : &kinds->category_count;
    for (*index = 0; *index < *count; ++*index) {
        const ws_category *known = &(*list)[*index];
        if (strcmp(known->name, category->name) != 0)
            continue;
        if (known->role == category->role)
            return WS_OK;
        if (!other)
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "'%s' is both a crop and a weed; give the two names of their own", category->name);
    }
    if (*count == WS_MAX_CLASSES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "more than %d classes", WS_MAX_CLASSES);
    return WS_APPEND(&kinds->memory, *list, *count, *category) ? WS_OK : WS_FAIL_MEMORY(err);
}

static ws_status unite_categories(ws_annotations *kinds, ws_annotations *part, ws_error *err)
{
    int places[2][WS_MAX_CLASSES];
    for (int i = 0; i < part->category_count; i++)
        WS_TRY(unite_category(kinds, &part->categories[i], false, &places[0][i], err));
    for (int i = 0; i < part->other_count; i++)
        WS_TRY(unite_category(kinds, &part->others[i], true, &places[1][i], err));
    for (int n = 0; n < part->image_count; n++) {
        ws_annotated_image *image = &part->images[n];
        for (int i = 0; i < image->count; i++)
            image->plants[i].category = places[0][image->plants[i].category];
        for (int i = 0; i < image->patch_count; i++)
            image->patches[i].category = places[1][image->patches[i].category];
    }
    /* Later parts only append, and an array that has moved stays where it was too. */
    part->categories = kinds->categories;
    part->category_count = kinds->category_count;
    part->others = kinds->others;
    part->other_count = kinds->other_count;
    return WS_OK;
}

static ws_status share_weights(ws_dataset_part *part, ws_item *items, ws_region *memory, ws_error *err)
{
    int *examples = NULL;
    WS_TRY(ws_weights_find_images(&part->weights, &part->files, memory, &examples, err));
    for (int i = 0; i < part->weights.count; i++) {
        const ws_weight_row *row = &part->weights.rows[i];
        ws_item *item = examples[i] >= 0 ? &items[examples[i]] : NULL;
        const bool lacks_plant = item && row->grams > 0 && row->annotation >= 0 && item->plants->labelled &&
                                 !ws_weights_find_plant(row, item->plants);
        if (item && !lacks_plant) {
            if (!WS_APPEND(memory, item->rows, item->row_count, row))
                return WS_FAIL_MEMORY(err);
            item->weight_count += row->grams > 0;
        } else if (row->grams > 0 &&
                   !WS_APPEND(memory, part->strays, part->stray_count, (ws_stray){row, item != NULL})) {
            return WS_FAIL_MEMORY(err);
        }
    }
    return WS_OK;
}

static ws_status add_items(ws_dataset *dataset, ws_dataset_part *part, ws_error *err)
{
    ws_region *memory = &dataset->kinds.memory;
    const int first = dataset->count;
    for (int i = 0; i < part->files.count; i++) {
        ws_item item = {.part = part,
                        .example = &part->files.examples[i],
                        .plants = &part->files.labels->outlines.images[i]};
        ws_path depth;
        if (ws_depth_find(ws_folder_beside(item.example->image, "depth").text, item.example->image, &depth))
            item.depth = WS_TRY_ALLOC(ws_region_strdup(memory, depth.text), err);
        if (!WS_APPEND(memory, dataset->items, dataset->count, item))
            return WS_FAIL_MEMORY(err);
    }
    return share_weights(part, dataset->items + first, memory, err);
}

static ws_status add_part(ws_dataset *dataset, const char *data, ws_part_kind kind, const ws_classes *given,
                          ws_error *err)
{
    ws_dataset_part *part = &dataset->parts[dataset->part_count++];
    ws_part *files = &part->files;
    WS_TRY(ws_part_open_images(data, kind, files, err));
    for (int i = 0; i < given->count; i++)
        WS_TRY(ws_classes_add(&files->labels->classes, given->entries[i].name, given->entries[i].role, err));
    WS_TRY(ws_part_find_masks(files, err));
    WS_TRY(ws_part_find_outlines(files, err));
    WS_TRY(WS_WITHIN(unite_categories(&dataset->kinds, &files->labels->outlines, err), err, "%s",
                     files->folder));
    const ws_path weights = ws_path_join(files->folder, "weights.csv");
    if (ws_is_file(weights.text))
        WS_TRY(ws_weights_read(weights.text, WS_WEIGHTS_WHOLE, &part->weights, err));
    const ws_path camera = ws_path_join(files->folder, "camera.json");
    if (ws_is_file(camera.text) && !(part->camera = ws_region_strdup(&files->memory, camera.text)))
        return WS_FAIL_MEMORY(err);
    return add_items(dataset, part, err);
}

ws_status ws_dataset_open(const char *data, const ws_classes *given, ws_dataset *dataset, ws_error *err)
{
    *dataset = (ws_dataset){0};
    for (ws_part_kind kind = WS_PART_TRAIN; kind < WS_PART_KINDS; kind++)
        if (ws_data_has_part(data, kind))
            WS_TRY(add_part(dataset, data, kind, given, err));
    return dataset->part_count > 0 ? WS_OK : add_part(dataset, data, WS_PART_TRAIN, given, err);
}

void ws_dataset_free(ws_dataset *dataset)
{
    for (int i = 0; i < dataset->part_count; i++) {
        ws_part_free(&dataset->parts[i].files);
        ws_weights_free(&dataset->parts[i].weights);
    }
    ws_annotations_free(&dataset->kinds);
    *dataset = (ws_dataset){0};
}

ws_status ws_item_check_size(const ws_item *item, int width, int height, ws_error *err)
{
    const ws_annotated_image *plants = item->plants;
    if (!plants->labelled || (plants->width == width && plants->height == height))
        return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT, "%s: upright, it is %dx%d, but its plants were drawn on %dx%d; %s",
                   item->example->image, width, height, plants->width, plants->height,
                   ws_size_remedy(plants->width, plants->height, width, height));
}
