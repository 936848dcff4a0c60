/* Raising and passing on errors. */
#ifndef WS_BASE_ERROR_H
#define WS_BASE_ERROR_H

#include <weedsight/status.h>

#include "base/scope.h"

void ws_error_set(ws_error *err, ws_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "CONTEXT: " in front of the message that `err` holds. */
void ws_error_prefix(ws_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Records the error and yields its status. A macro, so that analysers see that it is not WS_OK. */
#define WS_FAIL(err, status, ...) (ws_error_set((err), (status), __VA_ARGS__), (status))
#define WS_FAIL_MEMORY(err) WS_FAIL((err), WS_ERR_MEMORY, "out of memory")

/* Yields the status of `call`, and gives a failure's message a context such as the file's name. The arguments
 * after `err` are those of ws_error_prefix, and are evaluated after the call. */
#define WS_WITHIN(call, err, ...)                                                                            \
    ({                                                                                                       \
        const ws_status within_status_ = (call);                                                             \
        if (within_status_ != WS_OK)                                                                         \
            ws_error_prefix((err), __VA_ARGS__);                                                             \
        within_status_;                                                                                      \
    })

/* The last step of making *made. Yields the status of `call`, and after a failure releases *made and sets it
 * to NULL. */
#define WS_OR_RELEASE(call, release, made)                                                                   \
    ({                                                                                                       \
        const ws_status made_status_ = (call);                                                               \
        if (made_status_ != WS_OK) {                                                                         \
            release(*(made));                                                                                \
            *(made) = NULL;                                                                                  \
        }                                                                                                    \
        made_status_;                                                                                        \
    })

#define WS_TRY(call)                                                                                         \
    do {                                                                                                     \
        const ws_status try_status_ = (call);                                                                \
        if (try_status_ != WS_OK)                                                                            \
            return try_status_;                                                                              \
    } while (0)

#endif
