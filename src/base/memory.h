/* Allocation with checked sizes. */
#ifndef WS_BASE_MEMORY_H
#define WS_BASE_MEMORY_H

#include <stddef.h>

/* A set of blocks that are freed together. Start with {0}. */
typedef struct ws_region {
    struct ws_block *blocks;
} ws_region;

/* Zeroed and aligned to a cache line. NULL if count * size overflows or memory has run out. */
void *ws_region_alloc(ws_region *region, size_t count, size_t size);
char *ws_region_strdup(ws_region *region, const char *text);
void ws_region_free(ws_region *region);

#endif
