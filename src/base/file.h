/* Reading whole files, and writing files that are either complete or absent. */
#ifndef WS_BASE_FILE_H
#define WS_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* The caller frees *data, which has a NUL after its *size bytes. A file above `limit` bytes is refused. */
ws_status ws_file_read(const char *path, size_t limit, uint8_t **data, size_t *size, ws_error *err);

/* The same for text, without the byte order mark that Windows programs put first. Refuses UTF-16. */
ws_status ws_file_read_text(const char *path, size_t limit, char **text, ws_error *err);

typedef enum ws_durability {
    WS_FILE_REMAKEABLE, /* safe against a killed process and a full disk: for what is quick to redo */
    WS_FILE_DURABLE     /* against a power cut too, which waits for the disk: for models and labels */
} ws_durability;

/* A file that takes its name only on commit, and the permissions of any that had it. Write to `stream`;
 * commit checks for write errors. */
typedef struct ws_file {
    FILE *stream;
    char *path, *temporary;
} ws_file;

ws_status ws_file_begin(ws_file *file, const char *path, ws_error *err);
/* Releases `file`, on failure too, when whatever had the name before is untouched. */
ws_status ws_file_commit(ws_file *file, ws_durability durability, ws_error *err);
/* Commits `file` if `status`, of writing it, is good, and otherwise abandons it. */
ws_status ws_file_finish(ws_file *file, ws_status status, ws_durability durability, ws_error *err);
/* Releases `file` and keeps nothing. Harmless on a zeroed or released one. */
void ws_file_abandon(ws_file *file);

/* Removes the files that killed processes had begun in the folder. Nobody else may be writing there. */
void ws_file_sweep(const char *folder);

ws_status ws_file_write(const char *path, const void *data, size_t size, ws_durability durability,
                        ws_error *err);

/* Of a file of at most `limit` bytes. */
ws_status ws_file_copy(const char *from, const char *to, size_t limit, ws_error *err);

/* Takes the lock on an open file or folder, which closing it gives up. False only if another process has it:
 * a file system without locks holds nobody up. */
bool ws_try_lock(int descriptor);
/* Opens and locks a folder, or fails with "FOLDER: BUSY". The caller closes *lock unless that is -1. */
ws_status ws_folder_lock(const char *folder, const char *busy, int *lock, ws_error *err);

/* Creates the folder and any missing parents. */
ws_status ws_make_folder(const char *path, ws_error *err);
bool ws_is_folder(const char *path);
/* Makes the names of its new files outlast a power cut, where the file system can. */
void ws_sync_folder(const char *path);

#endif
