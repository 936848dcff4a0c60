/* Locals that release what they hold on every way out of their block, WS_TRY included. */
#ifndef WS_BASE_SCOPE_H
#define WS_BASE_SCOPE_H

#include <stdlib.h>

/* `release` gets the local's address, so give the local a value first: WS_SCOPED(ws_image_free) ws_image
 * image = {0}. For JSON values, jansson's json_auto_t does the same. */
#define WS_SCOPED(release) __attribute__((cleanup(release)))

static inline void ws_free_at(void *pointer)
{
    free(*(void **)pointer);
}

/* For a pointer from malloc, or NULL. */
#define WS_SCOPED_MEMORY WS_SCOPED(ws_free_at)

/* Defines RELEASE_at, for a local that points to a `type` or is NULL: WS_SCOPED(ws_pool_free_at) ws_pool
 * *pool = NULL. */
#define WS_DEFINE_RELEASE_AT(type, release)                                                                  \
    static inline void release##_at(__typeof__(type) **pointer)                                              \
    {                                                                                                        \
        release(*pointer);                                                                                   \
    }

#endif
