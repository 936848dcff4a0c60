/* How a caller follows long work, and stops it. */
#ifndef WS_TRAIN_WATCH_H
#define WS_TRAIN_WATCH_H

#include <stdatomic.h>
#include <stdbool.h>

/* Any member may be NULL. `progress` is called on the caller's thread, and `note` on any. */
typedef struct ws_watch {
    /* `fraction` is how much of the present stage is done, and falls when the next begins. */
    void (*progress)(double fraction, const char *text);
    /* Something that is worth a line in a log. */
    void (*note)(const char *text);
    const atomic_bool *stop; /* once it is set, the work ends with WS_ERR_INTERRUPTED */
} ws_watch;

/* In all of these, `watch` may be NULL. */
void ws_watch_progress(const ws_watch *watch, double fraction, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void ws_watch_note(const ws_watch *watch, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool ws_watch_stopped(const ws_watch *watch);

#endif
