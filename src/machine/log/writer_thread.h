/* A thread that does the writing, so that a slow or full disk holds up nobody else. */
#ifndef WS_MACHINE_LOG_WRITER_THREAD_H
#define WS_MACHINE_LOG_WRITER_THREAD_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct ws_writer_thread ws_writer_thread;

typedef struct ws_writer_setup {
    /* Both run on the writer's thread. `sync`, which may be NULL, follows writes within a second. After a
     * failure neither is called again. */
    ws_status (*write)(void *context, int kind, const void *bytes, size_t size, ws_error *err);
    ws_status (*sync)(void *context, ws_error *err);
    void *context;
    const char *what;  /* for messages: "the log" */
    size_t most_bytes; /* that may wait */
    bool patient;      /* then the giver waits for room; otherwise what does not fit is left out */
} ws_writer_setup;

ws_status ws_writer_thread_start(const ws_writer_setup *setup, ws_writer_thread **writer, ws_error *err);
/* Writes what is waiting first. Then sets `problem` as ws_writer_thread_problem does. */
void ws_writer_thread_finish(ws_writer_thread *writer, char *problem, size_t size);

/* One thread gives at a time. Returns room for `size` aligned bytes, to fill and then send; or NULL if the
 * piece has to be left out. */
void *ws_writer_thread_reserve(ws_writer_thread *writer, int kind, size_t size);
void ws_writer_thread_send(ws_writer_thread *writer);

/* From any thread. Leaves `problem` alone unless something was left out. */
void ws_writer_thread_problem(ws_writer_thread *writer, char *problem, size_t size);

#endif
