/* Reading COCO and WeedCOCO. Each field that is understood is removed from its record, and what is left is
 * kept as `extra`. */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/names.h"
#include "data/formats/formats.h"
#include "data/formats/json_fields.h"
#include "data/formats/outline.h"

typedef struct coco_reader {
    ws_annotations *annotations;
    ws_names *category_places, *image_places; /* from the text of an id to an index */
    const json_t *categories;
} coco_reader;

typedef ws_status record_fn(coco_reader *r, json_t *record, ws_error *err);

/* Most tools number their records, and some name them. */
static const char *id_text(const json_t *id, char digits[24])
{
    if (!json_is_number(id))
        return json_string_value(id);
    if (json_is_integer(id))
        snprintf(digits, 24, "%" JSON_INTEGER_FORMAT, json_integer_value(id));
    else
        snprintf(digits, 24, "%.15g", json_real_value(id));
    return digits;
}

static ws_status take_id(json_t *record, ws_names *places, int index, int64_t *id, ws_error *err)
{
    char digits[24];
    const char *text = id_text(json_object_get(record, "id"), digits);
    if (!text)
        return WS_FAIL(err, WS_ERR_FORMAT, "it has no id");
    if (ws_names_has(places, text))
        return WS_FAIL(err, WS_ERR_FORMAT, "its id, %s, is also an earlier one's", text);
    WS_TRY(ws_names_set(places, text, index, err));
    *id = json_integer_value(json_object_get(record, "id"));
    json_object_del(record, "id");
    return WS_OK;
}

static ws_status take_reference(json_t *record, const char *key, const ws_names *places, int *index,
                                ws_error *err)
{
    char digits[24];
    const char *text = id_text(json_object_get(record, key), digits);
    *index = text ? ws_names_get(places, text) : -1;
    if (*index < 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "its %s, %s, is not one that the file lists", key,
                       text ? text : "which is missing");
    json_object_del(record, key);
    return WS_OK;
}

static const char *text_at(const json_t *record, const char *key)
{
    const char *text = json_string_value(json_object_get(record, key));
    return text ? text : "";
}

/* Roboflow gives every class the project's name as its supercategory, and that may be "weeds". */
static bool names_the_project(const coco_reader *r, const char *supercategory)
{
    const json_t *first = json_array_get(r->categories, 0);
    return r->annotations->category_count > 0 && strcmp(text_at(first, "supercategory"), "none") == 0 &&
           strcmp(r->annotations->categories[0].name, supercategory) == 0;
}

static ws_status read_category(coco_reader *r, json_t *record, ws_error *err)
{
    /* WeedCOCO allows few names, so the user's own is kept beside them. */
    const char *own = text_at(record, "weedsight_name");
    const char *name = *own ? own : text_at(record, "name"), *group = text_at(record, "supercategory");
    if (!*name)
        return WS_FAIL(err, WS_ERR_FORMAT, "it has no name");
    int role = ws_role_of_word(text_at(record, "role"));
    if (role == WS_NO_ROLE && !names_the_project(r, group))
        role = ws_role_of_word(group);
    ws_category *category = NULL;
    WS_TRY(ws_annotations_append_category(r->annotations, name, role, &category, err));
    WS_TRY(take_id(record, r->category_places, r->annotations->category_count - 1, &category->id, err));
    json_object_del(record, "name");
    json_object_del(record, "weedsight_name");
    if (ws_role_of_word(group) != WS_NO_ROLE)
        json_object_del(record, "supercategory");
    if (ws_role_of_word(text_at(record, "role")) != WS_NO_ROLE)
        json_object_del(record, "role");
    return ws_record_keep(record, &r->annotations->memory, &category->extra, err);
}

static int take_side(json_t *record, const char *key)
{
    const double side = ws_record_number(json_object_get(record, key));
    json_object_del(record, key);
    return side >= 1 && side <= INT_MAX ? (int)side : 0;
}

static ws_status read_image(coco_reader *r, json_t *record, ws_error *err)
{
    const char *name = text_at(record, "file_name");
    const int width = take_side(record, "width"), height = take_side(record, "height");
    if (!*name)
        return WS_FAIL(err, WS_ERR_FORMAT, "it needs a file_name");
    if (width > 0 || height > 0) /* Label Studio knows only the size of a picture that was drawn on */
        WS_TRY(ws_size_check(width, height, err));
    ws_annotated_image *image = NULL;
    WS_TRY(ws_annotations_add_image(r->annotations, name, width, height, &image, err));
    WS_TRY(take_id(record, r->image_places, r->annotations->image_count - 1, &image->id, err));
    json_object_del(record, "file_name");
    return ws_record_keep(record, &r->annotations->memory, &image->extra, err);
}

/* Reads one number of COCO's compressed runs: five bits a character, lowest first, with a sixth that says
 * whether more follow. */
static bool unpack_number(const char **text, int64_t *number)
{
    *number = 0;
    for (int shift = 0; shift < 40; shift += 5) {
        const int bits = **text - '0';
        if (bits < 0 || bits > 63)
            return false;
        ++*text;
        *number |= (int64_t)(bits & 31) << shift;
        if (!(bits & 32)) {
            *number -= bits & 16 ? (int64_t)32 << shift : 0;
            return true;
        }
    }
    return false;
}

static ws_status read_runs(const json_t *rle, const ws_annotated_image *image, ws_outline *outline,
                           ws_region *memory, ws_error *err)
{
    double size[2];
    if (!ws_record_numbers(json_object_get(rle, "size"), 2, size) || size[0] != image->height ||
        size[1] != image->width)
        return WS_FAIL(err, WS_ERR_FORMAT, "the size of its run lengths is not its image's, [%d, %d]",
                       image->height, image->width);
    const json_t *counts = json_object_get(rle, "counts");
    const char *text = json_string_value(counts);
    const size_t most = text ? strlen(text) : json_array_size(counts);
    outline->runs = WS_TRY_ALLOC(ws_region_alloc(memory, most, sizeof *outline->runs), err);
    int64_t left = (int64_t)image->width * image->height;
    bool sound = true;
    for (size_t i = 0; sound && (text ? *text != 0 : i < most); i++) {
        int64_t run = json_integer_value(json_array_get(counts, i));
        sound = !text || unpack_number(&text, &run);
        run += text && i > 2 ? outline->runs[i - 2] : 0;
        sound = sound && run >= 0 && run <= left;
        left -= sound ? run : 0;
        outline->runs[outline->run_count++] = (uint32_t)run;
    }
    return sound && left == 0 ? WS_OK
                              : WS_FAIL(err, WS_ERR_FORMAT, "its run lengths do not add up to its image");
}

static ws_status read_polygon(const json_t *list, ws_annotation *plant, ws_region *memory, ws_error *err)
{
    const size_t count = json_array_size(list);
    double *xy = NULL;
    if (json_is_array(list) && count < 6)
        return WS_OK; /* a stray click, which encloses nothing */
    WS_TRY(ws_annotation_add_polygon(plant, (int)(count / 2), memory, &xy, err));
    if (count == 0 || count % 2 != 0 || !ws_record_numbers(list, count, xy))
        return WS_FAIL(err, WS_ERR_FORMAT, "a polygon must be a list of pixel coordinates: x, y, x, y, ...");
    return WS_OK;
}

static ws_status read_outline(const json_t *segmentation, const ws_annotated_image *image,
                              ws_annotation *plant, ws_region *memory, ws_error *err)
{
    if (json_object_size(segmentation) > 0)
        return read_runs(segmentation, image, &plant->outline, memory, err);
    if (json_is_number(json_array_get(segmentation, 0)))
        return read_polygon(segmentation, plant, memory, err);
    for (size_t i = 0; i < json_array_size(segmentation); i++)
        WS_TRY(read_polygon(json_array_get(segmentation, i), plant, memory, err));
    return WS_OK;
}

static ws_status read_box(const json_t *list, const ws_annotated_image *image, ws_annotation *plant,
                          ws_error *err)
{
    if (json_array_size(list) == 0 && ws_outline_present(&plant->outline)) {
        ws_outline_measure(&plant->outline, image->height, plant);
        return WS_OK;
    }
    double box[4];
    if (!ws_record_numbers(list, 4, box) || box[2] < 0 || box[3] < 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "its bbox must be four numbers of pixels: x, y, width and height");
    plant->x = box[0];
    plant->y = box[1];
    plant->width = box[2];
    plant->height = box[3];
    return WS_OK;
}

/* Several keypoints are some other skeleton, and stay as they are. */
static void take_stem(json_t *record, ws_annotation *plant)
{
    double point[3];
    if (!ws_record_numbers(json_object_get(record, "keypoints"), 3, point) || point[2] <= 0)
        return;
    plant->has_stem = true;
    plant->stem_x = point[0];
    plant->stem_y = point[1];
    json_object_del(record, "keypoints");
    json_object_del(record, "num_keypoints");
}

/* CVAT gives a box as it was before its turn, and calls each plant that was painted with its brush a crowd.
 */
static void undo_cvats_habits(json_t *record, ws_annotation *plant)
{
    json_t *attributes = json_object_get(record, "attributes");
    const double degrees = json_number_value(json_object_get(attributes, "rotation"));
    if (fabs(degrees) > 0 && fabs(degrees) <= 360 && !ws_outline_present(&plant->outline)) {
        ws_annotation_turn_box(plant, degrees);
        json_object_del(attributes, "rotation");
    }
    if (json_object_get(attributes, "occluded") && plant->outline.run_count > 0)
        json_object_del(record, "iscrowd");
}

static ws_status read_plant(coco_reader *r, json_t *record, ws_error *err)
{
    int place = 0;
    WS_TRY(take_reference(record, "image_id", r->image_places, &place, err));
    ws_annotated_image *image = &r->annotations->images[place];
    ws_region *memory = &r->annotations->memory;
    ws_annotation *plant = NULL;
    WS_TRY(ws_annotations_add_plant(r->annotations, image, &plant, err));
    WS_TRY(take_reference(record, "category_id", r->category_places, &plant->category, err));
    WS_TRY(read_outline(json_object_get(record, "segmentation"), image, plant, memory, err));
    WS_TRY(read_box(json_object_get(record, "bbox"), image, plant, err));
    undo_cvats_habits(record, plant);
    take_stem(record, plant);
    plant->id = json_integer_value(json_object_get(record, "id"));
    plant->area = json_number_value(json_object_get(record, "area"));
    for (const char *const *key = (const char *const[]){"id", "area", "bbox", "segmentation", NULL}; *key;
         key++)
        json_object_del(record, *key);
    return ws_record_take_facts(record, plant, memory, err);
}

static ws_status read_list(coco_reader *r, json_t *root, const char *key, record_fn *read, ws_error *err)
{
    json_t *list = json_object_get(root, key);
    if (!json_is_array(list))
        return WS_FAIL(err, WS_ERR_FORMAT, "not a COCO file, since it has no list of \"%s\"", key);
    for (size_t i = 0; i < json_array_size(list); i++)
        WS_TRY(WS_WITHIN(read(r, json_array_get(list, i), err), err, "entry %zu of \"%s\"", i + 1, key));
    json_object_del(root, key);
    return WS_OK;
}

static ws_status read_root(coco_reader *r, json_t *root, ws_error *err)
{
    WS_TRY(read_list(r, root, "categories", read_category, err));
    WS_TRY(read_list(r, root, "images", read_image, err));
    WS_TRY(read_list(r, root, "annotations", read_plant, err));
    return ws_record_keep(root, &r->annotations->memory, &r->annotations->extra, err);
}

ws_status ws_coco_parse(const char *path, ws_annotations *annotations, ws_error *err)
{
    *annotations = (ws_annotations){0};
    json_auto_t *root = NULL;
    WS_SCOPED(ws_names_free) ws_names category_places = {0}, image_places = {0};
    WS_TRY(ws_json_read(path, WS_MAX_LABEL_FILE_BYTES, &root, err));
    coco_reader r = {annotations, &category_places, &image_places, json_object_get(root, "categories")};
    return WS_WITHIN(read_root(&r, root, err), err, "%s", path);
}

ws_status ws_coco_read(const char *path, ws_annotations *annotations, ws_error *err)
{
    WS_IN_C_LOCALE;
    WS_TRY(ws_coco_parse(path, annotations, err));
    for (int i = 0; i < annotations->image_count; i++)
        if (annotations->images[i].width == 0 && annotations->images[i].count > 0)
            return WS_FAIL(err, WS_ERR_FORMAT, "%s: %s needs a width and a height", path,
                           annotations->images[i].file_name);
    WS_SCOPED(ws_classes_free) ws_classes classes = {0};
    const ws_path folder = ws_path_folder(path);
    WS_TRY(ws_classes_read(folder.text, &classes, err));
    if (classes.count == 0)
        WS_TRY(ws_classes_read(ws_path_join(folder.text, "..").text, &classes, err));
    return ws_annotations_settle(annotations, &classes, path, err);
}
