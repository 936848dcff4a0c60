#include "data/sets/export.h"

#include <string.h>

#include "base/c_locale.h"
#include "base/names.h"
#include "base/staging.h"
#include "data/formats/json_fields.h"
#include "data/sets/export_parts.h"
#include "data/sets/weedcoco.h"
#include "image/codec.h"

const char *const ws_format_names[WS_FORMATS + 1] = {"weedsight", "masks",  "cvat",          "coco",
                                                     "weedcoco",  "yolo",   "yolo-polygons", "yolo-stems",
                                                     "voc",       "labelme"};
const char *const ws_fact_names[WS_FACTS] = {"species",
                                             "single plants and their boxes",
                                             "outlines",
                                             "stems",
                                             "plants' tags, grams and flags",
                                             "unlabelled areas",
                                             "masks that differ from their plants' outlines"};
const char *const ws_side_names[WS_SIDES] = {"train", "val", "test", "all", "between", "unlabelled"};

enum {
    SPECIES = 1 << WS_FACT_SPECIES,
    PLANTS = 1 << WS_FACT_PLANTS,
    OUTLINES = 1 << WS_FACT_OUTLINES,
    STEMS = 1 << WS_FACT_STEMS,
    DETAILS = 1 << WS_FACT_DETAILS,
    UNLABELLED = 1 << WS_FACT_UNLABELLED,
    EVERYTHING = (1 << WS_FACTS) - 1
};

static ws_status write_coco(ws_output_part *part, ws_error *err)
{
    return ws_coco_write(ws_path_join(part->folder.text, "annotations.json").text, &part->plants, err);
}

static ws_status write_ours(ws_output_part *part, ws_error *err)
{
    WS_TRY(ws_write_our_masks(part, err));
    for (int i = 0; i < part->plants.image_count; i++)
        if (part->plants.images[i].labelled)
            return write_coco(part, err);
    return WS_OK;
}

static ws_status add_fields(const char **extra, const char *fields, ws_region *memory, ws_error *err)
{
    json_auto_t *record = json_object();
    ws_record_restore(record, *extra);
    ws_record_restore(record, fields);
    return ws_record_keep(record, memory, extra, err);
}

/* How the field was grown and photographed is for the user to fill in. */
static ws_status write_weedcoco(ws_output_part *part, ws_error *err)
{
    ws_annotations *plants = &part->plants;
    WS_TRY(add_fields(&plants->extra, "{\"agcontexts\":[{\"id\":0}]}", &plants->memory, err));
    for (int i = 0; i < plants->image_count; i++)
        WS_TRY(add_fields(&plants->images[i].extra, "{\"agcontext_id\":0}", &plants->memory, err));
    for (int n = 0; n < plants->category_count; n++) {
        ws_category *kind = &plants->categories[n];
        json_auto_t *own = json_pack("{ss}", "weedsight_name", kind->name);
        ws_record_restore(own, kind->extra);
        WS_TRY(ws_record_keep(own, &plants->memory, &kind->extra, err));
        kind->name = WS_TRY_ALLOC(ws_region_strdup(&plants->memory, ws_weedcoco_name(kind).text), err);
    }
    return ws_coco_write(ws_path_join(part->folder.text, "weedcoco.json").text, plants, err);
}

typedef enum needs { NEEDS_NOTHING, NEEDS_MASKS, NEEDS_PLANTS } needs;

static const struct format {
    ws_label_writer *write;
    needs needs;
    unsigned holds;
    const char *image_folder;
} formats[WS_FORMATS] = {
    {write_ours, NEEDS_NOTHING, EVERYTHING, "images"},
    {ws_write_coded_masks, NEEDS_MASKS, OUTLINES | UNLABELLED, "images"},
    {ws_write_cvat, NEEDS_MASKS, SPECIES | OUTLINES | UNLABELLED, "JPEGImages"},
    {write_coco, NEEDS_PLANTS, EVERYTHING, "images"},
    {write_weedcoco, NEEDS_PLANTS, EVERYTHING, "images"},
    {ws_write_yolo, NEEDS_PLANTS, SPECIES | PLANTS, "images"},
    {ws_write_yolo, NEEDS_PLANTS, SPECIES | PLANTS | OUTLINES, "images"},
    {ws_write_yolo, NEEDS_PLANTS, SPECIES | PLANTS | STEMS, "images"},
    {ws_write_voc, NEEDS_PLANTS, SPECIES | PLANTS, "JPEGImages"},
    {ws_write_labelme, NEEDS_PLANTS, EVERYTHING, "images"},
};

typedef struct exporter {
    const ws_dataset *dataset;
    const ws_export_options *options;
    const struct format *format;
    const char *folder;
    const ws_job *job;
    int *sides;
    ws_annotations kinds; /* the set's categories, and those of plants that are made from masks */
    ws_classes classes;
    ws_names stems; /* those that are taken in the part at hand */
    ws_exported *exported;
} exporter;

static bool is_usable(const exporter *e, const ws_item *item)
{
    if (e->format->needs == NEEDS_NOTHING)
        return ws_item_is_labelled(item);
    return item->example->mask || (e->format->needs == NEEDS_PLANTS && item->plants->labelled);
}

static bool takes_plants_from_mask(const exporter *e, const ws_item *item)
{
    const bool wanted = e->format->needs == NEEDS_PLANTS || e->options->format == WS_FORMAT_CVAT;
    if (!wanted || !item->example->mask || item->example->outlines)
        return false;
    /* The labelling page keeps a plant's box, and leaves its pixels to the mask. */
    bool lacking = false;
    for (int i = 0; i < item->plants->count; i++)
        lacking |= !ws_outline_present(&item->plants->plants[i].outline);
    return !item->plants->labelled || (lacking && e->format->holds & OUTLINES);
}

static ws_side side_of_part(const ws_part *part)
{
    ws_side side = WS_SIDE_TRAIN;
    while (side < WS_SIDE_WHOLE && strcmp(ws_side_names[side], part->role) != 0)
        side++;
    return side;
}

static ws_status choose_sides(exporter *e, ws_error *err)
{
    const ws_dataset *dataset = e->dataset;
    int usable = 0;
    for (int i = 0; i < dataset->count; i++)
        usable += is_usable(e, &dataset->items[i]);
    if (usable == 0 && e->format->needs != NEEDS_NOTHING)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: it has no %s to write as %s", dataset->parts->files.root,
                       e->format->needs == NEEDS_MASKS ? "masks or outlines" : "masks, outlines or boxes",
                       ws_format_names[e->options->format]);
    e->sides = WS_TRY_ALLOC(ws_region_alloc(&e->kinds.memory, (size_t)dataset->count, sizeof *e->sides), err);
    for (int i = 0; i < dataset->count; i++) {
        const ws_item *item = &dataset->items[i];
        e->sides[i] = e->options->sides ? e->options->sides[i] : (int)side_of_part(&item->part->files);
        if (usable > 0 && !is_usable(e, item))
            e->sides[i] = WS_SIDE_UNLABELLED;
        e->exported->images[e->sides[i]]++;
    }
    return WS_OK;
}

static ws_status copy_categories(const ws_annotations *from, ws_annotations *to, ws_error *err)
{
    bool copied = true;
    for (int i = 0; copied && i < from->category_count; i++)
        copied = WS_APPEND(&to->memory, to->categories, to->category_count, from->categories[i]);
    for (int i = 0; copied && i < from->other_count; i++)
        copied = WS_APPEND(&to->memory, to->others, to->other_count, from->others[i]);
    return copied ? WS_OK : WS_FAIL_MEMORY(err);
}

/* Every part must number the categories alike, so all are known before the first is written. */
static ws_status choose_categories(exporter *e, ws_error *err)
{
    WS_TRY(copy_categories(&e->dataset->kinds, &e->kinds, err));
    const ws_dataset_part *last = NULL;
    for (const ws_item *item = e->dataset->items; item < e->dataset->items + e->dataset->count; item++) {
        if (item->part != last && takes_plants_from_mask(e, item)) {
            last = item->part;
            WS_TRY(ws_add_mask_categories(&last->files, &e->kinds, err));
        }
    }
    return WS_OK;
}

static unsigned facts_of(const ws_item *item, const ws_annotated_image *image)
{
    unsigned facts = (item->plants->count > 0 ? SPECIES | PLANTS : 0) |
                     (image->patch_count > 0 ? UNLABELLED : 0) | (item->example->mask ? OUTLINES : 0);
    for (int n = 0; n < image->count; n++) {
        const ws_annotation *plant = &image->plants[n];
        facts |= (plant->has_stem ? STEMS : 0) |
                 (plant->tag || plant->has_grams || plant->has_covered || plant->crowd ? DETAILS : 0);
    }
    return facts;
}

static ws_status add_image(exporter *e, const ws_item *item, ws_output_part *part, ws_error *err)
{
    const char *extension = strrchr(ws_path_name(item->example->image), '.');
    /* Parts that are merged may each have an image of one name. */
    ws_path stem;
    e->exported->renamed += ws_names_has(&e->stems, item->example->stem);
    WS_TRY(ws_names_claim(&e->stems, item->example->stem, &stem, err));
    const ws_path name =
        ws_path_of("%s/%s%s", e->format->image_folder, stem.text, extension ? extension : "");
    part->items[part->plants.image_count] = item;
    ws_annotated_image *image = NULL;
    WS_TRY(ws_annotations_add_image(&part->plants, name.text, 0, 0, &image, err));
    const char *file_name = image->file_name;
    *image = *item->plants;
    image->file_name = file_name;
    image->stem = WS_TRY_ALLOC(ws_region_strdup(&part->plants.memory, stem.text), err);
    image->plants = NULL;
    image->count = 0;
    for (int i = 0; i < item->plants->count; i++)
        if (!WS_APPEND(&part->plants.memory, image->plants, image->count, item->plants->plants[i]))
            return WS_FAIL_MEMORY(err);
    if (!is_usable(e, item))
        return WS_OK;
    WS_TRY(ws_image_measure(item->example->image, &image->width, &image->height, err));
    WS_TRY(ws_item_check_size(item, image->width, image->height, err));
    if (takes_plants_from_mask(e, item))
        WS_TRY(ws_plants_from_mask(item, &part->plants, image, err));
    bool differs = false;
    if (e->format->needs == NEEDS_PLANTS && e->format->holds & OUTLINES && item->plants->labelled &&
        item->example->mask && !item->example->outlines)
        WS_TRY(ws_mask_differs(item, &part->plants, image, &differs, err));
    e->exported->lost |= (facts_of(item, image) & ~e->format->holds) | (unsigned)differs << WS_FACT_MASKS;
    e->exported->plants += e->format->holds & PLANTS ? image->count : 0;
    return WS_OK;
}

/* Ids stay where they can. Merged parts may share some, and the formats without ids are read in order. */
static void renumber(const exporter *e, ws_annotations *plants)
{
    const bool has_ids = e->format->holds == EVERYTHING && e->options->format != WS_FORMAT_LABELME;
    if (!has_ids || (e->options->sides && e->dataset->part_count > 1))
        ws_annotations_number(plants);
    if (has_ids)
        ws_coco_settle_ids(plants);
}

/* Images come last, so that a killed process leaves none without its labels. */
static ws_status write_part(exporter *e, ws_side side, ws_output_part *part, ws_error *err)
{
    const int count = e->exported->images[side];
    part->items = WS_TRY_ALLOC(ws_region_alloc(&part->plants.memory, (size_t)count, sizeof(ws_item *)), err);
    WS_TRY(copy_categories(&e->kinds, &part->plants, err));
    ws_names_free(&e->stems);
    for (int i = 0; i < e->dataset->count; i++) {
        if (e->sides[i] != (int)side)
            continue;
        WS_TRY(ws_job_step(e->job, "images read", part->plants.image_count, count, err));
        WS_TRY(add_image(e, &e->dataset->items[i], part, err));
        if (!part->plants.extra)
            part->plants.extra = e->dataset->items[i].part->files.labels->outlines.extra;
    }
    renumber(e, &part->plants);
    WS_TRY(ws_make_folder(part->folder.text, err));
    if (side != WS_SIDE_UNLABELLED)
        WS_TRY(e->format->write(part, err));
    WS_TRY(ws_write_part_weights(part, e->format->holds & PLANTS, err));
    return ws_copy_part_files(part, err);
}

static ws_status write_all(exporter *e, ws_error *err)
{
    WS_TRY(choose_sides(e, err));
    WS_TRY(choose_categories(e, err));
    for (ws_side side = WS_SIDE_TRAIN; side < WS_SIDES; side++) {
        ws_output_part part = {.options = e->options,
                               .job = e->job,
                               .name = side == WS_SIDE_WHOLE ? "default" : ws_side_names[side],
                               .folder =
                                   ws_path_join(e->folder, side == WS_SIDE_WHOLE ? "." : ws_side_names[side]),
                               .classes = &e->classes};
        const ws_status status = e->exported->images[side] ? write_part(e, side, &part, err) : WS_OK;
        ws_annotations_free(&part.plants);
        WS_TRY(status);
    }
    if (e->format->write == ws_write_yolo)
        WS_TRY(ws_write_yolo_file(e->folder, &e->kinds, e->format->holds & STEMS, e->exported->images, err));
    return e->classes.count > 0 ? ws_classes_write(e->folder, &e->classes, err) : WS_OK;
}

ws_status ws_dataset_export(const ws_dataset *dataset, const ws_export_options *options, const char *folder,
                            const ws_job *job, ws_exported *exported, ws_error *err)
{
    WS_IN_C_LOCALE;
    *exported = (ws_exported){0};
    ws_staging staging;
    WS_TRY(ws_staging_begin(&staging, folder, err));
    exporter e = {.dataset = dataset,
                  .options = options,
                  .format = &formats[options->format],
                  .folder = staging.hidden.text,
                  .job = job,
                  .exported = exported};
    const ws_status status = write_all(&e, err);
    ws_names_free(&e.stems);
    ws_region_free(&e.classes.memory);
    ws_annotations_free(&e.kinds);
    return ws_staging_end(&staging, status, err);
}
