#include "data/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"

#define HIDDEN ".weedsight-unfinished"

static int is_content(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, HIDDEN) != 0;
}

ws_status ws_require_empty(const char *folder, ws_error *err)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot read the folder: %s", folder, strerror(errno));
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(listing));)
        empty = !is_content(entry);
    closedir(listing);
    return empty ? WS_OK
                 : WS_FAIL(err, WS_ERR_ARGUMENT, "%s: the folder is not empty; name a new one", folder);
}

static int remove_inner(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type;
    return place->level > 0 ? remove(path) : 0;
}

static bool clear(const char *folder)
{
    enum { OPEN_FOLDERS = 8 };
    return nftw(ws_path_join(folder, ".").text, remove_inner, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0;
}

static ws_status claim(const ws_staging *staging, ws_error *err)
{
    if (flock(staging->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return WS_FAIL(err, WS_ERR_IO, "%s: another command is writing there", staging->folder);
    WS_TRY(ws_require_empty(staging->folder, err));
    if (!clear(staging->folder))
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot clear the folder: %s", staging->folder, strerror(errno));
    return ws_make_folder(staging->hidden.text, err);
}

ws_status ws_staging_begin(ws_staging *staging, const char *folder, ws_error *err)
{
    *staging = (ws_staging){folder, ws_path_join(folder, HIDDEN), open(folder, O_RDONLY | O_CLOEXEC)};
    if (staging->lock < 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot read the folder: %s", folder, strerror(errno));
    const ws_status status = claim(staging, err);
    if (status != WS_OK)
        close(staging->lock);
    return status;
}

/* Nothing trains without these, so they are moved last. */
static bool is_essential(const char *name)
{
    return strcmp(name, "train") == 0 || strcmp(name, "images") == 0 || strcmp(name, "JPEGImages") == 0;
}

static bool move_up(const ws_staging *staging, bool essential)
{
    DIR *listing = opendir(staging->hidden.text);
    bool moved = listing != NULL;
    for (const struct dirent *entry; moved && (entry = readdir(listing));)
        if (is_content(entry) && is_essential(entry->d_name) == essential)
            moved = renameat(dirfd(listing), entry->d_name, staging->lock, entry->d_name) == 0;
    if (listing)
        closedir(listing);
    return moved;
}

ws_status ws_staging_end(ws_staging *staging, ws_status status, ws_error *err)
{
    if (status == WS_OK && !(move_up(staging, false) && move_up(staging, true)))
        status = WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s", staging->folder, strerror(errno));
    if (status != WS_OK)
        clear(staging->folder);
    rmdir(staging->hidden.text);
    close(staging->lock);
    return status;
}
