#include "batch/record_log.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum { VERSION = 1, MAX_RECORD_BYTES = 1 << 28 };

typedef struct log_header {
    char magic[20];
    uint32_t version;
    uint64_t stamp;
} log_header;

struct ws_record_log {
    ws_path path;
    int file;
    int64_t end;                /* of the sound entries */
    ws_record_log_entry *entry; /* the last one read or added */
};

ws_path ws_record_log_path(const char *folder)
{
    return ws_path_join(folder, ".weedsight-logbook");
}

void ws_record_log_remove(const char *folder)
{
    unlink(ws_record_log_path(folder).text);
}

static ws_status fail_write(const ws_record_log *log, ws_error *err)
{
    return WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s; free some space or choose another folder",
                   log->path.text, strerror(errno));
}

static ws_status append(ws_record_log *log, const void *bytes, size_t size, ws_error *err)
{
    errno = ENOSPC; /* a short write sets none */
    if (pwrite(log->file, bytes, size, log->end) != (ssize_t)size)
        return fail_write(log, err);
    log->end += (int64_t)size;
    return WS_OK;
}

static ws_status cut_at_end(const ws_record_log *log, ws_error *err)
{
    return ftruncate(log->file, log->end) == 0 ? WS_OK : fail_write(log, err);
}

ws_status ws_record_log_open(const char *folder, uint64_t stamp, ws_record_log **log, ws_error *err)
{
    ws_record_log *own = *log = calloc(1, sizeof *own);
    if (!own)
        return WS_FAIL_MEMORY(err);
    own->path = ws_record_log_path(folder);
    own->file = open(own->path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (own->file < 0)
        return fail_write(own, err);
    if (!ws_try_lock(own->file))
        return WS_FAIL(err, WS_ERR_IO, "%s: another job is writing its results here; wait for it to end",
                       folder);
    const log_header wanted = {"weedsight logbook", VERSION, stamp};
    log_header found;
    if (read(own->file, &found, sizeof found) == sizeof found && memcmp(&found, &wanted, sizeof found) == 0) {
        own->end = sizeof found;
        return WS_OK;
    }
    WS_TRY(cut_at_end(own, err));
    return append(own, &wanted, sizeof wanted, err);
}

void ws_record_log_close(ws_record_log *log)
{
    if (!log)
        return;
    if (log->file >= 0)
        close(log->file);
    free(log->entry);
    free(log);
}

static uint32_t checksum_of(const ws_record_log_entry *entry)
{
    const uint32_t head = libdeflate_crc32(0, entry, offsetof(ws_record_log_entry, checksum));
    return libdeflate_crc32(head, entry + 1, (size_t)entry->size);
}

static ws_status make_room(ws_record_log *log, size_t size, ws_error *err)
{
    free(log->entry);
    log->entry = aligned_alloc(sizeof *log->entry, (size / sizeof *log->entry + 1) * sizeof *log->entry);
    return log->entry ? WS_OK : WS_FAIL_MEMORY(err);
}

static ws_status fail_damaged(const ws_record_log *log, ws_error *err)
{
    return WS_FAIL(err, WS_ERR_FORMAT, "%s: damaged; run the same command again", log->path.text);
}

ws_status ws_record_log_read(ws_record_log *log, int64_t place, const ws_record_log_entry **entry,
                             ws_error *err)
{
    ws_record_log_entry head;
    if (pread(log->file, &head, sizeof head, place) != sizeof head || head.size > MAX_RECORD_BYTES)
        return fail_damaged(log, err);
    const size_t size = sizeof head + (size_t)head.size;
    WS_TRY(make_room(log, size, err));
    if (pread(log->file, log->entry, size, place) != (ssize_t)size || log->entry->size != head.size ||
        checksum_of(log->entry) != head.checksum)
        return fail_damaged(log, err);
    *entry = log->entry;
    return WS_OK;
}

ws_status ws_record_log_next(ws_record_log *log, const ws_record_log_entry **entry, int64_t *place,
                             ws_error *err)
{
    *entry = NULL;
    *place = log->end;
    const ws_status status = ws_record_log_read(log, log->end, entry, NULL);
    if (status != WS_OK)
        return status == WS_ERR_MEMORY ? WS_FAIL_MEMORY(err) : cut_at_end(log, err);
    log->end += (int64_t)(sizeof **entry + (*entry)->size);
    return WS_OK;
}

ws_status ws_record_log_add(ws_record_log *log, const ws_record_log_entry *entry, int64_t *place,
                            ws_error *err)
{
    const size_t size = sizeof *entry + (size_t)entry->size;
    WS_TRY(make_room(log, size, err));
    memcpy(log->entry, entry, size);
    log->entry->checksum = checksum_of(entry);
    *place = log->end;
    return append(log, log->entry, size, err);
}
