/* A file that grows by whole pieces, and is well formed after each. */
#ifndef WS_MACHINE_LOG_APPEND_FILE_H
#define WS_MACHINE_LOG_APPEND_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/path.h"

/* Start with only `path`, `head` and `tail` set. The file is made by the first piece. */
typedef struct ws_append_file {
    ws_path path;
    const char *head, *tail; /* before and after the pieces */
    bool is_open;
    int fd;
    int64_t size; /* without the tail */
} ws_append_file;

/* A piece that does not fit on the disk is taken back. */
ws_status ws_append_file_add(ws_append_file *file, const void *bytes, size_t size, ws_error *err);
ws_status ws_append_file_sync(ws_append_file *file, ws_error *err);
void ws_append_file_close(ws_append_file *file);

#endif
