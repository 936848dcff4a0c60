#include "label/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/thread.h"
#include "image/codec.h"
#include "label/worksheet.h"

typedef struct store_entry {
    atomic_int state;
    int width, height; /* of the upright picture; as of the last time that it was read */
} store_entry;

struct ws_store {
    const ws_label_folder *folder;
    pthread_mutex_t lock;
    ws_confirmed_plants *confirmed;
    atomic_uint changes;
    store_entry entries[];
};

ws_status ws_store_open(const ws_label_folder *folder, ws_store **store, ws_error *err)
{
    *store = NULL;
    ws_store *made = *store =
        WS_TRY_ALLOC(calloc(1, sizeof *made + (size_t)folder->part.count * sizeof *made->entries), err);
    made->folder = folder;
    pthread_mutex_init(&made->lock, NULL);
    const bool begun = ws_is_folder(ws_label_work_path(folder, "drafts").text);
    for (int i = 0; i < folder->part.count; i++)
        made->entries[i].state =
            (begun && ws_is_file(ws_label_draft_path(folder, i).text) ? WS_HAS_DRAFT : 0) |
            (folder->part.examples[i].mask ? WS_HAS_LABEL : 0);
    return ws_confirmed_plants_open(folder, &made->confirmed, err);
}

void ws_store_free(ws_store *store)
{
    if (!store)
        return;
    ws_confirmed_plants_free(store->confirmed);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

int ws_store_state(const ws_store *store, int picture)
{
    return store->entries[picture].state;
}

unsigned ws_store_changes(const ws_store *store)
{
    return store->changes;
}

static int look_at_state(ws_store *store, int picture)
{
    const int state = (ws_is_file(ws_label_draft_path(store->folder, picture).text) ? WS_HAS_DRAFT : 0) |
                      (ws_is_file(ws_label_mask_path(store->folder, picture).text) ? WS_HAS_LABEL : 0);
    store->changes += atomic_exchange(&store->entries[picture].state, state) != state;
    return state;
}

static ws_status measure(ws_store *store, int picture, ws_error *err)
{
    store_entry *known = &store->entries[picture];
    const char *path = store->folder->part.examples[picture].image;
    WS_TRY(ws_label_folder_holds(store->folder, path, err));
    return ws_image_measure(path, &known->width, &known->height, err);
}

static ws_status read_draft(const ws_store *store, int picture, json_t **sheet, ws_error *err)
{
    const ws_path path = ws_label_draft_path(store->folder, picture);
    const store_entry *known = &store->entries[picture];
    json_auto_t *stored = NULL;
    WS_TRY(ws_label_folder_holds(store->folder, path.text, err));
    WS_TRY(ws_json_read(path.text, WS_WORKSHEET_BYTES, &stored, err));
    const ws_status status = ws_worksheet_check(stored, known->width, known->height, sheet, err);
    return WS_WITHIN(status, err, "%s%s", path.text,
                     status == WS_ERR_FORMAT ? " (remove this draft to start again)" : "");
}

static ws_status read_label(const ws_store *store, int picture, bool has_mask, json_t **sheet, ws_error *err)
{
    const ws_path path = ws_label_mask_path(store->folder, picture);
    const store_entry *known = &store->entries[picture];
    WS_TRY(ws_label_folder_holds(store->folder, path.text, err));
    WS_SCOPED(ws_image_free) ws_image mask = {0};
    json_t *plants = NULL;
    const ws_example example = {.mask = path.text, .labels = store->folder->part.labels};
    if (has_mask)
        WS_TRY(ws_example_read_mask(&example, known->width, known->height, &mask, err));
    WS_TRY(ws_confirmed_plants_plants(store->confirmed, picture, &plants, err));
    return ws_worksheet_make(mask.pixels, known->width, known->height, plants, sheet, err);
}

static ws_status read_sheet(ws_store *store, int picture, json_t **sheet, ws_error *err)
{
    WS_TRY(measure(store, picture, err));
    const int state = look_at_state(store, picture);
    return state & WS_HAS_DRAFT ? read_draft(store, picture, sheet, err)
                                : read_label(store, picture, state & WS_HAS_LABEL, sheet, err);
}

ws_status ws_store_read(ws_store *store, int picture, json_t **sheet, ws_error *err)
{
    WS_LOCKED(&store->lock);
    return read_sheet(store, picture, sheet, err);
}

static ws_status write_draft(const ws_store *store, int picture, const json_t *sheet, ws_error *err)
{
    ws_file file;
    WS_TRY(ws_make_folder(ws_label_work_path(store->folder, "drafts").text, err));
    WS_TRY(ws_file_begin(&file, ws_label_draft_path(store->folder, picture).text, err));
    const bool starved = json_dumpf(sheet, file.stream, JSON_COMPACT) != 0 && !ferror(file.stream);
    return ws_file_finish(&file, starved ? WS_FAIL_MEMORY(err) : WS_OK, WS_FILE_DURABLE, err);
}

static ws_status remove_file(const char *path, ws_error *err)
{
    if (unlink(path) != 0 && errno != ENOENT)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot remove: %s", path, strerror(errno));
    return WS_OK;
}

static ws_status flush_to_disk(const char *path, ws_error *err)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const int cause = file >= 0 && fsync(file) == 0 ? 0 : errno;
    if (file >= 0)
        close(file);
    return cause ? WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s", path, strerror(cause)) : WS_OK;
}

/* The mask comes last, because it is what marks a picture as labelled. */
static ws_status write_label(const ws_store *store, int picture, const json_t *sheet, ws_error *err)
{
    WS_SCOPED(ws_image_free) ws_image mask = {0};
    const ws_path path = ws_label_mask_path(store->folder, picture);
    WS_TRY(ws_worksheet_mask(sheet, &mask, err));
    const size_t count = (size_t)mask.frame.width * (size_t)mask.frame.height;
    uint64_t pixels[WS_MASK_CLASSES];
    ws_mask_count(mask.pixels, count, pixels);
    WS_TRY(ws_confirmed_plants_put(store->confirmed, picture, sheet, pixels[WS_MASK_SOIL] == count, err));
    WS_TRY(ws_make_folder(ws_path_folder(path.text).text, err));
    WS_TRY(ws_mask_write(path.text, mask.pixels, mask.frame.width, mask.frame.height, err));
    return flush_to_disk(path.text, err);
}

/* The draft is written first and removed last, so wherever this is cut short, no work is lost. */
static ws_status apply(const ws_store *store, const ws_save *save, const json_t *sheet, ws_error *err)
{
    if (save->kind != WS_SAVE_DISCARD)
        WS_TRY(write_draft(store, save->picture, sheet, err));
    if (save->kind == WS_SAVE_DRAFT)
        return WS_OK;
    if (save->kind == WS_SAVE_WITHDRAW) {
        WS_TRY(remove_file(ws_label_mask_path(store->folder, save->picture).text, err));
        return ws_confirmed_plants_put(store->confirmed, save->picture, NULL, false, err);
    }
    if (save->kind == WS_SAVE_CONFIRM)
        WS_TRY(write_label(store, save->picture, sheet, err));
    return remove_file(ws_label_draft_path(store->folder, save->picture).text, err);
}

static ws_status stored_revision(ws_store *store, int picture, json_int_t *revision, ws_error *err)
{
    json_auto_t *stored = NULL;
    WS_TRY(read_sheet(store, picture, &stored, err));
    *revision = ws_worksheet_revision(stored);
    return WS_OK;
}

ws_status ws_store_save(ws_store *store, ws_save *save, ws_error *err)
{
    WS_LOCKED(&store->lock);
    json_auto_t *sheet = NULL;
    const store_entry *known = &store->entries[save->picture];
    json_int_t stored = 0;
    WS_TRY(stored_revision(store, save->picture, &stored, err));
    WS_TRY(ws_worksheet_check(save->sheet, known->width, known->height, &sheet, err));
    const bool nothing_to_discard = save->kind == WS_SAVE_DISCARD && !(known->state & WS_HAS_DRAFT);
    save->conflict =
        stored != save->revision && stored != ws_worksheet_revision(sheet) && !nothing_to_discard;
    if (save->conflict)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s has been changed in another tab or by another program",
                       store->folder->names[save->picture]);
    WS_TRY(apply(store, save, sheet, err));
    return stored_revision(store, save->picture, &save->revision, err);
}

ws_status ws_store_species(ws_store *store, json_t **species, ws_error *err)
{
    WS_LOCKED(&store->lock);
    return ws_confirmed_plants_species(store->confirmed, species, err);
}

static ws_status weigh_draft(ws_store *store, int picture, ws_weigh_fn *weigh, void *context, ws_error *err)
{
    json_auto_t *sheet = NULL;
    WS_TRY(read_sheet(store, picture, &sheet, err));
    bool changed = false;
    for (size_t i = 0; i < ws_worksheet_plant_count(sheet); i++) {
        ws_annotation plant = ws_worksheet_plant_at(sheet, i).annotation;
        if (!plant.tag || !weigh(context, plant.tag, &plant.grams))
            continue;
        json_object_set_new(json_array_get(json_object_get(sheet, "plants"), i), "grams",
                            json_real(plant.grams));
        changed = true;
    }
    return changed ? write_draft(store, picture, sheet, err) : WS_OK;
}

ws_status ws_store_weigh(ws_store *store, ws_weigh_fn *weigh, void *context, ws_error *err)
{
    WS_LOCKED(&store->lock);
    WS_TRY(ws_make_folder(ws_label_work_path(store->folder, "").text, err));
    WS_TRY(ws_confirmed_plants_weigh(store->confirmed, weigh, context, err));
    for (int i = 0; i < store->folder->part.count; i++)
        if (store->entries[i].state & WS_HAS_DRAFT)
            WS_TRY(weigh_draft(store, i, weigh, context, err));
    return WS_OK;
}
