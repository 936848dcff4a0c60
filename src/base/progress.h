/* How a caller follows long work, and stops it. */
#ifndef WS_BASE_PROGRESS_H
#define WS_BASE_PROGRESS_H

#include <stdatomic.h>
#include <stdbool.h>

/* Any member may be NULL. `show` is called on the caller's thread, and `note` on any. */
typedef struct ws_progress {
    /* `fraction` is how much of the present stage is done, and falls when the next begins. It is negative
     * where the end is not known. */
    void (*show)(double fraction, const char *text);
    /* Something that is worth a line in a log. */
    void (*note)(const char *text);
    const atomic_bool *stop; /* once it is set, the work ends with WS_ERR_INTERRUPTED */
} ws_progress;

/* In all of these, `progress` may be NULL. */
void ws_progress_show(const ws_progress *progress, double fraction, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void ws_progress_note(const ws_progress *progress, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
bool ws_progress_stopped(const ws_progress *progress);

#endif
