/* Finding a part's label files, and reading the plants from them. */
#include <ctype.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/names.h"
#include "base/num.h"
#include "data/formats/formats.h"
#include "image/codec.h"

static const ws_sidecar_format *const sidecar_formats[] = {&ws_labelme_format, &ws_voc_format,
                                                           &ws_yolo_format};

static bool find_coco(const ws_part *part, ws_path *path)
{
    static const char *const names[] = {"annotations.json", "_annotations.coco.json", "weedcoco.json",
                                        "instances.json", "result.json"};
    for (int i = 0; i < WS_COUNT(names); i++) {
        *path = ws_path_join(part->folder, names[i]);
        if (ws_is_file(path->text))
            return true;
    }
    for (int i = 0; i < 16; i++) {
        *path = ws_path_of("%s/annotations/%s%s.json", i & 4 ? part->root : part->folder,
                           i & 8   ? "person_keypoints_"
                           : i & 1 ? ""
                                   : "instances_",
                           i & 2 ? "default" : part->subset);
        if (ws_is_file(path->text))
            return true;
    }
    return false;
}

ws_path ws_label_folder_of(const ws_label_source *source, const char *image)
{
    return source->folder ? ws_folder_beside(image, source->folder) : ws_path_folder(image);
}

static ws_path file_beside(const ws_label_source *source, const char *image, const char *stem)
{
    ws_path path =
        ws_path_of("%s/%s.%s", ws_label_folder_of(source, image).text, stem, source->format->extension);
    if (ws_is_file(path.text))
        return path;
    for (char *c = strrchr(path.text, '.'); c && *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return ws_is_file(path.text) ? path : ws_path_of("%s", "");
}

/* The labels of a picture in a subfolder lie in a subfolder of that name, or with all the others. */
ws_path ws_label_file(const ws_label_source *source, const ws_example *example)
{
    if (!source->format)
        return source->path;
    const ws_path own = file_beside(source, example->image, ws_path_stem(example->image).text);
    return *own.text || !example->top ? own : file_beside(source, example->top, example->stem);
}

static bool has_sidecars(const ws_part *part, ws_label_source *source)
{
    source->path = ws_label_folder_of(source, ws_example_top(part->examples));
    for (int i = 0; i < part->count && (i > 0 || part->examples->top || ws_is_folder(source->path.text)); i++)
        if (*ws_label_file(source, &part->examples[i]).text)
            return true;
    return false;
}

ws_label_source ws_label_source_of(const ws_part *part)
{
    ws_label_source source = {0};
    if (find_coco(part, &source.path))
        return source;
    for (int i = 0; i < WS_COUNT(sidecar_formats); i++) {
        source.format = sidecar_formats[i];
        for (const char *const *folder = source.format->folders;; folder++) {
            source.folder = *folder;
            if (has_sidecars(part, &source))
                return source;
            if (!*folder)
                break;
        }
    }
    return (ws_label_source){0};
}

static ws_status add_unlabelled(const ws_part *part, const ws_example *example, ws_annotations *annotations,
                                ws_annotated_image **image, ws_error *err)
{
    const ws_path inside = ws_path_join(part->folder, "");
    const size_t length = strlen(inside.text);
    const char *name = example->image + (strncmp(example->image, inside.text, length) == 0 ? length : 0);
    WS_TRY(ws_annotations_add_image(annotations, name, 0, 0, image, err));
    (*image)->labelled = false;
    /* A backslash in a file's own name is no folder. */
    (*image)->stem = ws_region_strdup(&annotations->memory, example->stem);
    return (*image)->stem ? WS_OK : WS_FAIL_MEMORY(err);
}

/* The part's picture that a COCO file means. The folders in its name count where pictures needed theirs. */
static int place_of(const ws_part *part, const ws_names *places, const ws_annotated_image *listed)
{
    const char *name = listed->file_name, *last = name;
    for (const char *at = name; *at; at++)
        last = *at == '/' || *at == '\\' ? at + 1 : last;
    for (const char *from = name; from < last; from += strcspn(from, "/\\") + 1) {
        ws_path stem = ws_path_of("%.*s%s", (int)(last - from), from, listed->stem);
        for (char *slash = stem.text; (slash = strpbrk(slash, "/\\"));)
            *slash = '_';
        const int place = ws_names_get(places, ws_name_composed(stem.text).text);
        if (place >= 0 && part->examples[place].top)
            return place;
    }
    return ws_names_get(places, ws_name_composed(listed->stem).text);
}

/* Puts the images of the file in the part's order. */
static ws_status read_coco(const ws_part *part, const char *path, ws_annotations *annotations, ws_error *err)
{
    if (*path)
        WS_TRY(ws_coco_parse(path, annotations, err));
    WS_SCOPED(ws_names_free) ws_names places = {0};
    const ws_annotated_image *listed = annotations->images;
    const int listed_count = annotations->image_count;
    annotations->image_count = 0;
    ws_annotated_image *image = NULL;
    for (int i = 0; i < part->count; i++) {
        WS_TRY(add_unlabelled(part, &part->examples[i], annotations, &image, err));
        WS_TRY(ws_names_set(&places, ws_name_composed(image->stem).text, i, err));
    }
    for (int i = 0; i < listed_count; i++) {
        const int place = place_of(part, &places, &listed[i]);
        if (place < 0)
            WS_TRY(ws_annotations_add_image(annotations, "", 0, 0, &image, err));
        else if ((image = &annotations->images[place])->labelled)
            return WS_FAIL(err, WS_ERR_FORMAT, "%s: %s and %s are both taken for one image; rename one", path,
                           image->file_name, listed[i].file_name);
        const char *stem = place >= 0 ? image->stem : listed[i].stem;
        *image = listed[i];
        image->stem = stem;
        if (place >= 0 && image->width == 0)
            WS_TRY(ws_image_measure(part->examples[place].image, &image->width, &image->height, err));
    }
    const int absent = annotations->image_count - part->count,
              unlisted = part->count - (listed_count - absent);
    if (*path && absent + unlisted > 0)
        annotations->note =
            WS_TRY_ALLOC(ws_region_printf(&annotations->memory,
                                          "%s: left out: pictures that it does not list (%d), and those that "
                                          "it lists and the part lacks (%d)",
                                          path, unlisted, absent),
                         err);
    return WS_OK;
}

static ws_status read_sidecars(const ws_part *part, const ws_label_source *source,
                               ws_annotations *annotations, ws_error *err)
{
    ws_label_reader reader = {.annotations = annotations};
    ws_strays strays;
    int bare = 0;
    WS_TRY(ws_strays_find(part, source, &strays, err));
    WS_TRY(source->format->begin(part, source->path.text, &reader, err));
    for (const ws_example *example = part->examples; example < part->examples + part->count; example++) {
        ws_annotated_image *image = NULL;
        WS_TRY(add_unlabelled(part, example, annotations, &image, err));
        const ws_path file = ws_label_file(source, example);
        if (!*file.text && strays.count > 0)
            return ws_strays_refuse(&strays, example, err);
        bare += !*file.text;
        image->labelled = *file.text || source->format->absent_is_empty;
        if (image->labelled)
            WS_TRY(ws_image_measure(example->image, &image->width, &image->height, err));
        if (*file.text)
            WS_TRY(source->format->read(&reader, file.text, image, err));
    }
    if (bare + strays.count == 0)
        return WS_OK;
    annotations->note =
        bare > 0
            ? ws_region_printf(&annotations->memory, "%s: pictures without a label file %s: %d", part->folder,
                               source->format->absent_is_empty ? "count as bare soil" : "are left out", bare)
            : ws_region_printf(&annotations->memory,
                               "label files without a picture are left out: %d, such as %s", strays.count,
                               strays.first.text);
    return annotations->note ? WS_OK : WS_FAIL_MEMORY(err);
}

/* An export may rename all its pictures, or all its label files. */
static ws_status refuse_unmatched(const ws_part *part, ws_error *err)
{
    for (int i = 0; i < WS_COUNT(sidecar_formats); i++)
        for (const char *const *folder = sidecar_formats[i]->folders;; folder++) {
            ws_strays strays;
            WS_TRY(ws_strays_find(part, &(ws_label_source){sidecar_formats[i], .folder = *folder}, &strays,
                                  err));
            if (strays.count > 0)
                return ws_strays_refuse(&strays, part->examples, err);
            if (!*folder)
                break;
        }
    return ws_refuse_unread_labels(part, err);
}

ws_status ws_part_annotations(const ws_part *part, ws_annotations *annotations, ws_error *err)
{
    WS_IN_C_LOCALE;
    *annotations = (ws_annotations){0};
    const ws_label_source source = ws_label_source_of(part);
    if (!*source.path.text && !*ws_mask_folder(part).text)
        WS_TRY(refuse_unmatched(part, err));
    WS_TRY(source.format ? read_sidecars(part, &source, annotations, err)
                         : read_coco(part, source.path.text, annotations, err));
    WS_TRY(ws_annotations_settle(annotations, &part->labels->classes, source.path.text, err));
    /* These formats have no ids. Only now is it known which shapes are plants. */
    if (source.format)
        ws_annotations_number(annotations);
    return WS_OK;
}

ws_status ws_begin_with_classes(const ws_part *part, const char *label_folder, ws_label_reader *reader,
                                ws_error *err)
{
    (void)label_folder;
    const ws_classes *classes = &part->labels->classes;
    int index = 0;
    for (int n = 0; n < classes->count; n++) {
        const ws_class_role *entry = &classes->entries[n];
        if (ws_code_of_name(entry->name) < 0)
            WS_TRY(ws_annotations_add_category(reader->annotations, entry->name, WS_NO_ROLE, &index, err));
    }
    return WS_OK;
}
