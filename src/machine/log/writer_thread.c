#include "machine/log/writer_thread.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"

#define SYNC_S 1.0
#define STALLED_S 10.0 /* in one write or sync */

typedef struct piece {
    struct piece *next;
    int kind;
    size_t size;
    max_align_t bytes[];
} piece;

struct ws_writer_thread {
    ws_writer_setup setup;
    ws_thread thread;
    piece *reserved; /* the giver's */
    ws_monitor shared;
    piece *first, **end;
    size_t waiting_bytes;
    double stalled_s; /* when the work in hand will have taken too long */
    bool ending;
    const char *loss; /* why a piece was dropped, or NULL */
    ws_error failure;
};

/* NULL at `until_s`, and at the end. */
static piece *next_piece(ws_writer_thread *writer, double until_s, bool *ended)
{
    ws_monitor_enter(&writer->shared);
    writer->stalled_s = INFINITY;
    while (!writer->first && !writer->ending && ws_monitor_wait(&writer->shared, until_s))
        continue;
    piece *p = writer->first;
    if (p) {
        writer->first = p->next;
        writer->end = p->next ? writer->end : &writer->first;
        writer->waiting_bytes -= p->size;
    }
    *ended = !p && writer->ending;
    writer->stalled_s = *ended ? INFINITY : ws_clock_s() + STALLED_S;
    ws_monitor_leave_changed(&writer->shared);
    return p;
}

static void *write_pieces(void *context)
{
    ws_writer_thread *writer = context;
    const ws_writer_setup *setup = &writer->setup;
    ws_error failure = {0};
    double sync_s = INFINITY;
    for (bool ended = false; !ended;) {
        piece *p = next_piece(writer, fmin(sync_s, ws_clock_s() + 60), &ended);
        if (p && failure.status == WS_OK) {
            setup->write(setup->context, p->kind, p->bytes, p->size, &failure);
            sync_s = fmin(sync_s, ws_clock_s() + SYNC_S);
        }
        free(p);
        if (ended || ws_clock_s() >= sync_s) {
            sync_s = INFINITY;
            if (setup->sync && failure.status == WS_OK)
                setup->sync(setup->context, &failure);
        }
        if (failure.status != WS_OK) {
            ws_monitor_enter(&writer->shared);
            writer->failure = failure;
            ws_monitor_leave(&writer->shared);
        }
    }
    return NULL;
}

ws_status ws_writer_thread_start(const ws_writer_setup *setup, ws_writer_thread **writer, ws_error *err)
{
    ws_writer_thread *s = *writer = calloc(1, sizeof *s);
    if (!s)
        return WS_FAIL_MEMORY(err);
    s->setup = *setup;
    s->end = &s->first;
    s->stalled_s = INFINITY;
    ws_monitor_init(&s->shared);
    const ws_status status = ws_thread_start(&s->thread, "ws-writer", write_pieces, s, err);
    if (status != WS_OK) {
        ws_writer_thread_finish(s, NULL, 0);
        *writer = NULL;
    }
    return status;
}

void ws_writer_thread_finish(ws_writer_thread *writer, char *problem, size_t size)
{
    if (!writer)
        return;
    ws_monitor_enter(&writer->shared);
    writer->ending = true;
    ws_monitor_leave_changed(&writer->shared);
    ws_thread_join(&writer->thread);
    ws_writer_thread_problem(writer, problem, size);
    ws_monitor_destroy(&writer->shared);
    free(writer);
}

static bool is_full(const ws_writer_thread *writer, size_t size)
{
    return writer->first && writer->waiting_bytes + size > writer->setup.most_bytes;
}

void *ws_writer_thread_reserve(ws_writer_thread *writer, int kind, size_t size)
{
    ws_monitor_enter(&writer->shared);
    while (writer->setup.patient && is_full(writer, size))
        ws_monitor_wait(&writer->shared, ws_clock_s() + SYNC_S);
    const bool welcome = writer->failure.status == WS_OK && !is_full(writer, size);
    piece *p = welcome ? malloc(sizeof *p + size) : NULL;
    if (!p)
        writer->loss = welcome ? "memory ran out" : "the disk is too slow";
    ws_monitor_leave(&writer->shared);
    if (!p)
        return NULL;
    *p = (piece){.kind = kind, .size = size};
    writer->reserved = p;
    return p->bytes;
}

void ws_writer_thread_send(ws_writer_thread *writer)
{
    ws_monitor_enter(&writer->shared);
    *writer->end = writer->reserved;
    writer->end = &writer->reserved->next;
    writer->waiting_bytes += writer->reserved->size;
    ws_monitor_leave_changed(&writer->shared);
}

void ws_writer_thread_problem(ws_writer_thread *writer, char *problem, size_t size)
{
    if (!writer)
        return;
    ws_monitor_enter(&writer->shared);
    if (writer->failure.status != WS_OK)
        snprintf(problem, size, "%s has stopped: %s", writer->setup.what, writer->failure.message);
    else if (writer->loss)
        snprintf(problem, size, "%s is incomplete, because %s", writer->setup.what, writer->loss);
    else if (ws_clock_s() > writer->stalled_s)
        snprintf(problem, size, "%s is waiting, because the disk does not answer", writer->setup.what);
    ws_monitor_leave(&writer->shared);
}
