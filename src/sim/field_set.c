/* Writing generated fields as a data set. */
#include <limits.h>
#include <stdatomic.h>

#include "base/file.h"
#include "base/random.h"
#include "image/codec.h"
#include "sim/field.h"

enum { JPEG_QUALITY = 92 };

typedef struct part_job {
    const ws_field_set *set;
    const char *folder, *part;
    uint64_t first_stream;
    atomic_int status; /* of the first task that failed, which alone fills `err` */
    ws_error *err;
} part_job;

static ws_status make_path(const part_job *job, const char *kind, const char *name, char path[PATH_MAX],
                           ws_error *err)
{
    if (snprintf(path, PATH_MAX, "%s/%s/%s%s", job->folder, job->part, kind, name) >= PATH_MAX)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "the folder's name is too long: %s", job->folder);
    return WS_OK;
}

static ws_status write_pair(const part_job *job, int index, ws_image *picture, ws_image *mask, ws_error *err)
{
    const uint64_t seed = ws_random_stream(job->set->seed, job->first_stream + (uint64_t)index).state;
    const ws_field_view view = ws_field_typical_view(seed, job->set->width, job->set->height);
    WS_TRY(ws_field_render(&view, picture, mask, err));
    char name[64], path[PATH_MAX];
    /* The mask goes first, so that an interrupted run leaves no image without its labels. */
    snprintf(name, sizeof name, "/synthetic-%s-%04d.png", job->part, index);
    WS_TRY(make_path(job, "masks", name, path, err));
    WS_TRY(ws_mask_write(path, mask->pixels, view.width, view.height, err));
    snprintf(name, sizeof name, "/synthetic-%s-%04d.jpg", job->part, index);
    WS_TRY(make_path(job, "images", name, path, err));
    return ws_jpeg_write(path, &picture->frame, JPEG_QUALITY, err);
}

static void write_task(void *context, int index, int worker)
{
    (void)worker;
    part_job *job = context;
    if (atomic_load(&job->status) != WS_OK)
        return;
    ws_image picture = {0}, mask = {0};
    ws_error error;
    const ws_status status = write_pair(job, index, &picture, &mask, &error);
    int none = WS_OK;
    if (status != WS_OK && atomic_compare_exchange_strong(&job->status, &none, (int)status) && job->err)
        *job->err = error;
    ws_image_free(&picture);
    ws_image_free(&mask);
}

static ws_status write_part(part_job *job, int images, ws_pool *pool)
{
    if (images <= 0)
        return WS_OK;
    char path[PATH_MAX];
    WS_TRY(make_path(job, "images", "", path, job->err));
    WS_TRY(ws_make_folder(path, job->err));
    WS_TRY(make_path(job, "masks", "", path, job->err));
    WS_TRY(ws_make_folder(path, job->err));
    ws_pool_run(pool, images, write_task, job);
    return (ws_status)atomic_load(&job->status);
}

ws_status ws_field_write_set(const char *folder, const ws_field_set *set, ws_pool *pool, ws_error *err)
{
    WS_TRY(ws_size_check(set->width, set->height, err));
    part_job train = {.set = set, .folder = folder, .part = "train", .err = err};
    part_job val = {
        .set = set, .folder = folder, .part = "val", .first_stream = (uint64_t)1 << 32, .err = err};
    WS_TRY(write_part(&train, set->train_images, pool));
    return write_part(&val, set->val_images, pool);
}
