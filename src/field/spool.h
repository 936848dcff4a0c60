/* A thread that does the writing, so that a slow or full disk holds up nobody else. */
#ifndef WS_FIELD_SPOOL_H
#define WS_FIELD_SPOOL_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct ws_spool ws_spool;

typedef struct ws_spool_writer {
    /* Both run on the spool's thread. `sync`, which may be NULL, follows writes within a second. After a
     * failure neither is called again. */
    ws_status (*write)(void *context, int kind, const void *bytes, size_t size, ws_error *err);
    ws_status (*sync)(void *context, ws_error *err);
    void *context;
    const char *what;  /* for messages: "the log" */
    size_t most_bytes; /* that may wait */
    bool patient;      /* then the giver waits for room; otherwise what does not fit is left out */
} ws_spool_writer;

ws_status ws_spool_start(const ws_spool_writer *writer, ws_spool **spool, ws_error *err);
/* Writes what is waiting first. Then sets `problem` as ws_spool_problem does. */
void ws_spool_finish(ws_spool *spool, char *problem, size_t size);

/* One thread gives at a time. Returns room for `size` aligned bytes, to fill and then send; or NULL if the
 * piece has to be left out. */
void *ws_spool_reserve(ws_spool *spool, int kind, size_t size);
void ws_spool_send(ws_spool *spool);

/* From any thread. Leaves `problem` alone unless something was left out. */
void ws_spool_problem(ws_spool *spool, char *problem, size_t size);

#endif
