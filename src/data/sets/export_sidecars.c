/* Writing the formats with one text file to an image: YOLO, Pascal VOC and LabelMe. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include <yaml.h>

#include "base/text.h"
#include "data/formats/json_fields.h"
#include "data/formats/outline.h"
#include "data/sets/export_parts.h"

/* `scratch` holds until the file is written. */
typedef ws_status put_fn(FILE *stream, const ws_output_part *part, int index, ws_region *scratch,
                         ws_error *err);

/* These formats have no place for a role, so classes.csv gets it. */
static ws_status list_classes(const ws_output_part *part, ws_error *err)
{
    const ws_annotations *plants = &part->plants;
    for (int i = 0; i < plants->category_count; i++)
        WS_TRY(ws_classes_add(part->classes, plants->categories[i].name, plants->categories[i].role, err));
    for (int i = 0; i < plants->other_count; i++)
        if (plants->others[i].role != WS_NO_ROLE)
            WS_TRY(ws_classes_add(part->classes, plants->others[i].name, plants->others[i].role, err));
    return WS_OK;
}

static ws_status write_each(const ws_output_part *part, const char *folder, const char *extension,
                            put_fn *put, ws_error *err)
{
    WS_TRY(list_classes(part, err));
    const ws_path inner = ws_path_join(part->folder.text, folder);
    WS_TRY(ws_make_folder(inner.text, err));
    for (int i = 0; i < part->plants.image_count; i++) {
        WS_TRY(ws_job_step(part->job, "label files written", i, part->plants.image_count, err));
        ws_file file;
        WS_TRY(ws_file_begin(
            &file, ws_path_of("%s/%s.%s", inner.text, part->plants.images[i].stem, extension).text, err));
        WS_SCOPED(ws_region_free) ws_region scratch = {0};
        WS_TRY(ws_file_finish(&file, put(file.stream, part, i, &scratch, err), WS_FILE_REMAKEABLE, err));
    }
    return WS_OK;
}

static double share_of(double pixels, int size)
{
    return fmax(0, fmin(pixels / size, 1));
}

static void put_yolo_box(FILE *stream, const ws_annotation *plant, const ws_annotated_image *image, bool stem)
{
    const double left = share_of(plant->x, image->width),
                 right = share_of(plant->x + plant->width, image->width);
    const double top = share_of(plant->y, image->height),
                 bottom = share_of(plant->y + plant->height, image->height);
    fprintf(stream, " %.8f %.8f %.8f %.8f", (left + right) / 2, (top + bottom) / 2, right - left,
            bottom - top);
    if (stem && plant->has_stem)
        fprintf(stream, " %.8f %.8f 2", share_of(plant->stem_x, image->width),
                share_of(plant->stem_y, image->height));
    else if (stem)
        fputs(" 0 0 0", stream);
}

static ws_status put_yolo(FILE *stream, const ws_output_part *part, int index, ws_region *scratch,
                          ws_error *err)
{
    const ws_annotated_image *image = &part->plants.images[index];
    const ws_format format = part->options->format;
    for (int n = 0; n < image->count; n++) {
        const ws_annotation *plant = &image->plants[n];
        ws_polygon polygon = {0};
        fprintf(stream, "%d", plant->category);
        if (format != WS_FORMAT_YOLO_POLYGONS)
            put_yolo_box(stream, plant, image, format == WS_FORMAT_YOLO_STEMS);
        else if (ws_outline_present(&plant->outline))
            WS_TRY(
                ws_outline_as_polygon(&plant->outline, image->width, image->height, scratch, &polygon, err));
        else
            return WS_FAIL(err, WS_ERR_FORMAT, "%s: a plant has a box and no outline; write the set as yolo",
                           part->items[index]->example->image);
        for (int i = 0; i < 2 * polygon.count; i++)
            fprintf(stream, " %.8f", share_of(polygon.xy[i], i % 2 ? image->height : image->width));
        fputc('\n', stream);
    }
    return WS_OK;
}

ws_status ws_write_yolo(ws_output_part *part, ws_error *err)
{
    return write_each(part, "labels", "txt", put_yolo, err);
}

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style)
{
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1, style);
}

/* Quoted, or a species called "no" or "1" would not stay text. Releases `document`. */
static bool emit_names(FILE *stream, yaml_document_t *document, const ws_annotations *kinds)
{
    const int root = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
    const int key = add_scalar(document, "names", YAML_PLAIN_SCALAR_STYLE);
    const int names = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
    bool ok = root && key && names && yaml_document_append_mapping_pair(document, root, key, names);
    for (int i = 0; ok && i < kinds->category_count; i++) {
        const int name = add_scalar(document, kinds->categories[i].name, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
        ok = name && yaml_document_append_sequence_item(document, names, name);
    }
    yaml_emitter_t emitter;
    if (!ok || !yaml_emitter_initialize(&emitter)) {
        yaml_document_delete(document);
        return false;
    }
    yaml_emitter_set_output_file(&emitter, stream);
    yaml_emitter_set_unicode(&emitter, 1);
    ok = yaml_emitter_dump(&emitter, document) && yaml_emitter_close(&emitter);
    yaml_emitter_delete(&emitter);
    return ok;
}

ws_status ws_write_yolo_file(const char *folder, const ws_annotations *kinds, bool stems,
                             const int images[WS_SIDES], ws_error *err)
{
    const ws_path path = ws_path_join(folder, "data.yaml");
    ws_file file;
    WS_TRY(ws_file_begin(&file, path.text, err));
    /* Ultralytics wants both keys, even if one is empty. */
    fprintf(file.stream, "train:%s\nval:%s\n%s%s",
            images[WS_SIDE_WHOLE]   ? " images"
            : images[WS_SIDE_TRAIN] ? " train/images"
                                    : "",
            images[WS_SIDE_VAL] ? " val/images" : "", images[WS_SIDE_TEST] ? "test: test/images\n" : "",
            stems ? "kpt_shape: [1, 3]\nflip_idx: [0]\n" : "");
    yaml_document_t document;
    errno = 0;
    const bool ok = yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1) &&
                    emit_names(file.stream, &document, kinds);
    const ws_status status =
        ok ? WS_OK
        : errno == ENOMEM
            ? WS_FAIL_MEMORY(err)
            : WS_FAIL(err, WS_ERR_IO, "%s: cannot write the names, which must be UTF-8", path.text);
    return ws_file_finish(&file, status, WS_FILE_REMAKEABLE, err);
}

ws_status ws_write_image_set(const ws_output_part *part, const char *kind, ws_error *err)
{
    const ws_path folder = ws_path_of("%s/ImageSets/%s", part->folder.text, kind);
    WS_TRY(ws_make_folder(folder.text, err));
    ws_file file;
    WS_TRY(ws_file_begin(&file, ws_path_of("%s/%s.txt", folder.text, part->name).text, err));
    for (int i = 0; i < part->plants.image_count; i++)
        fprintf(file.stream, "%s\n", part->plants.images[i].stem);
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}

static void put_element(FILE *stream, const char *name, const char *text)
{
    char safe[WS_TEXT_BYTES];
    fprintf(stream, "<%s>", name);
    for (const char *c = ws_text_printable(text, safe, sizeof safe); *c; c++) {
        if (strchr("<>&", *c))
            fprintf(stream, "&#%d;", *c);
        else
            fputc(*c, stream);
    }
    fprintf(stream, "</%s>", name);
}

static ws_status put_voc(FILE *stream, const ws_output_part *part, int index, ws_region *scratch,
                         ws_error *err)
{
    (void)scratch;
    (void)err;
    const ws_annotated_image *image = &part->plants.images[index];
    fputs("<annotation>\n  ", stream);
    put_element(stream, "filename", ws_path_name(image->file_name));
    fprintf(stream, "\n  <size><width>%d</width><height>%d</height><depth>3</depth></size>\n", image->width,
            image->height);
    for (int n = 0; n < image->count; n++) {
        const ws_annotation *plant = &image->plants[n];
        fputs("  <object>\n    ", stream);
        put_element(stream, "name", part->plants.categories[plant->category].name);
        fprintf(stream,
                "<difficult>0</difficult>\n    <bndbox><xmin>%.10g</xmin><ymin>%.10g</ymin><xmax>%.10g</xmax>"
                "<ymax>%.10g</ymax></bndbox>\n  </object>\n",
                plant->x + 1, plant->y + 1, plant->x + plant->width, plant->y + plant->height);
    }
    fputs("</annotation>\n", stream);
    return WS_OK;
}

ws_status ws_write_voc(ws_output_part *part, ws_error *err)
{
    WS_TRY(write_each(part, "Annotations", "xml", put_voc, err));
    return ws_write_image_set(part, "Main", err);
}

static void add_shape(json_t *shapes, const char *type, const char *label, size_t group,
                      const ws_polygon *polygon)
{
    json_t *points = json_array();
    for (int i = 0; i < polygon->count; i++)
        json_array_append_new(points, ws_json_list(polygon->xy + 2 * i, 2));
    json_array_append_new(shapes, json_pack("{ss so sI ss s{}}", "label", label, "points", points, "group_id",
                                            (json_int_t)group, "shape_type", type, "flags"));
}

/* A rectangle is drawn only where the outline does not imply the box. */
static bool box_is_implied(const ws_annotation *plant, int height)
{
    ws_annotation box;
    ws_outline_measure(&plant->outline, height, &box);
    return ws_outline_present(&plant->outline) &&
           fabs(box.x - plant->x) + fabs(box.width - plant->width) < 0.5 &&
           fabs(box.y - plant->y) + fabs(box.height - plant->height) < 0.5;
}

static ws_status add_plant(json_t *shapes, const ws_annotation *plant, const char *label,
                           const ws_annotated_image *image, ws_region *scratch, ws_error *err)
{
    const size_t first = json_array_size(shapes);
    for (int i = 0; i < plant->outline.polygon_count; i++)
        add_shape(shapes, "polygon", label, first, &plant->outline.polygons[i]);
    if (plant->outline.run_count > 0) {
        ws_polygon traced;
        WS_TRY(ws_outline_as_polygon(&plant->outline, image->width, image->height, scratch, &traced, err));
        add_shape(shapes, "polygon", label, first, &traced);
    }
    double corners[] = {plant->x, plant->y, plant->x + plant->width, plant->y + plant->height};
    if (!box_is_implied(plant, image->height))
        add_shape(shapes, "rectangle", label, first, &(ws_polygon){corners, 2});
    json_t *record = json_array_get(shapes, first);
    if (!record)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: JSON holds only names in UTF-8", label);
    ws_record_put_facts(record, plant);
    if (plant->crowd)
        json_object_set_new(record, "iscrowd", json_true());
    if (plant->has_stem)
        add_shape(shapes, "point", "stem", first, &(ws_polygon){(double[]){plant->stem_x, plant->stem_y}, 1});
    return WS_OK;
}

static ws_status put_labelme(FILE *stream, const ws_output_part *part, int index, ws_region *scratch,
                             ws_error *err)
{
    const ws_annotated_image *image = &part->plants.images[index];
    json_auto_t *root = json_pack("{ss s{} s[] ss sn si si}", "version", "5.0.1", "flags", "shapes",
                                  "imagePath", ws_path_name(image->file_name), "imageData", "imageHeight",
                                  image->height, "imageWidth", image->width);
    if (!root)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: JSON holds only names in UTF-8", image->file_name);
    json_t *shapes = json_object_get(root, "shapes");
    for (int i = 0; i < image->count + image->patch_count; i++) {
        const ws_annotation *shape = i < image->count ? &image->plants[i] : &image->patches[i - image->count];
        const ws_category *kinds = i < image->count ? part->plants.categories : part->plants.others;
        WS_TRY(add_plant(shapes, shape, kinds[shape->category].name, image, scratch, err));
    }
    return json_dumpf(root, stream, WS_RECORD_FLAGS) == 0 || ferror(stream) ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_write_labelme(ws_output_part *part, ws_error *err)
{
    return write_each(part, "images", "json", put_labelme, err);
}
