/* Reading LabelMe. Shapes with one label and one group_id are one plant: its outline, its box and its stem.
 */
#include <math.h>
#include <string.h>

#include "base/names.h"
#include "base/num.h"
#include "data/formats/formats.h"
#include "data/formats/json_fields.h"
#include "data/formats/outline.h"
#include "image/formats.h"

enum { CIRCLE_POINTS = 48 };

typedef struct shape {
    json_t *record;
    const char *type, *label;
    double *xy;
    int count; /* of points */
} shape;

typedef struct labelme_reader {
    ws_annotations *annotations;
    ws_annotated_image *image;
    ws_names *groups; /* from "GROUP" and "GROUP LABEL" to a plant's index */
} labelme_reader;

static ws_path group_key(const shape *s, bool with_label)
{
    const json_t *group = json_object_get(s->record, "group_id");
    if (!json_is_integer(group))
        return ws_path_of("%s", "");
    return ws_path_of("%" JSON_INTEGER_FORMAT " %s", json_integer_value(group), with_label ? s->label : "");
}

static ws_status find_plant(const labelme_reader *r, const shape *s, ws_annotation **plant, ws_error *err)
{
    const ws_path key = group_key(s, true);
    const int known = *key.text ? ws_names_get(r->groups, key.text) : -1;
    if (known >= 0) {
        *plant = &r->image->plants[known];
        return WS_OK;
    }
    WS_TRY(ws_names_set(r->groups, key.text, r->image->count, err));
    WS_TRY(ws_names_set(r->groups, group_key(s, false).text, r->image->count, err));
    WS_TRY(ws_annotations_add_plant(r->annotations, r->image, plant, err));
    WS_TRY(ws_annotations_add_category(r->annotations, s->label, WS_NO_ROLE, &(*plant)->category, err));
    ws_status status = ws_record_take_facts(s->record, *plant, &r->annotations->memory, err);
    (*plant)->extra = NULL;
    return status;
}

/* Decodes in place, and returns the number of bytes. */
static size_t decode_base64(char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t size = 0;
    unsigned bits = 0, count = 0;
    for (const char *c = text; *c; c++) {
        const char *digit = strchr(digits, *c);
        if (!digit)
            continue;
        bits = bits << 6 | (unsigned)(digit - digits);
        count += 6;
        if (count >= 8) {
            count -= 8;
            text[size++] = (char)(bits >> count);
        }
    }
    return size;
}

static ws_status add_patch(const labelme_reader *r, const ws_image *patch, int left, int top,
                           ws_annotation *plant, ws_error *err)
{
    const int width = r->image->width, height = r->image->height;
    ws_region *memory = &r->annotations->memory;
    ws_run_builder builder = {0};
    for (int x = ws_max(left, 0); x < ws_min(left + patch->frame.width, width); x++) {
        for (int y = ws_max(top, 0); y < ws_min(top + patch->frame.height, height); y++) {
            const uint32_t position = (uint32_t)(x * height + y);
            if (ws_image_row(patch, y - top)[4 * (x - left)] &&
                !ws_runs_add(&builder, position, position + 1, memory))
                return WS_FAIL_MEMORY(err);
        }
    }
    ws_outline runs;
    ws_polygon polygon;
    double *xy = NULL;
    if (!ws_runs_finish(&builder, (uint32_t)(width * height), memory, &runs))
        return WS_FAIL_MEMORY(err);
    WS_TRY(ws_outline_as_polygon(&runs, width, height, memory, &polygon, err));
    WS_TRY(ws_annotation_add_polygon(plant, polygon.count, memory, &xy, err));
    memcpy(xy, polygon.xy, 2 * sizeof *xy * (size_t)polygon.count);
    return WS_OK;
}

/* A PNG of the pixels from the first point on. */
static ws_status add_mask(const labelme_reader *r, const shape *s, ws_annotation *plant, ws_error *err)
{
    const char *encoded = json_string_value(json_object_get(s->record, "mask"));
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    char *data = WS_TRY_ALLOC(ws_region_strdup(&memory, encoded ? encoded : ""), err);
    WS_SCOPED(ws_image_free) ws_image patch = {0};
    WS_TRY(ws_png_decode((const uint8_t *)data, decode_base64(data), &patch, err));
    return add_patch(r, &patch, (int)s->xy[0], (int)s->xy[1], plant, err);
}

static ws_status add_area(const labelme_reader *r, const shape *s, ws_error *err)
{
    const bool box = strcmp(s->type, "rectangle") == 0, circle = strcmp(s->type, "circle") == 0;
    const bool mask = strcmp(s->type, "mask") == 0;
    if (!box && !circle && !mask && strcmp(s->type, "polygon") != 0 &&
        strcmp(s->type, "oriented_rectangle") != 0)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "a shape of type '%s' is no outline; draw a polygon instead",
                       s->type);
    if (s->count < (box || circle || mask ? 2 : 3))
        return WS_OK; /* a stray click */
    ws_annotation *plant = NULL;
    WS_TRY(find_plant(r, s, &plant, err));
    if (box) {
        ws_outline_measure(&(ws_outline){.polygons = &(ws_polygon){s->xy, s->count}, .polygon_count = 1}, 1,
                           plant);
        return WS_OK;
    }
    if (mask)
        return add_mask(r, s, plant, err);
    double *xy = NULL;
    WS_TRY(ws_annotation_add_polygon(plant, circle ? CIRCLE_POINTS : s->count, &r->annotations->memory, &xy,
                                     err));
    if (!circle)
        memcpy(xy, s->xy, 2 * sizeof *xy * (size_t)s->count);
    const double radius = hypot(s->xy[2] - s->xy[0], s->xy[3] - s->xy[1]);
    for (int i = 0; circle && i < CIRCLE_POINTS; i++) {
        xy[2 * i] = s->xy[0] + radius * cos(2 * M_PI * i / CIRCLE_POINTS);
        xy[2 * i + 1] = s->xy[1] + radius * sin(2 * M_PI * i / CIRCLE_POINTS);
    }
    return WS_OK;
}

/* A point belongs to the plant of its group, or else to the smallest box around it. */
static void add_stem(const labelme_reader *r, const shape *s)
{
    const ws_path key = group_key(s, false);
    const int known = *key.text ? ws_names_get(r->groups, key.text) : -1;
    ws_annotation *best = known >= 0 ? &r->image->plants[known] : NULL;
    for (int i = 0; known < 0 && i < r->image->count; i++) {
        ws_annotation *plant = &r->image->plants[i];
        const double x = s->xy[0] - plant->x, y = s->xy[1] - plant->y;
        if (!plant->has_stem && x >= 0 && y >= 0 && x <= plant->width && y <= plant->height &&
            (!best || plant->width * plant->height < best->width * best->height))
            best = plant;
    }
    if (!best)
        return;
    best->has_stem = true;
    best->stem_x = s->xy[0];
    best->stem_y = s->xy[1];
}

static ws_status read_shape(const labelme_reader *r, json_t *record, bool stems, ws_error *err)
{
    const json_t *points = json_object_get(record, "points");
    const char *type = json_string_value(json_object_get(record, "shape_type"));
    shape s = {record, type ? type : "polygon", json_string_value(json_object_get(record, "label")), NULL,
               (int)json_array_size(points)};
    if ((strcmp(s.type, "point") == 0) != stems)
        return WS_OK;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    s.xy = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)s.count, 2 * sizeof *s.xy), err);
    bool sound = s.label && *s.label && s.count > 0;
    for (int i = 0; sound && i < s.count; i++)
        sound = ws_record_numbers(json_array_get(points, (size_t)i), 2, s.xy + 2 * i);
    if (!sound)
        return WS_FAIL(err, WS_ERR_FORMAT, "it needs a label, and points as [x, y] in pixels");
    if (stems)
        add_stem(r, &s);
    return stems ? WS_OK : add_area(r, &s, err);
}

static ws_status read_shapes(const labelme_reader *r, const json_t *shapes, bool stems, ws_error *err)
{
    for (size_t i = 0; i < json_array_size(shapes); i++)
        WS_TRY(WS_WITHIN(read_shape(r, json_array_get(shapes, i), stems, err), err, "shape %zu", i + 1));
    return WS_OK;
}

static ws_status read_root(const labelme_reader *r, const json_t *root, ws_error *err)
{
    const json_t *shapes = json_object_get(root, "shapes");
    if (!json_is_array(shapes))
        return WS_FAIL(err, WS_ERR_FORMAT, "not a LabelMe file, since it has no list of \"shapes\"");
    const json_int_t width = json_integer_value(json_object_get(root, "imageWidth"));
    const json_int_t height = json_integer_value(json_object_get(root, "imageHeight"));
    if (width && height) {
        WS_TRY(ws_size_check(width, height, err));
        r->image->width = (int)width;
        r->image->height = (int)height;
    }
    WS_TRY(read_shapes(r, shapes, false, err));
    for (int n = 0; n < r->image->count; n++) {
        ws_annotation *plant = &r->image->plants[n];
        if (plant->width == 0 && ws_outline_present(&plant->outline))
            ws_outline_measure(&plant->outline, r->image->height, plant);
    }
    return read_shapes(r, shapes, true, err);
}

static ws_status read_file(const ws_label_reader *labels, const char *path, ws_annotated_image *image,
                           ws_error *err)
{
    json_auto_t *root = NULL;
    WS_SCOPED(ws_names_free) ws_names groups = {0};
    WS_TRY(ws_json_read(path, WS_MAX_LABEL_FILE_BYTES, &root, err));
    return WS_WITHIN(read_root(&(labelme_reader){labels->annotations, image, &groups}, root, err), err, "%s",
                     path);
}

const ws_sidecar_format ws_labelme_format = {.name = "LabelMe",
                                             .extension = "json",
                                             .mark = "\"shapes\"",
                                             .folders = {"annotations", "labels"},
                                             .begin = ws_begin_with_classes,
                                             .read = read_file};
