/* A file that grows by whole pieces, and is well formed after each. */
#ifndef WS_FIELD_JOURNAL_H
#define WS_FIELD_JOURNAL_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/path.h"

/* Start with only `path`, `head` and `tail` set. The file is made by the first piece. */
typedef struct ws_journal {
    ws_path path;
    const char *head, *tail; /* before and after the pieces */
    bool is_open;
    int fd;
    int64_t size; /* without the tail */
} ws_journal;

/* A piece that does not fit on the disk is taken back. */
ws_status ws_journal_add(ws_journal *journal, const void *bytes, size_t size, ws_error *err);
ws_status ws_journal_sync(ws_journal *journal, ws_error *err);
void ws_journal_close(ws_journal *journal);

#endif
