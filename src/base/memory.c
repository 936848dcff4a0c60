#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/num.h"

enum { CACHE_LINE = 64 };

struct ws_block {
    struct ws_block *next;
};

void *ws_region_alloc(ws_region *region, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        __builtin_add_overflow(bytes, sizeof(struct ws_block) + CACHE_LINE, &bytes))
        return NULL;
    struct ws_block *block = calloc(1, bytes);
    if (!block)
        return NULL;
    block->next = region->blocks;
    region->blocks = block;
    char *start = (char *)(block + 1);
    return start + (ws_align_up((uintptr_t)start, CACHE_LINE) - (uintptr_t)start);
}

char *ws_region_strdup(ws_region *region, const char *text)
{
    const size_t bytes = strlen(text) + 1;
    char *copy = ws_region_alloc(region, bytes, 1);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

char *ws_region_printf(ws_region *region, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *copy = ws_region_strdup(region, text);
    free(text);
    return copy;
}

void *ws_region_extend(ws_region *region, void *items, int count, size_t size)
{
    /* An array is full when its count is a power of two. */
    if ((count & (count - 1)) != 0) {
        memset((char *)items + (size_t)count * size, 0, size);
        return items;
    }
    void *larger = ws_region_alloc(region, count ? 2 * (size_t)count : 1, size);
    return larger && count ? memcpy(larger, items, (size_t)count * size) : larger;
}

void ws_region_free(ws_region *region)
{
    while (region->blocks) {
        struct ws_block *next = region->blocks->next;
        free(region->blocks);
        region->blocks = next;
    }
}
