/* Text has one form, whatever locale the calling program has chosen: numbers have a decimal point, and I is
 * the capital of i. */
#ifndef WS_BASE_C_LOCALE_H
#define WS_BASE_C_LOCALE_H

#include <locale.h>

#include "base/scope.h"

/* The C library has this locale built in, so it cannot fail and needs no freeing. */
static inline locale_t ws_c_locale_enter(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static inline void ws_c_locale_leave(const locale_t *before)
{
    uselocale(*before);
}

/* Puts this thread in the C locale until the block ends. Each reader and writer of a text format starts with
 * it. The library's own threads are never in another. */
#define WS_IN_C_LOCALE                                                                                       \
    WS_SCOPED(ws_c_locale_leave) __attribute__((unused)) const locale_t locale_before_ = ws_c_locale_enter()

#endif
