#include "train/loop/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "image/listing.h"

static ws_status make_parent(const char *path, ws_error *err)
{
    const char *slash = strrchr(path, '/');
    if (!slash || slash == path)
        return WS_OK;
    if (!slash[1])
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s: the output must be a file; add its name", path);
    char *parent = strndup(path, (size_t)(slash - path));
    const ws_status status = parent ? ws_make_folder(parent, err) : WS_FAIL_MEMORY(err);
    free(parent);
    return status;
}

ws_status ws_output_check(const char *path, const char *input, ws_error *err)
{
    WS_TRY(make_parent(path, err));
    struct stat file;
    struct stat source;
    const bool exists = stat(path, &file) == 0;
    if (!exists && errno != ENOENT)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s", path, strerror(errno));
    if (exists && !S_ISREG(file.st_mode))
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s: this is a folder or a device; name a file to write", path);
    if (exists && input && stat(input, &source) == 0 && source.st_dev == file.st_dev &&
        source.st_ino == file.st_ino)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s: the output would overwrite the input; choose another name",
                       path);
    if (exists && ws_media_of_name(path) != WS_MEDIA_OTHER)
        return WS_FAIL(err, WS_ERR_ARGUMENT,
                       "%s: the output would overwrite this picture or video; choose another name", path);
    ws_file trial;
    WS_TRY(ws_file_begin(&trial, path, err));
    const bool has_room = fputc(0, trial.stream) != EOF && fflush(trial.stream) == 0;
    const int cause = errno;
    ws_file_abandon(&trial);
    return has_room ? WS_OK : WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s", path, strerror(cause));
}
