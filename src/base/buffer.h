/* Bytes that grow, directly or through a stream. open_memstream drops bytes without an error when it cannot
 * grow. */
#ifndef WS_BASE_BUFFER_H
#define WS_BASE_BUFFER_H

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/* Start with {0}, and free `bytes`. It must not move while its stream is open. */
typedef struct ws_buffer {
    FILE *stream;
    char *bytes; /* NULL while there are none */
    size_t size, capacity;
} ws_buffer;

/* Adds at least one byte. False if memory has run out. */
bool ws_buffer_add(ws_buffer *buffer, const void *bytes, size_t size);

ws_status ws_buffer_open(ws_buffer *buffer, ws_error *err);
/* Passes on the writer's `status`, or fails if a byte was lost. The caller frees `bytes` either way. */
ws_status ws_buffer_close(ws_buffer *buffer, ws_status status, ws_error *err);

#endif
