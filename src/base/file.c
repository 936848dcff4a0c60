#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/path.h"

static ws_status read_open(FILE *stream, size_t limit, uint8_t **data, size_t *size, ws_error *err)
{
    struct stat info;
    if (fstat(fileno(stream), &info) != 0 || !S_ISREG(info.st_mode))
        return WS_FAIL(err, WS_ERR_IO, "not a regular file");
    if ((uint64_t)info.st_size > limit)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "larger than the limit of %zu MB", limit >> 20);
    uint8_t *bytes = WS_TRY_ALLOC(malloc((size_t)info.st_size + 1), err);
    *size = fread(bytes, 1, (size_t)info.st_size, stream);
    if (ferror(stream)) {
        free(bytes);
        return WS_FAIL(err, WS_ERR_IO, "cannot read: %s", strerror(errno));
    }
    bytes[*size] = 0;
    *data = bytes;
    return WS_OK;
}

ws_status ws_file_read(const char *path, size_t limit, uint8_t **data, size_t *size, ws_error *err)
{
    *data = NULL;
    /* Opening a named pipe would otherwise wait for a writer. */
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot open: %s", path, strerror(errno));
    FILE *stream = fdopen(fd, "rb");
    if (!stream) {
        close(fd);
        return WS_FAIL_MEMORY(err);
    }
    const ws_status status = read_open(stream, limit, data, size, err);
    fclose(stream);
    return WS_WITHIN(status, err, "%s", path);
}

ws_status ws_file_read_text(const char *path, size_t limit, char **text, ws_error *err)
{
    static const char mark[] = "\xEF\xBB\xBF";
    uint8_t *data = NULL;
    size_t size = 0;
    *text = NULL;
    WS_TRY(ws_file_read(path, limit, &data, &size, err));
    if (memchr(data, 0, size)) {
        free(data);
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: is UTF-16, or is not text; save it as UTF-8", path);
    }
    *text = (char *)data;
    if (strncmp(*text, mark, strlen(mark)) == 0)
        memmove(data, data + strlen(mark), size + 1 - strlen(mark));
    return WS_OK;
}

static ws_status fail_write(ws_file *file, const char *path, ws_error *err)
{
    const bool full = errno == ENOSPC || errno == EDQUOT;
    ws_error_set(err, WS_ERR_IO, "%s: cannot write: %s%s", path, strerror(errno),
                 full ? "; free some space or choose another folder" : "");
    ws_file_abandon(file);
    return WS_ERR_IO;
}

ws_status ws_file_begin(ws_file *file, const char *path, ws_error *err)
{
    static atomic_uint serial;
    const char *slash = strrchr(path, '/');
    const int folder_length = slash ? (int)(slash - path) + 1 : 0;
    *file = (ws_file){0};
    struct stat old;
    const bool replaces = stat(path, &old) == 0;
    /* The rename would put a plain file in the place of a device or a pipe. */
    if (replaces && !S_ISREG(old.st_mode))
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot write: this is a folder or a device; name a file", path);
    file->path = strdup(path);
    char *temporary = NULL;
    /* Hidden, so that one left by a killed process is never taken for an input. Computers that share a folder
     * have process ids in common. */
    struct utsname computer = {0};
    uname(&computer);
    if (!file->path || asprintf(&temporary, "%.*s.weedsight-%s-%ld-%u.tmp", folder_length, path,
                                computer.nodename, (long)getpid(), atomic_fetch_add(&serial, 1)) < 0) {
        ws_file_abandon(file);
        return WS_FAIL_MEMORY(err);
    }
    file->temporary = temporary;
    file->stream = fopen(temporary, "wbe");
    if (!file->stream)
        return fail_write(file, path, err);
    if (replaces)
        fchmod(fileno(file->stream), old.st_mode & 0777); /* not every file system has permissions */
    return WS_OK;
}

ws_status ws_file_commit(ws_file *file, ws_durability durability, ws_error *err)
{
    /* An earlier write has left no errno, so ask again. If the disk now works, it was full for a while. */
    if (ferror(file->stream)) {
        errno = ENOSPC;
        fputc(0, file->stream);
    }
    if (fflush(file->stream) != 0 || ferror(file->stream) ||
        (durability == WS_FILE_DURABLE && fsync(fileno(file->stream)) != 0))
        return fail_write(file, file->path, err);
    const int closed = fclose(file->stream);
    file->stream = NULL;
    if (closed != 0 || rename(file->temporary, file->path) != 0)
        return fail_write(file, file->path, err);
    if (durability == WS_FILE_DURABLE)
        ws_sync_folder(ws_path_folder(file->path).text);
    free(file->temporary);
    free(file->path);
    *file = (ws_file){0};
    return WS_OK;
}

ws_status ws_file_finish(ws_file *file, ws_status status, ws_durability durability, ws_error *err)
{
    if (status == WS_OK)
        return ws_file_commit(file, durability, err);
    ws_file_abandon(file);
    return status;
}

void ws_file_abandon(ws_file *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    free(file->temporary);
    free(file->path);
    *file = (ws_file){0};
}

void ws_file_sweep(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (fnmatch(".weedsight-*.tmp", entry->d_name, 0) == 0)
            unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
}

ws_status ws_file_write(const char *path, const void *data, size_t size, ws_durability durability,
                        ws_error *err)
{
    ws_file file;
    WS_TRY(ws_file_begin(&file, path, err));
    if (fwrite(data, 1, size, file.stream) != size)
        return fail_write(&file, path, err);
    return ws_file_commit(&file, durability, err);
}

ws_status ws_file_copy(const char *from, const char *to, size_t limit, ws_error *err)
{
    WS_SCOPED_MEMORY uint8_t *data = NULL;
    size_t size = 0;
    WS_TRY(ws_file_read(from, limit, &data, &size, err));
    return ws_file_write(to, data, size, WS_FILE_REMAKEABLE, err);
}

bool ws_try_lock(int descriptor)
{
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

ws_status ws_folder_lock(const char *folder, const char *busy, int *lock, ws_error *err)
{
    *lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock < 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot read the folder: %s", folder, strerror(errno));
    return ws_try_lock(*lock) ? WS_OK : WS_FAIL(err, WS_ERR_IO, "%s: %s", folder, busy);
}

bool ws_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

ws_status ws_make_folder(const char *path, ws_error *err)
{
    char *parent = WS_TRY_ALLOC(strdup(path), err);
    int code = *path ? 0 : ENOENT; /* of the first that cannot be made */
    for (char *end = parent; code == 0 && *end;) {
        end = strchrnul(end + 1, '/');
        const char after = *end;
        *end = 0;
        code = mkdir(parent, 0777) == 0 ? 0 : errno;
        code = code != 0 && ws_is_folder(parent) ? 0 : code;
        *end = after;
    }
    free(parent);
    if (code != 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot create the folder: %s", path, strerror(code));
    return WS_OK;
}

void ws_sync_folder(const char *path)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    fsync(fd);
    close(fd);
}
