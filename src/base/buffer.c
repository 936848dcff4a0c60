#include "base/buffer.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static ssize_t append(void *context, const char *bytes, size_t size)
{
    ws_buffer *buffer = context;
    const size_t needed = buffer->size + size;
    if (needed > buffer->capacity) {
        const size_t capacity = needed + buffer->size;
        char *grown = capacity >= needed ? realloc(buffer->bytes, capacity) : NULL;
        if (!grown)
            return 0;
        buffer->bytes = grown;
        buffer->capacity = capacity;
    }
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size = needed;
    return (ssize_t)size;
}

ws_status ws_buffer_open(ws_buffer *buffer, ws_error *err)
{
    *buffer = (ws_buffer){.stream = fopencookie(buffer, "w", (cookie_io_functions_t){.write = append})};
    return buffer->stream ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_buffer_close(ws_buffer *buffer, ws_status status, ws_error *err)
{
    const bool whole = !ferror(buffer->stream);
    const bool closed = fclose(buffer->stream) == 0;
    buffer->stream = NULL;
    return whole && closed ? status : WS_FAIL_MEMORY(err);
}
