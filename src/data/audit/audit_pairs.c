/* What the files' names alone show: images without their labels, labels without their images, and videos that
 * are in two parts. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/json.h"
#include "data/audit/audit.h"
#include "data/formats/formats.h"
#include "data/sets/split.h"

typedef struct pairing {
    ws_audit *audit;
    json_t *known;  /* the paths of the label files that have an image, or have been named already */
    json_t *videos; /* from a video's name to the first part that has it, or null once that has been said */
} pairing;

static void know(const pairing *p, const char *path)
{
    if (path)
        json_object_set_new_nocheck(p->known, path, json_null());
}

static ws_status check_video(const pairing *p, const ws_item *item, ws_error *err)
{
    const char *stem = item->example->stem, *role = item->part->files.role;
    const ws_path video = ws_path_of("%.*s", (int)ws_video_name_length(stem), stem);
    const json_t *entry = json_object_get(p->videos, video.text);
    const char *first = json_string_value(entry);
    if (!entry && *video.text)
        json_object_set_new_nocheck(p->videos, video.text, json_string(role));
    if (!first || strcmp(first, role) == 0)
        return WS_OK;
    WS_TRY(ws_audit_say(
        p->audit, &p->audit->notes, err,
        "both %s and %s have images named %s*; if those are one video, its scores flatter a model", first,
        role, video.text));
    json_object_set_new_nocheck(p->videos, video.text, json_null());
    return WS_OK;
}

static ws_status check_images(const pairing *p, const ws_item *items, const ws_label_source *source,
                              ws_error *err)
{
    const ws_dataset_part *part = items->part;
    ws_audit *audit = p->audit;
    const ws_path masks = ws_mask_folder(&part->files);
    const bool in_progress = ws_is_folder(ws_path_join(part->files.folder, "labelling").text);
    const bool has_depth = ws_is_folder(ws_folder_beside(ws_example_top(items->example), "depth").text);
    int unlabelled = 0, bare = 0;
    for (const ws_item *item = items; item < items + part->files.count; item++) {
        const ws_example *example = item->example;
        const ws_path file = ws_label_file(source, example);
        know(p, file.text);
        know(p, example->mask);
        know(p, item->depth);
        bare += item->plants->labelled && !*file.text;
        const char *lacking = *masks.text && !example->mask                      ? "mask"
                              : *source->path.text && !ws_item_is_labelled(item) ? "labels"
                                                                                 : NULL;
        if (lacking && !in_progress)
            WS_TRY(ws_audit_say(audit, &audit->problems, err, "%s: it has no %s", example->image, lacking));
        else
            unlabelled += !ws_item_is_labelled(item);
        if (has_depth && !item->depth)
            WS_TRY(ws_audit_say(audit, &audit->problems, err, "%s: it has no depth picture", example->image));
        WS_TRY(check_video(p, item, err));
    }
    if (has_depth && !part->camera)
        WS_TRY(ws_audit_say(audit, &audit->problems, err, "%s: it has depth/ and no camera.json",
                            part->files.folder));
    if (bare > 0)
        WS_TRY(ws_audit_say(audit, &audit->notes, err,
                            "%s: images without a label file count as bare soil: %d", part->files.role,
                            bare));
    if (unlabelled > 0)
        WS_TRY(ws_audit_say(audit, &audit->notes, err, "%s: images that are not labelled: %d",
                            part->files.role, unlabelled));
    return WS_OK;
}

static bool is_label_file(const char *name, const char *extension)
{
    const char *dot = strrchr(name, '.');
    return dot && name[0] != '.' && strcasecmp(dot + 1, extension) == 0 && strcmp(name, "classes.txt") != 0 &&
           strcmp(name, "camera.json") != 0 && strncmp(name, "README", strlen("README")) != 0;
}

static ws_status check_folder(const pairing *p, const char *folder, const char *extension, ws_error *err)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, versionsort);
    ws_status status = WS_OK;
    for (int i = 0; i < count; i++) {
        const ws_path path = ws_path_of("%s/%s", folder, entries[i]->d_name);
        if (status == WS_OK && is_label_file(entries[i]->d_name, extension) &&
            !json_object_get(p->known, path.text)) {
            status = ws_audit_say(p->audit, &p->audit->problems, err, "%s: it has no image", path.text);
            know(p, path.text);
        }
        free(entries[i]);
    }
    free(entries);
    return status;
}

static ws_status check_labels(const pairing *p, const ws_dataset_part *part, const ws_label_source *source,
                              ws_error *err)
{
    ws_audit *audit = p->audit;
    WS_TRY(check_folder(p, ws_mask_folder(&part->files).text, "png", err));
    WS_TRY(check_folder(p, ws_folder_beside(part->files.examples->image, "depth").text, "png", err));
    if (source->format)
        WS_TRY(check_folder(p, source->path.text, source->format->extension, err));
    const ws_annotations *plants = &part->files.labels->outlines;
    for (int i = part->files.count; i < plants->image_count; i++)
        WS_TRY(ws_audit_say(audit, &audit->problems, err, "%s: there is no image %s", source->path.text,
                            plants->images[i].file_name));
    const ws_path weights = ws_path_join(part->files.folder, "weights.csv");
    for (int i = 0; i < part->stray_count; i++) {
        const ws_weight_row *row = part->strays[i].row;
        const ws_path lack = part->strays[i].has_image ? ws_path_of("%s has no annotation %lld", row->image,
                                                                    (long long)row->annotation)
                                                       : ws_path_of("there is no image %s", row->image);
        WS_TRY(ws_audit_say(audit, &audit->problems, err, "%s: line %d: %s", weights.text, row->line,
                            lack.text));
    }
    return WS_OK;
}

ws_status ws_audit_pairs(const ws_dataset *dataset, ws_audit *audit, ws_error *err)
{
    json_auto_t *known = json_object(), *videos = json_object();
    if (!known || !videos)
        return WS_FAIL_MEMORY(err);
    const pairing p = {audit, known, videos};
    /* Parts may share a folder of labels, so all images come first. */
    ws_label_source sources[WS_PART_KINDS];
    const ws_item *items = dataset->items;
    for (int i = 0; i < dataset->part_count; items += dataset->parts[i++].files.count) {
        sources[i] = ws_label_source_of(&dataset->parts[i].files);
        WS_TRY(check_images(&p, items, &sources[i], err));
    }
    for (int i = 0; i < dataset->part_count; i++)
        WS_TRY(check_labels(&p, &dataset->parts[i], &sources[i], err));
    return WS_OK;
}
