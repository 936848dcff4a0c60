#include "web/label/ledger.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <weedsight/segment.h>

#include "base/file.h"
#include "web/label/worksheet.h"

enum { WEIGHTS_BYTES = 1 << 30 };

/* Changes when a file does. All zeros for one that is not there. */
typedef struct stamp {
    int64_t inode, size, seconds, nanoseconds;
} stamp;

struct ws_ledger {
    const ws_label_folder *folder;
    ws_path coco_path, weights_path;
    bool current; /* what follows agrees with the files, as they were at the stamps */
    stamp stamps[2];
    ws_annotations set; /* its plants have the grams of weights.csv */
    ws_weights others;  /* the rows of weights.csv that name no such plant */
    int *image_of;      /* for each picture: 1 + its index in `set`, or 0 */
    int64_t last_id;
};

static stamp stamp_of(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return (stamp){0};
    return (stamp){(int64_t)info.st_ino, info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
}

static void take_stamps(const ws_ledger *ledger, stamp stamps[2])
{
    stamps[0] = stamp_of(ledger->coco_path.text);
    stamps[1] = stamp_of(ledger->weights_path.text);
}

static ws_annotated_image *image_of(const ws_ledger *ledger, int picture)
{
    return picture >= 0 && ledger->image_of[picture] ? &ledger->set.images[ledger->image_of[picture] - 1]
                                                     : NULL;
}

static ws_annotation *plant_of(const ws_ledger *ledger, const ws_weight_row *row)
{
    int picture = ws_label_folder_find(ledger->folder, row->image);
    if (picture < 0)
        picture = ws_label_folder_find(ledger->folder, ws_path_stem(row->image).text);
    const ws_annotated_image *image = image_of(ledger, picture);
    for (int i = 0; image && i < image->count; i++)
        if (image->plants[i].id == row->annotation)
            return &image->plants[i];
    return NULL;
}

static void link_up(ws_ledger *ledger)
{
    memset(ledger->image_of, 0, (size_t)ledger->folder->part.count * sizeof *ledger->image_of);
    for (int i = 0; i < ledger->set.image_count; i++) {
        const ws_annotated_image *image = &ledger->set.images[i];
        const int picture = ws_label_folder_find(ledger->folder, image->stem);
        if (picture >= 0)
            ledger->image_of[picture] = i + 1;
        for (int p = 0; p < image->count; p++)
            ledger->last_id = image->plants[p].id > ledger->last_id ? image->plants[p].id : ledger->last_id;
    }
    int kept = 0;
    for (int i = 0; i < ledger->others.count; i++) {
        const ws_weight_row row = ledger->others.rows[i];
        ws_annotation *plant = plant_of(ledger, &row);
        if (!plant) {
            ledger->others.rows[kept++] = row;
            continue;
        }
        plant->has_grams = true;
        plant->grams = row.grams;
        plant->tag = *row.tag ? row.tag : plant->tag;
    }
    ledger->others.count = kept;
}

static ws_status refresh(ws_ledger *ledger, ws_error *err)
{
    stamp now[2];
    take_stamps(ledger, now);
    if (ledger->current && memcmp(now, ledger->stamps, sizeof now) == 0)
        return WS_OK;
    ledger->current = false;
    ws_annotations_free(&ledger->set);
    ws_weights_free(&ledger->others);
    if (now[0].size > 0)
        WS_TRY(ws_coco_read(ledger->coco_path.text, &ledger->set, err));
    if (now[1].size > 0)
        WS_TRY(ws_weights_read(ledger->weights_path.text, WS_WEIGHTS_BY_IMAGE, &ledger->others, err));
    link_up(ledger);
    memcpy(ledger->stamps, now, sizeof now);
    ledger->current = true;
    return WS_OK;
}

ws_status ws_ledger_open(const ws_label_folder *folder, ws_ledger **ledger, ws_error *err)
{
    ws_ledger *made = *ledger = calloc(1, sizeof *made);
    if (!made)
        return WS_FAIL_MEMORY(err);
    made->folder = folder;
    made->coco_path = ws_path_join(folder->root, "annotations.json");
    made->weights_path = ws_path_join(folder->root, "weights.csv");
    made->image_of = calloc((size_t)folder->part.count, sizeof *made->image_of);
    if (!made->image_of)
        return WS_FAIL_MEMORY(err);
    WS_TRY(refresh(made, err));
    /* Training takes the outlines for masks only for as long as there is no mask. */
    if (!ws_is_folder(ws_path_join(folder->root, "masks").text) && ws_annotations_have_outlines(&made->set))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s: this has outlines and no masks/; " WS_CONVERT_FIRST,
                       folder->root);
    return WS_OK;
}

void ws_ledger_free(ws_ledger *ledger)
{
    if (!ledger)
        return;
    ws_annotations_free(&ledger->set);
    ws_weights_free(&ledger->others);
    free(ledger->image_of);
    free(ledger);
}

ws_status ws_ledger_plants(ws_ledger *ledger, int picture, json_t **plants, ws_error *err)
{
    WS_TRY(refresh(ledger, err));
    const ws_annotated_image *image = image_of(ledger, picture);
    *plants = json_array();
    for (int i = 0; image && i < image->count; i++) {
        const ws_annotation *plant = &image->plants[i];
        if (json_array_append_new(*plants,
                                  ws_worksheet_plant_json(&ledger->set.categories[plant->category], plant))) {
            json_decref(*plants);
            return WS_FAIL_MEMORY(err);
        }
    }
    return WS_OK;
}

ws_status ws_ledger_species(ws_ledger *ledger, json_t **species, ws_error *err)
{
    WS_TRY(refresh(ledger, err));
    *species = json_array();
    for (int i = 0; i < ledger->set.category_count; i++) {
        const ws_category *category = &ledger->set.categories[i];
        json_array_append_new(*species, json_pack("{ss ss}", "name", category->name, "role",
                                                  ws_class_name((ws_class)category->role)));
    }
    return WS_OK;
}

/* The user's own file may have columns that ours has not. */
static ws_status keep_first_weights(const ws_ledger *ledger, ws_error *err)
{
    const ws_path copy = ws_label_work_path(ledger->folder, "weights-before.csv");
    if (ws_is_file(copy.text))
        return WS_OK;
    uint8_t *bytes = NULL;
    size_t size = 0;
    if (ledger->stamps[1].size > 0)
        WS_TRY(ws_file_read(ledger->weights_path.text, WEIGHTS_BYTES, &bytes, &size, err));
    const ws_status status =
        ws_file_write(copy.text, bytes ? (const void *)bytes : "", size, WS_FILE_DURABLE, err);
    free(bytes);
    return status;
}

static ws_status write_weights(const ws_ledger *ledger, ws_error *err)
{
    const ws_annotations *set = &ledger->set;
    WS_TRY(keep_first_weights(ledger, err));
    size_t most = (size_t)ledger->others.count + 1;
    for (int i = 0; i < set->image_count; i++)
        most += (size_t)set->images[i].count;
    ws_weight_row *rows = calloc(most, sizeof *rows);
    if (!rows)
        return WS_FAIL_MEMORY(err);
    int count = 0;
    for (; count < ledger->others.count; count++)
        rows[count] = ledger->others.rows[count];
    for (int i = 0; i < set->image_count; i++)
        for (int p = 0; p < set->images[i].count; p++) {
            const ws_annotation *plant = &set->images[i].plants[p];
            if (plant->has_grams)
                rows[count++] = (ws_weight_row){.image = ws_path_name(set->images[i].file_name),
                                                .species = set->categories[plant->category].name,
                                                .tag = plant->tag ? plant->tag : "",
                                                .annotation = plant->id,
                                                .grams = plant->grams};
        }
    const ws_status status = ws_weights_write(ledger->weights_path.text, rows, count, err);
    free(rows);
    return status;
}

static ws_status write_files(ws_ledger *ledger, bool weights_too, ws_error *err)
{
    WS_TRY(ws_coco_write(ledger->coco_path.text, &ledger->set, err));
    if (weights_too)
        WS_TRY(write_weights(ledger, err));
    take_stamps(ledger, ledger->stamps);
    ledger->current = true;
    return WS_OK;
}

/* Takes from `old` the plant that has this box, with what the page does not show, such as its outline. */
static void inherit(ws_annotated_image *old, ws_annotation *plant)
{
    for (int i = 0; i < old->count; i++) {
        ws_annotation *was = &old->plants[i];
        if (fabs(was->x - plant->x) + fabs(was->y - plant->y) + fabs(was->width - plant->width) +
                fabs(was->height - plant->height) >
            1e-3)
            continue;
        plant->id = was->id;
        plant->outline = was->outline;
        plant->area = was->area;
        plant->crowd = was->crowd;
        plant->has_covered = was->has_covered;
        plant->covered = was->covered;
        plant->extra = was->extra;
        *was = old->plants[--old->count];
        return;
    }
}

static ws_status add_plant(ws_ledger *ledger, ws_annotated_image *image, ws_annotated_image *old,
                           const ws_worksheet_plant *given, ws_error *err)
{
    ws_annotations *set = &ledger->set;
    const ws_category *species = &given->category;
    for (int i = 0; i < set->category_count; i++)
        if (strcmp(set->categories[i].name, species->name) == 0 && set->categories[i].role != species->role)
            return WS_FAIL(err, WS_ERR_ARGUMENT, "'%s' is already a %s species; give this plant another name",
                           species->name, ws_class_name((ws_class)set->categories[i].role));
    ws_annotation *plant = NULL;
    WS_TRY(ws_annotations_add_plant(set, image, &plant, err));
    *plant = given->annotation;
    WS_TRY(ws_annotations_add_category(set, species->name, species->role, &plant->category, err));
    if (plant->tag)
        plant->tag = ws_region_strdup(&set->memory, plant->tag);
    if (given->annotation.tag && !plant->tag)
        return WS_FAIL_MEMORY(err);
    inherit(old, plant);
    plant->id = plant->id ? plant->id : ++ledger->last_id;
    return WS_OK;
}

static bool has_weights(const ws_annotated_image *image)
{
    for (int i = 0; i < image->count; i++)
        if (image->plants[i].has_grams)
            return true;
    return false;
}

ws_status ws_ledger_put(ws_ledger *ledger, int picture, const json_t *sheet, bool bare, ws_error *err)
{
    WS_TRY(refresh(ledger, err));
    ws_annotated_image *image = image_of(ledger, picture);
    const size_t count = sheet ? ws_worksheet_plant_count(sheet) : 0;
    const bool recorded = count > 0 || (bare && ledger->set.category_count > 0);
    if (!recorded && !(image && image->labelled))
        return WS_OK;
    ledger->current = false; /* until the files agree again */
    if (!image) {
        const ws_part *part = &ledger->folder->part;
        const char *file_name = part->examples[picture].image + strlen(ws_path_join(part->folder, "").text);
        WS_TRY(ws_annotations_add_image(&ledger->set, file_name,
                                        (int)json_integer_value(json_object_get(sheet, "width")),
                                        (int)json_array_size(json_object_get(sheet, "rows")), &image, err));
        ledger->image_of[picture] = ledger->set.image_count;
    }
    ws_annotated_image old = *image;
    const bool had_weights = has_weights(image);
    image->labelled = recorded;
    image->plants = NULL;
    image->count = 0;
    for (size_t i = 0; i < count; i++) {
        const ws_worksheet_plant plant = ws_worksheet_plant_at(sheet, i);
        WS_TRY(add_plant(ledger, image, &old, &plant, err));
    }
    return write_files(ledger, had_weights || has_weights(image), err);
}

ws_status ws_ledger_weigh(ws_ledger *ledger, ws_weigh_fn *weigh, void *context, ws_error *err)
{
    WS_TRY(refresh(ledger, err));
    for (int i = 0; i < ledger->set.image_count; i++)
        for (int p = 0; p < ledger->set.images[i].count; p++) {
            ws_annotation *plant = &ledger->set.images[i].plants[p];
            if (plant->tag && weigh(context, plant->tag, &plant->grams)) {
                plant->has_grams = true;
                ledger->current = false;
            }
        }
    return ledger->current ? WS_OK : write_files(ledger, true, err);
}
