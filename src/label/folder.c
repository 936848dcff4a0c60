#include "label/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/num.h"
#include "base/text.h"
#include "data/formats/formats.h"
#include "image/codec.h"

/* Looking for other tools' files beside every picture would hold up the start. */
enum { PICTURES_PROBED = 200 };

ws_path ws_label_mask_path(const ws_label_folder *folder, int picture)
{
    const ws_example *example = &folder->part.examples[picture];
    return example->mask ? ws_path_of("%s", example->mask)
                         : ws_path_of("%s/masks/%s.png", folder->root, example->stem);
}

ws_path ws_label_draft_path(const ws_label_folder *folder, int picture)
{
    return ws_path_of("%s/labelling/drafts/%s.json", folder->root, folder->part.examples[picture].stem);
}

ws_path ws_label_work_path(const ws_label_folder *folder, const char *name)
{
    return ws_path_of("%s/labelling/%s", folder->root, name);
}

ws_status ws_label_folder_holds(const ws_label_folder *folder, const char *path, ws_error *err)
{
    char real[PATH_MAX];
    const size_t length = strlen(folder->root);
    if (realpath(path, real) && (strncmp(real, folder->root, length) != 0 || real[length] != '/'))
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "%s: this link leads out of the folder that is being labelled; put a copy there",
                       path);
    return WS_OK;
}

ws_status ws_label_folder_read(const ws_label_folder *folder, int picture, int short_side, ws_image *image,
                               ws_error *err)
{
    WS_TRY(ws_label_folder_holds(folder, folder->part.examples[picture].image, err));
    return ws_image_read(folder->part.examples[picture].image, short_side, image, err);
}

/* A Mac stores an accent apart from its letter, and other computers' label files do not. */
static const char *name_for(const char *stem, char name[WS_TEXT_BYTES])
{
    return ws_text_printable(ws_name_composed(stem).text, name, WS_TEXT_BYTES);
}

int ws_label_folder_find(const ws_label_folder *folder, const char *name)
{
    char known[WS_TEXT_BYTES];
    return name ? ws_names_get(&folder->index_by_name, name_for(name, known)) : -1;
}

static ws_status name_pictures(ws_label_folder *folder, ws_error *err)
{
    ws_part *part = &folder->part;
    folder->names = WS_TRY_ALLOC(ws_region_alloc(&part->memory, (size_t)part->count, sizeof(char *)), err);
    for (int i = 0; i < part->count; i++) {
        char name[WS_TEXT_BYTES];
        WS_TRY(ws_names_set(&folder->index_by_name, name_for(part->examples[i].stem, name), i, err));
        folder->names[i] = WS_TRY_ALLOC(ws_region_strdup(&part->memory, name), err);
    }
    return WS_OK;
}

static bool is_absent_or(const ws_path *found, const ws_part *part, const char *name)
{
    return !*found->text || strcmp(found->text, ws_path_join(part->folder, name).text) == 0;
}

/* Our files would hide another tool's from training. */
static ws_status check_layout(const ws_part *part, ws_error *err)
{
    ws_part some = *part;
    some.count = ws_min(part->count, PICTURES_PROBED);
    const ws_path plants = ws_label_source_of(&some).path;
    const ws_path masks = ws_mask_folder(part),
                  new_masks = ws_folder_beside(ws_example_top(part->examples), "masks");
    const bool loose = strcmp(ws_path_join(part->folder, ws_path_name(part->examples[0].image)).text,
                              part->examples[0].image) == 0;
    if (loose && strcmp(ws_path_name(ws_path_folder(part->examples[0].image).text), "images") == 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "%s: labels go beside a folder of this name; label the folder above it, or rename it",
                       part->folder);
    /* Once a folder such as images/monday has masks/ of its own, that is where training looks. */
    const bool alone = loose && strcmp(part->role, "all") == 0;
    if (is_absent_or(&plants, part, "annotations.json") && is_absent_or(&masks, part, "masks") &&
        (alone || is_absent_or(&new_masks, part, "masks")))
        return WS_OK;
    return WS_FAIL(err, WS_ERR_UNSUPPORTED, "%s: this is laid out as another tool does it; " WS_CONVERT_FIRST,
                   part->folder);
}

ws_status ws_label_folder_open(const char *dir, ws_label_folder *folder, ws_error *err)
{
    static const char *const used[] = {"images",           "masks",       "labelling",
                                       "labelling/drafts", "weights.csv", "annotations.json"};
    *folder = (ws_label_folder){.lock = -1};
    WS_TRY(ws_part_open_images(dir, WS_PART_TRAIN, &folder->part, err));
    WS_TRY(check_layout(&folder->part, err));
    WS_TRY(ws_part_find_masks(&folder->part, err));
    char root[PATH_MAX];
    if (!realpath(folder->part.folder, root))
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot open the folder: %s", dir, strerror(errno));
    WS_TRY(ws_folder_lock(folder->part.folder,
                          "another 'weedsight label' has this folder open; use its page, or stop it",
                          &folder->lock, err));
    folder->root = WS_TRY_ALLOC(ws_region_strdup(&folder->part.memory, root), err);
    for (int i = 0; i < WS_COUNT(used); i++)
        WS_TRY(ws_label_folder_holds(folder, ws_path_join(root, used[i]).text, err));
    return name_pictures(folder, err);
}

void ws_label_folder_free(ws_label_folder *folder)
{
    if (folder->lock >= 0)
        close(folder->lock);
    ws_names_free(&folder->index_by_name);
    ws_part_free(&folder->part);
    *folder = (ws_label_folder){.lock = -1};
}
