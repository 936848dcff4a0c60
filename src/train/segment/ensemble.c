#include "train/segment/ensemble.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/num.h"
#include "base/scope.h"
#include "eval/evaluate.h"
#include "vision/load/load.h"
#include "vision/model/model.h"

static const char DATA_KEY[] = "data";

/* What a rank tells the leader. */
typedef struct news {
    int member, rank;
    bool finished;
    bool trained; /* by this run */
} news;

typedef struct ensemble_training {
    const ws_ensembling *wanted;
    const char *folder;
    ws_pool *pool;
    const ws_progress *progress;
    ws_ensembled *result;
    ws_rank_tasks members;

    /* The leader's. */
    ws_manifest manifest;
    bool finished[WS_MAX_MEMBERS];
    int lock;
} ensemble_training;

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool has_checkpoint(const char *member)
{
    return exists(ws_path_of("%s" WS_CHECKPOINT_SUFFIX, member).text);
}

static ws_status lock_folder(ensemble_training *run, ws_error *err)
{
    WS_TRY(ws_make_folder(run->folder, err));
    WS_TRY(ws_folder_lock(run->folder, "another run is training this ensemble; wait for it to end",
                          &run->lock, err));
    ws_file_sweep(run->folder);
    return WS_OK;
}

static ws_status check_recipe(const ensemble_training *run, ws_error *err)
{
    const char *key = NULL;
    json_t *before = NULL;
    json_object_foreach(run->manifest.recipe, key, before)
    {
        if (json_equal(before, json_object_get(run->wanted->recipe, key)))
            continue;
        if (strcmp(key, DATA_KEY) == 0)
            return WS_FAIL(
                err, WS_ERR_ARGUMENT,
                "%s: this ensemble was begun on other images or masks; name the same DATA, or another folder",
                run->folder);
        char text[256] = "";
        json_dumpb(before, text, sizeof text - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "%s: this ensemble was begun with another --%.40s (%s); repeat its options, or choose "
                       "another folder",
                       run->folder, key, text);
    }
    return WS_OK;
}

static ws_status open_manifest(ensemble_training *run, ws_error *err)
{
    uint32_t checksum = 0;
    WS_TRY(ws_slices_checksum(&run->result->data, &checksum, err));
    if (json_object_set_new(run->wanted->recipe, DATA_KEY, json_integer(checksum)) != 0)
        return WS_FAIL_MEMORY(err);
    const bool ours = exists(ws_manifest_path(run->folder).text);
    if (ours)
        WS_TRY(ws_manifest_read(run->folder, &run->manifest, err));
    /* A first try that failed before it trained anything does not bind the next. */
    bool begun = false;
    for (int i = 0; i < WS_MAX_MEMBERS && !begun; i++) {
        const ws_path member = ws_member_path(run->folder, i);
        begun = exists(member.text) || has_checkpoint(member.text);
    }
    if (begun && !ours)
        return WS_FAIL(
            err, WS_ERR_ARGUMENT,
            "%s: this folder holds members but no ensemble.json; restore that, or choose another folder",
            run->folder);
    if (begun) {
        WS_TRY(check_recipe(run, err));
    } else {
        json_decref(run->manifest.recipe);
        run->manifest = (ws_manifest){.recipe = json_incref(run->wanted->recipe)};
    }
    if (run->wanted->combine)
        run->manifest.combine = *run->wanted->combine;
    return ws_manifest_write(run->folder, &run->manifest, err);
}

static ws_status tell(const ensemble_training *run, news told, ws_error *err)
{
    const ws_ranks *ranks = run->wanted->ranks;
    told.rank = ranks ? ranks->rank : 0;
    return ws_ranks_post(ranks, &run->members, &told, sizeof told, err);
}

static ws_status train_member(void *context, int member, ws_error *err)
{
    const ensemble_training *run = context;
    const ws_path path = ws_member_path(run->folder, member);
    if (exists(path.text) && !has_checkpoint(path.text))
        return tell(run, (news){member, .finished = true}, err);
    ws_training training = run->wanted->training;
    training.output = path.text;
    training.net.seed = training.schedule.seed += (uint64_t)member;
    WS_TRY(tell(run, (news){.member = member}, err));
    ws_trained trained;
    const ws_status status = ws_train_segment(&training, run->pool, run->progress, &trained, err);
    ws_region_free(&trained.memory);
    WS_TRY(status);
    return tell(run, (news){member, .finished = true, .trained = true}, err);
}

/* The manifest counts the members up to the first that is missing, so the folder is always a model. */
static ws_status take_news(void *context, const void *bytes, size_t size, ws_error *err)
{
    (void)size;
    ensemble_training *run = context;
    const news *told = bytes;
    if (!told->finished) {
        char where[32] = "";
        if (ws_ranks_count(run->wanted->ranks) > 1)
            snprintf(where, sizeof where, ", on rank %d", told->rank);
        ws_progress_note(run->progress, "Member %d of %d%s", told->member + 1, run->members.tasks, where);
        return WS_OK;
    }
    run->finished[told->member] = true;
    run->result->trained += told->trained;
    const int before = run->manifest.members;
    while (run->manifest.members < run->members.tasks && run->finished[run->manifest.members])
        run->manifest.members++;
    return run->manifest.members > before ? ws_manifest_write(run->folder, &run->manifest, err) : WS_OK;
}

/* The leader says how many there are. */
static ws_status train_members(ensemble_training *run, ws_error *err)
{
    const ws_ranks *ranks = run->wanted->ranks;
    run->members = (ws_rank_tasks){run->result->members, run, train_member, take_news};
    WS_TRY(ws_ranks_share(ranks, &run->members.tasks, sizeof run->members.tasks, err));
    WS_TRY(ws_ranks_check_file(ranks, ws_manifest_path(run->folder).text, err));
    return ws_ranks_scatter(ranks, &run->members, err);
}

static ws_status compare_halves(const ensemble_training *run, ws_error *err)
{
    const int half = run->manifest.members / 2;
    WS_SCOPED(ws_model_free_at) ws_model *first = NULL;
    WS_SCOPED(ws_model_free_at) ws_model *second = NULL;
    const ws_combine combine = run->manifest.combine;
    WS_TRY(ws_model_load_members(run->folder, 0, half, combine, &first, err));
    WS_TRY(ws_model_load_members(run->folder, half, run->manifest.members - half, combine, &second, err));
    return ws_agreement_of(first, second, &run->result->data, run->pool, run->progress, &run->result->halves,
                           err);
}

static ws_status score(const ensemble_training *run, const ws_model *model, ws_error *err)
{
    ws_ensembled *result = run->result;
    ws_slices *data = &result->data;
    result->results =
        WS_TRY_ALLOC(ws_region_alloc(&data->memory, 2 * (size_t)data->count, sizeof *result->results), err);
    for (int i = 0; i < data->count; i++)
        for (int slice = WS_SLICE_ASIDE; slice <= WS_SLICE_VAL; slice++) {
            const ws_part *part = &data->sets[i][slice];
            if (part->count == 0)
                continue;
            ws_scored *scored = &result->results[result->result_count++];
            *scored = (ws_scored){.data = part->name, .part = part->role};
            WS_TRY(ws_score_part(model, part, &(ws_scoring){.pool = run->pool, .progress = run->progress},
                                 scored, err));
        }
    return WS_OK;
}

static ws_status run_job(ensemble_training *run, ws_error *err)
{
    ws_ensembled *result = run->result;
    WS_TRY(ws_slices_open(&run->wanted->training.data, run->pool, &result->data, err));
    WS_TRY(lock_folder(run, err));
    WS_TRY(open_manifest(run, err));
    result->combine = run->manifest.combine;
    result->members = ws_max(run->wanted->members, run->manifest.members);
    WS_TRY(train_members(run, err));
    if (result->members > 1)
        WS_TRY(compare_halves(run, err));
    ws_model *model = NULL;
    WS_TRY(ws_model_load(run->folder, &model, err));
    const ws_status status = score(run, model, err);
    ws_model_free(model);
    return status;
}

ws_status ws_train_ensemble(const ws_ensembling *ensembling, ws_pool *pool, const ws_progress *progress,
                            ws_ensembled *ensembled, ws_error *err)
{
    *ensembled = (ws_ensembled){0};
    ensemble_training run = {ensembling, ensembling->training.output, pool, progress, ensembled, .lock = -1};
    const ws_status status = ws_ranks_lead(ensembling->ranks) ? run_job(&run, err) : train_members(&run, err);
    json_decref(run.manifest.recipe);
    if (run.lock >= 0)
        close(run.lock);
    return status;
}
