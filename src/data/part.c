#include "data/part.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "image/listing.h"
#include "image/mask.h"

typedef struct path {
    char text[PATH_MAX + 16]; /* one that is cut short is still too long to open */
} path;

static path join(const char *folder, const char *name)
{
    path result;
    const size_t length = strlen(folder);
    const bool has_slash = length > 0 && folder[length - 1] == '/';
    snprintf(result.text, sizeof result.text, "%.*s%s%.14s", PATH_MAX, folder, has_slash ? "" : "/", name);
    return result;
}

bool ws_data_has_val(const char *data)
{
    return ws_is_folder(join(data, "val/images").text);
}

static ws_status find_folder(const char *data, ws_part_kind kind, ws_part *part, ws_error *err)
{
    if (!ws_is_folder(data))
        return WS_FAIL(err, WS_ERR_IO, "%s: no such folder", data);
    const char *name = kind == WS_PART_TRAIN ? "train" : "val";
    const path inner = join(data, name);
    const char *folder = ws_is_folder(inner.text) ? inner.text : data;
    if (!ws_is_folder(join(folder, "images").text))
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: no images/ folder; name a folder that holds images/ and masks/, or one whose %s/ does",
            folder, name);
    part->folder = ws_region_strdup(&part->memory, folder);
    return part->folder ? WS_OK : WS_FAIL_MEMORY(err);
}

static ws_status find_name(ws_part *part, ws_error *err)
{
    /* Resolved, so that "." has a name. */
    char full[PATH_MAX];
    if (!realpath(part->folder, full))
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot open the folder", part->folder);
    char *slash = strrchr(full, '/');
    part->role = strcmp(slash, "/train") == 0 ? "train" : strcmp(slash, "/val") == 0 ? "val" : "all";
    if (slash != full && strcmp(part->role, "all") != 0) {
        *slash = 0;
        slash = strrchr(full, '/');
    }
    part->name = ws_region_strdup(&part->memory, slash + 1);
    return part->name ? WS_OK : WS_FAIL_MEMORY(err);
}

/* Lists a subfolder's pictures, as examples without masks. */
static ws_status list(ws_part *part, const char *subfolder, ws_example **files, int *count, ws_error *err)
{
    ws_listing listing;
    WS_TRY(ws_listing_read(join(part->folder, subfolder).text, WS_MEDIA_IMAGE, &listing, err));
    *count = listing.count;
    *files = ws_region_alloc(&part->memory, (size_t)listing.count + 1, sizeof **files);
    bool ok = *files != NULL;
    for (int i = 0; ok && i < listing.count; i++) {
        ws_example *file = &(*files)[i];
        file->image = ws_region_strdup(&part->memory, listing.paths[i]);
        *strrchr(listing.paths[i], '.') = 0;
        file->stem = ws_region_strdup(&part->memory, strrchr(listing.paths[i], '/') + 1);
        ok = file->image && file->stem;
    }
    ws_listing_free(&listing);
    return ok ? WS_OK : WS_FAIL_MEMORY(err);
}

static int compare_stems(const void *a, const void *b)
{
    return strcmp(((const ws_example *)a)->stem, ((const ws_example *)b)->stem);
}

/* PNG files only, sorted by stem. */
static ws_status list_masks(ws_part *part, ws_example **masks, size_t *count, ws_error *err)
{
    if (!ws_is_folder(join(part->folder, "masks").text))
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: no masks/ folder; each image needs masks/STEM.png",
                       part->folder);
    int listed = 0;
    WS_TRY(list(part, "masks", masks, &listed, err));
    *count = 0;
    for (int i = 0; i < listed; i++)
        if (strcasecmp(strrchr((*masks)[i].image, '.'), ".png") == 0)
            (*masks)[(*count)++] = (*masks)[i];
    qsort(*masks, *count, sizeof **masks, compare_stems);
    return WS_OK;
}

static ws_status pair_masks(ws_part *part, ws_error *err)
{
    ws_example *masks = NULL;
    size_t mask_count = 0;
    WS_TRY(list_masks(part, &masks, &mask_count, err));
    const ws_example *unpaired = NULL;
    int unpaired_count = 0;
    for (int i = 0; i < part->count; i++) {
        ws_example *example = &part->examples[i];
        ws_example *mask = bsearch(example, masks, mask_count, sizeof *masks, compare_stems);
        if (!mask) {
            unpaired = unpaired ? unpaired : example;
            unpaired_count++;
        } else if (mask->mask) {
            return WS_FAIL(err, WS_ERR_FORMAT, "%s and %s would share one mask; rename or remove one",
                           mask->mask, example->image);
        } else {
            example->mask = mask->image;
            mask->mask = example->image; /* marks it taken */
        }
    }
    if (unpaired)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: its mask, masks/%s.png, is missing (%d of %d images have none); label them or move "
            "them out of images/",
            unpaired->image, unpaired->stem, unpaired_count, part->count);
    return WS_OK;
}

ws_status ws_part_open(const char *data, ws_part_kind kind, ws_part *part, ws_error *err)
{
    *part = (ws_part){0};
    WS_TRY(find_folder(data, kind, part, err));
    WS_TRY(find_name(part, err));
    WS_TRY(list(part, "images", &part->examples, &part->count, err));
    if (part->count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: images/ holds no images", part->folder);
    for (int i = 0; i < part->count; i++)
        part->synthetic |= strncmp(part->examples[i].stem, "synthetic", strlen("synthetic")) == 0;
    return pair_masks(part, err);
}

void ws_part_free(ws_part *part)
{
    ws_region_free(&part->memory);
    *part = (ws_part){0};
}

ws_status ws_example_read_mask(const ws_example *example, int width, int height, ws_image *mask,
                               ws_error *err)
{
    WS_TRY(ws_mask_read(example->mask, mask, err));
    if (mask->frame.width != width || mask->frame.height != height)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "%s: the mask is %dx%d but its image, upright, is %dx%d; save both at the same size",
                       example->mask, mask->frame.width, mask->frame.height, width, height);
    return WS_OK;
}
