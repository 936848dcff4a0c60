#include "machine/log/writer_thread.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"

#define SYNC_S 1.0

typedef struct piece {
    struct piece *next;
    int kind;
    size_t size;
    max_align_t bytes[];
} piece;

struct ws_writer_thread {
    ws_writer_thread_writer writer;
    ws_thread thread;
    piece *reserved; /* the giver's */
    ws_monitor shared;
    piece *first, **end;
    size_t waiting_bytes;
    bool ending;
    const char *loss; /* why a piece was dropped, or NULL */
    ws_error failure;
};

/* NULL at `until_s`, and at the end. */
static piece *next_piece(ws_writer_thread *spool, double until_s, bool *ended)
{
    ws_monitor_enter(&spool->shared);
    while (!spool->first && !spool->ending && ws_monitor_wait(&spool->shared, until_s))
        continue;
    piece *p = spool->first;
    if (p) {
        spool->first = p->next;
        spool->end = p->next ? spool->end : &spool->first;
        spool->waiting_bytes -= p->size;
    }
    *ended = !p && spool->ending;
    ws_monitor_leave_changed(&spool->shared);
    return p;
}

static void *write_pieces(void *context)
{
    ws_writer_thread *spool = context;
    const ws_writer_thread_writer *writer = &spool->writer;
    ws_error failure = {0};
    double sync_s = INFINITY;
    for (bool ended = false; !ended;) {
        piece *p = next_piece(spool, fmin(sync_s, ws_clock_s() + 60), &ended);
        if (p && failure.status == WS_OK) {
            writer->write(writer->context, p->kind, p->bytes, p->size, &failure);
            sync_s = fmin(sync_s, ws_clock_s() + SYNC_S);
        }
        free(p);
        if (ended || ws_clock_s() >= sync_s) {
            sync_s = INFINITY;
            if (writer->sync && failure.status == WS_OK)
                writer->sync(writer->context, &failure);
        }
        if (failure.status != WS_OK) {
            ws_monitor_enter(&spool->shared);
            spool->failure = failure;
            ws_monitor_leave(&spool->shared);
        }
    }
    return NULL;
}

ws_status ws_writer_thread_start(const ws_writer_thread_writer *writer, ws_writer_thread **spool,
                                 ws_error *err)
{
    ws_writer_thread *s = *spool = calloc(1, sizeof *s);
    if (!s)
        return WS_FAIL_MEMORY(err);
    s->writer = *writer;
    s->end = &s->first;
    ws_monitor_init(&s->shared);
    const ws_status status = ws_thread_start(&s->thread, "ws-spool", write_pieces, s, err);
    if (status != WS_OK) {
        ws_writer_thread_finish(s, NULL, 0);
        *spool = NULL;
    }
    return status;
}

void ws_writer_thread_finish(ws_writer_thread *spool, char *problem, size_t size)
{
    if (!spool)
        return;
    ws_monitor_enter(&spool->shared);
    spool->ending = true;
    ws_monitor_leave_changed(&spool->shared);
    ws_thread_join(&spool->thread);
    ws_writer_thread_problem(spool, problem, size);
    ws_monitor_destroy(&spool->shared);
    free(spool);
}

static bool is_full(const ws_writer_thread *spool, size_t size)
{
    return spool->first && spool->waiting_bytes + size > spool->writer.most_bytes;
}

void *ws_writer_thread_reserve(ws_writer_thread *spool, int kind, size_t size)
{
    ws_monitor_enter(&spool->shared);
    while (spool->writer.patient && is_full(spool, size))
        ws_monitor_wait(&spool->shared, ws_clock_s() + SYNC_S);
    const bool welcome = spool->failure.status == WS_OK && !is_full(spool, size);
    piece *p = welcome ? malloc(sizeof *p + size) : NULL;
    if (!p)
        spool->loss = welcome ? "memory ran out" : "the disk is too slow";
    ws_monitor_leave(&spool->shared);
    if (!p)
        return NULL;
    *p = (piece){.kind = kind, .size = size};
    spool->reserved = p;
    return p->bytes;
}

void ws_writer_thread_send(ws_writer_thread *spool)
{
    ws_monitor_enter(&spool->shared);
    *spool->end = spool->reserved;
    spool->end = &spool->reserved->next;
    spool->waiting_bytes += spool->reserved->size;
    ws_monitor_leave_changed(&spool->shared);
}

void ws_writer_thread_problem(ws_writer_thread *spool, char *problem, size_t size)
{
    if (!spool)
        return;
    ws_monitor_enter(&spool->shared);
    if (spool->failure.status != WS_OK)
        snprintf(problem, size, "%s has stopped: %s", spool->writer.what, spool->failure.message);
    else if (spool->loss)
        snprintf(problem, size, "%s is incomplete, because %s", spool->writer.what, spool->loss);
    ws_monitor_leave(&spool->shared);
}
