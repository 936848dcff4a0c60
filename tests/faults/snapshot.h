/* The files under a folder, in memory. */
#ifndef WS_TESTS_SNAPSHOT_H
#define WS_TESTS_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/memory.h"

typedef struct saved_file {
    const char *path, *bytes; /* a NUL follows the bytes */
    size_t size;
    bool hidden; /* it or its folder has the name of an unfinished file */
    struct saved_file *next;
} saved_file;

typedef struct snapshot {
    saved_file *files;
    ws_region memory;
} snapshot;

/* The caller frees its `memory`. */
snapshot snapshot_take(const char *folder);
/* Makes the folder hold these files and no others. */
void snapshot_restore(const snapshot *saved, const char *folder);
/* NULL if it has none at that path. */
const saved_file *snapshot_find(const snapshot *saved, const char *path);

#endif
