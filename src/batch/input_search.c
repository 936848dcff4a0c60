#include "batch/inputs.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/num.h"
#include "base/stamp.h"
#include "batch/results.h"
#include "image/listing.h"

static ws_status add(ws_inputs *inputs, const char *path, ws_media media, ws_error *err)
{
    const ws_input input = {.path = ws_region_strdup(&inputs->memory, path),
                            .subfolder = "",
                            .folders = "",
                            .video = media == WS_MEDIA_VIDEO};
    if (!input.path || !WS_APPEND(&inputs->memory, inputs->items, inputs->count, input))
        return WS_FAIL_MEMORY(err);
    inputs->usable++;
    return WS_OK;
}

static ws_status add_problem(ws_inputs *inputs, const char *path, const char *cause, ws_error *err)
{
    ws_error problem;
    ws_error_set(&problem, WS_ERR_IO, "%s: %s", path, cause);
    WS_TRY(add(inputs, path, WS_MEDIA_OTHER, err));
    inputs->usable--;
    inputs->items[inputs->count - 1].problem = ws_region_strdup(&inputs->memory, problem.message);
    return inputs->items[inputs->count - 1].problem ? WS_OK : WS_FAIL_MEMORY(err);
}

/* Masks are pictures too, but segmenting them is never what was meant. */
static bool holds_no_photos(const FTSENT *folder)
{
    char path[PATH_MAX];
    const int parent_length = folder->fts_pathlen - folder->fts_namelen;
    snprintf(path, sizeof path, "%.*simages", parent_length, folder->fts_path);
    if ((strcmp(folder->fts_name, "masks") == 0 || strcmp(folder->fts_name, "depth") == 0) &&
        ws_is_folder(path))
        return true;
    snprintf(path, sizeof path, "%.*s", parent_length, folder->fts_path);
    return ws_results_own(path, folder->fts_name);
}

/* The folders of `path` after its first `skipped` bytes, each with one slash after it. */
static const char *folders_after(ws_inputs *inputs, const char *path, size_t skipped)
{
    char *folders = ws_region_strdup(&inputs->memory, path), *end = folders;
    if (!folders)
        return NULL;
    for (const char *name = path + skipped, *slash; (slash = strchr(name, '/')); name = slash + 1) {
        const bool data_set = strncmp(name, "images/", strlen("images/")) == 0 && !strchr(slash + 1, '/');
        if (!data_set && name + strspn(name, ".") != slash)
            end = mempcpy(end, name, (size_t)(slash + 1 - name));
    }
    *end = 0;
    return folders;
}

static ws_status visit(FTS *tree, FTSENT *entry, ws_inputs *inputs, ws_error *err)
{
    const bool below = entry->fts_level > FTS_ROOTLEVEL;
    if (below && (entry->fts_name[0] == '.' || (entry->fts_info == FTS_D && holds_no_photos(entry)))) {
        fts_set(tree, entry, FTS_SKIP);
        return WS_OK;
    }
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
        return add_problem(inputs, entry->fts_path, strerror(entry->fts_errno), err);
    /* A broken link is kept, so that reading it names the cause. A pipe would wait for ever. */
    const bool file = entry->fts_info == FTS_F || entry->fts_info == FTS_SLNONE || entry->fts_info == FTS_NS;
    const ws_media media = file ? ws_media_of_name(entry->fts_name) : WS_MEDIA_OTHER;
    return media == WS_MEDIA_OTHER ? WS_OK : add(inputs, entry->fts_path, media, err);
}

static int natural_order(const FTSENT **a, const FTSENT **b)
{
    return ws_natural_order((*a)->fts_name, (*b)->fts_name);
}

static ws_status add_folder(ws_inputs *inputs, const char *folder, ws_error *err)
{
    char *const roots[] = {(char *)folder, NULL};
    FTS *tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, natural_order);
    if (!tree)
        return add_problem(inputs, folder, strerror(errno), err);
    const int before = inputs->count;
    ws_status status = WS_OK;
    for (FTSENT *entry; status == WS_OK && (entry = fts_read(tree));)
        status = visit(tree, entry, inputs, err);
    /* At the true end, fts_read clears errno. */
    if (status == WS_OK && errno != 0)
        status = add_problem(inputs, folder, strerror(errno), err);
    fts_close(tree);
    for (int i = before; i < inputs->count; i++) {
        ws_input *input = &inputs->items[i];
        if (!input->problem)
            input->subfolder = WS_TRY_ALLOC(folders_after(inputs, input->path, strlen(folder)), err);
    }
    if (status == WS_OK && inputs->count == before)
        return add_problem(inputs, folder, "the folder holds no images or videos", err);
    return status;
}

static ws_status add_named(ws_inputs *inputs, const char *path, ws_error *err)
{
    if (strcmp(path, "-") == 0) {
        if (isatty(STDIN_FILENO))
            return add_problem(inputs, path, "standard input is a terminal; pipe a Y4M stream into it", err);
        return add(inputs, path, WS_MEDIA_VIDEO, err);
    }
    if (access(path, R_OK) != 0)
        return add_problem(inputs, path, strerror(errno), err);
    return ws_is_folder(path) ? add_folder(inputs, path, err)
                              : add(inputs, path, ws_media_of_file(path), err);
}

/* The length of the deepest folder, with its slash, that all the paths name or lie in. */
static size_t common_bytes(const char *const *paths, int count)
{
    const ws_path first = ws_path_join(paths[0], "");
    size_t bytes = strlen(first.text);
    for (int i = 0; i < count; i++) {
        const ws_path path = ws_path_join(paths[i], "");
        const size_t length = ws_is_folder(paths[i]) ? strlen(path.text) : strlen(paths[i]);
        while (bytes > 0 &&
               (bytes > length || first.text[bytes - 1] != '/' || strncmp(first.text, path.text, bytes) != 0))
            bytes--;
    }
    return bytes;
}

static ws_status find_levels(const char *const *paths, int count, ws_inputs *inputs, ws_error *err)
{
    const size_t common = common_bytes(paths, count);
    for (ws_input *input = inputs->items; input < inputs->items + inputs->count; input++) {
        if (input->problem)
            continue;
        input->folders = WS_TRY_ALLOC(folders_after(inputs, input->path, common), err);
        int levels = 0;
        for (const char *letter = input->folders; *letter; letter++)
            levels += *letter == '/';
        inputs->levels = ws_max(inputs->levels, levels);
    }
    return WS_OK;
}

ws_status ws_inputs_collect(const char *const *paths, int count, ws_inputs *inputs, ws_error *err)
{
    for (int i = 0; i < count; i++)
        WS_TRY(add_named(inputs, paths[i], err));
    if (inputs->count == 0)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "no input was named");
    if (inputs->usable == 0)
        return WS_FAIL(err, WS_ERR_IO, "%s%s", inputs->items[0].problem,
                       inputs->count > 1 ? "; no other input can be read either" : "");
    WS_TRY(find_levels(paths, count, inputs, err));
    return ws_inputs_name(inputs, err);
}

uint64_t ws_inputs_stamp(const ws_inputs *inputs)
{
    uint64_t stamp = 0;
    for (int i = 0; i < inputs->count; i++)
        stamp = ws_stamp_text(stamp, inputs->items[i].path);
    return stamp;
}

ws_status ws_inputs_compare(const ws_inputs *inputs, const ws_ranks *ranks, ws_error *err)
{
    const uint64_t own = ws_inputs_stamp(inputs);
    uint64_t leaders = own;
    WS_TRY(ws_ranks_share(ranks, &leaders, sizeof leaders, err));
    if (own != leaders)
        return WS_FAIL(err, WS_ERR_IO,
                       "found other inputs than the first rank did; keep them in a folder that all the "
                       "computers share, and that nothing is adding to");
    return WS_OK;
}

void ws_inputs_free(ws_inputs *inputs)
{
    ws_region_free(&inputs->memory);
    *inputs = (ws_inputs){0};
}
