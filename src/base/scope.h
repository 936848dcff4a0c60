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

#endif
