#include "geo/files/map_folder.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/num.h"
#include "geo/files/prescription.h"

/* Says that the files with a map's names are ours. */
#define MARK ".weedsight-map"

/* In the order of their removal. A GIS leaves the last few, and they would not fit a new map. */
/* clang-format off */
static const char *const names[] = {
    WS_MAP_SHAPES, "prescription.shx", "prescription.dbf", "prescription.prj",
    WS_MAP_TASK "/" WS_TASK_FILE, WS_MAP_TASK "/" WS_TASK_GRID ".BIN", WS_MAP_TASK,
    WS_MAP_CLASSES, WS_MAP_WEEDS, WS_MAP_PLOTS, WS_MAP_TRIAL, WS_MAP_REPORT,
    WS_MAP_CLASSES ".aux.xml", WS_MAP_CLASSES ".ovr", WS_MAP_WEEDS "-wal", WS_MAP_WEEDS "-shm", "prescription.qix"};
/* clang-format on */

static bool is_file_at(const struct stat *file, const char *path)
{
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

/* A terminal logs the job beside its task. */
static ws_status check_task_folder(const char *path, ws_error *err)
{
    DIR *folder = opendir(path);
    bool foreign = false;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        foreign |=
            !strstr("/./../" WS_TASK_FILE "/" WS_TASK_GRID ".BIN/", ws_path_of("/%s/", entry->d_name).text);
    if (folder)
        closedir(folder);
    return foreign ? WS_FAIL(err, WS_ERR_ARGUMENT,
                             "%s: holds more than a map's task; choose another folder with -o", path)
                   : WS_OK;
}

static ws_status check(const char *folder, const char *const *inputs, int count, ws_error *err)
{
    const bool ours = ws_is_file(ws_path_join(folder, MARK).text);
    for (int i = 0; i < WS_COUNT(names); i++) {
        const ws_path path = ws_path_join(folder, names[i]);
        struct stat file;
        if (stat(path.text, &file) != 0)
            continue;
        for (int k = 0; k < count; k++)
            if (is_file_at(&file, inputs[k]))
                return WS_FAIL(err, WS_ERR_ARGUMENT,
                               "%s: the map would replace this input; choose another folder with -o",
                               inputs[k]);
        if (!ours)
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "%s: the map would replace this, and it is not an earlier map's; choose another "
                           "folder with -o",
                           path.text);
    }
    return check_task_folder(ws_path_join(folder, WS_MAP_TASK).text, err);
}

ws_status ws_map_folder_begin(ws_staging *staging, const char *folder, const char *const *inputs, int count,
                              ws_error *err)
{
    WS_TRY(check(folder, inputs, count, err));
    return ws_staging_begin_beside(staging, folder, err);
}

static ws_status make_room(const char *folder, ws_error *err)
{
    WS_TRY(ws_file_write(ws_path_join(folder, MARK).text, "", 0, WS_FILE_REMAKEABLE, err));
    for (int i = 0; i < WS_COUNT(names); i++) {
        const ws_path path = ws_path_join(folder, names[i]);
        if (remove(path.text) != 0 && errno != ENOENT)
            return WS_FAIL(err, WS_ERR_IO, "%s: cannot replace: %s", path.text, strerror(errno));
    }
    return WS_OK;
}

ws_status ws_map_folder_end(ws_staging *staging, ws_status status, ws_error *err)
{
    return ws_staging_end(staging, status == WS_OK ? make_room(staging->folder, err) : status, err);
}
