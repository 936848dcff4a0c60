#include "label/confirmed_plants.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <weedsight/segment.h>

#include "base/file.h"
#include "data/formats/formats.h"
#include "label/weight_rows.h"
#include "label/worksheet.h"

/* Changes when a file does. All zeros for one that is not there. */
typedef struct stamp {
    int64_t inode, size, seconds, nanoseconds;
} stamp;

struct ws_confirmed_plants {
    const ws_label_folder *folder;
    ws_path coco_path, weights_path;
    bool current; /* what follows agrees with the files, as they were at the stamps */
    stamp stamps[2];
    ws_annotations set; /* its plants have the grams of weights.csv */
    ws_weight_rows weights;
    int64_t last_id;
    int image_of[]; /* for each picture: 1 + its index in `set`, or 0 */
};

static stamp stamp_of(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return (stamp){0};
    return (stamp){(int64_t)info.st_ino, info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
}

static void take_stamps(const ws_confirmed_plants *confirmed, stamp stamps[2])
{
    stamps[0] = stamp_of(confirmed->coco_path.text);
    stamps[1] = stamp_of(confirmed->weights_path.text);
}

static ws_annotated_image *image_of(const ws_confirmed_plants *confirmed, int picture)
{
    return picture >= 0 && confirmed->image_of[picture]
               ? &confirmed->set.images[confirmed->image_of[picture] - 1]
               : NULL;
}

/* NULL also while it is unconfirmed. Its plants are still held then, for a confirmation that follows. */
static ws_annotated_image *labelled_image_of(const ws_confirmed_plants *confirmed, int picture)
{
    ws_annotated_image *image = image_of(confirmed, picture);
    return image && image->labelled ? image : NULL;
}

static ws_status read_files(ws_confirmed_plants *confirmed, const stamp stamps[2], ws_error *err)
{
    ws_annotations_free(&confirmed->set);
    ws_weight_rows_free(&confirmed->weights);
    if (stamps[0].size > 0)
        WS_TRY(ws_coco_read(confirmed->coco_path.text, &confirmed->set, err));
    memset(confirmed->image_of, 0, (size_t)confirmed->folder->part.count * sizeof *confirmed->image_of);
    for (int i = 0; i < confirmed->set.image_count; i++) {
        const int picture = ws_label_folder_find(confirmed->folder, confirmed->set.images[i].stem);
        if (picture >= 0)
            confirmed->image_of[picture] = i + 1;
    }
    if (stamps[1].size > 0)
        WS_TRY(ws_weight_rows_read(confirmed->weights_path.text, &confirmed->folder->part,
                                   confirmed->image_of, &confirmed->set, &confirmed->weights, err));
    confirmed->last_id = ws_coco_settle_ids(&confirmed->set);
    ws_weight_rows_note_ids(&confirmed->weights);
    return WS_OK;
}

static ws_status refresh(ws_confirmed_plants *confirmed, ws_error *err)
{
    stamp now[2];
    take_stamps(confirmed, now);
    if (confirmed->current && memcmp(now, confirmed->stamps, sizeof now) == 0)
        return WS_OK;
    confirmed->current = false;
    WS_TRY(read_files(confirmed, now, err));
    memcpy(confirmed->stamps, now, sizeof now);
    confirmed->current = true;
    return WS_OK;
}

/* Training takes a picture's outlines for its mask only until labelling has begun. */
static ws_status check_outlines(const ws_confirmed_plants *confirmed, ws_error *err)
{
    const ws_label_folder *folder = confirmed->folder;
    for (int i = 0; i < folder->part.count; i++) {
        const ws_annotations one = {.images = image_of(confirmed, i), .image_count = 1};
        if (one.images && !folder->part.examples[i].mask && ws_annotations_have_outlines(&one) &&
            !ws_is_file(ws_label_draft_path(folder, i).text))
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s: this has outlines and no mask; " WS_CONVERT_FIRST,
                           folder->part.examples[i].image);
    }
    return WS_OK;
}

ws_status ws_confirmed_plants_open(const ws_label_folder *folder, ws_confirmed_plants **confirmed,
                                   ws_error *err)
{
    *confirmed = NULL;
    ws_confirmed_plants *made = *confirmed =
        WS_TRY_ALLOC(calloc(1, sizeof *made + (size_t)folder->part.count * sizeof *made->image_of), err);
    made->folder = folder;
    made->coco_path = ws_path_join(folder->root, "annotations.json");
    made->weights_path = ws_path_join(folder->root, "weights.csv");
    WS_TRY(refresh(made, err));
    return check_outlines(made, err);
}

void ws_confirmed_plants_free(ws_confirmed_plants *confirmed)
{
    if (!confirmed)
        return;
    ws_annotations_free(&confirmed->set);
    ws_weight_rows_free(&confirmed->weights);
    free(confirmed);
}

ws_status ws_confirmed_plants_plants(ws_confirmed_plants *confirmed, int picture, json_t **plants,
                                     ws_error *err)
{
    WS_TRY(refresh(confirmed, err));
    const ws_annotated_image *image = labelled_image_of(confirmed, picture);
    json_auto_t *list = json_array();
    for (int i = 0; image && i < image->count; i++) {
        const ws_annotation *plant = &image->plants[i];
        if (json_array_append_new(
                list, ws_worksheet_plant_json(&confirmed->set.categories[plant->category], plant)))
            return WS_FAIL_MEMORY(err);
    }
    *plants = json_incref(list);
    return WS_OK;
}

ws_status ws_confirmed_plants_species(ws_confirmed_plants *confirmed, json_t **species, ws_error *err)
{
    WS_TRY(refresh(confirmed, err));
    *species = json_array();
    for (int i = 0; i < confirmed->set.category_count; i++) {
        const ws_category *category = &confirmed->set.categories[i];
        json_array_append_new(*species, json_pack("{ss ss}", "name", category->name, "role",
                                                  ws_class_name((ws_class)category->role)));
    }
    return WS_OK;
}

/* What the user brought can then be had back, whatever is clicked. An empty copy says that there was none. */
static ws_status keep_original(const ws_confirmed_plants *confirmed, const char *path, const char *name,
                               ws_error *err)
{
    const ws_path copy = ws_label_work_path(confirmed->folder, name);
    if (ws_is_file(copy.text))
        return WS_OK;
    WS_SCOPED_MEMORY uint8_t *bytes = NULL;
    size_t size = 0;
    if (ws_is_file(path))
        WS_TRY(ws_file_read(path, WS_MAX_LABEL_FILE_BYTES, &bytes, &size, err));
    return ws_file_write(copy.text, bytes ? (const void *)bytes : "", size, WS_FILE_DURABLE, err);
}

static ws_status write_files(ws_confirmed_plants *confirmed, bool weights_too, ws_error *err)
{
    WS_TRY(keep_original(confirmed, confirmed->coco_path.text, "annotations-before.json", err));
    WS_TRY(ws_coco_write(confirmed->coco_path.text, &confirmed->set, err));
    /* A row's plant may have got another id. */
    if (weights_too || confirmed->weights.link_count > 0) {
        WS_TRY(keep_original(confirmed, confirmed->weights_path.text, "weights-before.csv", err));
        WS_TRY(ws_weight_rows_write(confirmed->weights_path.text, &confirmed->weights, &confirmed->set, err));
    }
    take_stamps(confirmed, confirmed->stamps);
    confirmed->current = true;
    return WS_OK;
}

static bool has_same_box(const ws_annotation *a, const ws_annotation *b)
{
    return fabs(a->x - b->x) + fabs(a->y - b->y) + fabs(a->width - b->width) + fabs(a->height - b->height) <=
           1e-3;
}

/* Though its box has been moved or resized. */
static bool is_same_plant(const ws_annotation *a, const ws_annotation *b)
{
    if (a->tag && b->tag)
        return ws_tags_match(a->tag, b->tag);
    const double across = fmin(a->x + a->width, b->x + b->width) - fmax(a->x, b->x);
    const double down = fmin(a->y + a->height, b->y + b->height) - fmax(a->y, b->y);
    return fmax(across, 0) * fmax(down, 0) > fmax(a->width * a->height, b->width * b->height) / 2;
}

/* Takes from `old` the plant that each of the image's was, with what the page does not show. */
static void inherit(ws_annotated_image *image, ws_annotated_image *old,
                    bool (*same)(const ws_annotation *, const ws_annotation *))
{
    for (int p = 0; p < image->count; p++)
        for (int i = 0; image->plants[p].id == 0 && i < old->count; i++) {
            ws_annotation *plant = &image->plants[p], *was = &old->plants[i];
            if (!same(was, plant))
                continue;
            if (has_same_box(was, plant)) {
                plant->outline = was->outline;
                plant->area = was->area;
            }
            plant->id = was->id;
            plant->crowd = was->crowd;
            plant->has_covered = was->has_covered;
            plant->covered = was->covered;
            plant->extra = was->extra;
            *was = old->plants[--old->count];
        }
}

static ws_status add_plant(ws_confirmed_plants *confirmed, ws_annotated_image *image,
                           const ws_worksheet_plant *given, ws_error *err)
{
    ws_annotations *set = &confirmed->set;
    const ws_category *species = &given->category;
    ws_annotation *plant = NULL;
    WS_TRY(ws_annotations_add_plant(set, image, &plant, err));
    *plant = given->annotation;
    WS_TRY(ws_annotations_add_category(set, species->name, species->role, &plant->category, err));
    const int role = set->categories[plant->category].role;
    if (role != species->role)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "'%s' is already a %s species; give this plant another name",
                       species->name, ws_class_name((ws_class)role));
    if (plant->tag)
        plant->tag = WS_TRY_ALLOC(ws_region_strdup(&set->memory, plant->tag), err);
    return WS_OK;
}

static ws_status replace_plants(ws_confirmed_plants *confirmed, ws_annotated_image *image,
                                const json_t *sheet, ws_error *err)
{
    ws_annotated_image old = *image;
    image->plants = NULL;
    image->count = 0;
    for (size_t i = 0; i < ws_worksheet_plant_count(sheet); i++) {
        const ws_worksheet_plant plant = ws_worksheet_plant_at(sheet, i);
        WS_TRY(add_plant(confirmed, image, &plant, err));
    }
    inherit(image, &old, has_same_box);
    inherit(image, &old, is_same_plant);
    for (int i = 0; i < image->count; i++)
        image->plants[i].id = image->plants[i].id ? image->plants[i].id : ++confirmed->last_id;
    return WS_OK;
}

static bool has_weights(const ws_annotated_image *image)
{
    for (int i = 0; i < image->count; i++)
        if (image->plants[i].has_grams)
            return true;
    return false;
}

ws_status ws_confirmed_plants_put(ws_confirmed_plants *confirmed, int picture, const json_t *sheet, bool bare,
                                  ws_error *err)
{
    WS_TRY(refresh(confirmed, err));
    ws_annotated_image *image = image_of(confirmed, picture);
    const size_t count = sheet ? ws_worksheet_plant_count(sheet) : 0;
    const bool recorded = count > 0 || (bare && confirmed->set.category_count > 0);
    if (!recorded && !labelled_image_of(confirmed, picture))
        return WS_OK;
    confirmed->current = false; /* until the files agree again */
    if (!image) {
        const ws_part *part = &confirmed->folder->part;
        const char *file_name = part->examples[picture].image + strlen(ws_path_join(part->folder, "").text);
        WS_TRY(ws_annotations_add_image(&confirmed->set, file_name,
                                        (int)json_integer_value(json_object_get(sheet, "width")),
                                        (int)json_array_size(json_object_get(sheet, "rows")), &image, err));
        confirmed->image_of[picture] = confirmed->set.image_count;
    }
    const bool had_weights = has_weights(image);
    image->labelled = recorded;
    if (recorded)
        WS_TRY(replace_plants(confirmed, image, sheet, err));
    return write_files(confirmed, had_weights || has_weights(image), err);
}

ws_status ws_confirmed_plants_weigh(ws_confirmed_plants *confirmed, ws_weigh_fn *weigh, void *context,
                                    ws_error *err)
{
    WS_TRY(refresh(confirmed, err));
    for (int i = 0; i < confirmed->set.image_count; i++)
        for (int p = 0; confirmed->set.images[i].labelled && p < confirmed->set.images[i].count; p++) {
            ws_annotation *plant = &confirmed->set.images[i].plants[p];
            if (plant->tag && weigh(context, plant->tag, &plant->grams)) {
                plant->has_grams = true;
                confirmed->current = false;
            }
        }
    return confirmed->current ? WS_OK : write_files(confirmed, true, err);
}
