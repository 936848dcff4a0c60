/* A stream that writes to memory. open_memstream drops bytes without an error when it cannot grow. */
#ifndef WS_BASE_BUFFER_H
#define WS_BASE_BUFFER_H

#include <stdio.h>

#include "base/error.h"

/* It must not move while it is open. */
typedef struct ws_buffer {
    FILE *stream;
    char *bytes; /* NULL while there are none */
    size_t size, capacity;
} ws_buffer;

ws_status ws_buffer_open(ws_buffer *buffer, ws_error *err);
/* Passes on the writer's `status`, or fails if a byte was lost. The caller frees `bytes` either way. */
ws_status ws_buffer_close(ws_buffer *buffer, ws_status status, ws_error *err);

#endif
