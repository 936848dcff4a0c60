#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

bool ws_buffer_add(ws_buffer *buffer, const void *bytes, size_t size)
{
    const size_t needed = buffer->size + size;
    if (needed > buffer->capacity) {
        const size_t capacity = needed + buffer->size;
        char *grown = capacity >= needed ? realloc(buffer->bytes, capacity) : NULL;
        if (!grown)
            return false;
        buffer->bytes = grown;
        buffer->capacity = capacity;
    }
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size = needed;
    return true;
}

static ssize_t append(void *buffer, const char *bytes, size_t size)
{
    return ws_buffer_add(buffer, bytes, size) ? (ssize_t)size : 0;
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
