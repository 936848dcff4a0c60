#include "machine/log/append_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"

static ws_status fail(const ws_append_file *journal, int code, ws_error *err)
{
    return WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s", journal->path.text, strerror(code));
}

static struct iovec text_part(const char *text)
{
    return (struct iovec){(void *)text, strlen(text)};
}

ws_status ws_append_file_add(ws_append_file *journal, const void *bytes, size_t size, ws_error *err)
{
    const bool first = !journal->is_open;
    if (first) {
        journal->fd = open(journal->path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (journal->fd < 0)
            return fail(journal, errno, err);
        journal->is_open = true;
        ws_sync_folder(ws_path_folder(journal->path.text).text);
    }
    const struct iovec parts[] = {
        text_part(first ? journal->head : ""), {(void *)bytes, size}, text_part(journal->tail)};
    const size_t grown = parts[0].iov_len + size;
    const ssize_t written = pwritev(journal->fd, parts, 3, journal->size);
    if (written == (ssize_t)(grown + parts[2].iov_len)) {
        journal->size += (int64_t)grown;
        return WS_OK;
    }
    const int code = written < 0 ? errno : ENOSPC;
    const bool restored = !first && pwritev(journal->fd, &parts[2], 1, journal->size) >= 0 &&
                          ftruncate(journal->fd, journal->size + (int64_t)parts[2].iov_len) == 0;
    if (first)
        unlink(journal->path.text);
    if (restored)
        fdatasync(journal->fd);
    return fail(journal, code, err);
}

ws_status ws_append_file_sync(ws_append_file *journal, ws_error *err)
{
    return !journal->is_open || fdatasync(journal->fd) == 0 ? WS_OK : fail(journal, errno, err);
}

void ws_append_file_close(ws_append_file *journal)
{
    if (journal->is_open)
        close(journal->fd);
    journal->is_open = false;
}
