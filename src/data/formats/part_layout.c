/* Finding a part's images in the folder layouts of the common tools. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/names.h"
#include "base/num.h"
#include "base/text.h"
#include "data/formats/formats.h"
#include "image/listing.h"

enum { ALIASES = 8, DEEPEST_FOLDER = 8, MAX_LIST_BYTES = 256 << 20 };

/* The first of each is ours. */
static const char *const aliases[WS_PART_KINDS][ALIASES] = {
    {"train", "training", "Train", "Training", "train2017", "train2014"},
    {"val", "valid", "validation", "Validation", "Val", "Valid", "val2017", "val2014"},
    {"test", "testing", "Test", "Testing", "test2017"},
};

/* A part that has been found, and not yet listed. */
typedef struct part_place {
    const char *subset; /* NULL if none was found */
    ws_path folder, images;
    ws_path stems; /* a file that says which of the images belong, or "" */
} part_place;

static bool is_image_folder_name(const char *name)
{
    return strcmp(name, "images") == 0 || strcmp(name, "JPEGImages") == 0;
}

ws_path ws_folder_beside(const char *image, const char *name)
{
    const ws_path folder = ws_path_folder(image);
    const char *last = ws_path_name(folder.text);
    if (is_image_folder_name(last))
        return ws_path_of("%.*s%s", (int)(last - folder.text), folder.text, name);
    const ws_path above = ws_path_folder(folder.text);
    const char *before = ws_path_name(above.text);
    if (is_image_folder_name(before) && !ws_is_folder(ws_path_join(folder.text, name).text))
        return ws_path_of("%.*s%s/%s", (int)(before - above.text), above.text, name, last);
    /* Deeper down, only a folder that is there can tell that the images' folders are mirrored. */
    const char *mirrored = NULL;
    for (const char *at = folder.text; (at = strstr(at, "images/")); at++)
        mirrored = at == folder.text || at[-1] == '/' ? at : mirrored;
    const ws_path own = ws_path_join(folder.text, name);
    if (!mirrored || ws_is_folder(own.text))
        return own;
    const ws_path far =
        ws_path_of("%.*s%s%s", (int)(mirrored - folder.text), folder.text, name, mirrored + strlen("images"));
    return ws_is_folder(far.text) ? far : own;
}

static bool is_alias(const char *name)
{
    for (int i = 0; i < WS_PART_KINDS * ALIASES; i++)
        if (aliases[i / ALIASES][i % ALIASES] && strcmp(name, aliases[i / ALIASES][i % ALIASES]) == 0)
            return true;
    return false;
}

static bool find_images(const char *folder, part_place *found)
{
    static const char *const names[] = {"images/default", "images", "JPEGImages"};
    found->folder = ws_path_of("%s", folder);
    for (int i = 0; i < WS_COUNT(names); i++) {
        found->images = ws_path_join(folder, names[i]);
        if (ws_is_folder(found->images.text))
            return true;
    }
    found->images = found->folder;
    return ws_folder_holds(folder, WS_MEDIA_IMAGE);
}

static bool find_subset(const char *data, const char *alias, part_place *found)
{
    static const char *const lists[] = {"ImageSets/Main", "ImageSets/Segmentation"};
    found->stems.text[0] = 0;
    if (find_images(ws_path_join(data, alias).text, found))
        return true;
    found->folder = ws_path_of("%s", data);
    found->images = ws_path_join(ws_path_join(data, "images").text, alias);
    if (ws_is_folder(found->images.text))
        return true;
    for (int i = 0; i < WS_COUNT(lists); i++) {
        found->stems = ws_path_of("%s/%s/%s.txt", data, lists[i], alias);
        if (ws_is_file(found->stems.text))
            return find_images(data, found);
    }
    found->stems.text[0] = 0;
    return false;
}

static void find_named(const char *data, ws_part_kind kind, part_place *found)
{
    found->subset = NULL;
    for (int i = 0; i < ALIASES && aliases[kind][i] && !found->subset; i++)
        if (find_subset(data, aliases[kind][i], found))
            found->subset = aliases[kind][i];
}

/* CVAT calls the tasks without a subset "default". Beside a part that is named, those are for training. */
static void find_part(const char *data, ws_part_kind kind, part_place *found)
{
    find_named(data, kind, found);
    if (found->subset || kind != WS_PART_TRAIN || !ws_is_folder(ws_path_join(data, "images/default").text))
        return;
    for (ws_part_kind other = WS_PART_VAL; other < WS_PART_KINDS && !found->subset; other++)
        find_named(data, other, found);
    found->subset = found->subset && find_subset(data, "default", found) ? "default" : NULL;
}

static ws_status add_example(ws_part *part, const char *image, ws_error *err)
{
    const ws_example example = {.image = ws_region_strdup(&part->memory, image),
                                .stem = ws_region_strdup(&part->memory, ws_path_stem(image).text)};
    if (!example.image || !example.stem || !WS_APPEND(&part->memory, part->examples, part->count, example))
        return WS_FAIL_MEMORY(err);
    return WS_OK;
}

static int may_be_folder(const struct dirent *entry)
{
    static const char *const not_pictures[] = {"masks", "depth", "labels", "labelling", "overlays"};
    for (int i = 0; i < WS_COUNT(not_pictures); i++)
        if (strcmp(entry->d_name, not_pictures[i]) == 0)
            return false;
    return entry->d_name[0] != '.' && entry->d_type != DT_REG;
}

/* With the subfolders, down to `levels` below. Those of `top` that are other parts are left out. */
/* NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it */
static ws_status add_folder(ws_part *part, const char *top, const char *folder, int levels, ws_error *err)
{
    WS_SCOPED(ws_listing_free) ws_listing listing = {0};
    WS_TRY(ws_listing_read(folder, WS_MEDIA_IMAGE, &listing, err));
    for (int i = 0; i < listing.count; i++) {
        WS_TRY(add_example(part, listing.paths[i], err));
        if (folder != top)
            part->examples[part->count - 1].top = WS_TRY_ALLOC(
                ws_region_strdup(&part->memory, ws_path_join(top, ws_path_name(listing.paths[i])).text), err);
    }
    struct dirent **entries = NULL;
    const int count = levels > 0 ? scandir(folder, &entries, may_be_folder, versionsort) : 0;
    ws_status status =
        count < 0 ? WS_FAIL(err, WS_ERR_IO, "%s: cannot read the folder: %s", folder, strerror(errno))
                  : WS_OK;
    for (int i = 0; i < count; i++) {
        const ws_path inner = ws_path_join(folder, entries[i]->d_name);
        if (status == WS_OK && ws_is_folder(inner.text) && !(folder == top && is_alias(entries[i]->d_name)))
            status = add_folder(part, top, inner.text, levels - 1, err);
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

/* A part's own folder holds other things than pictures, so only a folder of images has its subfolders
 * searched. */
static bool is_image_tree(const char *folder)
{
    return is_image_folder_name(ws_path_name(folder)) ||
           is_image_folder_name(ws_path_name(ws_path_folder(folder).text));
}

static ws_status add_images(ws_part *part, const part_place *place, ws_error *err)
{
    const char *folder = place->images.text;
    return add_folder(part, folder, folder, is_image_tree(folder) ? DEEPEST_FOLDER : 0, err);
}

static ws_status read_list(const char *list, char **text, ws_error *err)
{
    WS_TRY(ws_file_read_text(list, MAX_LIST_BYTES, text, err));
    if ((*text)[strspn(*text, " \t\r\n")])
        return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT, "%s: it lists no images; fill it in or remove it", list);
}

static ws_status keep_listed(ws_part *part, const char *list, ws_error *err)
{
    WS_SCOPED_MEMORY char *text = NULL;
    WS_TRY(read_list(list, &text, err));
    json_auto_t *wanted = json_object(); /* the stems, as keys */
    int line = 0;
    for (char *rest = text, *stem; (stem = ws_next_line(&rest, &line));)
        json_object_set_new_nocheck(
            wanted, ws_name_composed(ws_media_of_name(stem) ? ws_path_stem(stem).text : stem).text,
            json_null());
    int kept = 0;
    for (int i = 0; i < part->count; i++)
        if (json_object_get(wanted, ws_name_composed(part->examples[i].stem).text))
            part->examples[kept++] = part->examples[i];
    part->count = kept;
    for (int i = 0; i < kept; i++)
        json_object_del(wanted, ws_name_composed(part->examples[i].stem).text);
    if (json_object_size(wanted) > 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: lists '%s', and there is no such image (%zu are missing)",
                       list, json_object_iter_key(json_object_iter(wanted)), json_object_size(wanted));
    return WS_OK;
}

static bool exists(const char *path)
{
    return ws_is_file(path) || ws_is_folder(path);
}

/* Paths in YOLO's files are often those of the computer that wrote them, so this drops folders from the front
 * until what is left is under `root`. Gives "" if that never happens. */
static ws_path resolve(const char *root, const char *base, const char *entry)
{
    ws_path wanted = base && entry[0] != '/' ? ws_path_join(base, entry) : ws_path_of("%s", entry);
    for (char *c = wanted.text; (c = strchr(c, '\\'));)
        *c = '/';
    if (wanted.text[0] == '/' && exists(wanted.text))
        return wanted;
    for (const char *rest = wanted.text; *rest; rest += strcspn(rest, "/")) {
        rest += strspn(rest, "/");
        const ws_path path = ws_path_join(root, rest);
        if (*rest && strncmp(rest, "./", 2) != 0 && strncmp(rest, "../", 3) != 0 && exists(path.text))
            return path;
    }
    const ws_path outside = ws_path_join(root, wanted.text);
    return exists(outside.text) ? outside : ws_path_of("%s", "");
}

static ws_status add_listed(ws_part *part, const char *list, ws_error *err)
{
    WS_SCOPED_MEMORY char *text = NULL;
    WS_TRY(read_list(list, &text, err));
    int line = 0;
    for (char *rest = text, *entry; (entry = ws_next_line(&rest, &line));) {
        const ws_path image = resolve(ws_path_folder(list).text, NULL, entry);
        if (!ws_is_file(image.text))
            return WS_FAIL(err, WS_ERR_IO, "%s: line %d: there is no image %s", list, line, entry);
        WS_TRY(add_example(part, image.text, err));
    }
    return WS_OK;
}

/* As a copy in one folder lists them, so that its plants get the same numbers. */
static int compare_names(const void *a, const void *b)
{
    return ws_natural_order(ws_path_name(((const ws_example *)a)->image),
                            ws_path_name(((const ws_example *)b)->image));
}

static ws_status add_yolo_part(const char *data, const ws_yolo_file *yolo, ws_part_kind kind, ws_part *part,
                               part_place *found, ws_error *err)
{
    *found = (part_place){.subset = aliases[kind][0], .folder = ws_path_of("%s", data)};
    for (int i = 0; i < yolo->parts[kind].count; i++) {
        const char *entry = yolo->parts[kind].items[i];
        part_place inner = {.images = resolve(data, yolo->base, entry)};
        if (ws_is_file(inner.images.text)) {
            WS_TRY(add_listed(part, inner.images.text, err));
            continue;
        }
        const ws_path named = inner.images;
        errno = 0;
        if (!*named.text || !(find_images(named.text, &inner) || is_image_tree(named.text)))
            return errno == ENOMEM
                       ? WS_FAIL_MEMORY(err)
                       : WS_FAIL(err, WS_ERR_IO, "%s: there are no images at %s, which it gives for %s",
                                 yolo->path, entry, found->subset);
        WS_TRY(add_images(part, &inner, err));
        const ws_path above =
            ws_path_folder(ws_folder_beside(ws_path_join(inner.images.text, "a").text, "a").text);
        if (ws_is_folder(ws_path_join(above.text, "images").text))
            found->folder = above;
    }
    if (part->count > 1)
        qsort(part->examples, (size_t)part->count, sizeof *part->examples, compare_names);
    return WS_OK;
}

/* Roboflow lists a test part whether or not it exports one. */
static bool yolo_has(const char *data, const ws_yolo_file *yolo, ws_part_kind kind)
{
    if (yolo->parts[kind].count == 0)
        return false;
    return kind != WS_PART_TEST || *resolve(data, yolo->base, yolo->parts[kind].items[0]).text;
}

/* People also name the data.yaml itself. */
static ws_path folder_of_data(const char *data)
{
    return ws_is_yaml_file(data) ? ws_path_folder(data) : ws_path_of("%s", data);
}

bool ws_data_has_part(const char *data, ws_part_kind kind)
{
    const ws_path folder = folder_of_data(data);
    WS_SCOPED(ws_yolo_file_free) ws_yolo_file yolo = {0};
    const bool listed = ws_yolo_file_read(data, &yolo, NULL) == WS_OK && yolo_has(folder.text, &yolo, kind);
    part_place found;
    find_part(folder.text, kind, &found);
    return listed || found.subset;
}

/* Where images/ holds parts, a labelled folder there that is none of them would be left out. */
static ws_status refuse_other_subsets(const char *data, const part_place *found, ws_error *err)
{
    const ws_path images = ws_path_join(data, "images");
    if (strcmp(ws_path_folder(found->images.text).text, images.text) != 0)
        return WS_OK;
    part_place train;
    find_part(data, WS_PART_TRAIN, &train);
    const bool default_trains = !train.subset || strcmp(train.subset, "default") == 0;
    DIR *entries = opendir(images.text);
    ws_status status = WS_OK;
    for (const struct dirent *entry; entries && status == WS_OK && (entry = readdir(entries));) {
        const char *name = entry->d_name;
        if (name[0] != '.' && !is_alias(name) && !(default_trains && strcmp(name, "default") == 0) &&
            (ws_is_file(ws_path_of("%s/annotations/instances_%s.json", data, name).text) ||
             ws_is_folder(ws_path_of("%s/labels/%s", data, name).text)))
            status =
                WS_FAIL(err, WS_ERR_FORMAT,
                        "%s/%s: this subset has labels, and is neither train, val nor test; make it one of "
                        "those, or move it out of the set",
                        images.text, name);
    }
    if (entries)
        closedir(entries);
    return status;
}

static ws_status list_images(const char *data, const ws_yolo_file *yolo, ws_part_kind kind, ws_part *part,
                             part_place *found, ws_error *err)
{
    if (yolo_has(data, yolo, kind))
        return add_yolo_part(data, yolo, kind, part, found, err);
    find_part(data, kind, found);
    if (!found->subset && !find_images(data, found))
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: no images/ folder; name a folder that holds images/ and labels, or one whose %s/ does", data,
            aliases[kind][0]);
    WS_TRY(refuse_other_subsets(data, found, err));
    WS_TRY(add_images(part, found, err));
    return *found->stems.text ? keep_listed(part, found->stems.text, err) : WS_OK;
}

/* Cameras number their pictures alike in each folder, so north/1.jpg and south/1.jpg become north_1 and
 * south_1. */
static ws_status tell_stems_apart(ws_part *part, ws_error *err)
{
    WS_SCOPED(ws_names_free) ws_names shared = {0};
    for (int i = 0; i < part->count; i++)
        WS_TRY(ws_names_set(&shared, part->examples[i].stem, ws_names_has(&shared, part->examples[i].stem),
                            err));
    for (ws_example *example = part->examples; example < part->examples + part->count; example++) {
        if (!example->top || ws_names_get(&shared, example->stem) == 0)
            continue;
        const char *inside = example->image + (ws_path_name(example->top) - example->top);
        char *stem =
            WS_TRY_ALLOC(ws_region_printf(&part->memory, "%.*s%s", (int)(ws_path_name(inside) - inside),
                                          inside, example->stem),
                         err);
        for (char *slash = stem; (slash = strchr(slash, '/'));)
            *slash = '_';
        example->stem = stem;
    }
    return WS_OK;
}

/* DATA may itself be a part of a set, whose class names are then one folder up. */
static ws_status name_part(const char *data, ws_part_kind kind, const part_place *found, ws_part *part,
                           ws_error *err)
{
    /* Resolved, so that "." has a name. */
    char full[PATH_MAX];
    if (!realpath(data, full))
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot open the folder", data);
    part->subset = found->subset ? found->subset : "default";
    part->role = found->subset ? aliases[kind][0] : "all";
    ws_path root = ws_path_of("%s", data), name = ws_path_of("%s", ws_path_name(full));
    for (int i = 0; i < WS_PART_KINDS * ALIASES; i++) {
        const char *alias = aliases[i / ALIASES][i % ALIASES];
        if (!alias || strcmp(ws_path_name(full), alias) != 0 || (found->subset && !*found->stems.text))
            continue;
        part->subset = alias;
        part->role = aliases[i / ALIASES][0];
        root = ws_path_folder(full);
        if (strcmp(ws_path_name(root.text), "images") == 0)
            root = ws_path_folder(root.text);
        name = ws_path_of("%s", ws_path_name(root.text));
    }
    part->folder = ws_region_strdup(&part->memory, found->folder.text);
    part->root = ws_region_strdup(&part->memory, root.text);
    part->name = ws_region_strdup(&part->memory, name.text);
    return part->folder && part->root && part->name ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_part_locate(const char *data, ws_part_kind kind, ws_part *part, ws_error *err)
{
    const ws_path folder = folder_of_data(data);
    if (!ws_is_folder(folder.text))
        return WS_FAIL(err, WS_ERR_IO, "%s: no such folder", data);
    WS_SCOPED(ws_yolo_file_free) ws_yolo_file yolo = {0};
    part_place found = {0};
    WS_TRY(ws_yolo_file_read(data, &yolo, err));
    WS_TRY(list_images(folder.text, &yolo, kind, part, &found, err));
    if (part->count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: images/ holds no images", found.folder.text);
    WS_TRY(tell_stems_apart(part, err));
    if (ws_is_yaml_file(data) && !(part->yaml = ws_region_strdup(&part->memory, data)))
        return WS_FAIL_MEMORY(err);
    return name_part(folder.text, kind, &found, part, err);
}
