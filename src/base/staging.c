#include "base/staging.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

#define HIDDEN ".weedsight-unfinished"

static int is_content(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, HIDDEN) != 0;
}

static void free_entries(struct dirent **entries, int count)
{
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free((void *)entries);
}

ws_status ws_require_empty(const char *folder, ws_error *err)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_content, NULL);
    if (count < 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot read the folder: %s", folder, strerror(errno));
    free_entries(entries, count);
    return count == 0 ? WS_OK
                      : WS_FAIL(err, WS_ERR_ARGUMENT, "%s: the folder is not empty; name a new one", folder);
}

static int remove_one(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

/* Nothing else is ever removed, since a person may put files in the folder meanwhile. */
static bool remove_hidden(const ws_staging *staging)
{
    enum { OPEN_FOLDERS = 8 };
    return nftw(staging->hidden.text, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT;
}

static ws_status claim(ws_staging *staging, bool empty, ws_error *err)
{
    WS_TRY(ws_folder_lock(staging->folder, "another command is writing there", &staging->lock, err));
    if (empty)
        WS_TRY(ws_require_empty(staging->folder, err));
    if (!remove_hidden(staging))
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot remove: %s", staging->hidden.text, strerror(errno));
    return ws_make_folder(staging->hidden.text, err);
}

static ws_status begin(ws_staging *staging, const char *folder, bool empty, ws_error *err)
{
    *staging = (ws_staging){folder, ws_path_join(folder, HIDDEN), -1};
    const ws_status status = claim(staging, empty, err);
    if (status != WS_OK && staging->lock >= 0)
        close(staging->lock);
    return status;
}

ws_status ws_staging_begin(ws_staging *staging, const char *folder, ws_error *err)
{
    return begin(staging, folder, true, err);
}

ws_status ws_staging_begin_beside(ws_staging *staging, const char *folder, ws_error *err)
{
    return begin(staging, folder, false, err);
}

/* Nothing trains without these, so they are moved last. */
static bool is_essential(const char *name)
{
    return strcmp(name, "train") == 0 || strcmp(name, "images") == 0 || strcmp(name, "JPEGImages") == 0;
}

static int essential_last(const struct dirent **a, const struct dirent **b)
{
    return is_essential((*a)->d_name) - is_essential((*b)->d_name);
}

static bool move(const char *name, const char *from, const char *to)
{
    return rename(ws_path_join(from, name).text, ws_path_join(to, name).text) == 0;
}

/* After a failure, what was moved goes back. */
static ws_status move_up(const ws_staging *staging, ws_error *err)
{
    struct dirent **entries = NULL;
    const int count = scandir(staging->hidden.text, &entries, is_content, essential_last);
    int moved = 0;
    while (moved < count && move(entries[moved]->d_name, staging->hidden.text, staging->folder))
        moved++;
    const ws_status status =
        moved == count ? WS_OK
                       : WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s", staging->folder, strerror(errno));
    while (status != WS_OK && moved-- > 0)
        move(entries[moved]->d_name, staging->folder, staging->hidden.text);
    free_entries(entries, count);
    return status;
}

ws_status ws_staging_end(ws_staging *staging, ws_status status, ws_error *err)
{
    if (status == WS_OK)
        status = move_up(staging, err);
    remove_hidden(staging);
    close(staging->lock);
    return status;
}
