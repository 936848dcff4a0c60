/* Labels that match no picture. Left alone, their plants would be learnt as soil, or not at all. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include <dirent.h>

#include "base/file.h"
#include "base/names.h"
#include "data/formats/formats.h"
#include "image/listing.h"

typedef struct stray_search {
    const ws_label_source *source;
    ws_names pictures; /* the stems of those on the disk: parts may share a folder, and each take some */
    ws_names folders;  /* that have been read */
    ws_strays *strays;
} stray_search;

static void free_search(stray_search *search)
{
    ws_names_free(&search->pictures);
    ws_names_free(&search->folders);
}

/* Notes and lists lie among label files too. */
static bool holds_labels(const char *path, const ws_sidecar_format *format)
{
    const char *dot = strrchr(ws_path_name(path), '.');
    FILE *stream = dot && strcasecmp(dot + 1, format->extension) == 0 ? fopen(path, "rbe") : NULL;
    char start[1024] = "", number[2];
    if (!stream)
        return false;
    start[fread(start, 1, sizeof start - 1, stream)] = 0;
    fclose(stream);
    return format->mark
               ? strstr(start, format->mark) != NULL
               : sscanf(start + strspn(start, "\xEF\xBB\xBF \r\n"), "%*[0-9.]%*[ \t]%1[-0-9.]", number) == 1;
}

/* Sets *fresh unless the folder has been read for this purpose. */
static ws_status enter(stray_search *search, const char *purpose, const char *folder, bool *fresh,
                       ws_error *err)
{
    const ws_path key = ws_path_of("%s %s", purpose, folder);
    *fresh = !ws_names_has(&search->folders, key.text);
    return *fresh ? ws_names_set(&search->folders, key.text, 0, err) : WS_OK;
}

static ws_status learn_pictures(stray_search *search, const ws_example *example, ws_error *err)
{
    const ws_path folder = ws_path_folder(example->image);
    WS_SCOPED(ws_listing_free) ws_listing listing = {0};
    bool fresh = false;
    WS_TRY(ws_names_set(&search->pictures, example->stem, 0, err));
    WS_TRY(enter(search, "pictures", folder.text, &fresh, err));
    if (fresh)
        WS_TRY(ws_listing_read(folder.text, WS_MEDIA_IMAGE, &listing, err));
    for (int i = 0; i < listing.count; i++)
        WS_TRY(ws_names_set(&search->pictures, ws_path_stem(listing.paths[i]).text, 0, err));
    return WS_OK;
}

static ws_status search_beside(stray_search *search, const char *image, ws_error *err)
{
    const ws_path folder = ws_label_folder_of(search->source, image);
    bool fresh = false;
    WS_TRY(enter(search, "labels", folder.text, &fresh, err));
    DIR *entries = fresh ? opendir(folder.text) : NULL;
    ws_strays *strays = search->strays;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (entry->d_name[0] == '.' || ws_names_has(&search->pictures, ws_path_stem(entry->d_name).text))
            continue;
        const ws_path path = ws_path_join(folder.text, entry->d_name);
        if (ws_is_file(path.text) && holds_labels(path.text, search->source->format) &&
            (strays->count++ == 0 || ws_natural_order(path.text, strays->first.text) < 0))
            strays->first = path;
    }
    if (entries)
        closedir(entries);
    return WS_OK;
}

ws_status ws_strays_find(const ws_part *part, const ws_label_source *source, ws_strays *strays, ws_error *err)
{
    *strays = (ws_strays){0};
    WS_SCOPED(free_search) stray_search search = {.source = source, .strays = strays};
    for (int i = 0; i < part->count; i++)
        WS_TRY(learn_pictures(&search, &part->examples[i], err));
    for (int i = 0; i < part->count; i++) {
        WS_TRY(search_beside(&search, part->examples[i].image, err));
        WS_TRY(search_beside(&search, ws_example_top(&part->examples[i]), err));
    }
    return WS_OK;
}

ws_status ws_strays_refuse(const ws_strays *strays, const ws_example *bare, ws_error *err)
{
    return WS_FAIL(
        err, WS_ERR_FORMAT,
        "%s: no picture has this name (%d such label file%s), while %s has no label file; give each "
        "label file its picture's name, or remove it",
        strays->first.text, strays->count, strays->count == 1 ? "" : "s", bare->image);
}

ws_status ws_refuse_unread_labels(const ws_part *part, ws_error *err)
{
    const ws_path cvat = ws_path_join(part->folder, "annotations.xml");
    if (ws_is_file(cvat.text))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s: CVAT's own format is not read; export the task as COCO",
                       cvat.text);
    /* The files of a set with parts may be for its other parts. */
    const ws_path folder = ws_path_join(part->folder, "annotations");
    DIR *entries = strcmp(part->role, "all") == 0 ? opendir(folder.text) : NULL;
    ws_status status = WS_OK;
    for (const struct dirent *entry; entries && status == WS_OK && (entry = readdir(entries));) {
        const char *dot = strrchr(entry->d_name, '.');
        if (dot && entry->d_name[0] != '.' && strcasecmp(dot, ".json") == 0)
            status = WS_FAIL(err, WS_ERR_FORMAT,
                             "%s/%s: it has the name of no part and no picture; if it is COCO, move it to "
                             "annotations.json",
                             folder.text, entry->d_name);
    }
    if (entries)
        closedir(entries);
    return status;
}
