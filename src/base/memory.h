/* Allocation with checked sizes. */
#ifndef WS_BASE_MEMORY_H
#define WS_BASE_MEMORY_H

#include <stddef.h>

#include "base/error.h"

/* Yields what an allocating `call` gives. If that is NULL, the function returns as with WS_TRY. */
#define WS_TRY_ALLOC(call, err)                                                                              \
    ({                                                                                                       \
        __typeof__(call) allocated_ = (call);                                                                \
        if (!allocated_)                                                                                     \
            return WS_FAIL_MEMORY(err);                                                                      \
        allocated_;                                                                                          \
    })

/* A set of blocks that are freed together. Start with {0}. */
typedef struct ws_region {
    struct ws_block *blocks;
} ws_region;

/* Zeroed and aligned to a cache line. NULL if count * size overflows or memory has run out. */
void *ws_region_alloc(ws_region *region, size_t count, size_t size);
char *ws_region_strdup(ws_region *region, const char *text);
char *ws_region_printf(ws_region *region, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Makes room for one more in an array of `count` items, which only this call has allocated. Returns the
 * array, which may have moved, with item `count` zeroed. Takes constant time on average. */
void *ws_region_extend(ws_region *region, void *items, int count, size_t size);
/* Appends the last argument to such an array, and counts it. False if memory has run out, and then nothing
 * has changed. */
#define WS_APPEND(region, items, count, ...)                                                                 \
    ({                                                                                                       \
        __typeof__(*(items)) *const longer_ =                                                                \
            ws_region_extend((region), (void *)(items), (count), sizeof(__typeof__(*(items))));              \
        if (longer_) {                                                                                       \
            longer_[count] = __VA_ARGS__;                                                                    \
            (items) = longer_;                                                                               \
            (count)++;                                                                                       \
        }                                                                                                    \
        longer_ != NULL;                                                                                     \
    })
void ws_region_free(ws_region *region);

#endif
