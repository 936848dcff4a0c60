#include "machine/log/append_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"

static ws_status fail(const ws_append_file *file, int code, ws_error *err)
{
    return WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s", file->path.text, strerror(code));
}

static struct iovec text_part(const char *text)
{
    return (struct iovec){(void *)text, strlen(text)};
}

ws_status ws_append_file_add(ws_append_file *file, const void *bytes, size_t size, ws_error *err)
{
    const bool first = !file->is_open;
    if (first) {
        file->fd = open(file->path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file->fd < 0)
            return fail(file, errno, err);
        file->is_open = true;
        ws_sync_folder(ws_path_folder(file->path.text).text);
    }
    const struct iovec parts[] = {
        text_part(first ? file->head : ""), {(void *)bytes, size}, text_part(file->tail)};
    const size_t grown = parts[0].iov_len + size;
    const ssize_t written = pwritev(file->fd, parts, 3, file->size);
    if (written == (ssize_t)(grown + parts[2].iov_len)) {
        file->size += (int64_t)grown;
        return WS_OK;
    }
    const int code = written < 0 ? errno : ENOSPC;
    const bool restored = !first && pwritev(file->fd, &parts[2], 1, file->size) >= 0 &&
                          ftruncate(file->fd, file->size + (int64_t)parts[2].iov_len) == 0;
    if (first)
        unlink(file->path.text);
    if (restored)
        fdatasync(file->fd);
    return fail(file, code, err);
}

ws_status ws_append_file_sync(ws_append_file *file, ws_error *err)
{
    return !file->is_open || fdatasync(file->fd) == 0 ? WS_OK : fail(file, errno, err);
}

void ws_append_file_close(ws_append_file *file)
{
    if (file->is_open)
        close(file->fd);
    file->is_open = false;
}
