#include "data/formats/part.h"

#include <string.h>

#include "base/file.h"
#include "base/names.h"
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
