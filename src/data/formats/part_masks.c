/* Finding a part's masks, and learning what their values mean. */
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/num.h"
#include "data/formats/formats.h"
#include "image/listing.h"

ws_path ws_mask_folder(const ws_part *part)
{
    enum { PLAINLY_MASKS = 3 }; /* the other folders may hold other labels, or pictures of those */
    static const char *const names[] = {
        "masks", "SegmentationClass", "semantics", "annotations", "labels", "mask", "gt", "ground_truth"};
    for (int i = 0; i < WS_COUNT(names); i++) {
        const ws_path folder = ws_folder_beside(ws_example_top(part->examples), names[i]);
        if (i < PLAINLY_MASKS
                ? ws_is_folder(folder.text)
                : ws_folder_holds(folder.text, WS_MEDIA_IMAGE) && !*ws_label_source_of(part).path.text)
            return folder;
    }
    return ws_path_of("%s", "");
}

/* Many sets say in each file's name what it is, as in 1_image.png and 1_mask.png. */
static bool find_mask(const char *folder, const char *stem, bool loosely, ws_path *path)
{
    static const char *const picture_ends[] = {"_image", "_img", "_rgb"};
    static const char *const mask_ends[] = {"", "_mask", "_annotation", "_label", "_gt", "_seg"};
    size_t length = strlen(stem);
    *path = ws_path_of("%s/%s.png", folder, stem);
    if (!ws_is_file(path->text))
        *path = ws_path_of("%s/%s.PNG", folder, stem);
    for (int i = 0; loosely && i < WS_COUNT(picture_ends); i++)
        if (strrchr(stem, '_') && strcmp(strrchr(stem, '_'), picture_ends[i]) == 0)
            length -= strlen(picture_ends[i]);
    for (int i = 0; loosely && i < 2 * WS_COUNT(mask_ends) && !ws_is_file(path->text); i++)
        *path =
            ws_path_of("%s/%.*s%s.png", folder, (int)(i % 2 ? strlen(stem) : length), stem, mask_ends[i / 2]);
    return ws_is_file(path->text);
}

/* Returns how many it finds, or -1 if memory has run out. */
static int pair_masks(ws_part *part, const char *folder, bool loosely)
{
    int count = 0;
    for (ws_example *example = part->examples; example < part->examples + part->count; example++) {
        const size_t top = example->top ? (size_t)(ws_path_name(example->top) - example->top) : 0;
        const ws_path inner = ws_path_folder(ws_path_join(folder, example->image + top).text);
        ws_path path;
        if (!(example->top && find_mask(inner.text, ws_path_stem(example->image).text, loosely, &path)) &&
            !find_mask(folder, example->stem, loosely, &path))
            continue;
        if (!(example->mask = ws_region_strdup(&part->memory, path.text)))
            return -1;
        count++;
    }
    return count;
}

/* To most tools 255 is the plant. This reads masks only until one shows that they are ours. */
static ws_status refuse_black_and_white(const ws_part *part, ws_error *err)
{
    WS_SCOPED(ws_image_free) ws_image mask = {0};
    const char *white = NULL;
    for (const ws_example *example = part->examples; example < part->examples + part->count; example++) {
        if (!example->mask)
            continue;
        if (ws_mask_read(example->mask, &mask, NULL) != WS_OK)
            return WS_OK; /* it is named when it is used */
        const size_t count = (size_t)mask.frame.width * (size_t)mask.frame.height;
        uint64_t pixels[WS_MASK_CLASSES];
        ws_mask_count(mask.pixels, count, pixels);
        if (pixels[WS_MASK_CROP] + pixels[WS_MASK_WEED] > 0)
            return WS_OK;
        white = !white && pixels[WS_MASK_SOIL] > 0 && pixels[WS_MASK_SOIL] < count ? example->mask : white;
    }
    if (!white)
        return WS_OK;
    return WS_FAIL(
        err, WS_ERR_FORMAT,
        "%s: this part's masks hold only 0 and 255, and so no plant; say what 255 is in a file "
        "classes.csv in the data set's folder, with the lines 0,soil and 255,weed (or crop, or unlabelled)",
        white);
}

static ws_status add_code(ws_part *part, int32_t code, int role, ws_error *err)
{
    ws_mask_coding *coding = &part->labels->coding;
    const ws_mask_code added = {code, (uint8_t)role};
    return WS_APPEND(&part->memory, coding->codes, coding->count, added) ? WS_OK : WS_FAIL_MEMORY(err);
}

/* A class may be called "0", and its line in classes.csv then says nothing about the value 0. */
static bool is_class_name(const ws_annotations *named, const char *name)
{
    for (int i = 0; i < named->category_count; i++)
        if (strcasecmp(named->categories[i].name, name) == 0)
            return true;
    return false;
}

static ws_status learn_coding(ws_part *part, ws_error *err)
{
    const ws_classes *classes = &part->labels->classes;
    WS_SCOPED(ws_annotations_free) ws_annotations named = {0};
    WS_TRY(ws_labelmap_read(part, &named, err));
    for (int i = 0; i < classes->count; i++) {
        const ws_class_role *entry = &classes->entries[i];
        if (ws_code_of_name(entry->name) >= 0 && !is_class_name(&named, entry->name))
            WS_TRY(add_code(part, ws_code_of_name(entry->name), entry->role, err));
    }
    for (int i = 0; i < named.category_count; i++)
        WS_TRY(add_code(part, (int32_t)named.categories[i].id, named.categories[i].role, err));
    return WS_OK;
}

ws_status ws_part_find_masks(ws_part *part, ws_error *err)
{
    const ws_path folder = ws_mask_folder(part);
    if (!*folder.text)
        return WS_OK;
    const int named_alike = pair_masks(part, folder.text, false);
    if (named_alike < 0 || (named_alike == 0 && pair_masks(part, folder.text, true) < 0))
        return WS_FAIL_MEMORY(err);
    WS_TRY(learn_coding(part, err));
    if (part->labels->coding.count == 0 &&
        strcmp(folder.text, ws_folder_beside(ws_example_top(part->examples), "masks").text) != 0)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "%s: which value of these masks is crop, and which is weed? Say so in a file classes.csv in the "
            "data set's folder, with lines such as 0,soil and 1,weed or #00ff00,crop",
            folder.text);
    const bool in_progress = ws_is_folder(ws_path_join(part->folder, "labelling").text);
    return part->labels->coding.count > 0 || in_progress ? WS_OK : refuse_black_and_white(part, err);
}
