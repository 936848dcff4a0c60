/* Writing COCO, a record to a line, so that memory does not grow with the file and versions compare well. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/names.h"
#include "base/text.h"
#include "data/formats/formats.h"
#include "data/formats/json_fields.h"
#include "data/formats/outline.h"

/* Hands out the ids of one list. */
typedef struct numbering {
    ws_names taken;
    int64_t highest;
} numbering;

typedef struct coco_writer {
    const ws_annotations *annotations;
    FILE *stream;
    numbering categories, images, shapes;
    int64_t category_ids[2][WS_MAX_CLASSES]; /* of the plants' categories, and of the others */
    int64_t *image_ids;
    bool first; /* whether the next record starts its list */
} coco_writer;

static void note_id(numbering *n, int64_t id)
{
    n->highest = id > n->highest && id < INT64_MAX / 2 ? id : n->highest;
}

static int64_t choose_id(numbering *n, int64_t wanted)
{
    char key[24];
    snprintf(key, sizeof key, "%lld", (long long)wanted);
    const bool free = wanted != 0 && !ws_names_has(&n->taken, key);
    return free && ws_names_set(&n->taken, key, 0, NULL) == WS_OK ? wanted : ++n->highest;
}

static void note_shape_ids(numbering *shapes, const ws_annotated_image *image)
{
    for (int i = 0; i < image->count; i++)
        note_id(shapes, image->plants[i].id);
    for (int i = 0; i < image->patch_count; i++)
        note_id(shapes, image->patches[i].id);
}

int64_t ws_coco_settle_ids(ws_annotations *annotations)
{
    numbering shapes = {0};
    for (int n = 0; n < annotations->image_count; n++)
        note_shape_ids(&shapes, &annotations->images[n]);
    for (int n = 0; n < annotations->image_count; n++) {
        const ws_annotated_image *image = &annotations->images[n];
        for (int i = 0; i < image->count; i++)
            image->plants[i].id = choose_id(&shapes, image->plants[i].id);
        for (int i = 0; i < image->patch_count; i++)
            image->patches[i].id = choose_id(&shapes, image->patches[i].id);
    }
    ws_names_free(&shapes.taken);
    return shapes.highest;
}

static void note_ids(coco_writer *w)
{
    const ws_annotations *all = w->annotations;
    for (int i = 0; i < all->category_count; i++)
        note_id(&w->categories, all->categories[i].id);
    for (int i = 0; i < all->other_count; i++)
        note_id(&w->categories, all->others[i].id);
    for (int n = 0; n < all->image_count; n++) {
        note_id(&w->images, all->images[n].id);
        note_shape_ids(&w->shapes, &all->images[n]);
    }
}

static void begin_list(coco_writer *w, const char *opening)
{
    fputs(opening, w->stream);
    w->first = true;
}

static ws_status refuse_record(const char *name, ws_error *err)
{
    return WS_FAIL(err, WS_ERR_FORMAT, "%s: JSON holds only names in UTF-8 and finite numbers", name);
}

/* Leaves the record's closing brace to the caller. Releases `record`, which is NULL if it could not be made.
 */
static ws_status begin_record(coco_writer *w, json_t *record, const char *extra, const char *name,
                              ws_error *err)
{
    ws_record_restore(record, extra);
    WS_SCOPED_MEMORY char *text = record ? json_dumps(record, WS_RECORD_FLAGS | JSON_EMBED) : NULL;
    json_decref(record);
    if (!text && errno == ENOMEM)
        return WS_FAIL_MEMORY(err);
    if (!text)
        return refuse_record(name, err);
    fprintf(w->stream, "%s\n{%s", w->first ? "" : ",", text);
    w->first = false;
    return WS_OK;
}

static ws_status put_category(coco_writer *w, const ws_category *category, bool stems, int64_t *id,
                              ws_error *err)
{
    *id = choose_id(&w->categories, category->id);
    const char *role = category->role == WS_NO_ROLE ? NULL : ws_role_word(category->role);
    json_t *record =
        json_pack("{sI ss ss*}", "id", (json_int_t)*id, "name", category->name, "supercategory", role);
    ws_record_restore(record, category->extra);
    if (stems)
        ws_record_restore(record, "{\"keypoints\":[\"stem\"],\"skeleton\":[]}");
    WS_TRY(begin_record(w, record, NULL, category->name, err));
    fputc('}', w->stream);
    return WS_OK;
}

static ws_status put_categories(coco_writer *w, ws_error *err)
{
    const ws_annotations *all = w->annotations;
    bool stems = false;
    for (int i = 0; i < all->image_count; i++)
        for (int j = 0; j < all->images[i].count; j++)
            stems |= all->images[i].plants[j].has_stem;
    for (int i = 0; i < all->category_count; i++)
        WS_TRY(put_category(w, &all->categories[i], stems, &w->category_ids[0][i], err));
    for (int i = 0; i < all->other_count; i++)
        WS_TRY(put_category(w, &all->others[i], false, &w->category_ids[1][i], err));
    return WS_OK;
}

/* COCO's compressed runs, which are the only kind that all of pycocotools takes. From the fourth on, a run is
 * stored as its difference from the last of its own kind. */
static json_t *pack_runs(const ws_outline *outline, const ws_annotated_image *image)
{
    enum { MOST_CHARACTERS = 7 };
    char *text = calloc((size_t)outline->run_count + 1, MOST_CHARACTERS), *next = text;
    for (int i = 0; text && i < outline->run_count; i++) {
        int64_t rest = (int64_t)outline->runs[i] - (i > 2 ? outline->runs[i - 2] : 0);
        for (bool more = true; more;) {
            const int bits = (int)(rest & 31);
            rest = (rest - bits) / 32;
            more = rest != (bits & 16 ? -1 : 0);
            *next++ = (char)('0' + bits + (more ? 32 : 0));
        }
    }
    json_t *counts = json_string(text);
    free(text);
    return json_pack("{s[ii] so}", "size", image->height, image->width, "counts", counts);
}

/* Polygons are most of a file, which the labelling page writes at each confirmation. Their numbers seldom
 * have over three decimals, and are then written many times faster than by printf. */
static void put_coordinate(FILE *stream, double value)
{
    const double scaled = fabs(value) * 1000 + 0.5;
    const int64_t thousandths = scaled < UINT32_MAX ? (int64_t)scaled : 0;
    if ((double)thousandths / 1000 == fabs(value))
        ws_put_decimal(stream, value < 0 ? -thousandths : thousandths, 3);
    else
        fprintf(stream, "%.15g", value);
}

/* False if a number is not finite. */
static bool put_polygons(FILE *stream, const ws_outline *outline)
{
    bool finite = true;
    fputs(",\"segmentation\":[", stream);
    for (int i = 0; i < outline->polygon_count; i++) {
        const ws_polygon *polygon = &outline->polygons[i];
        fputs(i ? ",[" : "[", stream);
        for (int n = 0; n < 2 * polygon->count; n++) {
            if (n > 0)
                putc_unlocked(',', stream);
            finite &= isfinite(polygon->xy[n]) != 0;
            put_coordinate(stream, polygon->xy[n]);
        }
        fputc(']', stream);
    }
    fputc(']', stream);
    return finite;
}

static double area_of(const ws_annotation *shape, int height)
{
    ws_annotation box;
    if (shape->area > 0)
        return shape->area;
    const double area = ws_outline_present(&shape->outline)
                            ? ws_outline_measure(&shape->outline, height, &box)
                            : shape->width * shape->height;
    return round(100 * area) / 100;
}

static ws_status put_shapes(coco_writer *w, int index, const ws_annotation *shapes, int count,
                            const int64_t *category_ids, ws_error *err)
{
    const ws_annotated_image *image = &w->annotations->images[index];
    for (int i = 0; image->labelled && i < count; i++) {
        const ws_annotation *shape = &shapes[i];
        json_t *record =
            json_pack("{sI sI sI si s[ffff] sf}", "id", (json_int_t)choose_id(&w->shapes, shape->id),
                      "image_id", (json_int_t)w->image_ids[index], "category_id",
                      (json_int_t)category_ids[shape->category], "iscrowd", shape->crowd, "bbox", shape->x,
                      shape->y, shape->width, shape->height, "area", area_of(shape, image->height));
        const bool runs = shape->outline.run_count > 0;
        if (runs && json_object_set_new(record, "segmentation", pack_runs(&shape->outline, image)) != 0 &&
            record) {
            json_decref(record);
            return WS_FAIL_MEMORY(err);
        }
        if (shape->has_stem)
            json_object_update_new(record, json_pack("{s[ffi] si}", "keypoints", shape->stem_x, shape->stem_y,
                                                     2, "num_keypoints", 1));
        ws_record_put_facts(record, shape);
        WS_TRY(begin_record(w, record, shape->extra, image->file_name, err));
        if (!runs && !put_polygons(w->stream, &shape->outline))
            return refuse_record(image->file_name, err);
        fputc('}', w->stream);
    }
    return WS_OK;
}

static ws_status put_images(coco_writer *w, ws_error *err)
{
    for (int i = 0; i < w->annotations->image_count; i++) {
        const ws_annotated_image *image = &w->annotations->images[i];
        if (!image->labelled)
            continue;
        w->image_ids[i] = choose_id(&w->images, image->id);
        json_t *record = json_pack("{sI ss si si}", "id", (json_int_t)w->image_ids[i], "file_name",
                                   image->file_name, "width", image->width, "height", image->height);
        WS_TRY(begin_record(w, record, image->extra, image->file_name, err));
        fputc('}', w->stream);
    }
    return WS_OK;
}

static ws_status put_all(coco_writer *w, ws_error *err)
{
    const ws_annotations *all = w->annotations;
    json_auto_t *root = json_object();
    ws_record_restore(root, all->extra);
    ws_record_restore(root, "{\"info\":{}}"); /* some versions of pycocotools fail without it */
    fputc('{', w->stream);
    if (json_dumpf(root, w->stream, WS_RECORD_FLAGS | JSON_EMBED) != 0 && !ferror(w->stream))
        return WS_FAIL_MEMORY(err);
    begin_list(w, ",\n\"categories\":[");
    WS_TRY(put_categories(w, err));
    begin_list(w, "],\n\"images\":[");
    WS_TRY(put_images(w, err));
    begin_list(w, "],\n\"annotations\":[");
    for (int i = 0; i < all->image_count; i++) {
        const ws_annotated_image *image = &all->images[i];
        WS_TRY(put_shapes(w, i, image->plants, image->count, w->category_ids[0], err));
        WS_TRY(put_shapes(w, i, image->patches, image->patch_count, w->category_ids[1], err));
    }
    fputs("]}\n", w->stream);
    return WS_OK;
}

ws_status ws_coco_write(const char *path, const ws_annotations *annotations, ws_error *err)
{
    WS_IN_C_LOCALE;
    if (annotations->category_count > WS_MAX_CLASSES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s: more than %d classes", path, WS_MAX_CLASSES);
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    coco_writer w = {.annotations = annotations,
                     .stream = file.stream,
                     .image_ids = calloc((size_t)annotations->image_count + 1, sizeof(int64_t))};
    note_ids(&w);
    const ws_status status = w.image_ids ? put_all(&w, err) : WS_FAIL_MEMORY(err);
    ws_names_free(&w.categories.taken);
    ws_names_free(&w.images.taken);
    ws_names_free(&w.shapes.taken);
    free(w.image_ids);
    return ws_file_finish(&file, status, WS_FILE_DURABLE, err);
}
